"""What a reply cost."""

from .protocol import Usage


def priced(usage: Usage, model: str, price: tuple[float, float] | None) -> Usage:
    """`usage` with its cost: at `price` for 1,000 tokens, or else at the model's list price."""
    if price is None:
        return usage.model_copy(update={"cost": _list_price(usage, model)})
    cost = (usage.prompt_tokens * price[0] + usage.completion_tokens * price[1]) / 1000
    return usage.model_copy(update={"cost": cost})


def _list_price(usage: Usage, model: str) -> float | None:
    import genai_prices

    tokens = genai_prices.Usage(
        input_tokens=usage.prompt_tokens, output_tokens=usage.completion_tokens
    )
    try:
        return float(genai_prices.calc_price(tokens, model).total_price)
    except LookupError:
        return None

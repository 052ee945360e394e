"""What a reply cost."""

import asyncio
from typing import TYPE_CHECKING

from sandloop_executor.errors import ConfigurationError

from .protocol import Usage

if TYPE_CHECKING:
    import genai_prices
    from genai_prices.types import PriceCalculation

_listings: "dict[str, PriceCalculation | None]" = {}


def checked_price(price: object) -> tuple[float, float] | None:
    match price:
        case None:
            return None
        case [int() | float() as prompt, int() | float() as reply] if prompt >= 0 and reply >= 0:
            return prompt, reply
    raise ConfigurationError(
        "`price` must be the dollars for 1,000 tokens of prompt and of reply, as in [0.002, 0.008]."
    )


async def priced(usage: Usage, model: str, price: tuple[float, float] | None) -> Usage:
    """`usage` with its cost: at `price` for 1,000 tokens, or else at the model's list price."""
    if price is not None:
        cost = (usage.prompt_tokens * price[0] + usage.completion_tokens * price[1]) / 1000
        return usage.model_copy(update={"cost": cost})
    if model not in _listings:  # The list takes a while to load, and to search.
        _listings[model] = await asyncio.to_thread(_listing, model)
    if (listing := _listings[model]) is None:
        return usage
    total = listing.model.calc_price(_tokens(usage), listing.provider).total_price
    return usage.model_copy(update={"cost": float(total)})


def _listing(model: str) -> "PriceCalculation | None":
    import genai_prices

    try:
        return genai_prices.calc_price(_tokens(Usage()), model)
    except LookupError:
        return None


def _tokens(usage: Usage) -> "genai_prices.Usage":
    import genai_prices

    return genai_prices.Usage(
        input_tokens=usage.prompt_tokens, output_tokens=usage.completion_tokens
    )

"""What a reply cost."""

import asyncio
import math
from collections.abc import Callable
from functools import partial

from sandloop_executor.errors import ConfigurationError

from .protocol import Usage

Price = tuple[float, float]
"""US dollars for 1,000 tokens of prompt, and of reply."""
_Tariff = Callable[[int, int], float | None]

_listed: dict[str, _Tariff] = {}


def checked_price(price: object) -> Price | None:
    match price:
        case None:
            return None
        case [int() | float() as prompt, int() | float() as reply] if prompt >= 0 and reply >= 0:
            return prompt, reply
    raise ConfigurationError(
        "`price` must be the dollars for 1,000 tokens of prompt and of reply, as in [0.002, 0.008]."
    )


async def priced(usage: Usage, model: str, price: Price | None) -> Usage:
    """`usage` with its cost: at `price`, or else at the model's list price."""
    if price is None and model not in _listed:  # The list takes a while to load, and to search.
        _listed[model] = await asyncio.to_thread(_look_up, model)
    tariff = _listed[model] if price is None else partial(_flat, price)
    return usage.model_copy(update={"cost": tariff(usage.prompt_tokens, usage.completion_tokens)})


def _flat(price: Price, prompt: int, reply: int) -> float:
    return (prompt * price[0] + reply * price[1]) / 1000


def _look_up(model: str) -> _Tariff:
    import genai_prices

    try:
        listing = genai_prices.calc_price(genai_prices.Usage(input_tokens=0), model)
    except LookupError:
        return lambda prompt, reply: None

    def exact(prompt: int, reply: int) -> float:
        tokens = genai_prices.Usage(input_tokens=prompt, output_tokens=reply)
        return float(listing.model.calc_price(tokens, listing.provider).total_price)

    # That is a tenth of a turn's overhead, and only tiers, fees and prices by the hour need it.
    flat = partial(_flat, (exact(1000, 0), exact(0, 1000)))
    is_flat = math.isclose(flat(10**7, 10**7), exact(10**7, 10**7))
    return flat if is_flat and not isinstance(listing.model.prices, list) else exact

"""What a reply cost."""

import asyncio
import math
from collections.abc import Callable, Mapping
from contextlib import suppress
from itertools import product
from typing import Any, NamedTuple, Self

from sandloop_executor.errors import ConfigurationError

from .protocol import Usage

_CACHE_COUNTS = ("cached_tokens", "cache_write_tokens")

Price = tuple[float, float]
"""US dollars for 1,000 tokens of prompt, and of reply."""
_Tariff = Callable[[int, int, int, int], float | None]
"""From the tokens of the prompt and of the reply, and those read from and written to a cache."""

_listed: dict[tuple[object, ...], _Tariff] = {}


class Billing(NamedTuple):
    """What a price depends on, beside the counts in `Usage`."""

    cache_read: int = 0
    cache_written: int = 0
    tier: str = "default"

    @classmethod
    def of(cls, details_of_prompt: Mapping[str, Any] | None, tier: object) -> Self:
        details = details_of_prompt or {}
        read, written = (int(details.get(it) or 0) for it in _CACHE_COUNTS)
        return cls(read, written, str(tier or "default"))


def checked_price(price: object) -> Price | None:
    match price:
        case None:
            return None
        case [int() | float() as prompt, int() | float() as reply] if prompt >= 0 and reply >= 0:
            return prompt, reply
    raise ConfigurationError(
        "`price` must be the dollars for 1,000 tokens of prompt and of reply, as in [0.002, 0.008]."
    )


def at_price(usage: Usage, price: Price) -> Usage:
    cost = (usage.prompt_tokens * price[0] + usage.completion_tokens * price[1]) / 1000
    return usage.model_copy(update={"cost": cost})


async def at_list_price(usage: Usage, billing: Billing, url: str, *models: str | None) -> Usage:
    """At the price of the first of `models` that is listed: the host's, or else its maker's."""
    key = url, models, billing.tier
    if key not in _listed:  # The list takes a while to load, and to search.
        _listed[key] = await asyncio.to_thread(_look_up, *key)
    # Some servers do not count cached tokens as part of the prompt.
    read = max(0, min(billing.cache_read, usage.prompt_tokens))
    written = max(0, min(billing.cache_written, usage.prompt_tokens - read))
    cost = _listed[key](usage.prompt_tokens, usage.completion_tokens, read, written)
    return usage.model_copy(update={"cost": cost})


def _look_up(url: str, models: tuple[str | None, ...], tier: str) -> _Tariff:
    from genai_prices import Usage as Tokens
    from genai_prices import calc_price

    for host, model in product((url, None), filter(None, models)):
        with suppress(LookupError):
            listing = calc_price(Tokens(input_tokens=0), model, provider_api_url=host)
            break
    else:
        return lambda *tokens: None

    def exact(prompt: int, reply: int, read: int, written: int) -> float:
        tokens = Tokens(
            input_tokens=prompt,
            output_tokens=reply,
            cache_read_tokens=read,
            cache_write_tokens=written,
        )
        context = {"service_tier": tier}
        cost = listing.model.calc_price(tokens, listing.provider, price_context=context)
        return float(cost.total_price)

    # That is a tenth of a turn's overhead, and only tiers, fees and prices by the hour need it.
    rates = exact(1, 0, 0, 0), exact(0, 1, 0, 0), exact(1, 0, 1, 0), exact(1, 0, 0, 1)

    def flat(prompt: int, reply: int, read: int, written: int) -> float:
        counts = prompt - read - written, reply, read, written
        return sum(count * rate for count, rate in zip(counts, rates, strict=True))

    many = 3 * 10**7, 10**7, 10**7, 10**7
    is_flat = math.isclose(flat(*many), exact(*many))
    return flat if is_flat and not isinstance(listing.model.prices, list) else exact

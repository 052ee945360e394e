"""What a client has spent, by model, in the shapes of AutoGen 0.2 and 0.6."""

import threading
from collections.abc import Iterable, Mapping
from typing import Any

from .protocol import CreateResult, Usage

Summary = dict[str, Any]
"""`{"total_cost": x, MODEL: {cost, prompt_tokens, completion_tokens, total_tokens}, ...}`."""

_lock = threading.Lock()


class Metered:
    """`total` counts replies from the cache too; `actual` only what was paid for."""

    def __init__(self) -> None:
        self.clear_usage_summary()

    def clear_usage_summary(self) -> None:
        self._total: dict[str, Usage] = {}
        self._actual: dict[str, Usage] = {}

    def total_usage(self) -> Usage:
        return Usage.total(list(self._total.values()))

    def actual_usage(self) -> Usage:
        return Usage.total(list(self._actual.values()))

    @property
    def total_usage_summary(self) -> Summary | None:
        return _summary([self._total]) if self._total else None

    @property
    def actual_usage_summary(self) -> Summary | None:
        return _summary([self._actual]) if self._actual else None

    def print_usage_summary(self, mode: str | Iterable[str] = ("actual", "total")) -> None:
        from ..text import inert

        modes = [mode] if isinstance(mode, str) else list(mode)
        for name, by_model in (("actual", self._actual), ("total", self._total)):
            if name in modes or "both" in modes:
                cached = "excluding" if name == "actual" else "including"
                print(f"Usage {cached} cached replies:{'' if by_model else ' none'}")
                for model, usage in by_model.items():
                    tokens = f"{usage.prompt_tokens:,} + {usage.completion_tokens:,} tokens"
                    cost = "cost unknown" if usage.cost is None else f"${usage.cost:.5f}"
                    print(f"  {inert(model)}: {tokens}, {cost}")

    def _count(self, result: CreateResult) -> CreateResult:
        with _lock:
            for by_model in [self._total] if result.cached else [self._total, self._actual]:
                _add(by_model, result.model or "unknown", result.usage)
        return result


def usage_summary(clients: Iterable[object]) -> dict[str, Summary]:
    """`ChatResult.cost` for these clients. A cost is None if any model in it has no known price."""
    metered = {id(it): it for it in clients if isinstance(it, Metered)}.values()
    return {
        "usage_including_cached_inference": _summary(it._total for it in metered),
        "usage_excluding_cached_inference": _summary(it._actual for it in metered),
    }


def _add(by_model: dict[str, Usage], model: str, usage: Usage) -> None:
    by_model[model] = by_model[model] + usage if model in by_model else usage


def _summary(tallies: Iterable[Mapping[str, Usage]]) -> Summary:
    by_model: dict[str, Usage] = {}
    with _lock:
        for tally in tallies:
            for model, usage in tally.items():
                _add(by_model, model, usage)
    counts = {"cost", "prompt_tokens", "completion_tokens"}
    return {"total_cost": Usage.total(by_model.values()).cost} | {
        model: usage.model_dump(include=counts) | {"total_tokens": usage.tokens}
        for model, usage in by_model.items()
    }

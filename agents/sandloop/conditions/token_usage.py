"""`TokenUsageTermination`."""

from collections.abc import Sequence

from pydantic import NonNegativeInt

from sandloop_executor.errors import ConfigurationError
from sandloop_executor.options import count

from ..events import BaseMessage
from ..models import Usage
from .base import TerminationCondition


class TokenUsageTermination(TerminationCondition):
    """Fires once any of the limits is reached. A selector's or an orchestrator's tokens count."""

    is_limit = True
    memory = ("prompt_tokens", "completion_tokens")
    prompt_tokens: NonNegativeInt = 0
    completion_tokens: NonNegativeInt = 0

    def __init__(
        self,
        max_total_token: int | None = None,
        max_prompt_token: int | None = None,
        max_completion_token: int | None = None,
    ) -> None:
        given = {
            "total": max_total_token,
            "prompt": max_prompt_token,
            "completion": max_completion_token,
        }
        self._limits = {
            kind: count(f"max_{kind}_token", limit, least=1)
            for kind, limit in given.items()
            if limit is not None
        }
        if not self._limits:
            raise ConfigurationError(
                "Give at least one of max_total_token, max_prompt_token and max_completion_token."
            )

    def spend(self, usage: Usage) -> None:
        self.prompt_tokens += usage.prompt_tokens
        self.completion_tokens += usage.completion_tokens

    async def check(self, messages: Sequence[BaseMessage]) -> str | None:
        for usage in filter(None, (message.models_usage for message in messages)):
            self.spend(usage)
        spent = {"prompt": self.prompt_tokens, "completion": self.completion_tokens}
        spent["total"] = sum(spent.values())
        for kind, limit in self._limits.items():
            if spent[kind] >= limit:
                return f"Token usage limit reached: {spent[kind]:,} {kind} tokens, of {limit:,}"
        return None

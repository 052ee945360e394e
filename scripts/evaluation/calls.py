"""One call to the model, and what it cost."""

from dataclasses import dataclass
from typing import Any

_CHARACTERS_A_TOKEN = 3
"""Fewer than in prose, since prompts are full of code and figures."""


@dataclass(eq=False)
class Call:
    messages: list[dict[str, Any]]
    temperature: float
    reply: str = ""
    pieces: int = 0
    usage: dict[str, Any] | None = None
    """The server's own count. A stream that is closed early never gets as far as that."""

    def take(self, completion: dict[str, Any]) -> None:
        """Adds a whole completion, or a chunk of a streamed one."""
        self.usage = completion.get("usage") or self.usage
        for choice in completion.get("choices") or []:
            part = choice.get("delta") or choice.get("message") or {}
            self.reply += part.get("content") or ""
            self.pieces += any(map(part.get, ("content", "reasoning", "reasoning_content")))

    @property
    def generated_tokens(self) -> int:
        return self.usage["completion_tokens"] if self.usage else self.pieces

    @property
    def prompt_tokens(self) -> int:
        if self.usage:
            return self.usage["prompt_tokens"]
        return sum(len(it.get("content") or "") for it in self.messages) // _CHARACTERS_A_TOKEN

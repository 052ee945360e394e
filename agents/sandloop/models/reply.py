"""Assembling a reply from the pieces of a stream."""

import re
from collections.abc import Callable, Sequence
from typing import Literal

from .protocol import ChatMessage, CreateResult, Usage, text_of

_THINK, _END_THINK = "<think>", "</think>"

# About one match a token: a stretch of letters, two digits, a run of symbols, or a line break.
_TOKEN = re.compile(r"[A-Za-z]{1,8}|\d{1,2}|[!-/:-@\[-`{-~]{1,2}|\n|[^\s!-~]")
_TOKENS_AROUND_A_MESSAGE = 5


class Reply:
    """A reply as it arrives. A leading `<think>` section is kept out of the content."""

    def __init__(
        self, prompt: Sequence[ChatMessage], on_text: Callable[[str], None] | None
    ) -> None:
        self.usage: Usage | None = None
        self._prompt = prompt
        self._on_text = on_text
        self._content: list[str] = []
        self._thought: list[str] = []
        self._pieces = 0
        self._stage: Literal["opening", "thinking", "after thinking", "answering"] = "opening"
        self._held = ""  # Text that may yet turn out to be part of a tag.

    def add_thought(self, piece: str) -> None:
        self._pieces += 1
        self._thought.append(piece)

    def add_text(self, piece: str) -> None:
        self._pieces += 1
        self._held += piece
        if self._stage == "opening":
            start = self._held.lstrip()
            if start.startswith(_THINK):
                self._stage, self._held = "thinking", start.removeprefix(_THINK)
            elif not _THINK.startswith(start):
                self._stage = "answering"
        if self._stage == "thinking":
            thought, tag, rest = self._held.partition(_END_THINK)
            if tag:
                self._stage = "after thinking"
            else:
                thought, rest = thought[: -len(_END_THINK)], thought[-len(_END_THINK) :]
            self._thought.append(thought)
            self._held = rest
        if self._stage == "after thinking":
            self._held = self._held.lstrip()
            if self._held:
                self._stage = "answering"
        if self._stage == "answering":
            self.flush()

    def flush(self) -> None:
        """Pass on the text that was held back."""
        text, self._held = self._held, ""
        if self._stage == "thinking":
            self._thought.append(text)
        elif text:
            self._content.append(text)
            if self._on_text:
                self._on_text(text)

    def result(self, finish_reason: str) -> CreateResult:
        content, thought = "".join(self._content), "".join(self._thought)
        # Some chat templates open the section themselves, so that only its end is in the reply.
        before, tag, after = content.partition(_END_THINK)
        is_quoted = _THINK in before or before.count("```") % 2 or before.endswith("`")
        if tag and not thought and not is_quoted:
            thought, content = before, after.lstrip()
        return CreateResult(
            content=content,
            finish_reason=finish_reason,
            usage=self.usage or self._estimate_usage(thought + content),
            thought=thought.strip() or None,
        )

    def _estimate_usage(self, generated: str) -> Usage:
        return Usage(
            prompt_tokens=sum(
                _count_tokens(text_of(message)) + _TOKENS_AROUND_A_MESSAGE
                for message in self._prompt
            ),
            # Most servers send one token a piece; the text's own count covers those that batch.
            completion_tokens=max(self._pieces, _count_tokens(generated)),
            estimated=True,
        )


def _count_tokens(text: str) -> int:
    return len(_TOKEN.findall(text))

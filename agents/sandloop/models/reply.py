"""Assembling a reply from the pieces of a stream."""

import json
import os
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, Literal, NamedTuple

from .prices import Billing
from .protocol import ChatMessage, CreateResult, FunctionCall, StopReply, Usage, text_of

OnText = Callable[[str], None]

_THINK, _END_THINK = "<think>", "</think>"

# About one match a token: a stretch of letters, two digits, a run of symbols, or a line break.
_TOKEN = re.compile(r"[A-Za-z]{1,8}|\d{1,2}|[!-/:-@\[-`{-~]{1,2}|\n|[^\s!-~]")
_TOKENS_AROUND_A_MESSAGE = 5


class Delta(NamedTuple):
    """What one event from the server adds to a reply."""

    text: str = ""
    thought: str = ""
    calls: Sequence[tuple[int, FunctionCall]] = ()
    """Fragments, each with the index of the call that it belongs to."""
    finish_reason: str | None = None
    usage: Usage | None = None
    billing: Billing = Billing()
    """Goes with `usage`."""
    model: str | None = None
    failure: Mapping[str, Any] | None = None
    """An error's `message` and `code`."""
    opens_a_message: bool = False
    """A response may hold several, and a fence must not run on from the one before."""
    signature: Mapping[str, Any] | None = None
    """A call's `extra_content`."""


class Reply:
    """A reply as it arrives. A leading `<think>` section is kept out of the content."""

    def __init__(self, prompt: Sequence[ChatMessage], on_text: OnText | None) -> None:
        self.finish_reason: str | None = None
        self.signature: Mapping[str, Any] | None = None
        self.billing = Billing()
        self._usage: Usage | None = None
        self._model: str | None = None
        self._calls: list[list[FunctionCall]] = []
        self._call_at: dict[int, list[FunctionCall]] = {}
        self._prompt = prompt
        self._on_text = on_text
        self._content: list[str] = []
        self._thought: list[str] = []
        self._pieces = 0
        self._stage: Literal["opening", "thinking", "after thinking", "answering"] = "opening"
        self._held = ""  # Text that may yet turn out to be part of a tag.

    def add(self, delta: Delta) -> None:
        self.finish_reason = delta.finish_reason or self.finish_reason
        self.signature = self.signature or delta.signature
        if delta.usage:
            self._usage, self.billing = delta.usage, delta.billing
        self._model = delta.model or self._model
        for index, fragment in delta.calls:
            self._add_fragment(index, fragment)
        if delta.thought:
            self._pieces += 1
            self._thought.append(delta.thought)
        if delta.opens_a_message and self._content:
            self.add_text("\n\n")
        if delta.text:
            self.add_text(delta.text)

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
        calls = [_joined(fragments) for fragments in self._calls] if self.finish_reason else []
        if calls and finish_reason in ("length", "content_filter") and not calls[-1].arguments:
            calls[-1] = replace(calls[-1], arguments="{")  # Cut off, which is not "none needed".
        elif calls and finish_reason in ("stop", "function_call"):
            finish_reason = "tool_calls"
        generated = thought + content + "".join(call.arguments for call in calls)
        return CreateResult(
            content=content,
            finish_reason=finish_reason,
            usage=self._usage or self._estimate_usage(generated),
            thought=thought.strip() or None,
            tool_calls=calls,
            model=self._model,
        )

    def _add_fragment(self, index: int, fragment: FunctionCall) -> None:
        self._pieces += 1
        fragments = self._call_at.get(index)
        if fragments is None or _is_another_call(fragment, fragments):
            fragments = self._call_at[index] = []
            self._calls.append(fragments)
        fragments.append(fragment)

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


def told(result: CreateResult, on_text: OnText | None) -> CreateResult:
    """`result`, once a listener that has heard none of it has had its text in one piece."""
    if on_text and result.content:
        with suppress(StopReply):
            on_text(result.content)
    return result


def with_id(call: FunctionCall) -> FunctionCall:
    return call if call.id else replace(call, id=f"call_{os.urandom(6).hex()}")


def _is_another_call(fragment: FunctionCall, before: Sequence[FunctionCall]) -> bool:
    """Some servers give every call the same index, and some of those give it no id either."""
    if not fragment.name or fragment.id:
        return bool(fragment.name) and fragment.id != before[0].id
    if fragment.name != before[0].name or fragment.arguments.startswith("{"):
        with suppress(ValueError, RecursionError):
            return isinstance(json.loads("".join(it.arguments for it in before)), dict)
    return False


def _joined(fragments: Sequence[FunctionCall]) -> FunctionCall:
    name = "".join(dict.fromkeys(it.name for it in fragments))  # Some servers repeat it.
    return with_id(FunctionCall(fragments[0].id, name, "".join(it.arguments for it in fragments)))


def fewest_tokens(messages: Sequence[ChatMessage], tools: object) -> int:
    """A low estimate for a prompt: some tokenizers take whole words of other scripts."""
    calls = (it.get("tool_calls") for it in messages)
    text = " ".join([*map(text_of, messages), *map(str, filter(None, [tools, *calls]))])
    text = re.sub(r"(?s)(.)\1{3,}", r"\1\1", text)  # A ruled line is a token or two.
    in_ascii = text.encode("ascii", "ignore").decode()
    return _count_tokens(in_ascii) * 4 // 5 + (len(text) - len(in_ascii)) // 5


def _count_tokens(text: str) -> int:
    return len(_TOKEN.findall(text))

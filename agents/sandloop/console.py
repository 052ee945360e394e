"""`Console`: printing the stream of an agent or a team."""

import sys
import time
from collections.abc import AsyncIterable
from typing import TypeVar

from sandloop_executor.errors import ConfigurationError

from .conversation import TaskResult
from .events import (
    BaseMessage,
    Event,
    ModelClientStreamingChunkEvent,
    NoticeEvent,
    UserInputRequestedEvent,
)
from .models import Usage
from .text import inert

T = TypeVar("T")


async def Console(
    stream: AsyncIterable[Event | T], *, output_stats: bool = False, no_inline_images: bool = True
) -> T:
    """Print each message under its source, and return the stream's result.

    It takes what `run_stream` or `on_messages_stream` gives. Nothing that a model or a program
    wrote can act on the terminal, so a picture is always shown as `<image>`.
    """
    printer, results = _Printer(output_stats), []
    async for item in stream:
        if isinstance(item, Event):
            printer.show(item)
            continue
        if isinstance(reply := getattr(item, "chat_message", None), Event):
            printer.show(reply)
        results.append(item)
    if not results:
        raise ConfigurationError("The stream gave no result. Pass a new one from `run_stream`.")
    if output_stats:
        printer.sum_up(results[-1].stop_reason if isinstance(results[-1], TaskResult) else None)
    return results[-1]


class _Printer:
    def __init__(self, with_usage: bool) -> None:
        self._with_usage, self._began = with_usage, time.monotonic()
        self._count, self._usage = 0, Usage(cost=0)
        self._draft: list[str] = []

    def show(self, event: Event) -> None:
        if isinstance(event, ModelClientStreamingChunkEvent):
            if event.is_first and self._draft:
                self._draft = []
                _write("")
            if not self._draft:
                _heading(event.source)
            self._draft.append(event.content)
            _write(event.content, end="")
        elif isinstance(event, NoticeEvent):
            _write(event.content)
        elif isinstance(event, BaseMessage) and not event.is_detail:
            self._show_whole(event)

    def sum_up(self, stop_reason: str | None) -> None:
        _heading("Summary")
        _write(f"Messages: {self._count}")
        _write(f"Stop reason: {stop_reason}")
        _write(_tokens(self._usage))
        _write(f"Duration: {time.monotonic() - self._began:.2f} s")

    def _show_whole(self, message: BaseMessage) -> None:
        text, draft = message.to_text(), "".join(self._draft)
        self._count, self._draft = self._count + 1, []
        if draft:
            _write("")
        was_streamed = bool(draft) and text.strip() in draft
        if not (was_streamed or isinstance(message, UserInputRequestedEvent)):
            _heading(f"{message.type} ({message.source})")
            _write(text)
        if message.models_usage:
            self._usage += message.models_usage
            if self._with_usage:
                _write(f"[{_tokens(message.models_usage)}]")


def _tokens(usage: Usage) -> str:
    return f"Prompt tokens: {usage.prompt_tokens}, completion tokens: {usage.completion_tokens}"


def _heading(title: str) -> None:
    _write(f"---------- {title} ----------")


def _write(text: str, end: str = "\n") -> None:
    write(inert(text) + end)


def write(text: str) -> None:
    """To stdout, whose encoding may lack some of it, as that of a pipe on Windows does."""
    if out := sys.stdout:
        encoding = getattr(out, "encoding", None) or "utf-8"
        out.write(text.encode(encoding, "replace").decode(encoding))
        out.flush()

"""A run as one HTML page that needs nothing else: each result first, and then how it came about."""

import base64
import hashlib
from collections.abc import Iterator
from pathlib import Path

from sandloop_executor.result import ExecutionResult

from ..code_blocks import find_code
from ..events import (
    BaseChatMessage,
    CodeExecutionEvent,
    ExecutionReport,
    HandoffMessage,
    NoticeEvent,
)
from ..recording import Chapter, Recording, spending
from ..task.checks import CheckEndedEvent
from ..task.inputs import InputsEvent
from ..task.record import RunStartedEvent
from .markup import Html, highlighted, joined, markdown, tag
from .pictures import drawings, stored_pictures

_PAGE = """\
<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; \
style-src 'sha256-{digest}'; base-uri 'none'; form-action 'none'">
<meta name="viewport" content="width=device-width, initial-scale=1">
{title}
<style>{style}</style>
{body}
</html>
"""
_LONGEST_OUTPUT = 20_000
_LONGEST_HEADING = 160
_LISTED_FILES = 30


def render(recording: Recording) -> str:
    style = Path(__file__).with_name("report.css").read_text("utf-8")
    started = recording.history.last(RunStartedEvent)
    facts = [f"Run {recording.id}", spending(recording.history)]
    if started:
        facts.insert(1, f"{started.model}, in a {started.backend} sandbox")
    header = tag("header", tag("strong", "Sandloop"), *(tag("span", fact) for fact in facts))
    chapters = (_chapter(chapter, recording) for chapter in recording.chapters)
    return _PAGE.format(
        digest=base64.b64encode(hashlib.sha256(style.encode()).digest()).decode(),
        title=tag("title", recording.chapters[0].question.text[:_LONGEST_HEADING]),
        style=style,
        body=tag("body", header, tag("main", *chapters)),
    )


def _chapter(chapter: Chapter, recording: Recording) -> Html:
    text, reason = chapter.question.text, chapter.ended.reason if chapter.ended else None
    inputs = [name for it in chapter.history.all(InputsEvent) for name in it.digests]
    summary = tag("summary", "How it was done", tag("span", spending(chapter.history)))
    return tag(
        "section",
        tag("h1" if len(text) <= _LONGEST_HEADING else "h1.long", text),
        tag("p.verdict", tag(f"span.badge.{chapter.status}", chapter.status), reason),
        _answer(chapter),
        *_figures(chapter, recording),
        _files("Inputs", inputs),
        _files("Written", sorted({name for it in chapter.executions for name in it.result.files})),
        tag(
            "details",
            summary,
            *_steps(chapter, "team" in recording.history.created.options),
            open="",
        ),
    )


def _answer(chapter: Chapter) -> Html | None:
    if not (chapter.ended and (answer := chapter.ended.answer)):
        return None
    words = [
        it for it in chapter.history.all(BaseChatMessage) if not isinstance(it, ExecutionReport)
    ]
    is_said = chapter.status == "finished" and answer in words[-1].to_model_text()
    return tag("div.answer", markdown(answer) if is_said else _output(answer))


def _figures(chapter: Chapter, recording: Recording) -> Iterator[Html]:
    """Each picture as the last block to write it left it."""
    writers = {name: it for it in chapter.executions for name in it.result.files}
    for execution in chapter.executions:
        for it in [*stored_pictures(execution), *drawings(execution, recording)]:
            if writers.get(it.name) is execution:
                image = tag("img", src=f"data:{it.media_type};base64,{it.encoded}", alt=it.name)
                yield tag("figure", image, tag("figcaption", it.name))


def _files(label: str, names: list[str]) -> Html | None:
    rest = f"and {len(names) - _LISTED_FILES:,} more" if names[_LISTED_FILES:] else None
    listed = (tag("code", name) for name in names[:_LISTED_FILES])
    return tag("p.files", tag("span", label), *listed, rest) if names else None


def _steps(chapter: Chapter, is_a_team: bool) -> Iterator[Html]:
    turn, has_failed = 0, False
    briefing = next(iter(chapter.history.all(BaseChatMessage)), None)
    for event in chapter.history.events:
        match event:
            case BaseChatMessage() if not (event is briefing or isinstance(event, ExecutionReport)):
                turn, has_failed = turn + 1, False
                to = f", to {event.target}" if isinstance(event, HandoffMessage) else ""
                heading = tag("h2", f"Turn {turn}" + f": {event.source}{to}" * is_a_team)
                yield joined([heading, tag("div.reply", _reply(event.to_model_text()))])
            case CodeExecutionEvent(result=result):
                has_failed = result.status != "ok"
                ending = f"{result.status.replace('_', ' ')}, exit code {result.exit_code}"
                label = ending if has_failed else f"ran in {result.duration:.2f} s"
                yield _outcome(label, not has_failed, result)
            case CheckEndedEvent():
                yield _outcome(f"check: {event.command}", event.passed, event.result)
            case ExecutionReport(problem=str(problem)) if not has_failed:
                yield tag("div.outcome.bad", tag("p", problem))
            case NoticeEvent():
                yield tag("p.note", event.content)


def _reply(content: str) -> Html:
    is_bare_code = "```" not in content and "~~~" not in content and find_code(content)
    return tag("pre", highlighted(content, "python")) if is_bare_code else markdown(content)


def _outcome(label: str, is_good: bool, result: ExecutionResult) -> Html:
    return tag(
        "div.outcome.good" if is_good else "div.outcome.bad",
        tag("p", label),
        _output(result.output) if result.output.strip() else None,
        *(tag("p.note", note) for note in result.notes),
    )


def _output(text: str) -> Html:
    half = _LONGEST_OUTPUT // 2
    if (extra := len(text) - _LONGEST_OUTPUT) > 0:
        text = f"{text[:half]}\n[{extra:,} characters are left out]\n{text[-half:]}"
    return tag("pre", tag("samp", text.rstrip()))

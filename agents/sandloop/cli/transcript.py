"""A run's events, as a person reads them."""

from rich.console import Console, ConsoleOptions, RenderResult
from rich.markdown import Markdown
from rich.segment import Segment
from rich.spinner import Spinner
from rich.text import Text

from sandloop_executor.result import ExecutionResult

from .. import events
from ..code_blocks import find_code
from ..task import SolveResult
from ..task.checks import CheckEndedEvent, CheckStartedEvent
from ..task.record import QuestionEvent, RunStartedEvent
from ..text import inert
from .terminal import Terminal

_FIRST_LINES, _LAST_LINES = 30, 10
_LONGEST_LINE = 2000
_LISTED_FILES = 10
_STATUS_STYLES = {"verified": "bold green", "finished": "bold green", "failed": "bold red"}


class Transcript:
    def __init__(self, terminal: Terminal) -> None:
        self._terminal = terminal
        self._draft = _Draft()
        self._output = _OutputLines(terminal)
        self._is_a_team = self._awaits_briefing = False
        self._last_status = "ok"
        self._last_problem: str | None = None
        terminal.show_activity(_waiting("Starting"))

    def show(self, event: events.Event) -> None:
        terminal = self._terminal
        match event:
            case events.ProgressEvent():
                terminal.show_progress(event.progress)
            case QuestionEvent():
                self._awaits_briefing = True
            case RunStartedEvent():
                self._is_a_team = event.team is not None
                terminal.line((f"{event.model}, in a {event.backend} sandbox", "dim"))
            case events.NoticeEvent():
                terminal.line((event.content, "yellow"))
            case events.TurnStartedEvent():
                self._draft, self._last_status = _Draft(), "ok"
                terminal.show_activity(_waiting(f"Waiting for the {event.source}"))
            case events.ModelClientStreamingChunkEvent():
                self._draft.text = ("" if event.is_first else self._draft.text) + event.content
                terminal.show_activity(self._draft)
            case events.ModelReply():
                self._show_words(event.source, event.content)
            case events.CodeStartedEvent():
                self._output = _OutputLines(terminal)
                terminal.show_activity(_waiting("Running"))
            case events.CodeOutputEvent():
                self._output.add(event.content)
            case events.CodeExecutionEvent():
                self._show_result(event.result)
            case CheckStartedEvent():
                terminal.show_activity(_waiting(f"Checking: {event.command}"))
            case CheckEndedEvent():
                mark = ("✓ ", "green") if event.passed else ("✗ ", "red")
                terminal.line(mark, ("check: ", "dim"), event.command)
                self._last_problem = event.problem
                if event.problem:
                    terminal.line(f"  {event.problem}")
            case events.ExecutionReport(problem=str(problem)) if self._last_status == "ok":
                if problem != self._last_problem:
                    terminal.line(("✗ ", "red"), problem)
            case events.HandoffMessage():
                self._show_words(f"{event.source} → {event.target}", event.to_runnable_text())
            case events.TextMessage() | events.ToolCallSummaryMessage():
                self._show_other(event)

    async def ask(self, prompt: str) -> str:
        """Markdown can hide things, so a block to approve is shown again, as it is."""
        *code, question = prompt.split("\n")
        for line in code:
            self._terminal.line(("> ", "yellow"), line)
        return await self._terminal.ask(question)

    def conclude(self, result: SolveResult) -> None:
        self._terminal.show_activity(None)
        spent = f" (run {result.id}, {result.usage.in_words(result.turns)})"
        status = (result.status, _STATUS_STYLES[result.status])
        self._terminal.line("\n", status, f": {result.reason}", (spent, "dim"))
        self.list_files(result)

    def list_files(self, result: SolveResult) -> None:
        if result.work_dir is None:
            return
        for name in result.files[:_LISTED_FILES]:
            self._terminal.line("  ", (str(result.work_dir / name), "cyan"))
        if not 0 < len(result.files) <= _LISTED_FILES:
            self._terminal.line("  The work directory: ", (str(result.work_dir), "cyan"))

    def _show_other(self, message: events.BaseChatMessage) -> None:
        """The briefing is the task again, and a report the output, as a model is told them."""
        is_told_already = self._awaits_briefing or isinstance(message, events.ExecutionReport)
        if self._is_a_team and not is_told_already:
            self._show_words(message.source, message.to_text())
        self._awaits_briefing = False

    def _show_words(self, speaker: str, text: str) -> None:
        self._terminal.show_activity(None)
        self._terminal.console.print()
        if self._is_a_team:
            self._terminal.line((speaker, "bold magenta"))
        if text:
            self._terminal.console.print(_markdown(text))

    def _show_result(self, result: ExecutionResult) -> None:
        self._output.finish(result.output)
        self._last_status = result.status
        for note in result.notes:
            self._terminal.line((note, "yellow"))
        if result.status == "ok":
            self._terminal.line(("✓ ", "green"), (f"ran in {result.duration:.2f} s", "dim"))
        else:
            outcome = f"{result.status.replace('_', ' ')}, exit code {result.exit_code}"
            self._terminal.line(("✗ ", "red"), outcome)


class _OutputLines:
    """Shows a block's first lines as they come, and its last ones when it ends."""

    def __init__(self, terminal: Terminal) -> None:
        self._terminal = terminal
        self._unfinished = ""
        self._shown = 0

    def add(self, text: str) -> None:
        *lines, self._unfinished = (self._unfinished + text).split("\n")
        for line in lines[: _FIRST_LINES - self._shown]:
            self._print(line)

    def finish(self, output: str) -> None:
        rest = output.removesuffix("\n").split("\n")[self._shown :] if output else []
        if len(rest) > _LAST_LINES:
            self._terminal.line(("│ ...", "dim"))
        for line in rest[-_LAST_LINES:]:
            self._print(line)

    def _print(self, line: str) -> None:
        self._shown += 1
        latest = line.rstrip("\r").rpartition("\r")[2]  # As a progress bar would have left it.
        self._terminal.line(("│ ", "dim"), latest[:_LONGEST_LINE])


class _Draft:
    """The end of a reply that is still being written: as much of it as fits the screen."""

    text = ""

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        lines = console.render_lines(_markdown(self.text), options.update(height=None), pad=False)
        for line in [[], *lines][2 - console.height :]:
            yield from line
            yield Segment.line()


def _markdown(reply: str) -> Markdown:
    if "```" not in reply and find_code(reply):
        reply = f"```python\n{reply}\n```"
    markdown = Markdown(inert(reply), code_theme="ansi_dark", hyperlinks=False)
    for piece in (piece for token in markdown.parsed for piece in token.children or ()):
        piece.content = inert(piece.content)  # Parsing has turned entities into characters.
    return markdown


def _waiting(text: str) -> Spinner:
    return Spinner("dots", Text(inert(text), "dim"))

"""The screen: lines that stay, and below them a region for what is still happening."""

import os
from typing import Self

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.spinner import Spinner
from rich.table import Table
from rich.text import Text

from sandloop_executor.bridge import in_daemon_thread
from sandloop_executor.progress import Progress

from ..text import inert


def _read_line() -> str:
    # Unbuffered: a thread that is left waiting in sys.stdin holds a lock that the exit needs.
    line = b""
    while not line.endswith(b"\n") and (byte := os.read(0, 1)):
        line += byte
    if not line:
        raise EOFError
    return line.decode(errors="replace").strip()


class Terminal:
    def __init__(self, stderr: bool = False) -> None:
        self.console = Console(stderr=stderr, markup=False, highlight=False, emoji=False)
        self._jobs: dict[str, tuple[Spinner, Progress]] = {}
        self._activity: RenderableType | None = None
        self._live = Live(
            console=self.console, get_renderable=self._render, transient=True, refresh_per_second=12
        )

    def __enter__(self) -> Self:
        if self.console.is_terminal:
            self._live.start()
        return self

    def __exit__(self, *exception: object) -> None:
        if self.console.is_terminal:
            self._live.stop()

    def line(self, *parts: str | tuple[str, str]) -> None:
        """Print one line of plain or styled parts. Paths in it are never broken to fit."""
        safe = (inert(it) if isinstance(it, str) else (inert(it[0]), it[1]) for it in parts)
        self.console.print(Text.assemble(*safe), soft_wrap=True)

    def error(self, error: Exception) -> None:
        self._jobs.clear()
        self.show_activity(None)
        self._live.stop()
        message = Text.assemble(("error: ", "bold red"), inert(error))
        Console(stderr=True).print(message, soft_wrap=True)

    async def ask(self, prompt: str) -> str:
        """Read a line from the user. Raises EOFError if there is nobody."""
        self._live.stop()
        self.console.print(Text(inert(prompt), "bold"), end="", soft_wrap=True)
        try:
            return await in_daemon_thread(_read_line)
        finally:
            self.__enter__()

    def show_activity(self, activity: RenderableType | None) -> None:
        """Replace the live region. It is not shown at all in a pipe or a log."""
        self._activity = activity

    def show_progress(self, progress: Progress) -> None:
        if progress.done:
            if self._jobs.pop(progress.job, None):
                self.line((f"{progress.job}: done", "dim"))
            return
        if progress.job not in self._jobs and not self.console.is_terminal:
            self.line(f"{progress.job} ...")
        spinner = self._jobs[progress.job][0] if progress.job in self._jobs else Spinner("dots")
        self._jobs[progress.job] = spinner, progress

    def _render(self) -> RenderableType:
        jobs = Table.grid(padding=(0, 1))
        for spinner, progress in list(self._jobs.values()):
            bar = "" if progress.fraction is None else ProgressBar(1, progress.fraction, width=20)
            detail = Text(inert(progress.detail), "dim", no_wrap=True, overflow="ellipsis")
            detail.truncate(
                max(self.console.width - len(progress.job) - 26, 1), overflow="ellipsis"
            )
            jobs.add_row(spinner, Text(inert(progress.job), no_wrap=True), bar, detail)
        return Group(jobs) if self._jobs else self._activity or Group()

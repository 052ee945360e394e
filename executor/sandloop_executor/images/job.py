"""One slow piece of image work: what it reports, what it has logged, and how it is stopped."""

import queue
import re
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from sandloop_executor.errors import ImageError
from sandloop_executor.progress import OnProgress, Progress

T = TypeVar("T")

POLL_SECONDS = 0.05
_LOG_LINES_KEPT = 15
_URL_CREDENTIALS = re.compile(r"(?<=://)[^/\s]+@")


class Cancelled(ImageError):
    """The caller asked for the work to stop."""


class Job:
    def __init__(
        self, title: str, on_progress: OnProgress, cancelled: threading.Event | None
    ) -> None:
        self._title = title
        self._on_progress = on_progress
        self._cancelled = cancelled or threading.Event()
        self._log: deque[str] = deque(maxlen=_LOG_LINES_KEPT)
        self._reported = False

    def __enter__(self) -> "Job":
        return self

    def __exit__(self, *_: object) -> None:
        if self._reported:
            self._on_progress(Progress(self._title, done=True))

    def report(self, detail: str, fraction: float | None = None) -> None:
        self._reported = True
        self._on_progress(Progress(self._title, detail, fraction))

    def log(self, text: str) -> None:
        """Shows a tool's output as progress, and keeps its end for `failure`."""
        from rich.text import Text  # Slow to load, and most starts build nothing.

        for coloured in text.splitlines():
            if line := _URL_CREDENTIALS.sub("****@", Text.from_ansi(coloured).plain).strip():
                self._log.append(line)
                self.report(line)

    def failure(self, cause: str, remedy: str) -> ImageError:
        return ImageError("\n".join([cause, *(f"  | {line}" for line in self._log), remedy]))

    def raise_if_cancelled(self) -> None:
        if self._cancelled.is_set():
            raise Cancelled(f"{self._title} was cancelled.")

    def follow(self, source: Callable[[], Iterable[T]]) -> Iterator[T]:
        """Yields what `source()` does, but raises `Cancelled` at once even while that is silent."""
        inbox: queue.SimpleQueue[tuple[T] | Exception | None] = queue.SimpleQueue()

        def read() -> None:
            try:
                for item in source():
                    if self._cancelled.is_set():
                        break
                    inbox.put((item,))
                inbox.put(None)
            except Exception as error:
                inbox.put(error)

        self.raise_if_cancelled()
        threading.Thread(target=read, name="sandloop-image", daemon=True).start()
        while True:
            try:
                message = inbox.get(timeout=POLL_SECONDS)
            except queue.Empty:
                continue
            finally:
                self.raise_if_cancelled()
            if message is None:
                return
            if isinstance(message, Exception):
                raise message
            yield message[0]

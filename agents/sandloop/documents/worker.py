"""Parsing in another process, so that a file cannot take this one's time or memory, or crash it.

It is no sandbox: the worker runs as the same user. One is kept, since parsers are slow to load.
"""

import atexit
import faulthandler
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from collections import defaultdict, deque
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager, suppress
from typing import Any, TypeVar, cast

from sandloop_executor.errors import SandloopError
from sandloop_executor.extras import needing
from sandloop_executor.options import MIB, format_size

from . import DocumentError

T = TypeVar("T")

_SECONDS, _MEMORY = 60, 1024 * MIB
_WATCH_SECONDS = 0.02
_START = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import _serve; _serve()"

_idle: defaultdict[int, deque["_Worker"]] = defaultdict(deque)
"""By process, since a forked one must not talk to its parent's."""
_begun: list[Iterator[Any]] = []


def parse(name: str, function: Callable[..., T], *arguments: object) -> T:
    """Call a module's function there. Going over a limit is a DocumentError about `name`."""
    with _borrowed() as worker:
        return worker.call(name, function, *arguments)


def parse_in_steps(
    name: str, function: Callable[..., Iterator[T]], *arguments: object
) -> Generator[T, None, None]:
    """The same for a generator, each of whose steps has the whole time."""
    with _borrowed() as worker:
        worker.call(name, _begin, function, *arguments)
        try:
            while (item := worker.call(name, _step)) is not None:
                yield item
        except GeneratorExit:
            worker.close()  # It still has the file open.
            raise


class _Worker:
    def __init__(self) -> None:
        with needing("documents", "Reading this kind of file"):
            import psutil  # type: ignore[import-untyped]

        self._gone = psutil.Error
        self._process = subprocess.Popen(
            [sys.executable, "-c", _START, *map(os.path.abspath, sys.path)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            cwd=sys.prefix,  # Windows deletes no folder that a process is in.
        )
        assert self._process.stdin and self._process.stdout
        self._requests, self._replies = self._process.stdin, self._process.stdout
        self._is_too_large = False
        try:
            # It says who it is, because on Windows a virtual environment's Python is a launcher.
            self._watched = psutil.Process(pickle.load(self._replies))
        except (EOFError, pickle.UnpicklingError):
            self.close()
            raise SandloopError(f"{sys.executable} did not start, to read a file.") from None

    def call(self, name: str, function: Callable[..., T], *arguments: object) -> T:
        start, done = time.monotonic(), threading.Event()
        threading.Thread(target=self._watch, args=(done,), daemon=True).start()
        try:
            pickle.dump((_SECONDS, function, arguments), self._requests)
            self._requests.flush()
            result = pickle.load(self._replies)
        except BaseException as error:
            self.close()
            if isinstance(error, EOFError | OSError | pickle.UnpicklingError):
                raise self._why_it_ended(name, time.monotonic() - start) from None
            raise
        finally:
            done.set()
        if isinstance(result, Exception):
            raise result
        return cast(T, result)

    @property
    def is_fit(self) -> bool:
        """Memory that one file left in use would count against the next."""
        is_alive = self._process.poll() is None and not self._is_too_large
        return is_alive and self._memory() < _MEMORY // 4

    def close(self) -> None:
        self._process.kill()
        with suppress(OSError), self._process:
            pass

    def _memory(self) -> int:
        with suppress(self._gone):
            return int(self._watched.memory_info().rss)
        return 0

    def _watch(self, done: threading.Event) -> None:
        while not done.wait(_WATCH_SECONDS):
            if self._memory() > _MEMORY:
                self._is_too_large = True
                self._process.kill()

    def _why_it_ended(self, name: str, seconds: float) -> DocumentError:
        if not self._is_too_large and seconds < _SECONDS:
            return DocumentError(f"{name} crashed its parser. It may be damaged.")
        limit = f"{format_size(_MEMORY)} of memory" if self._is_too_large else f"{_SECONDS:g} s"
        return DocumentError(f"{name} takes over {limit} to read. Split it, or read it by code.")


@contextmanager
def _borrowed() -> Iterator[_Worker]:
    idle = _idle[os.getpid()]
    try:
        if not (worker := idle.pop()).is_fit:
            worker.close()
            worker = _Worker()
    except IndexError:
        worker = _Worker()
    try:
        yield worker
    finally:
        if worker.is_fit and not idle:
            idle.append(worker)
        else:
            worker.close()


@atexit.register
def _close_idle() -> None:
    for worker in _idle.pop(os.getpid(), ()):
        worker.close()


def _serve() -> None:
    """The worker's whole life. It ends with its input, or when a call's time is up."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # What Ctrl-C ends is for the caller to say.
    with open(os.dup(1), "wb") as replies:
        os.dup2(2, 1)  # A parser may print.
        result: object = os.getpid()
        while True:
            pickle.dump(result, replies)
            replies.flush()
            seconds, function, arguments = pickle.load(sys.stdin.buffer)
            # This timer needs neither the interpreter's lock nor a parent that is still alive.
            faulthandler.dump_traceback_later(seconds, exit=True)
            try:
                result = function(*arguments)
            except Exception as error:
                result = error
            faulthandler.cancel_dump_traceback_later()


def _begin(function: Callable[..., Iterator[Any]], *arguments: object) -> None:
    _begun[:] = [function(*arguments)]


def _step() -> Any:
    return next(_begun[0], None)

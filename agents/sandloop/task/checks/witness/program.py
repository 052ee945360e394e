"""Whether a process of the check reached its end, and who ended it."""

from __future__ import annotations

import atexit
import os
import signal
import sys
from contextlib import suppress
from importlib import import_module
from importlib.machinery import SourceFileLoader

from . import log, runners

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn

_RUNNERS = ("pytest", "py.test", "unittest", "doctest", "coverage")
_ENDS_EARLY = "ends the process"


def start() -> None:
    place = os.environ.get(log.PLACE)
    if place == log.UNDER_A_TEST:
        return
    os.environ[log.PLACE] = log.UNDER_A_PROGRAM
    runners.watch()
    # A shell starts `server &` with SIGINT ignored, and such a process is never meant to end.
    if signal.getsignal(signal.SIGINT) is not signal.SIG_IGN:
        sys.addaudithook(_Program(is_outermost=place is None).as_hook())


class _Program:
    """Python tells no hook of an uncaught SystemExit. So when the interpreter announces the main
    program to its audit hooks, this one runs it, and exits before it is run again.
    """

    def __init__(self, is_outermost: bool) -> None:
        self._is_outermost = is_outermost
        self._process: int | None = None
        self._code: int | None = None
        self._real_exit = os._exit

    def as_hook(self) -> Any:
        def hook(event: str, arguments: tuple[Any, ...]) -> None:
            if event.startswith("cpython.run_"):
                kind, target = event[len("cpython.run_") :], "".join(map(str, arguments))
                if self._is_a_judge(kind, target):
                    self._supervise(kind, target)
            elif event == "os.exec":
                self._leave()

        hook.__cantrace__ = True  # type: ignore[attr-defined]  # Or coverage would see nothing.
        return hook

    def _is_a_judge(self, kind: str, target: str) -> bool:
        """Any other program is under test itself, and may exit as it likes."""
        if kind == "file":
            return os.path.basename(target) in _RUNNERS or log.name_of(target) in log.JUDGES
        if kind == "module":
            files = (target.replace(".", "/") + end for end in (".py", "/__main__.py"))
            return target in _RUNNERS or any(log.name_of(file) in log.JUDGES for file in files)
        return kind in ("command", "stdin") and self._is_outermost

    def _supervise(self, kind: str, target: str) -> NoReturn:
        self._process = os.getpid()
        log.record("began")
        os._exit = self._exit
        atexit.register(self._insist)
        try:
            _run_main(kind, target)
        except SystemExit as exit:
            from traceback import walk_tb

            if not exit.code and os.getpid() == self._process:
                log.blame(_ENDS_EARLY, reversed(list(walk_tb(exit.__traceback__))))
            self._end(exit.code if isinstance(exit.code, int) else int(exit.code is not None))
            raise
        except BaseException as error:
            from .errors import record_error, without_witness

            sys.excepthook(type(error), error, without_witness(error).__traceback__)
            self._end(1)
            record_error(error, test=None)
            raise SystemExit(1) from None
        self._end(0)
        raise SystemExit(0)

    def _end(self, code: int) -> None:
        self._code = code
        if code == 0:
            log.record("ended")

    def _insist(self) -> None:
        """The last exit hook to run. After a failure, no finalizer gets to change the code."""
        if self._code:
            log.record("ended")
            for stream in (sys.stdout, sys.stderr):
                with suppress(Exception):
                    stream.flush()
            self._real_exit(self._code)

    def _exit(self, status: int) -> NoReturn:
        if self._code and os.getpid() == self._process:
            self._insist()
        self._leave()
        self._real_exit(status)

    def _leave(self) -> None:
        """The process is about to vanish, which only the user's own code may bring about."""
        if os.getpid() != self._process or self._code is not None:
            return
        steps = list(log.stack())
        is_main_thread = any(frame.f_code is _run_main.__code__ for frame, _ in steps)
        if not log.blame(_ENDS_EARLY, steps) and is_main_thread and not runners.is_testing():
            log.record("ended")


def _run_main(kind: str, target: str) -> None:
    main = vars(sys.modules["__main__"])
    if kind == "module":
        import_module("runpy")._run_module_as_main(target)
    elif kind == "file":
        path = os.path.abspath(target)
        loader = SourceFileLoader("__main__", path)
        main.update(__file__=path, __cached__=None, __loader__=loader)
        exec(compile(loader.get_data(path), path, "exec", dont_inherit=True), main)
    else:
        source, name = (target, "<string>") if kind == "command" else (sys.stdin.read(), "<stdin>")
        exec(compile(source, name, "exec", dont_inherit=True), main)

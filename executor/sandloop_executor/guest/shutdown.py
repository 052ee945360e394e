"""The part of an interpreter's shutdown that a script can notice, in the interpreter's own order.

A full shutdown would also take pandas apart, which takes longer than most blocks do.
"""

from __future__ import annotations

import _io
import _weakref
import atexit
import gc
import sys
from contextlib import suppress
from types import FunctionType, ModuleType

from .processes import libc


def shut_down(folder: str, preloaded: int) -> bool:
    """End the script in `folder`, which began with so many modules. False if stdout failed."""
    _run_exit_hooks()
    flushed = _flush_standard_streams()
    # This also puts each object ahead of what it holds, so a buffer is closed before its file.
    gc.collect()
    sys.last_type = sys.last_value = sys.last_traceback = None
    sys.stdout, sys.stderr = sys.__stdout__, sys.__stderr__
    _destroy(["__main__", *_modules_from(folder, preloaded)])
    _flush_open_files()
    _flush_standard_streams()
    libc.fflush(None)
    return flushed


def _run_exit_hooks() -> None:
    if "threading" in sys.modules:
        with suppress(BaseException):  # A signal handler's error ends the wait and no more.
            sys.modules["threading"]._shutdown()
    with suppress(BaseException):  # Python 3.9 raises the last error that it has printed.
        atexit._run_exitfuncs()


def _flush_standard_streams() -> bool:
    flushed = True
    for stream in (sys.stdout, sys.stderr):
        try:
            if stream is not None and not getattr(stream, "closed", False):
                stream.flush()
        except Exception as error:
            flushed = False
            if stream is sys.stdout:
                _complain(error)
    return flushed


def _complain(error: Exception) -> None:
    when = "while" if sys.version_info >= (3, 14) else "on"
    where = f"{when} flushing sys.stdout:" if sys.version_info >= (3, 13) else f"in: {sys.stdout!r}"
    with suppress(Exception):
        print(f"Exception ignored {where}\n{type(error).__name__}: {error}", file=sys.stderr)


def _modules_from(folder: str, skip: int) -> list[str]:
    return [
        name
        for name, module in list(sys.modules.items())[skip:]
        if type(module) is ModuleType and str(vars(module).get("__file__")).startswith(folder + "/")
    ]


def _destroy(modules: list[str]) -> None:
    """Run the destructors of what these modules hold."""
    probes = [_release(name) for name in modules if name in sys.modules]
    gc.collect()
    for probe in probes:
        # A library's cache holds on to them. So may a daemon thread, which still needs them.
        if (survivor := probe()) and len(sys._current_frames()) == 1:
            _empty(survivor.__globals__)
            gc.collect()


def _release(module: str) -> _weakref.ReferenceType[FunctionType]:
    """Let go of a module. The result leads to its globals for as long as anything holds them."""
    namespace = getattr(sys.modules.pop(module), "__dict__", {})
    probe = namespace["__probe__"] = FunctionType(_release.__code__, namespace)
    return _weakref.ref(probe)


def _empty(namespace: dict[str, object]) -> None:
    """In an order that leaves a destructor the imports and constants that it may use."""
    for name in [name for name, value in namespace.items() if hasattr(type(value), "__del__")]:
        namespace[name] = None
    while namespace:
        namespace.popitem()


def _flush_open_files() -> None:
    for file in gc.get_objects():
        if issubclass(type(file), _io._IOBase):
            with suppress(Exception):
                file.flush()

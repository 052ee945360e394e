"""Running a file in a forked interpreter, from start to exit, as `python file.py` would."""

from __future__ import annotations

import _io
import _weakref
import atexit
import builtins
import gc
import os
import signal
import sys
from contextlib import suppress
from importlib.machinery import SourceFileLoader
from types import FunctionType, ModuleType

from .processes import libc

_FLUSH_FAILED = 120


def is_shadowed(folder: str) -> bool:
    """Whether a file in `folder` would have been used in place of something already loaded."""
    for name in os.listdir(folder):
        module, _, suffix = name.partition(".")
        if module == "matplotlibrc" and "matplotlib" in sys.modules:
            return True
        if module in sys.modules and (
            suffix == "py" or os.path.exists(f"{folder}/{name}/__init__.py")
        ):
            return True
    return False


def run_as_main(path: str) -> int:
    """Run the script and shut the interpreter down, all but the exit. Returns the exit code."""
    folder = os.path.dirname(path)
    sys.argv[:] = [path]
    sys.path.insert(0, folder)
    preloaded = len(sys.modules)
    code = _execute(path)
    _run_exit_hooks()
    flushed = _flush_standard_streams()
    _finalise(["__main__", *_modules_from(folder, preloaded)])
    _flush_standard_streams()
    libc.fflush(None)
    return code if flushed else _FLUSH_FAILED


def _execute(path: str) -> int:
    main = sys.modules["__main__"] = ModuleType("__main__")
    loader = SourceFileLoader("__main__", path)
    vars(main).update(__loader__=loader, __builtins__=builtins, __file__=path, __cached__=None)
    if sys.version_info < (3, 14):
        main.__annotations__ = {}
    try:
        exec(compile(loader.get_data(path), path, "exec", dont_inherit=True), vars(main))
    except BaseException as raised:
        error = raised
    else:
        return 0
    # Reported outside the `except`, so that a hook's own errors are not chained to this one.
    return _report(error)


def _report(error: BaseException) -> int:
    if isinstance(error, SystemExit):
        if error.code is None or isinstance(error.code, int):
            return (error.code or 0) & 0xFF
        with suppress(Exception):
            print(error.code, file=sys.stderr)
        return 1
    traceback = error.__traceback__ and error.__traceback__.tb_next
    try:
        sys.excepthook(type(error), error.with_traceback(traceback), traceback)
    except BaseException as hook_error:
        if isinstance(hook_error, SystemExit):
            return _report(hook_error)
        sys.excepthook = sys.__excepthook__
        print("Error in sys.excepthook:", file=sys.stderr)
        _report(hook_error)
        print("\nOriginal exception was:", file=sys.stderr)
        sys.excepthook(type(error), error, traceback)
    return 128 + signal.SIGINT if isinstance(error, KeyboardInterrupt) else 1


def _run_exit_hooks() -> None:
    if "threading" in sys.modules:
        sys.modules["threading"]._shutdown()
    atexit._run_exitfuncs()


def _flush_standard_streams() -> bool:
    try:
        for stream in (sys.stdout, sys.stderr):
            if stream is not None and not getattr(stream, "closed", False):
                stream.flush()
    except Exception:
        return False
    return True


def _modules_from(folder: str, skip: int) -> list[str]:
    return [
        name
        for name, module in list(sys.modules.items())[skip:]
        if type(module) is ModuleType and str(vars(module).get("__file__")).startswith(folder + "/")
    ]


def _finalise(modules: list[str]) -> None:
    """Flush open files and run the destructors of what the script's own modules hold.

    A full shutdown would also take pandas apart, which takes longer than most blocks do.
    """
    for file in gc.get_objects():
        if issubclass(type(file), _io._IOBase):
            with suppress(Exception):
                file.flush()
    file = None
    probes = [_release(name) for name in modules if name in sys.modules]
    gc.collect()
    if len(sys._current_frames()) == 1:  # Daemon threads still need their globals.
        for probe in probes:
            if survivor := probe():
                survivor.__globals__.clear()
                gc.collect()


def _release(module: str) -> _weakref.ReferenceType[FunctionType]:
    """Let go of a module. The result leads to its globals for as long as anything holds them."""
    namespace = getattr(sys.modules.pop(module), "__dict__", {})
    probe = namespace["__probe__"] = FunctionType(_release.__code__, namespace)
    return _weakref.ref(probe)

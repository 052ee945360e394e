"""Running a file in a forked interpreter, from start to exit, as `python file.py` would."""

from __future__ import annotations

import builtins
import ctypes
import gc
import os
import signal
import sys
from contextlib import suppress
from importlib.machinery import SourceFileLoader, all_suffixes
from types import ModuleType

from . import warm
from .facts import print_facts
from .processes import libc
from .shutdown import shut_down

_FLUSH_FAILED = 120
_FILE_INPUT = 257
_MODULE_ENDS = (*all_suffixes(), *(f"/__init__{suffix}" for suffix in all_suffixes()))

_open = libc["fopen"]
_open.restype = ctypes.c_void_p
# What `python file.py` calls. `compile` reads encodings and words some errors in another way, and
# its first use builds the `ast` classes, which every block would pay for.
_run_file = ctypes.pythonapi["PyRun_FileExFlags"]


def is_shadowed(folder: str) -> bool:
    """Whether a file would have been used in place of something that is already loaded."""
    modules = sys.modules.keys() & {name.partition(".")[0] for name in os.listdir(folder)}
    return warm.has_other_settings() or any(
        os.path.exists(f"{folder}/{module}{end}") for module in modules for end in _MODULE_ENDS
    )


def rehearse() -> None:
    """Go through the steps of a run, in ways that leave no trace."""
    is_shadowed(os.path.dirname(os.devnull))
    _run(os.devnull, {})
    exec("with open(path, 'w') as file: print(6 * 7, file=file)", {"path": os.devnull})
    list(sys.modules.items())
    gc.collect()
    libc.fflush(None)


def run_as_main(path: str) -> int:
    """Run the script and shut the interpreter down, all but the exit. Returns the exit code."""
    folder = os.path.dirname(path)
    sys.argv[:] = [path]
    if sys.version_info >= (3, 10):
        sys.orig_argv[1:] = [path]
    sys.path.insert(0, folder)
    preloaded = len(sys.modules)
    code = _execute(path)
    return code if shut_down(folder, preloaded) else _FLUSH_FAILED


def _execute(path: str) -> int:
    main = sys.modules["__main__"] = ModuleType("__main__")
    main.__loader__ = SourceFileLoader("__main__", path)
    if sys.version_info < (3, 14):
        main.__annotations__ = {}
    vars(main).update(__builtins__=builtins, __file__=path)
    if sys.version_info < (3, 15):
        vars(main)["__cached__"] = None
    try:
        _run(path, vars(main))
    except BaseException as raised:
        error = raised
    else:
        return 0
    # Reported outside the `except`, so that a hook's own errors are not chained to this one.
    return _report(error)


def _run(path: str, namespace: dict[str, object]) -> None:
    name, names = os.fsencode(path), ctypes.py_object(namespace)
    _run_file(ctypes.c_void_p(_open(name, b"rb")), name, _FILE_INPUT, names, names, True, None)


def _report(error: BaseException) -> int:
    if isinstance(error, SystemExit):
        return exit_code(error.code)
    kind, traceback = type(error), _without_our_frames(error).__traceback__
    print_facts(error)
    sys.last_type, sys.last_value, sys.last_traceback = kind, error, traceback
    try:
        sys.excepthook(kind, error, traceback)
    except SystemExit as leaving:
        return exit_code(leaving.code)
    except BaseException as hook_error:
        print("Error in sys.excepthook:", file=sys.stderr)
        sys.__excepthook__(type(hook_error), _without_our_frames(hook_error), None)
        print("\nOriginal exception was:", file=sys.stderr)
        sys.__excepthook__(kind, error, traceback)
    return 128 + signal.SIGINT if kind is KeyboardInterrupt else 1


def exit_code(code: object) -> int:
    if code is None or isinstance(code, int):
        return (code or 0) & 0xFF
    with suppress(Exception):
        print(code, file=sys.stderr or sys.__stderr__)
    return 1


def _without_our_frames(error: BaseException) -> BaseException:
    traceback = error.__traceback__
    while traceback and traceback.tb_frame.f_globals is globals():
        traceback = traceback.tb_next
    return error.with_traceback(traceback)

"""Packing the guest program for the trip over stdin. `guest/boot.py` unpacks it."""

import marshal
import sys
from collections.abc import Mapping
from functools import cache
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import CodeType

_GUEST = Path(__file__).with_name("guest")
_MARSHAL_VERSION = 4  # The newest that Python 3.9 reads.


@cache
def python_arguments() -> tuple[str, ...]:
    """What a backend gives to Python to start the guest."""
    return "-c", (_GUEST / "boot.py").read_text("utf-8")


def variables(env: Mapping[str, str]) -> bytes:
    """The user's variables travel on the stream, so no process list or engine record has them."""
    return _pack({"env": dict(env), "argv": python_arguments()}) if env else b""


@cache
def program() -> bytes:
    """Source for any Python, and bytecode that saves this same version from compiling it."""
    modules = {}
    for path in _GUEST.glob("*.py"):
        name = f"sandloop_guest.{path.stem}".removesuffix(".__init__")
        # The loader has it from the installation's cache: compiling takes as long as a start.
        code = SourceFileLoader(name, str(path)).get_code(name)
        assert code
        anonymous = _renamed(code, f"<sandloop {path.stem}>")
        modules[name] = path.read_text("utf-8"), marshal.dumps(anonymous)
    return _pack({"python": sys.hexversion >> 16, "modules": modules})


def _renamed(code: CodeType, file: str) -> CodeType:
    constants = (_renamed(it, file) if isinstance(it, CodeType) else it for it in code.co_consts)
    return code.replace(co_filename=file, co_consts=tuple(constants))


def _pack(content: Mapping[str, object]) -> bytes:
    data = marshal.dumps(content, _MARSHAL_VERSION)  # type: ignore[arg-type]
    return len(data).to_bytes(4, "big") + data

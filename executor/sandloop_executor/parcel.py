"""Packing the guest program for the trip over stdin. `guest/boot.py` unpacks it."""

import marshal
import sys
from collections.abc import Mapping
from functools import cache
from pathlib import Path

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
        source = path.read_text("utf-8")
        code = compile(source, f"<sandloop {path.stem}>", "exec", dont_inherit=True, optimize=2)
        name = f"sandloop_guest.{path.stem}".removesuffix(".__init__")
        modules[name] = source, marshal.dumps(code)
    return _pack({"python": sys.hexversion >> 16, "modules": modules})


def _pack(content: Mapping[str, object]) -> bytes:
    data = marshal.dumps(content, _MARSHAL_VERSION)  # type: ignore[arg-type]
    return len(data).to_bytes(4, "big") + data

"""Packages whose names are imported on first use, so that a program pays only for what it takes."""

import re
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any


def lazily(package: dict[str, Any]) -> tuple[list[str], Callable[[str], object]]:
    """`__all__` and `__getattr__` for the package with these globals.

    Its `__init__.pyi` lists the names, one on a line, for type checkers and for this loader alike.
    """
    stub = Path(package["__file__"]).with_suffix(".pyi").read_text("utf-8")
    homes = {name: module for module, name in re.findall(r"^from (\S+) import (\w+)", stub, re.M)}

    def load(name: str) -> object:
        if name not in homes:
            raise AttributeError(f"module {package['__name__']!r} has no attribute {name!r}")
        package[name] = value = getattr(import_module(homes[name], package["__name__"]), name)
        return value

    return sorted(homes), load

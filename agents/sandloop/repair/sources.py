"""`Sources`: the text files of the copy, and where a name is defined in them."""

import ast
import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from sandloop_executor.guest.tree import Tree

from . import syntax

_LARGEST = 2_000_000
_DEFINES = re.compile(r"^(?:[ \t]*(?:async def|def|class) (\w+)|(\w+) *[:=])", re.MULTILINE)


@dataclass(frozen=True, slots=True)
class Symbol:
    path: str
    node: ast.stmt
    owner: ast.ClassDef | None


class Sources:
    """It reads each file once, so make a new one after an edit."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self._texts: dict[str, str] = {}
        self._modules: dict[str, ast.Module | None] = {}

    @cached_property
    def names(self) -> Collection[str]:
        files = Tree(str(self.root)).changes().files
        return {name: None for name in sorted(files) if files[name].st_size <= _LARGEST}

    def text(self, name: str) -> str:
        """With plain newlines."""
        if name not in self._texts:
            content = (self.root / name).read_bytes()
            self._texts[name] = content.decode(errors="surrogateescape").replace("\r\n", "\n")
        return self._texts[name]

    def module(self, name: str) -> ast.Module | None:
        if name not in self._modules:
            self._modules[name] = syntax.parse(self.text(name)) if name.endswith(".py") else None
        return self._modules[name]

    def ending_in(self, path: str) -> list[str]:
        """The files that a path may mean, if its first folders were left out."""
        if path in self.names:
            return [path]
        return [name for name in self.names if name.endswith(f"/{path}")]

    def defining(self, name: str) -> list[str]:
        """The Python files that seem to define this name."""
        return list(self._index.get(name, ()))

    def symbols(self, path: str, name: str | None = None) -> list[Symbol]:
        module = self.module(path)
        found = syntax.named(module.body if module else ())
        return [Symbol(path, node, owner) for it, node, owner in found if name in (None, it)]

    def around(self, path: str, line: int) -> Symbol | None:
        """The function that a line is in."""
        functions = (it for it in self.symbols(path) if isinstance(it.node, syntax.Function))
        return next((it for it in functions if it.node.lineno <= line <= _end(it.node)), None)

    @cached_property
    def _index(self) -> dict[str, dict[str, None]]:
        """Made with a pattern, since parsing thousands of files would take seconds."""
        index: dict[str, dict[str, None]] = {}
        for path in (name for name in self.names if name.endswith(".py")):
            for defined, assigned in _DEFINES.findall(self.text(path)):
                index.setdefault(defined or assigned, {})[path] = None
        return index


def _end(node: ast.stmt) -> int:
    return node.end_lineno or node.lineno

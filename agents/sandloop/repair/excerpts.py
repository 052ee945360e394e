"""The source that a failure is about, as much of it as a small model can take in.

That is the functions in its traceback, then what those use by name, and then what that uses. A
wrong result leaves only the test in the traceback, so there the names are all there is to go by.
"""

import ast
import builtins
import re
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from pathlib import PurePosixPath

from ..task.checks.testimony import Place
from . import syntax
from .sources import Sources, Symbol

_ROOM = 6000
_DEPTH = 3
_SMALL_CLASS, _LONG_TEST, _LONG_DOCSTRING = 30, 25, 8
_LINES_AROUND = 12
_MOST_HOMES = 8
_COMMON = {name for kind in (builtins, str, list, dict, set) for name in dir(kind)} | {
    "self",
    "cls",
}


class Excerpts:
    def __init__(self, sources: Sources, is_judge: Callable[[str], bool]) -> None:
        self._sources, self._is_judge = sources, is_judge
        self._lines: dict[str, set[int]] = {}
        self._room = _ROOM

    @property
    def paths(self) -> list[str]:
        """The files that are shown and may be changed, the likeliest first."""
        return [path for path in self._lines if not self._is_judge(path)]

    def gather(self, places: Sequence[Place], task: str = "") -> None:
        queue: deque[tuple[str, list[str], int]] = deque()
        for place in [*places[:1], *reversed(places[1:])]:
            for path in self._sources.ending_in(place.path)[:1]:
                queue.append((path, self._show_place(path, place.line), 0))
        for word in re.findall(r"[\w./-]+\.\w+", task):
            for path in self._sources.ending_in(word)[:1]:
                self._show(path, range(len(syntax.lines_of(self._sources.text(path)))))
        queue.append(("", _code_words(task), 1))
        self._follow(queue)

    def __str__(self) -> str:
        # The code to change comes last, nearest to the request.
        ordered = [*filter(self._is_judge, self._lines), *reversed(self.paths)]
        return "\n\n".join(map(self._rendered, ordered))

    def _follow(self, queue: deque[tuple[str, list[str], int]]) -> None:
        seen: set[Symbol] = set()
        while queue:
            user, names, depth = queue.popleft()
            for symbol in (it for name in names for it in self._meant_by(name, user, depth)):
                for part in self._parts(symbol) if symbol not in seen else ():
                    if self._show_symbol(part) and depth < _DEPTH:
                        queue.append((part.path, syntax.used_names(part.node), depth + 1))
                seen.add(symbol)

    def _show_place(self, path: str, line: int) -> list[str]:
        """Returns the names that are used there, those on the line itself first."""
        lines = syntax.lines_of(self._sources.text(path))
        symbol = self._sources.around(path, line)
        is_long_test = symbol and self._is_judge(path) and _length(symbol.node) > _LONG_TEST
        if not symbol or is_long_test or not self._show_symbol(symbol):
            self._show(path, range(max(line - _LINES_AROUND, 0), min(line + 3, len(lines))))
        nearby = "".join(lines[max(line - _LINES_AROUND, 0) : line])
        names = syntax.used_names(symbol.node) if symbol else re.findall(r"\w+", nearby)
        on_the_line = set(re.findall(r"\w+", "".join(lines[line - 1 : line])))
        return sorted(dict.fromkeys(names), key=lambda name: name not in on_the_line)

    def _meant_by(self, name: str, user: str, depth: int) -> list[Symbol]:
        """The definitions that a name in the file `user` most likely stands for."""
        imports = self._imports(user)
        renamed = (alias.name for it in imports for alias in it.names if alias.asname == name)
        name = next(renamed, name)
        homes = [it for it in self._sources.defining(name) if it == user or not self._is_judge(it)]
        words = set(re.findall(r"\w+", " ".join(map(ast.unparse, imports))))

        def nearness(path: str) -> tuple[bool, bool, int]:
            parts = PurePosixPath(path).with_suffix("").parts
            return path == user, path in self._lines, len(words.intersection(parts))

        if name in _COMMON or len(homes) > _MOST_HOMES:
            homes = [it for it in homes if any(nearness(it)[: 3 if depth == 0 else 2])]
        for path in sorted(homes, key=nearness, reverse=True)[:_MOST_HOMES]:
            found = [
                it for it in self._sources.symbols(path, name) if not syntax.is_overload(it.node)
            ]
            if shown := [it for it in found if it.owner and self._is_shown(path, it.owner)]:
                return shown[:2]
            if found := [it for it in found if depth == 0 or name not in _COMMON or not it.owner]:
                return found[:2]
        return []

    def _imports(self, path: str) -> list[syntax.Import]:
        module = self._sources.module(path)
        body = syntax.members(module.body if module else ())
        return [node for node in body if isinstance(node, syntax.Import)]

    def _parts(self, symbol: Symbol) -> Iterator[Symbol]:
        """Of a large class, only how it is made. Its methods come in by their own names."""
        node = symbol.node
        if not isinstance(node, ast.ClassDef) or _length(node) <= _SMALL_CLASS:
            yield symbol
            return
        self._show(symbol.path, range(node.lineno - 1, node.lineno))
        makers = (it for it in node.body if syntax.name_of(it) in ("__init__", "__post_init__"))
        yield from (Symbol(symbol.path, it, node) for it in makers)

    def _show_symbol(self, symbol: Symbol) -> bool:
        lines = syntax.span(symbol.node)
        heading = [symbol.owner.lineno - 1] if symbol.owner else []
        # A test's table of cases says no more than the failure, which has the case that matters.
        start = symbol.node.lineno - 1 if self._is_judge(symbol.path) else lines.start
        numbers = [*heading, *range(start, lines.stop)]
        # The model would copy a long docstring out again. A function without one keeps the old.
        if (docstring := syntax.docstring_of(symbol.node)) and _length(docstring) > _LONG_DOCSTRING:
            cut = syntax.span(docstring)
            numbers = [number for number in numbers if not cut.start <= number < cut.stop]
        return self._show(symbol.path, numbers)

    def _is_shown(self, path: str, node: ast.stmt) -> bool:
        return node.lineno - 1 in self._lines.get(path, ())

    def _show(self, path: str, numbers: Sequence[int]) -> bool:
        lines = syntax.lines_of(self._sources.text(path))
        new = {number for number in numbers if number < len(lines)} - self._lines.get(path, set())
        size = sum(len(lines[number]) for number in new)
        # The first function to change is shown even if it is long, for want of anything better.
        if size > (self._room if self.paths else 2 * _ROOM):
            return False
        if new:
            self._lines.setdefault(path, set()).update(new)
            self._room -= size
        return True

    def _rendered(self, path: str) -> str:
        lines = syntax.lines_of(self._sources.text(path))
        numbered = enumerate(sorted(self._lines[path]))
        runs = groupby(numbered, key=lambda pair: pair[1] - pair[0])
        code = "\n\n".join("".join(lines[n] for _, n in run).strip("\n") for _, run in runs)
        fence = "````" if "```" in code else "```"
        language = "python" if path.endswith(".py") else ""
        if self._is_judge(path):
            return syntax.printable(f"The test, in {path}:\n{fence}{language}\n{code}\n{fence}")
        return syntax.printable(f"{fence}{language}\n# filename: {path}\n{code}\n{fence}")


def _code_words(text: str) -> list[str]:
    """Words that are quoted as code, called, or spelt as only code is."""
    return re.findall(r"(?<=`)\w+|\w+(?=\()|\w+_\w+|\b[A-Z][a-z]+[A-Z]\w+", text)


def _length(node: ast.stmt) -> int:
    return (node.end_lineno or node.lineno) - node.lineno + 1

"""Finding JSON in what a model wrote: among prose, in Python's spelling, or not quite closed."""

import ast
import json
import re
import warnings
from collections.abc import Iterator
from typing import Any, NamedTuple

_OPENER = re.compile(r"\{\s*[\"'\w}]|\[\s*[{\"\]]")
_TOKEN = re.compile(
    r""" "(?:[^"\\]|\\.)*+" | '(?:[^'\\]|\\.)*+' | [][{}"'`] | <(?=/|tool_call>) """, re.X | re.S
)
_CLOSERS = {"{": "}", "[": "]"}
_CONSTANTS = {"true": True, "false": False, "null": None}
_MOST_FALSE_STARTS = 20
"""Each may cost a reading of all the rest, so their number is what keeps the work linear."""
_LONGEST_AS_PYTHON = 100_000


class Found(NamedTuple):
    value: Any
    start: int
    end: int


def find_json(text: str, *, finished: bool = True) -> Iterator[Found]:
    """The outermost objects and lists. Closing brackets are supplied only to a `finished` text."""
    at = false_starts = 0
    while false_starts < _MOST_FALSE_STARTS and (opener := _OPENER.search(text, at)):
        start = opener.start()
        end, missing = _extent(text, start)
        if missing and not finished:
            return  # What is inside something that was cut off is not outermost.
        value = None if missing is None else _parsed(text[start:end] + missing)
        if value is None:
            at, false_starts = start + 1, false_starts + 1
        else:
            yield Found(value, start, end)
            at = end


def as_json(text: str, *, finished: bool = True) -> str:
    """The JSON in `text`, or else `text` as it is."""
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        found = max(find_json(text), key=lambda it: it.end - it.start, default=None)
        if found and finished:
            return json.dumps(found.value, ensure_ascii=False)
    return text


def python_call(text: str) -> tuple[str, dict[str, Any]] | None:
    """The name and the arguments, if `text` is nothing but `name(key=literal, ...)`."""
    match _expression(text):
        case ast.Call(func=ast.Name(id=name), args=[], keywords=keywords):
            keys: list[ast.expr | None] = [ast.Constant(it.arg) for it in keywords]
            arguments = _literal(ast.Dict(keys, [it.value for it in keywords]))
            return None if arguments is None else (name, arguments)
    return None


def _extent(text: str, start: int) -> tuple[int, str | None]:
    """Where the value ends, and the brackets that it lacks: None if it ends inside a string."""
    closers: list[str] = []
    end = len(text)
    for token in _TOKEN.finditer(text, start):
        mark = token[0]
        if mark in _CLOSERS:
            closers.append(_CLOSERS[mark])
        elif mark == closers[-1]:
            closers.pop()
            if not closers:
                return token.end(), ""
        elif mark in ("'", '"'):
            return end, None
        elif len(mark) == 1:  # A tag, a fence or an outer bracket has come too early.
            end = token.start()
            break
    return end, "".join(reversed(closers))


def _parsed(text: str) -> Any:
    try:
        return json.loads(text, strict=False)
    except (ValueError, RecursionError):
        expression = _expression(text)
        return _literal(expression) if isinstance(expression, ast.Dict | ast.List) else None


def _expression(text: str) -> ast.expr | None:
    if len(text) > _LONGEST_AS_PYTHON:
        return None
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(text.strip(), mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def _literal(node: ast.expr) -> Any:
    try:
        return json.loads(json.dumps(ast.literal_eval(_AsPython().visit(node))))
    except (ValueError, TypeError, RecursionError):
        return None


class _AsPython(ast.NodeTransformer):
    """JSON's constants, and keys without quotes."""

    def visit_Name(self, node: ast.Name) -> ast.expr:
        return ast.Constant(_CONSTANTS[node.id]) if node.id in _CONSTANTS else node

    def visit_Dict(self, node: ast.Dict) -> ast.AST:
        node.keys = [ast.Constant(it.id) if isinstance(it, ast.Name) else it for it in node.keys]
        return self.generic_visit(node)

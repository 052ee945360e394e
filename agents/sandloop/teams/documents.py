"""Reading JSON or YAML that anyone may have written, and knowing the line of each value.

YAML is only parsed, never constructed: every scalar is text, so no tag runs anything and
`name: no` stays a name.
"""

import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import yaml

from .. import strict_json
from .spec_parts import Place

LARGEST = 256 * 1024
_DEEPEST = 24
_MOST_VALUES = 10_000
_Loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_NULL, _MERGE = "tag:yaml.org,2002:null", "tag:yaml.org,2002:merge"
_HINTS = {
    "\n```": "Take out the Markdown fences",
    ":\xa0": "A colon has a no-break space after it",
    **dict.fromkeys((" // ", "\n//", "/* "), "Comments begin with #, and JSON has none"),
    "\n\t": "Indent with spaces, not tabs",
}


class Unreadable(Exception):
    def __init__(self, fault: str, line: int | None = None) -> None:
        self.fault, self.line = fault, line


@dataclass(slots=True)
class Document:
    data: Any = None
    lines: dict[Place, int] = field(default_factory=dict)


def parse(content: str | bytes) -> Document:
    """Raises Unreadable."""
    if len(content) > LARGEST:
        raise Unreadable(f"It is over {LARGEST // 1024} KiB")
    text = (content if isinstance(content, str) else _decoded(content)).lstrip("\ufeff")
    try:
        data = strict_json.loads(text)
    except strict_json.RepeatedKey as error:
        raise Unreadable(str(error)) from None
    except RecursionError:
        raise Unreadable(f"It is nested more than {_DEEPEST} deep") from None
    except ValueError as error:
        try:
            return _from_yaml(text)
        except Unreadable:
            if text.lstrip().startswith("{") and isinstance(error, json.JSONDecodeError):
                raise Unreadable(f"This is not valid JSON: {error.msg}", error.lineno) from None
            raise
    document = Document(bounded(data))
    with suppress(Unreadable):  # Most JSON is YAML too, whose parser knows the lines.
        document.lines = _from_yaml(text.replace("\t", " ")).lines
    return document


def bounded(data: Any) -> Any:
    """A copy without the keys that have no value. Raises Unreadable if it is too large or deep."""
    budget = _Budget()

    def copy(value: Any, depth: int) -> Any:
        budget.spend(depth, len(value) if isinstance(value, str) else 0)
        if isinstance(value, Mapping):
            copies = {key: copy(it, depth + 1) for key, it in value.items()}
            return {key: it for key, it in copies.items() if it is not None}
        return [copy(it, depth + 1) for it in value] if isinstance(value, list | tuple) else value

    return copy(data, 0)


class _Budget:
    """Aliases can make a small file stand for a huge one, or for one that holds itself."""

    def __init__(self) -> None:
        self._values = self._characters = 0

    def spend(self, depth: int, characters: int, line: int | None = None) -> None:
        self._values += 1
        self._characters += characters
        if depth > _DEEPEST:
            raise Unreadable(f"It is nested more than {_DEEPEST} deep", line)
        if self._values > _MOST_VALUES or self._characters > LARGEST:
            limits = f"{_MOST_VALUES:,} values or {LARGEST // 1024} KiB"
            raise Unreadable(f"With any aliases written out, it is over {limits}", line)


def _decoded(content: bytes) -> str:
    try:
        return content.decode(json.detect_encoding(content))
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise Unreadable("This is not UTF-8. Save the file as that", line) from None


def _from_yaml(text: str) -> Document:
    try:
        _screen(text)
        root = yaml.compose(text, _Loader)
    except yaml.MarkedYAMLError as error:
        # Its own message quotes the line, which may hold what should not be in a log.
        line = error.problem_mark.line + 1 if error.problem_mark else None
        hint = next((f". {it}" for sign, it in _HINTS.items() if sign in f"\n{text}"), "")
        raise Unreadable(f"This is not valid YAML: {error.problem}{hint}", line) from None
    except (yaml.YAMLError, UnicodeError):
        raise Unreadable("It holds a character that YAML does not allow") from None
    document = Document()
    document.data = root and _value(root, (), 0, document.lines, _Budget())
    return document


def _screen(text: str) -> None:
    """The parser does not recurse, so it finds what would overflow the composer's stack."""
    depth, budget = 0, _Budget()
    for event in yaml.parse(text, _Loader):
        depth += isinstance(event, yaml.CollectionStartEvent)
        depth -= isinstance(event, yaml.CollectionEndEvent)
        line = event.start_mark.line + 1 if event.start_mark else None
        budget.spend(depth, 0, line)
        if getattr(event, "tag", None):
            raise Unreadable("A team file takes no YAML tags. Remove the one that is here", line)


def _value(
    node: yaml.Node, place: Place, depth: int, lines: dict[Place, int], budget: _Budget
) -> Any:
    line = lines.setdefault(place, node.start_mark.line + 1)
    budget.spend(depth, len(node.value), line)
    if isinstance(node, yaml.ScalarNode):
        return None if node.tag == _NULL else node.value
    if isinstance(node, yaml.SequenceNode):
        return [
            _value(it, (*place, n), depth + 1, lines, budget) for n, it in enumerate(node.value)
        ]
    merged: dict[str, Any] = {}
    own: dict[str, Any] = {}
    for key, child in node.value:
        line = key.start_mark.line + 1
        if not isinstance(key, yaml.ScalarNode) or key.value in own:
            raise Unreadable("This key is given twice, or is not plain text", line)
        lines[*place, key.value] = line
        value = _value(child, (*place, key.value), depth + 1, lines, budget)
        if key.tag == _MERGE and isinstance(value, dict):
            merged |= value
        else:
            own[key.value] = value
    return {key: value for key, value in (merged | own).items() if value is not None}

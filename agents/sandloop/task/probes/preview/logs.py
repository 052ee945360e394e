"""Logs as tables. The pattern that splits a line is worked out from what the lines share."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress

from . import documents, plain
from .table import Preview, Table, all_match, length_of

WEB_SERVER = (
    r'(?P<ip>\S+) .*?\[(?P<date>[^:]+):(?P<time>\S+) .*?"(?P<method>\S+) (?P<path>\S+).*?" '
    r"(?P<status>\d+) (?P<bytes>\S+)"
)
"""The Common Log Format, and the start of the formats that extend it."""
SYSLOG = (
    r"(?P<day>\w{3} +\d+) (?P<time>\S+) (?P<host>\S+) (?P<program>[^\s[:]+)\S*: (?P<message>.*)"
)

_STAMP = r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d"
_WORD = re.compile(rf'\[?{_STAMP}\S*|(?:\w+=)?"[^"]*"|\S+')
_NUMBER = r"-?(?:0|[1-9]\d{0,14})(?:\.\d+)?"
_NAMES = {
    "time": rf"{_STAMP}\S*|\d\d:\d\d:\d\d\S*",
    "date": r"\d{4}[-/]\d\d[-/]\d\d",
    "level": r"(?i:trace|debug|info|notice|warn|warning|error|critical|fatal)",
    "ip": r"\d+\.\d+\.\d+\.\d+",
    "method": r"GET|POST|PUT|PATCH|DELETE|HEAD|OPTIONS",
    "path": r"/\S*",
}
_MOST_FIELDS = 12


def look(path: str, task: str) -> Preview:
    import pandas  # type: ignore[import-untyped]

    lines, opening, is_whole = plain.sampled_lines(path)
    if lines[0].startswith("{"):
        return documents.look_at_lines(path, task)
    pattern = next((it for it in (WEB_SERVER, SYSLOG) if re.match(it, lines[0])), "") or pattern_of(
        lines
    )
    if re.compile(pattern).groups < 2 or "'" in pattern:
        return []
    frame = pandas.Series(lines).str.extract(pattern).dropna()
    call = f"pd.Series(list({opening})).str.extract(r'{pattern}')"
    call += ".dropna()" if len(frame) < len(lines) or not is_whole else ""
    table = Table(path, frame, call, length_of(frame, is_whole))
    types = {name: kind for name in frame if (kind := type_of(frame[name]))}
    with suppress(ValueError, TypeError):
        table.convert(types)
    left_out = sum(map(bool, map(str.strip, lines))) - len(frame)
    rest = f"Without {left_out} lines of another form, it " if left_out else "It "
    return [f"is a log, with lines such as:\n{lines[frame.index[0]][: plain.LINE]}\n{rest}", table]


def type_of(values: object) -> str | None:
    forms = {
        "int": r"-?(?:0|[1-9]\d{0,14})",
        "float": _NUMBER,
        "datetime64[ms]": rf"{_STAMP}(?:[.,]\d+)?|\d{{4}}-\d\d-\d\d|\d\d/[A-Z][a-z]{{2}}/\d{{4}}",
    }
    return next((kind for kind, form in forms.items() if all_match(values, form)), None)


def pattern_of(lines: Sequence[str]) -> str:
    """Empty unless most lines start with a time or a level, as prose does not."""
    split = [words for words in map(_WORD.findall, lines) if words]
    stamped = [
        it for it in split if re.search(rf"\d:\d\d|^\W?{_NAMES['level']}\b", " ".join(it[:3]))
    ]
    if len(stamped) <= len(split) / 2:
        return ""
    places = list(zip(*stamped))[:_MOST_FIELDS]
    is_even = all(len(words) == len(places) for words in stamped)
    parts: list[str] = []
    names: Counter[str] = Counter()
    for number, words in enumerate(places):
        is_last = number == len(places) - 1
        if not (is_last and is_even) and is_prose(words, () if is_last else places[number + 1]):
            parts.append("(?P<message>.*)")
            break
        before = places[number - 1] if number else ()
        parts.append(part_for(words, before[0] if len(set(before)) == 1 else "", names))
    gap = " +" if any(re.search(r"\S  +\S", line) for line in lines) else " "
    pattern = (r"\s+" if any("\t" in line for line in lines) else gap).join(parts)
    return pattern if is_even or "<message>" in pattern else f"{pattern} ?(?P<message>.*)"


def is_prose(words: Sequence[str], following: Sequence[str]) -> bool:
    """Whether a message starts here. A word of a message goes with the next; a field does not."""
    if len(set(words)) == 1 or any(edges(words)) or kind_of(words):
        return False
    if all(re.fullmatch(_NUMBER, it) for it in words):
        return False
    if following and (len(set(following)) == 1 or any(edges(following)) or kind_of(following)):
        return False
    pairs = set(zip(words, following))
    return len(pairs) < 1.5 * max(len(set(words)), len(set(following)))


def part_for(words: Sequence[str], label: str, names: Counter[str]) -> str:
    """The pattern of one place. `label` is the word before it, if that is always the same."""
    start, end = edges(words)
    if len(set(words)) == 1 and "=" not in start and not kind_of(words):
        return escaped(words[0])
    values = [word[len(start) : len(word) - len(end)] for word in words]
    own, unit = (re.sub(r"[\W\d]", "", it) for it in (start, end))
    name = own or kind_of(values) or unit or re.sub(r"[\W\d]", "", label).lower() or "field"
    names[name] += 1
    if names[name] > 1 or name == "message":
        name += str(names[name])
    spaces = {it.count(" ") for it in values}
    body = (
        r"\S+" if spaces == {0} else ".*?" if end else r"\S+ \S+" if spaces == {1} else r'".*?"|\S+'
    )
    return f"{escaped(start)}(?P<{name}>{body}){escaped(end)}"


def edges(words: Sequence[str]) -> tuple[str, str]:
    """What every word has around its value: a key, brackets, punctuation or a unit."""
    start = re.sub(r'(?s)^((?:[\w.-]+=)?[\[("<]?).*', r"\1", plain.shared_start(words))
    tail = plain.shared_start(word[len(start) :][::-1] for word in words)[::-1]
    unit = r"[A-Za-z%]*" if all(re.match(r"\d", word[len(start) :]) for word in words) else ""
    end = re.search(rf'{unit}[\])">:,;]*$', tail)
    return start, end[0] if end else ""


def kind_of(values: Sequence[str]) -> str:
    fitting = (name for name, it in _NAMES.items() if all(re.fullmatch(it, v) for v in set(values)))
    return next(fitting, "")


def escaped(text: str) -> str:
    return re.sub(r"[][\\.^$*+?{}|()]", r"\\\g<0>", text)

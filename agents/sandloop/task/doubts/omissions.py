"""What the task speaks of and the code does not."""

import re
from collections.abc import Iterator, Sequence

from .columns import columns_in

_READING = re.compile(r"^\w+ = pd\.read_\w+\('([^'\n]+)', .*", re.MULTILINE)
_NEEDED_OPTIONS = ("converters", "decimal", "thousands")
"""Without these, numbers are read as text and nothing fails."""
_THRESHOLD = re.compile(
    r"\b(?:than|least|most|over|under|above|below|exceeds?|status|code) [$£€]?"
    r"(\d{1,3}(?:,\d{3})+|\d+)(?![\w%]|[.,:/-]\d| ?(?:%|per ?cent|thousand|million|billion))"
)
_SELECTION = re.compile(r"^(\w+) = (\w+)(?:\.loc)?\[[(~]*\2[\[.]", re.MULTILINE)
_METHODS = {
    "the average": (r"the (?:average|mean)", r"mean|average|avg|describe|agg|pivot|/|sns\."),
    "the median": (r"the median", r"median|quantile|percentile|describe|sort|box"),
    "distinct values (nunique)": (
        r"how many (?:different|distinct|unique)",
        r"unique|duplicat|distinct|set\(|group|count(?:s|er)|\{",
    ),
    "which one it is (idxmax or idxmin)": (
        r"(?:which|who) [^?]*\b(?:the most|the fewest|the (?:high|low|larg|small|bigg)est)",
        r"idxm|argm|sort|largest|smallest|mode|common|counts|key=|rank|order by|==|>|<",
    ),
    "a pie chart": (r"pie chart", r"pie|wedge"),
    "a bar chart": (r"bar chart", r"bar|hist|countplot|catplot"),
    "a histogram": (r"histogram", r"hist|bin|displot|cut"),
    "a scatter plot": (
        r"scatter ?plot",
        r"scatter|['\"][.ox]['\"]|marker|(?:reg|rel|lm|joint)plot",
    ),
}
"""What a task may ask for: its words for that, and any sign of it in code."""


def omissions(task: str, briefing: str, inputs: Sequence[str], code: str) -> Iterator[str]:
    """`briefing` has the previews, which list each value of a column that the task names."""
    code = without_comments(code).lower()
    read = [name for name in inputs if name.lower() in code]
    if not read:
        return  # It finds its files in some way that says nothing of what it does with them.
    for name in inputs:
        if name not in read and name in task:
            yield f"The task needs {name}, which the script did not read."
    for reading in _READING.finditer(briefing):
        is_dropped = any(f"{it}=" in reading[0] and it not in code for it in _NEEDED_OPTIONS)
        if is_dropped and reading[1] in read and not re.search("replace|to_numeric|float", code):
            yield f"The numbers in {reading[1]} were read as text. Read it with: {reading[0]}"
    for column in columns_in(briefing):
        named = column.values_in(task)
        if len(named) == 1 and not any(it.strip().lower() in code for it in (column.name, *named)):
            rows = f"the rows whose {column.name!r} is {named[0]!r}"
            yield f"The task is about {rows}: select them first."
        flag = column.flag
        if (
            flag
            and re.search(rf"(?i)\b{flag}\b(?! or not)", task)
            and column.name.lower() not in code
        ):
            yield f"The task says {flag!r}: select the rows by {column.name!r} first."
    digits = re.sub(r"(?<=\d)_", "", code)
    for number in _THRESHOLD.findall(task):
        value = int(number.replace(",", ""))
        if not re.search(rf"{value - 1}|{value}|{value + 1}|\de\d|\d ?\*", digits):
            yield f"The task has a condition with {number}, which the script left out."
    for asked, (wording, signs) in _METHODS.items():
        if re.search(rf"\b{wording}\b", task, re.IGNORECASE) and not re.search(signs, code):
            yield f"The task asks for {asked}, which the script left out."


def without_comments(code: str) -> str:
    """A script often quotes its task in one."""
    return re.sub(r"(?m)^[ \t]*#.*", "", code)


def unused_selections(code: str) -> Iterator[str]:
    """Rows that are picked out, after which the script goes on with all of them."""
    for found in _SELECTION.finditer(code):
        if found[1] != found[2] and len(re.findall(rf"\b{found[1]}\b", code)) == 1:
            yield f"The script selected rows of `{found[2]}`, and then used all of them."

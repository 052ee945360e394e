"""The facts that would fix an uncaught error, such as the columns that a table does have.

They are printed ahead of the traceback, and only where FACTS_VARIABLE is set.
"""

from __future__ import annotations

import os
import re
import sys
from contextlib import suppress

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator
    from types import FrameType
    from typing import Any

FACTS_VARIABLE = "SANDLOOP_ERROR_FACTS"
FACT_MARK = "[fact] "

_MOST_FACTS = 3
_MOST_NAMES = 30


def print_facts(error: BaseException) -> None:
    if os.environ.get(FACTS_VARIABLE):
        with suppress(Exception):  # They come from the script's own objects, which may do anything.
            for _, fact in zip(range(_MOST_FACTS), _facts(error)):
                print(FACT_MARK + " ".join(fact.split()), file=sys.stderr)


def _facts(error: BaseException) -> Iterator[str]:
    import linecache
    import traceback

    if isinstance(error, FileNotFoundError):
        files = sorted(name for name in os.listdir() if not name.startswith((".", "_block")))
        yield f"The files here are: {_some(files)}." if files else "There are no files here."
        return
    steps = [step for step in traceback.walk_tb(error.__traceback__) if _is_own(step[0])]
    if not steps or isinstance(error, (ImportError, NameError)):
        return
    frame, number = steps[-1]
    variables = {**frame.f_globals, **frame.f_locals}
    line = linecache.getline(frame.f_code.co_filename, number)
    for name in dict.fromkeys(re.findall(r"(?<![\w.'\"])[A-Za-z_]\w*", line)):
        if name in variables and (what := _describe(variables[name])):
            yield f"`{name}` is {what}."


def _is_own(frame: FrameType) -> bool:
    in_work_dir = frame.f_code.co_filename.startswith(os.environ["SANDLOOP_WORK_DIR"] + "/")
    return in_work_dir or frame.f_globals is vars(sys.modules["__main__"])


def _describe(value: Any) -> str | None:
    kind = type(value).__name__
    if kind == "DataFrame":
        columns = _some(f"{name!r} ({dtype})" for name, dtype in value.dtypes.items())
        return f"a DataFrame of {len(value)} rows{_indexed(value)} with the columns {columns}"
    if kind == "Series":
        first = _some(map(repr, value.head(3).tolist()))
        return f"a Series of {len(value)} {value.dtype} values{_indexed(value)}, starting {first}"
    if kind == "ndarray":
        return f"an array of shape {value.shape}"
    if isinstance(value, dict):
        return f"a dict with the keys {_some(map(repr, value))}"
    if isinstance(value, (list, tuple)):
        return f"a {kind} of {len(value)} items" + (
            f", starting {value[0]!r:.150}" if value else ""
        )
    if value is None or isinstance(value, str) or kind.startswith(("int", "float")):
        return f"{value!r:.150}, of type {kind}"
    return None


def _indexed(table: Any) -> str:
    names = [repr(name) for name in table.index.names if name is not None]
    return f", indexed by {' and '.join(names)}," if names else ""


def _some(names: Iterable[str]) -> str:
    first = [name[:60] for _, name in zip(range(_MOST_NAMES + 1), names)]
    return ", ".join(first[:_MOST_NAMES]) + (", ..." if first[_MOST_NAMES:] else "")

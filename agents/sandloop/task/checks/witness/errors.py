"""An exception, as the facts that would fix it: the lines, the message and the values."""

from __future__ import annotations

import ast
import linecache
import re
import traceback
from contextlib import suppress

from . import log

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from types import FrameType

_MOST_PLACES, _MOST_VALUES, _LONGEST = 8, 5, 200


def without_witness(error: BaseException) -> BaseException:
    step = error.__traceback__
    while step and step.tb_frame.f_globals.get("__package__") == __package__:
        step = step.tb_next
    return error.with_traceback(step)


def record_error(error: BaseException, test: str | None) -> None:
    steps = [
        (frame, line)
        for frame, line in traceback.walk_tb(error.__traceback__)
        if log.name_of(frame.f_code.co_filename)
    ]
    spots = [(frame.f_code.co_filename, line) for frame, line in steps]
    values: list[str] = []
    if isinstance(error, SyntaxError):
        spots.append((error.filename or "<string>", error.lineno or 1))
    elif steps:
        with suppress(BaseException):  # They come from the code's own objects, which do anything.
            for value in _values(error, *steps[-1], may_run=test is None):
                values.append(value[: 2 * _LONGEST])
    places = [
        {"path": name, "line": line, "code": linecache.getline(path, line).strip()[:_LONGEST]}
        for path, line in dict.fromkeys(spots)
        if (name := log.name_of(path))
    ]
    del places[1 : 1 - _MOST_PLACES]
    message = traceback.format_exception_only(type(error), error)[-1].strip()[:2000]
    log.record("error", test=test, message=message, places=places, values=values[:_MOST_VALUES])


def _values(error: BaseException, frame: FrameType, line: int, may_run: bool) -> Iterator[str]:
    """With `may_run`, a bare assertion's calls are made again, as nothing else kept the results."""
    code = linecache.getline(frame.f_code.co_filename, line).strip()
    variables = {**frame.f_globals, **frame.f_locals}
    for name in dict.fromkeys(re.findall(r"(?<![\w.'\"])[A-Za-z_]\w*", code)):
        value = variables.get(name)
        is_data = not callable(value) and " at 0x" not in repr(value)
        if name in variables and is_data and not isinstance(value, type(ast)):
            yield f"{name} = {value!r:.{_LONGEST}}"
    statement = ast.parse(code).body[0]
    if may_run and isinstance(error, AssertionError) and isinstance(statement, ast.Assert):
        test = statement.test
        for side in [test.left, *test.comparators] if isinstance(test, ast.Compare) else [test]:
            if not isinstance(side, ast.Name) and not _is_literal(side):
                source = ast.unparse(side)
                yield f"{source} = {eval(source, variables)!r:.{_LONGEST}}"


def _is_literal(node: ast.expr) -> bool:
    return not any(isinstance(part, ast.Name) for part in ast.walk(node))

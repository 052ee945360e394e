"""Whether a command passed, and if not, why: briefly enough for a small model to act on."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field

from sandloop_executor.result import ExecutionResult

from ...agents.feedback import shorten
from ...text import uncoloured
from .testimony import Error, Place, Testimony

NO_TESTS = "No test ran."
CUT_SHORT = "The process ended before the check was over. The code must not exit."

_MESSAGE_ROOM, _OUTPUT_ROOM = 700, 1500
_SHOWN_ERRORS = 2
_PLACE = re.compile(r'(?P<path>[\w./-]+\.\w+)(?::|", line )(?P<line>\d{1,7})')
_COMPLAINT = re.compile(r"error|fail|not found|no module", re.IGNORECASE)
_FLEETING = re.compile(r"0x[0-9a-f]{6,}|/tmp/[^\s'\"]+|\b\d+(\.\d+)? ?(ms|s|seconds)\b")


@dataclass(frozen=True, slots=True)
class Failure:
    problem: str
    """One line, which is the same whenever the fault is."""
    report: str
    """For the model."""
    result: ExecutionResult
    places: list[Place] = field(default_factory=list)
    """The lines that led to the first error, outermost first. A path may name no file."""


def failure_of(
    command: str, result: ExecutionResult, testimony: Testimony, must_run: Collection[str]
) -> Failure | None:
    """`must_run` are tests that are known to fail without the model's changes."""
    if testimony.evasions:
        evasion = testimony.evasions[0]
        problem = f"{evasion.path} {evasion.deed}, which does not count as passing."
        report = f"{problem} Remove that from line {evasion.line}, and make the code work."
        return Failure(problem, report, result, [Place(path=evasion.path, line=evasion.line)])
    if result.status == "error" and testimony.errors:
        return _from_errors(command, result, testimony)
    if result.status != "ok" and not testimony.ran_nothing:
        return _from_output(command, result)
    if dodged := [test for test in testimony.skipped if _is_among(test, must_run)]:
        problem = f"{dodged[0]} is now skipped, which does not count as passing."
    elif testimony.ran_nothing:
        problem = NO_TESTS
    elif testimony.is_cut_short:
        problem = CUT_SHORT
    else:
        return None
    printed = shorten(result.output, _MESSAGE_ROOM) if testimony.ran_nothing else ""
    return Failure(problem, f"`{command}` failed. {problem}\n{printed}".strip(), result)


def _is_among(skipped: str, tests: Collection[str]) -> bool:
    return any(test == skipped or test.startswith(f"{skipped}::") for test in tests)


def _from_errors(command: str, result: ExecutionResult, testimony: Testimony) -> Failure:
    first, count = testimony.errors[0], len(testimony.failed)
    distinct = {error.message: error for error in reversed(testimony.errors)}
    shown = [error for error in testimony.errors if distinct[error.message] is error]
    heading = f"`{command}` failed" + (f" in {count} tests." if count > 1 else ".")
    report = "\n\n".join([heading, *map(_told, shown[:_SHOWN_ERRORS])])
    where = first.test or (first.places[0].code if first.places else command)
    message = first.message.partition("\n")[0]
    if message == "AssertionError" and first.values:
        message += f" with {first.values[-1]}"
    problem = _steady(f"{where}: {message}")
    return Failure(problem, "\n".join([report, *result.notes]), result, first.places)


def _told(error: Error) -> str:
    lines = [f"{error.test}:"] if error.test else []
    for place in dict.fromkeys([*error.places[:1], *error.places[-2:]]):
        lines.append(f"Line {place.line} of {place.path}: {place.code}")
    message = re.sub(r"\n\s*(Use -v.*|\?.*|)(?=\n|$)", "", uncoloured(error.message))
    lines.append(shorten(message, _MESSAGE_ROOM))
    if error.values:
        lines.append(f"Here {', '.join(error.values)}")
    return "\n".join(lines)


def _from_output(command: str, result: ExecutionResult) -> Failure:
    output = uncoloured(result.output)
    outcome = f"exit code {result.exit_code}" if result.status == "error" else result.status
    printed = shorten(output, _OUTPUT_ROOM)
    lines = printed.splitlines()
    telling = [line for line in lines if _COMPLAINT.search(line)] or lines
    why = telling[-1].strip() if telling and result.status == "error" else outcome
    report = "\n".join(filter(None, [f"`{command}` failed ({outcome}).", printed, *result.notes]))
    places = [
        Place(path=found["path"].rpartition("/sandbox/")[2], line=int(found["line"]))
        for found in _PLACE.finditer(printed)
    ]
    return Failure(_steady(f"`{command}` failed: {why}"), report, result, places)


def _steady(line: str) -> str:
    return _FLEETING.sub("...", uncoloured(" ".join(line.split())))[:300]

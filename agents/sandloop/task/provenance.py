"""Noticing a result that comes from made-up data. This reads the code, so it catches the model
that gives up on the real data, and not one that sets out to deceive."""

import re
from collections.abc import Sequence

from ..events import CodeExecutionEvent

MADE_UP = "The code used made-up data. Use the real data, or say that it cannot be had."

_DOWNLOADS = re.compile(
    r"\b(?:yfinance|requests|urllib|httpx|datareader|curl|wget)\b|read_\w+\(\s*f?['\"]https?://"
)
_DOWNLOAD_FAILED = re.compile(
    r"Error:? 429|Too Many Requests|Failed download|rate.?limit|(?:URL|HTTP|Connection)Error", re.I
)
_READS_FILES = re.compile(r"\bread_\w+\(|\b(?:glob|listdir|iterdir|walk|scandir|loadtxt|load)\(")
_RANDOM = re.compile(r"\brandom\.(?!seed)\w+\(|\bdefault_rng\(")
_TYPED_IN = re.compile(r"\[(?:\s*-?[\d.]+\s*,){2}|StringIO\(\s*['\"]")
_FALLBACK = re.compile(r"^([ \t]*)except\b.*(?:\n(?:\1[ \t].*)?)*", re.MULTILINE)
_WANTS_INVENTION = re.compile(r"random|simulat|synthetic|monte.carlo|bootstrap|noise|mock", re.I)


def stands_in_for_a_download(task: str, executions: Sequence[CodeExecutionEvent], new: int) -> bool:
    """Whether one of the `new` last blocks, or a file that is still there, has data that replaces
    what could not be fetched."""
    lacks_data = is_new = False
    made_up_files: set[str] = set()
    for number, execution in enumerate(executions):
        code, result = execution.block.code, execution.result
        may_be_invented = code if lacks_data else ""
        if _DOWNLOADS.search(code):
            lacks_data = _has_failed(execution)
            fallbacks = "".join(found[0] for found in _FALLBACK.finditer(code))
            may_be_invented = code if lacks_data else fallbacks
        if result.status == "ok" and _invents(may_be_invented, task):
            made_up_files.update(result.files)
            is_new = is_new or number >= len(executions) - new
        else:
            made_up_files.difference_update(result.files)
    return is_new or bool(made_up_files)


def ignores_inputs(inputs: Sequence[str], executions: Sequence[CodeExecutionEvent]) -> bool:
    """Whether the code has data of its own, and has not so much as named an input."""
    code = "\n".join(it.block.code for it in executions if it.result.status == "ok")
    return (
        not any(name in code for name in inputs)
        and not _READS_FILES.search(code)
        and _invents(code, "")
    )


def _has_failed(execution: CodeExecutionEvent) -> bool:
    result = execution.result
    return bool(result.refused_hosts or _DOWNLOAD_FAILED.search(result.output))


def _invents(code: str, task: str) -> bool:
    if _RANDOM.search(code) and not _WANTS_INVENTION.search(task):
        return True
    return bool(_TYPED_IN.search(code)) and not _READS_FILES.search(code)

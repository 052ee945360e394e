"""Search and replace, forgiving of the indentation and blank lines that a model gets wrong."""

from collections.abc import Callable

from ..syntax import lines_of
from .reading import BadEdit


def holds(text: str, part: str) -> bool:
    return bool(part.strip()) and (part.strip() in text or bool(_find(text, part, str.strip)))


def replace(text: str, old: str, new: str, path: str) -> str:
    if not old.strip():
        return text + "\n" * (text[-1:] not in ("", "\n")) + new
    found = _find(text, old, str.rstrip) or _find(text, old, str.strip)
    count = len(found) or text.count(old.strip())
    if count > 1:
        raise BadEdit(f"The lines to replace are in {path} {count} times. Give more of them.")
    if not count:
        if holds(text, new):  # As after an interruption: it has been made already.
            return text
        raise BadEdit(f"These lines are not in {path}: {old.strip().splitlines()[0][:100]}")
    if not found:
        return text.replace(old.strip(), new.strip())
    lines = lines_of(text)
    given, wanted = indentation(old), indentation(lines[found[0].start])
    lines[found[0]] = [shifted(line, given, wanted) for line in lines_of(new)]
    return "".join(lines)


def indentation(code: str) -> str:
    """Of the first line that is not blank."""
    return code[: len(code) - len(code.lstrip())].rpartition("\n")[2]


def shifted(line: str, given: str, wanted: str) -> str:
    return wanted + line[len(given) :] if line.strip() and line.startswith(given) else line


def _find(text: str, part: str, plain: Callable[[str], str]) -> list[slice]:
    wanted = [plain(line) for line in lines_of(part) if line.strip()]
    filled = [(number, plain(line)) for number, line in enumerate(lines_of(text)) if line.strip()]
    lines = [line for _, line in filled]
    return [
        slice(filled[start][0], filled[start + len(wanted) - 1][0] + 1)
        for start, line in enumerate(lines)
        if line == wanted[0] and lines[start : start + len(wanted)] == wanted
    ]

"""Telling a model what its code did, briefly. Shown a library's whole traceback, it gets lost."""

import re

from sandloop_executor.guest.facts import FACT_MARK
from sandloop_executor.result import ExecutionResult

_OUTPUT_ROOM = 3000
_OUTPUT_ROOM_BESIDE_ERROR = 600
_ERROR_ROOM = 700

_TRACEBACK = "Traceback (most recent call last):\n"
_FRAME = re.compile(
    r'^  (?:File "(?P<path>[^\n]*)"|Cell In\[\d+\]), line (?P<line>\d+).*\n(?:    (?P<code>.*)\n)?',
    re.MULTILINE,
)
_OWN_FILE = re.compile(r"/sandbox/(?P<name>.*)")
_FACT = re.compile(rf"^{re.escape(FACT_MARK)}(.*)\n", re.MULTILINE)
_ADDRESS = re.compile(r"0x[0-9a-f]{6,}")


def tell(result: ExecutionResult) -> str:
    if result.status == "ok":
        printed = shorten(result.output, _OUTPUT_ROOM)
        parts = [f"The code ran. Its output:\n{printed}" if printed else "The code ran silently."]
    else:
        before, error = _split_off_error(_FACT.sub("", result.stderr))
        printed = shorten(result.stdout + before if error else result.output, _room(error))
        parts = [f"The code failed{error or f' ({result.status}, exit code {result.exit_code}).'}"]
        parts += [fact[:600] for fact in _FACT.findall(result.stderr)[:5]]
        if printed:
            parts.append(f"Its output:\n{printed}")
    if result.files:
        parts.append(f"Files written: {shorten(', '.join(result.files), 300)}")
    return "\n".join([*parts, *result.notes])


def problem_of(result: ExecutionResult) -> str | None:
    """One line that is the same whenever the fault is."""
    if result.status == "ok":
        return None
    if result.status != "error":
        return result.notes[0] if result.notes else result.status
    _, exception = _last_frames_and_exception(result.stderr)
    lines = exception.splitlines()[:1] or result.output.strip().splitlines()[-1:]
    return _ADDRESS.sub("0x", lines[0][:200]) if lines else f"exit code {result.exit_code}"


def _room(error: str) -> int:
    return _OUTPUT_ROOM_BESIDE_ERROR if error else _OUTPUT_ROOM


def _split_off_error(stderr: str) -> tuple[str, str]:
    """What came before a Python error, and that error as the model's own line and the exception."""
    frames, exception = _last_frames_and_exception(stderr)
    if not exception:
        return stderr, ""
    before = stderr.partition(_TRACEBACK)[0] if _TRACEBACK in stderr else ""
    own = [frame for frame in frames if not frame["path"] or _OWN_FILE.search(frame["path"])]
    where = ""
    if own:
        frame = own[-1]
        file = _OWN_FILE.search(frame["path"] or "")
        name = f" of {file['name']}" if file and not file["name"].startswith("_block") else ""
        where = f" at line {frame['line']}{name}:\n    {(frame['code'] or '').strip()[:200]}"
    return before, f"{where or ':'}\n{shorten(exception, _ERROR_ROOM)}"


def _last_frames_and_exception(stderr: str) -> tuple[list[re.Match[str]], str]:
    last = stderr[-50_000:].rpartition(_TRACEBACK)[2]
    frames = list(_FRAME.finditer(last))
    exception = re.search(r"^\S(?s:.*)", last[frames[-1].end() :], re.MULTILINE) if frames else None
    return frames, exception[0].strip() if exception else ""


def shorten(text: str, room: int) -> str:
    text = "\n".join(line.rstrip("\r").rpartition("\r")[2] for line in text.split("\n")).strip()
    if len(text) <= room:
        return text
    return f"{text[: room // 2]}\n[... cut ...]\n{text[-room // 2 :]}"

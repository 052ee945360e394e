"""What `sandloop exec` does: from its arguments to a program, and from its result to an exit."""

import codecs
import dataclasses
import json
import os
import stat
import sys
from pathlib import Path
from typing import Any, cast

from sandloop_executor.errors import ConfigurationError, SandloopError
from sandloop_executor.options import SandboxOptions, format_size
from sandloop_executor.progress import log_progress
from sandloop_executor.result import ExecutionResult
from sandloop_executor.single_use import Program
from sandloop_executor.source import MAX_CODE, checked_language

from ..logs import defused
from ..programs import Inputs, Results, Setup, Stage
from ..programs.paths import refuse_links_in
from ..text import inert
from . import exits
from .stopping import run_until_stopped
from .streams import ProgramOutput, write_all

_LANGUAGES = {".py": "py", ".sh": "sh", ".bash": "sh", ".js": "js", ".mjs": "js", ".cjs": "js"}
_INTERPRETERS = {
    "python": ["python3"],
    "sh": ["sh", "-c", 'exec "$(command -v bash || echo sh)" "$@"', "sh"],
    "javascript": ["node"],
}
_FORMS = "Give one of FILE, -c CODE, -- CMD..., or code on stdin."


@dataclasses.dataclass(frozen=True, slots=True)
class Invocation:
    words: list[str]
    command: list[str] | None
    """What follows `--`: a command, or more arguments for the file."""
    code: str | None
    language: str | None
    passes_stdin: bool

    @property
    def file(self) -> str | None:
        return self.words[0] if self.words[:1] not in ([], ["-"]) else None

    def check(self) -> None:
        forms = [self.words, self.code is not None, self.command is not None and not self.file]
        if sum(map(bool, forms)) > 1 or (self.words[1:] and not self.file):
            raise ConfigurationError(_FORMS)
        if self.file and not os.path.isfile(self.file):
            raise ConfigurationError(
                f"There is no file {self.file}. To run a command, put `--` before it."
            )
        if not self.file and self.command is not None and not any(self.command[:1]):
            raise ConfigurationError("Give a command after `--`.")

    def program(self, inputs: Inputs) -> Program:
        if not (self.file or self.command or self.code is not None):
            if self.passes_stdin or os.isatty(0) or not (code := _read_stdin()).strip():
                raise ConfigurationError(f"There is nothing to run. {_FORMS}")
            is_shell = checked_language("", self.language or "python") == "sh"
            return self._block(_decoded(_for_a_shell(code) if is_shell else code), b"")
        stdin = _read_stdin() if self.passes_stdin else b""
        if self.code is not None:
            return self._block(self.code, stdin)
        start = self._start_of(self.file, inputs.name_of(self.file)) if self.file else []
        return Program(command=[*start, *self.words[1:], *(self.command or ())], stdin=stdin)

    def mended(self, inputs: Inputs) -> Inputs | None:
        """The file in a form that its shell can read, if it has another."""
        if not self.file or self._language_of(self.file) != "sh":
            return None
        with open(self.file, "rb") as file:
            script = file.read(MAX_CODE)
        if len(script) == MAX_CODE or (readable := _for_a_shell(script)) == script:
            return None
        name = inputs.name_of(self.file)
        return Inputs(texts={name: readable}, executable=[name] * _is_executable(self.file))

    def _block(self, code: str, stdin: bytes) -> Program:
        return Program(code, checked_language(code, self.language or "python"), stdin=stdin)

    def _start_of(self, file: str, name: str) -> list[str]:
        language = self._language_of(file)
        if not language and _is_executable(file):
            return [f"./{name}"]
        return [*_INTERPRETERS[language or "python"], f"./{name}" if name.startswith("-") else name]

    def _language_of(self, file: str) -> str | None:
        language = self.language or _LANGUAGES.get(Path(file).suffix.lower())
        return language and checked_language("", language)


def execute(invocation: Invocation, options: dict[str, Any], *, as_json: bool) -> int:
    """Returns the exit code."""
    try:
        result = _result_of(invocation, options, as_json)
    except SandloopError as error:
        _say(f"error: {error}")
        if as_json:
            broken = ExecutionResult("crashed", exits.NOT_THE_PROGRAM, "", "", "", 0)
            _print(dataclasses.asdict(broken) | {"status": "broken", "notes": [str(error)]})
        return exits.NOT_THE_PROGRAM
    if as_json:
        _print(dataclasses.asdict(result))
    else:
        for note in result.notes:
            _say(note)
    return result.exit_code


def _result_of(invocation: Invocation, options: dict[str, Any], as_json: bool) -> ExecutionResult:
    invocation.check()
    setup = Setup.take_from(options)
    expect, out = options.pop("expect", ()), options.pop("out", None)
    if out and not expect:
        raise ConfigurationError("--out is where results go. Name them with --expect.")
    refuse_links_in(options)
    results = Results.of(expect, out or (None if "work_dir" in options else "."))
    inputs = Inputs.of([*options.pop("files", ()), *filter(None, [invocation.file])])
    stage = Stage(inputs, cast(SandboxOptions, options), log_progress)
    program, mended = invocation.program(inputs), invocation.mended(inputs)

    async def run() -> ExecutionResult:
        async with stage, ProgramOutput() as output:
            await stage.set_up(setup, output.write_aside)
            on_bytes = None if as_json else output.write
            result = await stage.run(program, results, inputs=mended, on_bytes=on_bytes)
        return dataclasses.replace(result, notes=stage.notes + result.notes)

    return run_until_stopped(run())


def _read_stdin() -> bytes:
    data = sys.stdin.buffer.read(MAX_CODE + 1) if sys.stdin else b""
    if len(data) > MAX_CODE:
        raise ConfigurationError(
            f"Stdin holds more than {format_size(MAX_CODE)}. Pass it in with --file."
        )
    return data


def _is_executable(file: str) -> bool:
    return bool(os.stat(file).st_mode & stat.S_IXUSR)


def _for_a_shell(script: bytes) -> bytes:
    """A shell takes Windows's line ends as part of a word. The first line tells if it has those."""
    script = script.removeprefix(codecs.BOM_UTF8)
    is_from_windows = script.partition(b"\n")[0].endswith(b"\r")
    return script.replace(b"\r\n", b"\n") if is_from_windows else script


def _decoded(code: bytes) -> str:
    try:
        return code.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise ConfigurationError("The code on stdin is not UTF-8. Give it as a file.") from None


def _say(text: str) -> None:
    print(f"sandloop: {inert(text)}", file=sys.stderr)


def _print(fields: dict[str, object]) -> None:
    write_all(1, defused(json.dumps(fields) + "\n").encode())

"""One job, as a line gives it. A line is untrusted: of the limits, it can raise only its time."""

import os
from collections.abc import Mapping
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ValidationError

from sandloop_executor.errors import ConfigurationError
from sandloop_executor.guest.tree import VERSION_CONTROL, why_left_out
from sandloop_executor.options import SandboxOptions, Settings, format_size, unknown
from sandloop_executor.single_use import Program
from sandloop_executor.source import MAX_CODE, checked_language
from sandloop_executor.workdir import checked_name

_LONGEST_ID = 500
_DEEPEST_META = 100
_KINDS = {
    "id": "text or a whole number",
    "command": "a list of arguments, or text for a shell",
    "files": "a list of paths, or an object of names and their text",
    "expect": "a list of names",
    "check": "a list of commands",
    "env": "an object of names and their text",
    "timeout": "a number of seconds",
    "memory": "a size such as '512m'",
}
_ONLY_WITH = {"language": ["code"], "stdin": ["code", "command"], "check": ["task"]}


def _listed(value: object) -> object:
    items = [value] if isinstance(value, str | os.PathLike) else value
    if isinstance(items, list | tuple):
        return [os.fspath(it) if isinstance(it, os.PathLike) else it for it in items]
    return value


_Names = Annotated[list[str], BeforeValidator(_listed)]


class Job(BaseModel, frozen=True, strict=True):
    """docs/ci.md gives each field's meaning."""

    id: str | int
    code: str | None = None
    command: list[str] | str | None = None
    task: str | None = None
    language: str = "python"
    stdin: str = ""
    files: _Names | dict[str, str] = []
    expect: _Names = []
    check: _Names = []
    env: dict[str, str] = {}
    timeout: float | None = None
    memory: str | int | None = None
    meta: Any = None

    @classmethod
    def of(cls, fields: object, settings: Settings) -> Self:
        """Raises ConfigurationError, naming the field at fault."""
        if not isinstance(fields, Mapping):
            raise ConfigurationError(
                'A job is one JSON object, such as {"id": "a", "code": "print(1)"}.'
            )
        given = {name: value for name, value in fields.items() if value is not None}
        _check_names(given)
        try:
            job = cls.model_validate(given)
        except ValidationError as error:
            name = str(error.errors()[0]["loc"][0])
            raise ConfigurationError(f"`{name}` must be {_KINDS.get(name, 'text')}.") from None
        job._check_values(settings)
        return job

    @property
    def program(self) -> Program:
        stdin = self.stdin.encode(errors="replace")
        if isinstance(self.command, list):
            return Program(command=self.command, stdin=stdin)
        code, language = (self.command, "sh") if self.command else (self.code or "", self.language)
        return Program(code, checked_language(code, language), stdin=stdin)

    def options(self, settings: Settings) -> SandboxOptions:
        """Those in which its sandbox differs from the batch's."""
        return {
            "env": {**settings.env, **self.env},
            "timeout": settings.timeout if self.timeout is None else self.timeout,
            "memory": settings.memory if self.memory is None else self.memory,
        }

    def _check_values(self, settings: Settings) -> None:
        if not 0 < len(str(self.id).strip()) <= _LONGEST_ID:
            raise ConfigurationError(f"`id` must have between 1 and {_LONGEST_ID} characters.")
        if self.command is not None and not any(self.command[:1]):
            raise ConfigurationError("`command` is empty.")
        if len(self.program.stdin) > MAX_CODE:
            raise ConfigurationError(f"`stdin` may be at most {format_size(MAX_CODE)}.")
        if self.task is not None:
            from ..task.options import question_of

            question_of(self.task, {"check": self.check})
        for name in self.expect:
            if VERSION_CONTROL in map(why_left_out, checked_name(name).split("/")):
                raise ConfigurationError(f"A job may not bring back {name!r}: git would obey it.")
        if _is_deeper(self.meta, _DEEPEST_META):
            raise ConfigurationError(f"`meta` may be nested at most {_DEEPEST_META} deep.")
        is_plain = self.model_fields_set.isdisjoint(("env", "timeout", "memory"))
        if not is_plain and Settings.of(self.options(settings)).memory > settings.memory:
            raise ConfigurationError(
                f"`memory` may not be above the batch's {format_size(settings.memory)}. "
                "Raise that with --memory."
            )


def _is_deeper(value: object, most: int) -> bool:
    """What only just parses here might not at the job's turn, further down the stack."""
    if not isinstance(value, dict | list | tuple):
        return False
    parts = value.values() if isinstance(value, dict) else value
    return not most or any(_is_deeper(it, most - 1) for it in parts)


def _check_names(given: Mapping[Any, object]) -> None:
    for name in given.keys() - Job.model_fields.keys():
        if name in SandboxOptions.__annotations__:
            raise ConfigurationError(f"A job cannot set `{name}`. Give it to the whole batch.")
        problem = unknown("field", str(name)[:100], Job.model_fields)
        raise ConfigurationError(f"{problem} Your own data can go in `meta`.")
    if "id" not in given:
        raise ConfigurationError("The job has no `id`.")
    if len(given.keys() & {"code", "command", "task"}) != 1:
        raise ConfigurationError("A job has exactly one of `code`, `command` and `task`.")
    for name, kinds in _ONLY_WITH.items():
        if name in given and given.keys().isdisjoint(kinds):
            raise ConfigurationError(f"`{name}` belongs to a job with `{'` or `'.join(kinds)}`.")

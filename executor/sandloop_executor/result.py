"""What running a block gives."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Self

Status = Literal["ok", "error", "timeout", "out_of_memory", "limit", "cancelled", "crashed"]


class _Located:
    """The work directory is no field: a result is compared, stored and sent without it."""

    __slots__ = ("_work_dir",)

    def _made_in(self, work_dir: Path) -> Self:
        object.__setattr__(self, "_work_dir", work_dir)
        return self


@dataclass(frozen=True, slots=True)
class ExecutionResult(_Located):
    status: Status
    exit_code: int
    output: str
    """Stdout and stderr together, in the order of arrival."""
    stdout: str
    stderr: str
    duration: float
    """Seconds from sending the block to its end."""
    files: list[str] = field(default_factory=list)
    """Paths created or changed, relative to the work directory."""
    notes: list[str] = field(default_factory=list)
    """What the sandbox has to add: a limit that was hit, a refused host, files left out."""
    refused_hosts: list[str] = field(default_factory=list)
    """Each in the form that `allow` takes."""

    def __str__(self) -> str:
        """The whole result as text, for a person or a model."""
        lines = [self.output.rstrip("\n"), *(f"[{note}]" for note in self.notes)]
        if self.status != "ok":
            lines.append(f"[{self.status}, exit code {self.exit_code}]")
        if self.files:
            more = f" and {len(self.files) - 20} more" if len(self.files) > 20 else ""
            lines.append(f"[files written: {', '.join(self.files[:20])}{more}]")
        return "\n".join(filter(None, lines)) or "[no output]"

    def _repr_mimebundle_(self, **options: object) -> dict[str, str]:
        """What a notebook shows."""
        from .notebook import forms

        return forms(str(self), getattr(self, "_work_dir", None), self.files)

"""What a replay gives."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, computed_field

InputState = Literal["changed", "gone", "new", "overwritten"]


class Difference(BaseModel, frozen=True):
    kind: Literal["status", "stdout", "file", "expect", "check"]
    block: int | None = None
    """Counted from 1, through the whole run. None for expected files and checks."""
    detail: str

    def __str__(self) -> str:
        return f"block {self.block}: {self.detail}" if self.block else self.detail


class ReplayResult(BaseModel, frozen=True):
    """`sandloop replay --json` prints its JSON form."""

    id: str
    blocks: int
    differences: list[Difference]
    inputs: dict[str, InputState]
    """Those that are not as they were. `overwritten` ones were changed by the run itself."""
    work_dir: Path | None
    """The replay's own files. They are kept only if something differs."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def holds(self) -> bool:
        return not self.differences

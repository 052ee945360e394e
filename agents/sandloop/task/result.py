"""How a run begins and ends."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field

from ..events import Event, TextMessage
from ..models import Usage

Status = Literal["verified", "finished", "failed"]


class RunStartedEvent(Event, frozen=True):
    """The sandbox and the model are up."""

    id: str
    work_dir: Path
    backend: str
    model: str


class SolveResult(BaseModel, frozen=True):
    """Its JSON form is what `sandloop run --json` prints."""

    id: str
    status: Status
    """`verified`: the checks passed. `finished`: there were none, and the last code ran cleanly."""
    reason: str
    answer: str
    """The model's closing words, or else what its last code printed. Empty if the run failed."""
    turns: int
    """How many times the model replied."""
    files: list[str]
    """What the code wrote, relative to `work_dir`."""
    work_dir: Path | None
    """None if the run left nothing to keep."""
    usage: Usage
    messages: list[TextMessage] = Field(default_factory=list, exclude=True, repr=False)

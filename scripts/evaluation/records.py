"""The result of each attempt, and the file that keeps them."""

from pathlib import Path

from pydantic import BaseModel

from evaluation.calls import Call
from evaluation.terms import EvaluationError, Terms


class Record(BaseModel, frozen=True):
    task: str
    suite: str
    contestant: str
    solved: bool
    fault: str | None
    status: str
    reason: str
    calls: int
    generated_tokens: int
    prompt_tokens: int
    seconds: float
    terms: Terms
    transcript: list[dict[str, str | None]]
    """The conversation as the contestant kept it."""
    exchanges: list[Call]
    """What the model was sent and what it replied, as the proxy saw it."""


def load(path: Path, terms: Terms) -> list[Record]:
    lines = path.read_bytes().splitlines() if path.exists() else []
    records = [Record.model_validate_json(line) for line in lines]
    for record in records:
        if record.terms != terms:
            raise EvaluationError(f"{path} was made on {record.terms}. Use those, or another file.")
    return records


def append(path: Path, record: Record) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a", encoding="utf-8") as file:
        file.write(record.model_dump_json() + "\n")

"""A stored run, read back question by question."""

import hashlib
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from sandloop_executor.errors import ConfigurationError
from sandloop_executor.workdir import is_confined

from .events import CodeExecutionEvent
from .models import Usage
from .store import RunStore
from .task.record import History, QuestionEvent, RunEndedEvent, RunStartedEvent


@dataclass(frozen=True, slots=True)
class Chapter:
    """A question, and what happened until the next."""

    question: QuestionEvent
    history: History
    status: str
    """The verdict's, or `running`, or `interrupted`."""

    @property
    def ended(self) -> RunEndedEvent | None:
        return self.history.last(RunEndedEvent)

    @property
    def executions(self) -> list[CodeExecutionEvent]:
        return self.history.all(CodeExecutionEvent)


@dataclass(frozen=True, slots=True)
class Recording:
    id: str
    history: History
    chapters: list[Chapter]

    @classmethod
    def load(cls, name: str) -> Self:
        """By its id, the start of its id, or `last`. Raises ConfigurationError or StoreError."""
        with RunStore() as store:
            run = store.find(name)
            unfinished = store.unfinished_status(run)
            history = History.load(store, run)
        events = history.events
        starts = [n for n, event in enumerate(events) if isinstance(event, QuestionEvent)]
        ends = [*starts[1:], None]
        chapters = []
        for question, start, end in zip(history.all(QuestionEvent), starts, ends, strict=False):
            part = History(events[start:end])
            ended = part.last(RunEndedEvent)
            status = ended.status if ended else "interrupted" if end else unfinished
            chapters.append(Chapter(question, part, status))
        return cls(run, history, chapters)

    @property
    def usage(self) -> Usage:
        return Usage.total(self.history.spent())

    @property
    def work_dir(self) -> Path | None:
        started = self.history.last(RunStartedEvent)
        return started.work_dir if started else None

    def as_written(self, execution: CodeExecutionEvent, name: str) -> Path | None:
        """A file that a block wrote, if the work directory still has it as the block left it."""
        if self.work_dir and is_confined(name) and (path := self.work_dir / name).is_file():
            with suppress(OSError), path.open("rb") as file:
                if hashlib.file_digest(file, "sha256").hexdigest() == execution.digests.get(name):
                    return path
        return None

    def check_repeatable(self) -> None:
        """Raises ConfigurationError unless its blocks are all that it did, and there are some."""
        if (kind := self.history.created.kind) != "task":
            raise ConfigurationError(
                f"Run {self.id} comes from `sandloop {kind}`, and only a task's code can be run "
                "again. `sandloop show` and an HTML export tell what it did."
            )
        if not self.history.last(CodeExecutionEvent):
            raise ConfigurationError(
                f"Run {self.id} ran no code. `sandloop show` and an HTML export tell what it did."
            )


def spending(history: History) -> str:
    """Turns, tokens and cost, in words."""
    spent = history.spent()
    return Usage.total(spent).in_words(turns=len(spent))

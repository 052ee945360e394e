"""What a run gives."""

from pathlib import Path
from typing import Self, Unpack

from pydantic import BaseModel, Field, PrivateAttr

from sandloop_executor.bridge import block_on

from ..events import BaseChatMessage, CodeExecutionEvent
from ..models import Usage
from .options import TaskOptions
from .record import History, QuestionEvent, RunCreatedEvent, RunEndedEvent, RunStartedEvent, Status


class SolveResult(BaseModel, frozen=True):
    """The outcome of a run's latest question. `sandloop run --json` prints its JSON form."""

    id: str
    status: Status
    """`verified`: the checks passed. `finished`: there were none, and the last code ran cleanly."""
    reason: str
    answer: str
    """The model's closing words, or else what its last code printed. Empty if the run failed."""
    turns: int
    """How many times a model replied."""
    files: list[str]
    """What the code wrote, relative to `work_dir`."""
    work_dir: Path | None
    """None if the run left nothing to keep."""
    usage: Usage
    messages: list[BaseChatMessage] = Field(default_factory=list, exclude=True, repr=False)
    """The whole conversation, earlier questions included."""
    _unstored: TaskOptions = PrivateAttr(default_factory=TaskOptions)

    @classmethod
    def of(
        cls, history: History, ended: RunEndedEvent, unstored: TaskOptions | None = None
    ) -> Self:
        latest, started = history.since_last(QuestionEvent), history.last(RunStartedEvent)
        folder = started.work_dir if started and started.work_dir.is_dir() else None
        written = {name for it in latest.all(CodeExecutionEvent) for name in it.result.files}
        spent = latest.spent()
        result = cls(
            id=named.id if (named := started or history.last(RunCreatedEvent)) else "",
            status=ended.status,
            reason=ended.reason,
            answer=ended.answer,
            turns=len(spent),
            files=sorted(name for name in written if folder and (folder / name).is_file()),
            work_dir=folder,
            usage=Usage.total(spent),
            messages=history.all(BaseChatMessage),
        )
        result._unstored.update(unstored or {})
        return result

    def ask(self, question: str, **options: Unpack[TaskOptions]) -> "SolveResult":
        """Go on with the same history and files. `expect` and `check` are this question's own."""
        return block_on(self.a_ask(question, **options))

    async def a_ask(self, question: str, **options: Unpack[TaskOptions]) -> "SolveResult":
        from .solving import a_resume

        return await a_resume(self.id, question, **(self._unstored | options))

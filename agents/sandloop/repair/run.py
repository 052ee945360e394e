"""`FixRun`: a run whose work directory is a copy of a repository, and whose replies are edits."""

import asyncio
from functools import cached_property

from sandloop_executor.errors import ConfigurationError

from ..agents import AssistantAgent
from ..conversation import Participant
from ..events import NoticeEvent, TextMessage
from ..models import ModelClient
from ..task.checks import Checks, Failure
from ..task.context import TaskContext
from ..task.record import QuestionEvent, RunEndedEvent, RunStartedEvent
from ..task.run import Run
from .diagnosis import why_broken
from .editor import Editor
from .ledger import Ledger
from .project import environment_of
from .prompts import prompt
from .repository import copy_repository
from .result import FixResult
from .workspace import Workspace

_ALREADY_PASSES = "The check already passes, so there is nothing to fix."


class FixRun(Run):
    kind = "fix"
    result_type = FixResult
    _editor: Editor
    _failure: Failure | None = None

    @cached_property
    def ledger(self) -> Ledger:
        return Ledger(self.store.folder(self.id))

    async def ask(self, question: QuestionEvent) -> None:
        """A follow-up that has no checks of its own is held to those of the last question."""
        if earlier := self.history.last(QuestionEvent):
            kept = {"check": question.check or earlier.check}
            question = question.model_copy(
                update=kept | {"expect": question.expect or earlier.expect}
            )
        await super().ask(question)

    async def prepare_sandbox(self) -> None:
        if not self.history.last(RunStartedEvent):
            source, copy = self.ledger.repository, self.box.work_dir
            for note in await asyncio.to_thread(copy_repository, source, copy):
                self.emit(NoticeEvent(source="sandloop", content=note))
        await super().prepare_sandbox()

    async def participants(self, question: QuestionEvent, client: ModelClient) -> list[Participant]:
        system = prompt("system")
        context = TaskContext(hides_scripts=False)  # An edit stays made, so it must stay in view.
        coder = AssistantAgent("coder", client, system_message=system, model_context=context)
        return [coder, self._editor]

    async def brief(self, question: QuestionEvent) -> str:
        return f"Task: {question.text}\n\n{await self._editor.describe(self._failure)}"

    def result(self) -> FixResult:
        result = super().result()
        assert isinstance(result, FixResult)
        changes = self.ledger.verified if result.status == "verified" else []
        return result.with_changes(changes, self.ledger.repository)

    async def _converse(self) -> RunEndedEvent:
        checks = await self.checks(self.history.question)
        try:
            return await self._repair(Workspace(self.box.work_dir, checks, self.ledger))
        finally:
            await checks.close()

    async def _repair(self, workspace: Workspace) -> RunEndedEvent:
        question = self.history.question
        self._editor = Editor(workspace, self.history, self.setup.options)
        if not self.history.since_last(QuestionEvent).last(TextMessage):
            workspace.undo()
            self._failure = await workspace.check(self.emit)
            if self._failure:
                if cause := why_broken(self._failure, workspace.sources.names, question.text):
                    raise ConfigurationError(cause)
            elif question == self.history.all(QuestionEvent)[0]:
                return RunEndedEvent(source="sandloop", status="verified", reason=_ALREADY_PASSES)
        return await super()._converse()

    async def checks(self, question: QuestionEvent) -> Checks:
        root, keep_in = self.box.work_dir, self.store.folder(self.id) / "checks"
        given, self._new_inputs = self._new_inputs, {}
        environment = await asyncio.to_thread(
            environment_of, root, self.ledger.setup, question.check
        )
        return await Checks.prepare(
            question.check,
            self.box,
            keep_in,
            writable=question.expect,
            given=given,
            environment=environment,
        )

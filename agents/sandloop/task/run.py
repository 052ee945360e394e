"""`Run`: a sandbox, a model, and the questions that are put to them."""

import asyncio
import secrets
from contextlib import AsyncExitStack
from functools import partial
from typing import ClassVar, Self

from sandloop_executor.guest.facts import FACTS_VARIABLE
from sandloop_executor.progress import Progress
from sandloop_executor.sandbox import AsyncSandbox

from ..agents import AssistantAgent
from ..conversation import Conversation, Participant, round_robin
from ..events import (
    BaseMessage,
    CodeExecutionEvent,
    Emit,
    Event,
    NoticeEvent,
    ProgressEvent,
    TextMessage,
)
from ..models import HostedModel, LocalModel, ModelClient, open_model
from ..store import RunStore
from . import briefing
from .checks import Checks
from .context import TaskContext
from .executor import CheckingExecutor
from .inputs import record_inputs, unseen
from .judge import Judge
from .options import Setup
from .record import CheckpointEvent, History, QuestionEvent, RunEndedEvent, RunStartedEvent, is_kept
from .result import SolveResult
from .stored_options import change_of_options, describe_run

_NO_PRICE = (
    "This model has no known price, so --max-cost cannot hold. Use --max-tokens, or give the "
    "model a `price` in a configuration list."
)


class Run:
    """Each event is stored before anyone sees it, and every step is worked out from the stored
    events alone. So a run that is killed at any point carries on from there.

    The sandbox and the model start with the first question, and last until the exit.
    """

    kind: ClassVar[str] = "task"
    result_type: ClassVar[type[SolveResult]] = SolveResult
    team: str | None = None

    def __init__(self, setup: Setup, emit: Emit, run_id: str | None = None) -> None:
        self.id = run_id or secrets.token_hex(6)
        self.setup = setup
        self.history = History()
        """Whoever has read it already may put it here, to be read again only if it has grown."""
        self.inputs: list[str] = []
        self._show = emit
        self._stack = AsyncExitStack()
        self._client: ModelClient | None = None
        self._new_inputs = dict(setup.inputs)
        self._has_answered = self._has_warned = False
        options = setup.sandbox.copy()
        options["env"] = {**(options.get("env") or {}), FACTS_VARIABLE: "1"}
        self.box = AsyncSandbox(on_progress=self._on_progress, **options)

    async def __aenter__(self) -> Self:
        async with AsyncExitStack() as stack:
            self.store = stack.enter_context(RunStore())
            stack.enter_context(self.store.holding(self.id))
            if self.store.count(self.id) != len(self.history.events):
                self.history = History.load(self.store, self.id)
            stack.push_async_callback(self.box.close)
            self._stack = stack.pop_all()
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self._stack.aclose()

    async def ask(self, question: QuestionEvent) -> None:
        created = [] if self.history.events else [describe_run(self.id, self.kind, self.setup)]
        self.emit(*created, question)
        await self.carry_on()

    async def carry_on(self) -> None:
        """Bring the latest question to its end."""
        seconds = self.setup.limits.seconds
        try:
            async with asyncio.timeout(seconds) as deadline:
                await self._start()
                self.inputs = self._find_inputs()
                ended = await self._converse()
        except TimeoutError:
            if not deadline.expired():
                raise
            reason = f"Reached the limit of {seconds:g} s (--deadline)."
            ended = RunEndedEvent(source="sandloop", status="failed", reason=reason)
        self._has_answered = True
        self.emit(ended)

    def result(self) -> SolveResult:
        unstored = self.setup.options.copy()
        # The store has these as they are now.
        for name in ("files", "work_dir", "allow", "install", "team"):
            unstored.pop(name, None)  # type: ignore[misc]
        return self.result_type.of(self.history, self.history.all(RunEndedEvent)[-1], unstored)

    def emit(self, *new: Event) -> None:
        if stored := list(filter(is_kept, new)):
            self.store.append(self.id, *(event.dump() for event in stored))
            self.history.events += stored
        for event in new:
            if not isinstance(event, CheckpointEvent):
                self._show(event)
        if self.setup.limits.cost and any(map(_is_unpriced, new)):
            notice = NoticeEvent(source="sandloop", content=_NO_PRICE)
            if not self._has_warned and notice not in self.history.events:
                self.emit(notice)
            self._has_warned = True

    async def prepare_sandbox(self) -> None:
        for name, path in self._new_inputs.items():
            await self.box.put(name, path)
        await self.box.start()
        await record_inputs(self._new_inputs, self.box.work_dir, self.history, self.emit)

    async def brief(self, question: QuestionEvent) -> str:
        """What the model is told of a question."""
        inputs, self._new_inputs = self._new_inputs, {}
        if self.history.last(TextMessage):
            new = await asyncio.to_thread(unseen, inputs, self.box.work_dir, self.history)
            return await briefing.follow_up(
                question, new, not self._has_answered, self.box, self.emit
            )
        return await briefing.opening(question, inputs, self.box, self.emit)

    async def participants(self, question: QuestionEvent, client: ModelClient) -> list[Participant]:
        checks = await self.checks(question)
        system, examples = await briefing.instructions(self.box, question, self.inputs)
        coder = AssistantAgent(
            "coder",
            client,
            system_message=system,
            examples=examples,
            model_context=TaskContext(),
            stop_after_code=True,
        )
        executor = CheckingExecutor(self.box, self.history, self.inputs, checks, self.setup.options)
        return [coder, executor]

    async def checks(self, question: QuestionEvent) -> Checks | None:
        if not question.check:
            return None
        keep_in, given = self.store.folder(self.id) / "checks", self._new_inputs
        return await Checks.prepare(
            question.check, self.box, keep_in, writable=question.expect, given=given
        )

    async def _start(self) -> None:
        """The sandbox starts while the model loads, and warms up while it writes."""
        if self._client:
            return
        try:
            async with asyncio.TaskGroup() as group:
                group.create_task(self.prepare_sandbox())
                opening = group.create_task(self._open_model())
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from errors.exceptions[0].__cause__
        self._client = opening.result()
        if changed := change_of_options(self.history, self.setup):
            self.emit(changed)
        started = partial(RunStartedEvent, source="sandloop", id=self.id, model=self._client.model)
        self.emit(
            started(work_dir=self.box.work_dir, backend=str(self.box.backend), team=self.team)
        )

    async def _open_model(self) -> ModelClient:
        model = self.setup.model
        if isinstance(model, HostedModel | LocalModel):
            return await self._stack.enter_async_context(open_model(model, self._on_progress))
        return model

    async def _converse(self) -> RunEndedEvent:
        assert self._client
        question = self.history.question
        participants = await self.participants(question, self._client)
        judge = Judge(
            question, self.setup.limits, lambda: bool(self.inputs) or briefing.can_fetch(self.box)
        )
        if failure := self.history.failure_being_retried():
            judge.inherit(failure)
        await judge(said := self.history.since_last(QuestionEvent).all(TextMessage))
        task = [] if said else [TextMessage(source="user", content=await self.brief(question))]
        conversation = Conversation(participants, round_robin, self.history.all(TextMessage))
        await conversation.run(task, judge, self.emit)
        assert judge.verdict
        return judge.verdict

    def _find_inputs(self) -> list[str]:
        """What is in the work directory that this run did not write."""
        executions = self.history.all(CodeExecutionEvent)
        written = {name for execution in executions for name in execution.result.files}
        there = briefing.files_there(self.box, besides={*written, *self.history.question.expect})
        return list(dict.fromkeys([*self.setup.inputs, *there]))

    def _on_progress(self, progress: Progress) -> None:
        self._show(ProgressEvent(source="sandloop", progress=progress))


def _is_unpriced(event: Event) -> bool:
    usage = event.models_usage if isinstance(event, BaseMessage) else None
    return usage is not None and usage.cost is None

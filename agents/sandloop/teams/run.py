"""`TeamRun`: a stored run whose questions go to the team that a file describes."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from sandloop_executor.errors import ConfigurationError

from ..agents import CodeExecutorAgent
from ..conditions.base import stop
from ..events import (
    BaseChatMessage,
    CodeExecutionEvent,
    Emit,
    Event,
    ExecutionReport,
    TextMessage,
    ThoughtEvent,
    ToolCallExecutionEvent,
    ToolCallRequestEvent,
    TurnStartedEvent,
)
from ..models import HostedModel, ModelClient, choose_model, open_model
from ..state import StateError
from ..task import briefing
from ..task.checks import Checks
from ..task.executor import CheckingExecutor
from ..task.options import Setup
from ..task.record import QuestionEvent, RunEndedEvent, is_kept
from ..task.run import Run
from .assembly import Assembly
from .files import load_team
from .journal import Journal, state_in
from .metering import LimitReached, Meter, MeteredClient
from .spec import Executor, TeamSpec
from .spec_parts import leaves
from .team import Team
from .verdict import RunTermination, verdict


class TeamRun(Run):
    """Each message is stored in one write with what it changed in the team's state."""

    def __init__(self, setup: Setup, emit: Emit, run_id: str | None = None) -> None:
        self._spec = load_team(setup.options["team"] or {})
        self._choices = {name: _on_the_same_server(name, setup) for name in self._spec.models()}
        super().__init__(setup, emit, run_id)
        self.team = self._spec.name
        self._other_clients: dict[str | None, ModelClient] = {}
        self._journal: Journal | None = None
        self._held: list[Event] = []

    async def ask(self, question: QuestionEvent) -> None:
        if (question.has_checks or self._new_inputs) and not self._spec.executors:
            raise ConfigurationError(
                "This team runs no code, so it can read no files and pass no checks. "
                "Add a member of the kind `executor`."
            )
        await super().ask(question)

    def emit(self, *new: Event) -> None:
        self._held += new
        # A file's only tools are handoffs, whose message follows at once.
        if isinstance(new[-1], ThoughtEvent | ToolCallRequestEvent | ToolCallExecutionEvent):
            return
        events, self._held = self._held, []
        is_step = isinstance(new[-1], BaseChatMessage | TurnStartedEvent | RunEndedEvent)
        if self._journal and is_step:
            events.append(self._journal.checkpoint(list(filter(is_kept, events))))
        super().emit(*events)

    async def brief(self, question: QuestionEvent) -> str:
        if not self._spec.executors:
            return question.text
        # All members hear it, and a small model that is asked for a script forgets its own part.
        return (await super().brief(question)).removesuffix(briefing.prompt("request")).rstrip()

    async def _converse(self) -> RunEndedEvent:
        question = self.history.question
        team = await self._assemble(question)
        with self.store.explained(LookupError, TypeError, StateError):
            if state := state_in(self.history.events):
                await team.load_state(state)
        self._journal = Journal(team, self.history.events)
        has_begun = self.history.since_last(QuestionEvent).last(TextMessage)
        task = [] if has_begun else [TextMessage(source="user", content=await self.brief(question))]
        try:
            ending = await team.converse(task, self.emit)
        except LimitReached as limit:
            ending = stop("sandloop", str(limit), is_limit=True)
        finally:
            await team.on_run_end()
        return verdict(self._spec, self.history, ending, team.has_code_to_run())

    async def _assemble(self, question: QuestionEvent) -> Team:
        checks = await self.checks(question)
        meter = Meter(self.setup.limits, self.history.since_last(QuestionEvent).spent())
        clients = await self._clients()
        assembly = Assembly(
            self._spec,
            clients={name: MeteredClient(client, meter) for name, client in clients.items()},
            executor=partial(_Executor, self, checks),
            input_func=self.setup.options.get("input_func") or _nobody,
            about_sandbox=await self.box.describe(),
            coding=await briefing.instructions(self.box, question, self.inputs),
            also_until=partial(RunTermination, question.has_checks and not _waits(self._spec)),
        )
        return assembly.team(self._spec)

    async def _clients(self) -> dict[str | None, ModelClient]:
        assert self._client
        for name in self._choices.keys() - self._other_clients.keys():
            opening = open_model(self._choices[name], self._on_progress)
            self._other_clients[name] = await self._stack.enter_async_context(opening)
        return {None: self._client, **self._other_clients}


class _Executor(CheckingExecutor):
    """The task loop's, under the name that the file gives it."""

    def __init__(self, run: Run, checks: Checks | None, spec: Executor) -> None:
        super().__init__(run.box, run.history, run.inputs, checks, run.setup.options)
        self.name, self.sources = spec.name, spec.sources
        self.description = spec.description or self.description
        self._has_checks = run.history.question.has_checks
        this_turn = run.history.since_last(QuestionEvent).since_last(BaseChatMessage)
        self.pick_up(it for it in this_turn.all(CodeExecutionEvent) if it.source == self.name)

    async def load_state(self, state: Mapping[str, Any]) -> None:
        """What a cut turn had run is read from the history, and a new question runs it anew."""
        await super().load_state({name: it for name, it in state.items() if name != "progress"})

    async def report_on(self, messages: Sequence[BaseChatMessage], emit: Emit) -> ExecutionReport:
        if self.is_idle(messages) and not self._has_checks:
            # In a team, a turn without code is no mistake that calls for a new script.
            return await CodeExecutorAgent.report_on(self, messages, emit)
        return await super().report_on(messages, emit)


def _waits(spec: TeamSpec) -> bool:
    """Whether the file itself says what is to follow from passing the checks."""
    teams = (getattr(part, "until", ()) for _, part in spec.parts())
    return any(it.kind == "checks_pass" for until in teams for _, it in leaves(until))


def _on_the_same_server(name: str, setup: Setup) -> HostedModel:
    """A file may be a stranger's, so it does not get to say where the conversation goes."""
    own, options = setup.model, setup.options
    if isinstance(own, HostedModel):
        choice = choose_model(name, base_url=options.get("base_url"), config=options.get("config"))
        if isinstance(choice, HostedModel) and choice.endpoint.url == own.endpoint.url:
            return HostedModel(choice.model, choice.endpoint, choice.options)
    raise ConfigurationError(
        f"The team names the model {name!r}, which is not on the server of the run's own model. "
        "Take that name out of the team, or run it with a model on the same server."
    )


def _nobody(prompt: str) -> str:
    raise EOFError

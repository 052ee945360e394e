"""`Team`: all of a team but its rule for who speaks next."""

import asyncio
from abc import abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AsyncExitStack
from functools import partial
from typing import Any, ClassVar, Unpack

from sandloop_executor.errors import ConfigurationError, SandloopError
from sandloop_executor.options import count

from ..agents.member import Member, give_way
from ..cancellation import CancellationToken
from ..conditions import TerminationCondition
from ..conditions.base import stop
from ..conversation import CaughtUp, Participant, Reply
from ..events import (
    BaseChatMessage,
    Emit,
    Event,
    ModelClientStreamingChunkEvent,
    SelectSpeakerEvent,
    StopMessage,
)
from ..state import Saved, State, all_or_nothing, stamped
from . import saving
from .options import TeamOptions, checked_members
from .sitting import Sitting
from .table import Table, Underway

DEFAULT_MAX_TURNS = 100
"""For a team that has no `max_turns`, and no condition that is sure to fire."""


class TeamError(SandloopError, RuntimeError):
    """A member or the rule raised an exception, which is this one's cause, or the team is busy."""


class Team(Member):
    """A new kind of team defines `_next_speaker`, and the other hooks below if it remembers."""

    manager: ClassVar[str] = "GroupChatManager"
    """The name of the rule: its key in saved state, and the source of what it says."""
    rule_state_type: ClassVar[str] = "ManagerState"

    def __init__(
        self,
        participants: Iterable[Member],
        termination_condition: TerminationCondition | None = None,
        max_turns: int | None = None,
        **options: Unpack[TeamOptions],
    ) -> None:
        members = checked_members(participants, termination_condition, options, self.manager)
        about = f"A team of {', '.join(member.name for member in members)}."
        super().__init__(
            options.get("name") or type(self).__name__, options.get("description") or about
        )
        self._table = Table(members, self._give_floor, self._follow)
        self._condition, self._options = termination_condition, options
        if max_turns is None and termination_condition is None:
            max_turns = DEFAULT_MAX_TURNS
        self._max_turns = None if max_turns is None else count("max_turns", max_turns, least=1)
        self._sitting: Sitting | None = None
        self._is_running = False
        self._resumed: asyncio.Event | None = None

    @abstractmethod
    async def _next_speaker(self, sitting: Sitting) -> str | StopMessage:
        """A member's name, or why the run ends."""

    def _check_task(self, task: Sequence[BaseChatMessage]) -> None:
        """Raises ConfigurationError if a run cannot begin with this."""

    def _on_task(self, task: Sequence[BaseChatMessage]) -> None:
        """A run begins. The task, which may be empty, is in the thread."""

    def _follow(self, messages: Sequence[BaseChatMessage]) -> None:
        """These are joining the thread."""

    def _rule_state(self) -> State:
        return {}

    def _restore_rule(self, saved: Saved | None) -> None:
        """The table has been loaded, or with None cleared."""

    @property
    def is_underway(self) -> bool:
        """Whether a run has begun and not ended. A `run` with no task carries it on."""
        return self._table.underway is not None

    def has_code_to_run(self) -> bool:
        """Whether an executor, at any depth, has heard code that it has yet to run."""
        teams = (member for member in self._table.members.values() if isinstance(member, Team))
        return bool(self._table.with_code_to_run()) or any(it.has_code_to_run() for it in teams)

    async def converse(
        self,
        task: Sequence[BaseChatMessage],
        emit: Emit,
        caught_up: CaughtUp = give_way,
        *,
        show_task: bool = True,
        given: int = 0,
    ) -> StopMessage:
        """A run, with every event. Exceptions pass as they are, and leave the run underway."""
        self._refuse_if_running(ConfigurationError, "run it again")
        table, self._is_running = self._table, True
        try:
            if task and table.underway:
                await self._end_run()
            if not table.underway:
                table.add(task)
                table.underway = Underway(len(table.thread), given, unjudged=list(task))
                self._on_task(task)
            for message in task if show_task else ():
                emit(message)
            self._sitting = Sitting(table, self._condition, emit, partial(self._rest, caught_up))
            ending = await self._sitting.to_the_end()
            await self._end_run()
            return ending
        finally:
            self._is_running = False

    async def take_turn(self, messages: Sequence[BaseChatMessage], emit: Emit) -> Reply:
        """As a member of another team, a whole run is one turn, and all hear what was said."""
        table = self._table
        task = messages[table.underway.given :] if table.underway else messages
        first = (
            table.underway.first if table.underway and not task else len(table.thread) + len(task)
        )
        await self.converse(task, emit, show_task=False, given=len(messages))
        return table.thread[first:] or ([] if task else None)

    async def reset(self) -> None:
        """Forget everything, in the members too."""
        await self.on_reset(CancellationToken())

    async def pause(self) -> None:
        """Begin no further turn until `resume`. The members are told, in `on_pause`."""
        await self.on_pause(CancellationToken())

    async def resume(self) -> None:
        await self.on_resume(CancellationToken())

    async def on_reset(self, cancellation_token: CancellationToken) -> None:
        self._refuse_if_running(TeamError, "reset it")
        for member in self._table.members.values():
            await member.on_reset(cancellation_token)
        await self._end_run()
        self._table.clear()
        self._restore_rule(None)

    async def on_pause(self, cancellation_token: CancellationToken) -> None:
        self._resumed = self._resumed or asyncio.Event()
        for member in self._table.members.values():
            await member.on_pause(cancellation_token)

    async def on_resume(self, cancellation_token: CancellationToken) -> None:
        for member in self._table.members.values():
            await member.on_resume(cancellation_token)
        if self._resumed:
            self._resumed.set()
        self._resumed = None

    async def on_run_end(self) -> None:
        async with AsyncExitStack() as stack:
            for member in self._table.members.values():
                stack.push_async_callback(member.on_run_end)

    def state(self) -> State:
        rule = stamped(self.rule_state_type, **self._rule_state())
        return saving.state_of(self._table, self._condition, self.manager, rule)

    async def load_state(self, state: Mapping[str, Any]) -> None:
        self._refuse_if_running(TeamError, "load state into it")
        await all_or_nothing(self, self._load, state)

    async def _load(self, state: Mapping[str, Any]) -> None:
        table, kinds = self._table, list(self._options.get("custom_message_types") or ())
        self._restore_rule(
            await saving.restore(
                table, self._condition, self.manager, self.rule_state_type, state, kinds
            )
        )

    async def _work(
        self, task: Sequence[BaseChatMessage], show_task: bool, emit: Emit, caught_up: CaughtUp
    ) -> str:
        self._refuse_if_running(ConfigurationError, "run it again")
        if task or not self.is_underway:
            self._check_task(task)
        try:
            return (await self.converse(task, emit, caught_up, show_task=show_task)).content
        except Exception as error:
            who = self._table.underway and self._table.underway.floor
            failure = f"{who or self.manager} failed with {type(error).__name__}: {error}"
            raise TeamError(failure) from error
        finally:
            await self.on_run_end()

    def _shows(self, detail: Event) -> bool:
        return isinstance(detail, ModelClientStreamingChunkEvent) and detail.requested

    async def _give_floor(self, *_: object) -> Participant | StopMessage:
        sitting = self._sitting
        assert sitting
        if sitting.run.floor is None:
            choice = self._limit_reached(sitting.run.turns) or await self._next_speaker(sitting)
            if isinstance(choice, StopMessage):
                sitting.ending = choice
                return choice
            sitting.run.floor = choice
            if self._options.get("emit_team_events"):
                sitting.emit(SelectSpeakerEvent(source=self.manager, content=[choice]))
        return self._table.seats[sitting.run.floor]

    def _limit_reached(self, turns: int) -> StopMessage | None:
        table, condition, reason = self._table, self._condition, None
        if self._max_turns is not None:
            if turns >= self._max_turns:
                reason = f"Maximum number of turns ({self._max_turns}) reached"
        elif condition and not condition.is_limit and table.is_repeating():
            reason = "The team only repeats itself"
        elif turns >= DEFAULT_MAX_TURNS and not (
            (condition and condition.is_bound) or table.has_heard_a_person(DEFAULT_MAX_TURNS)
        ):
            reason = f"Maximum number of turns ({DEFAULT_MAX_TURNS}) reached. `max_turns` sets it"
        return stop(self.manager, reason, is_limit=True) if reason else None

    async def _rest(self, caught_up: CaughtUp) -> None:
        await caught_up()
        while self._resumed:
            await self._resumed.wait()

    async def _end_run(self) -> None:
        if self._condition:
            await self._condition.reset()
        self._table.underway = None

    def _refuse_if_running(self, error: type[SandloopError], wish: str) -> None:
        if self._is_running:
            raise error(f"{self.name} is already running. Let it end, or cancel it, to {wish}.")

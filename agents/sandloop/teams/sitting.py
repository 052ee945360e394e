"""One stretch of a team's run: what its termination condition is shown, and when."""

import asyncio

from ..conditions import Scene, TerminationCondition
from ..conditions.base import stop
from ..conversation import CaughtUp
from ..events import BaseChatMessage, BaseMessage, Emit, Event, StopMessage, UsageEvent
from .table import Table, Underway


class Sitting:
    """`before_turn` is awaited between turns, and holds the team for as long as it likes."""

    def __init__(
        self,
        table: Table,
        condition: TerminationCondition | None,
        emit: Emit,
        before_turn: CaughtUp,
    ) -> None:
        assert table.underway
        self.run: Underway = table.underway
        self.emit = emit
        """For what the condition is not to judge."""
        self.ending: StopMessage | None = None
        """Why the run ends, once the condition or the rule has said."""
        self._table, self._condition, self._before_turn = table, condition, before_turn
        self._told: list[BaseChatMessage] = []
        self._alarm = asyncio.timeout(None)

    async def to_the_end(self) -> StopMessage:
        condition, table = self._condition, self._table
        if condition:
            scene = Scene(
                is_opening=lambda: not self.run.turns,
                has_code_to_run=lambda: table.with_code_to_run() is not None,
                emit=self.emit,
                tell=self._told.append,
            )
            await condition.begin(scene)
        try:
            async with self._alarm:
                self._set_alarm()
                result = await table.run([], self._until, self.note)
        except TimeoutError:
            if not (condition and self._alarm.expired()):
                raise
            return await condition([]) or stop("sandloop", "Timeout reached", is_limit=True)
        return self.ending or stop(table.last_speaker or "sandloop", result.stop_reason or "")

    def note(self, event: Event) -> None:
        """Emit what a turn gives."""
        if not event.is_detail:
            assert isinstance(event, BaseMessage)
            self.run.unjudged.append(event)
        elif self._condition and isinstance(event, UsageEvent) and event.models_usage:
            self._condition.spend(event.models_usage)
        self.emit(event)

    def announce(self, message: BaseChatMessage) -> None:
        """Say something to all members that is no turn, and that the condition does not judge."""
        self._table.add([message])
        self.emit(message)

    async def _until(self, _: object) -> StopMessage | None:
        await self._before_turn()
        if self.run.floor:
            return None  # A turn was cut short, and is judged when it is whole.
        self.ending = await self._condition(self.run.unjudged) if self._condition else None
        self.run.unjudged = []
        while self._told and not self.ending:
            self.announce(self._told.pop(0))
        self._set_alarm()
        return self.ending

    def _set_alarm(self) -> None:
        seconds = self._condition.seconds_left() if self._condition else None
        if seconds is not None and not self._alarm.expired():
            self._alarm.reschedule(asyncio.get_running_loop().time() + seconds)

"""`Swarm`."""

from collections.abc import Iterable, Sequence
from typing import Unpack

from sandloop_executor.errors import ConfigurationError

from ..agents.member import Member
from ..conditions import TerminationCondition
from ..conditions.base import stop
from ..events import BaseChatMessage, HandoffMessage, StopMessage
from ..state import Saved, State
from .options import TeamOptions
from .saving import member_of
from .sitting import Sitting
from .team import Team


class Swarm(Team):
    """The first member begins, and the target of the latest handoff keeps speaking.

    An executor, or a team, has one turn and then gives the conversation back. A handoff to someone
    outside ends the run, and the next task is then a `HandoffMessage` to a member.
    """

    manager = "SwarmGroupChatManager"
    rule_state_type = "SwarmManagerState"
    _current: str
    _sender: str
    """The last member to hand off."""

    def __init__(
        self,
        participants: Iterable[Member],
        termination_condition: TerminationCondition | None = None,
        max_turns: int | None = None,
        **options: Unpack[TeamOptions],
    ) -> None:
        super().__init__(participants, termination_condition, max_turns, **options)
        self._restore_rule(None)
        if HandoffMessage not in self._table.members[self._current].produced_message_types:
            raise ConfigurationError(
                f"{self._current} begins this Swarm, and so must be able to hand off. "
                "Give it `handoffs`, or put another member first."
            )

    async def _next_speaker(self, sitting: Sitting) -> str | StopMessage:
        table, current = self._table, self._current
        if current not in table.members:
            if sitting.run.turns:
                return stop(self.manager, f"Handoff to {current} from {table.last_speaker}")
            self._current = self._sender  # The task is the outsider's answer.
        elif current == table.last_speaker and sitting.run.turns and self._is_done(current):
            self._current = self._sender
        return self._current

    def _is_done(self, name: str) -> bool:
        return self._table.is_idle(name) or isinstance(self._table.members[name], Team)

    def _check_task(self, task: Sequence[BaseChatMessage]) -> None:
        targets = [message.target for message in task if isinstance(message, HandoffMessage)]
        if (target := targets[-1] if targets else self._current) not in self._table.members:
            raise ConfigurationError(
                f"The latest handoff is to {target}, who is not in this Swarm. Give a "
                f"HandoffMessage as the task, with one of these as its target: "
                f"{', '.join(self._table.members)}."
            )

    def _follow(self, messages: Sequence[BaseChatMessage]) -> None:
        for message in messages:
            if isinstance(message, HandoffMessage):
                self._current = message.target
                if message.source in self._table.members:
                    self._sender = message.source

    def _rule_state(self) -> State:
        return {"current_speaker": self._current, "handed_off_by": self._sender}

    def _restore_rule(self, saved: Saved | None) -> None:
        first = next(iter(self._table.members))
        self._current = saved.get("current_speaker", str) if saved else first
        self._sender = saved.get("handed_off_by", member_of(self._table), first) if saved else first

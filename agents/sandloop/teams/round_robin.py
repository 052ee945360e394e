"""`RoundRobinGroupChat`."""

from typing import Annotated

from pydantic import Field

from ..state import Saved, State
from .sitting import Sitting
from .team import Team


class RoundRobinGroupChat(Team):
    """The members speak in list order. A new run goes on with whoever is next."""

    manager = "RoundRobinGroupChatManager"
    rule_state_type = "RoundRobinManagerState"

    async def _next_speaker(self, sitting: Sitting) -> str:
        return self._table.participants[self._next_index()].name

    def _next_index(self) -> int:
        names, last = list(self._table.members), self._table.last_speaker
        return (names.index(last) + 1) % len(names) if last else 0

    def _rule_state(self) -> State:
        return {"next_speaker_index": self._next_index()}

    def _restore_rule(self, saved: Saved | None) -> None:
        seats = self._table.participants
        place = Annotated[int, Field(ge=0, lt=len(seats))]
        if saved and (index := saved.get("next_speaker_index", place)) != self._next_index():
            self._table.last_speaker = seats[index - 1].name

"""`ExternalTermination`."""

from collections.abc import Sequence

from ..events import BaseMessage
from .base import TerminationCondition


class ExternalTermination(TerminationCondition):
    """A switch. Once it is `set`, from any thread, the run ends with the turn that is going on."""

    is_limit = True
    is_bound = False
    memory = ("is_set",)
    is_set: bool = False

    def set(self) -> None:
        self.is_set = True

    async def check(self, messages: Sequence[BaseMessage]) -> str | None:
        return "External termination requested" if self.is_set else None

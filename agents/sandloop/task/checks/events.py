"""The events of a check."""

from sandloop_executor.result import ExecutionResult

from ...events import Event


class CheckStartedEvent(Event, frozen=True):
    command: str


class CheckEndedEvent(Event, frozen=True):
    command: str
    passed: bool
    """It can be False with an exit code of 0, as when the tests were cut short."""
    result: ExecutionResult
    problem: str | None = None

"""What agents, chats and groups raise. Each is also the built-in that AutoGen's users catch."""

from collections.abc import Collection, Iterable

from sandloop_executor.errors import ConfigurationError, SandloopError
from sandloop_executor.options import unknown

from ..absent import absence_of


class ArgumentError(ConfigurationError, TypeError):
    """An argument or a key does not exist, or has the wrong type."""


class RequirementError(ConfigurationError, AssertionError):
    """A call needs something that was not given, such as a model."""


class UnknownPeerError(SandloopError, KeyError):
    """Two agents have never spoken."""


class AgentNameConflict(ConfigurationError):
    """Several agents have the name that should single one out."""


class SenderRequired(ConfigurationError):
    """A queued chat does not say who starts it."""


class InvalidCarryOverType(ConfigurationError):
    """A carryover is neither text nor a list."""


class UndefinedNextAgent(ConfigurationError):
    """An agent that was offered as the next speaker is not in the group."""


class NoEligibleSpeaker(SandloopError):
    """Nobody may speak next. Raised while a speaker is being chosen, it ends the group's chat."""


def refuse_unknown(kind: str, given: Iterable[str], known: Collection[str]) -> None:
    for name in given:
        if name not in known:
            raise ArgumentError(absence_of(name) or unknown(kind, str(name), known))

"""An agent's history: one list of messages for each peer."""

from collections import defaultdict
from collections.abc import Mapping

from sandloop_executor.errors import ConfigurationError
from sandloop_executor.options import count

from ..errors import ArgumentError, UnknownPeerError
from ..protocols import Agent, Message
from .messages import is_tool_result


class History(defaultdict[Agent, list[Message]]):
    @classmethod
    def of(cls, given: Mapping[Agent, list[Message]] | None) -> "History":
        if not isinstance(given, Mapping | None):
            raise ArgumentError("`chat_messages` must map each peer to its list of messages.")
        return cls(list, given or {})

    def last(self, peer: Agent | None) -> Message | None:
        if peer is None and len(self) > 1:
            raise ConfigurationError("This agent has several peers. Say whose message is meant.")
        if peer is not None and peer not in self:
            raise UnknownPeerError(f"This agent has had no chat with {peer.name}.")
        messages = next(iter(self.values()), []) if peer is None else self[peer]
        return messages[-1] if messages else None

    def forget(self, peer: Agent | None = None, keep: int | None = None) -> None:
        """Lists are replaced and not emptied, since an earlier `ChatResult` may hold one."""
        if keep:
            count("nr_messages_to_preserve", keep, least=0)
        elif peer is None:
            self.clear()
        for each in list(self) if peer is None else [peer]:
            self[each] = newest(self[each], keep or 0)


def newest(messages: list[Message], how_many: int) -> list[Message]:
    """A tool's result is kept only together with its call."""
    start = max(len(messages) - how_many, 0)
    while 0 < start < len(messages) and is_tool_result(messages[start]):
        start -= 1
    return messages[start:]

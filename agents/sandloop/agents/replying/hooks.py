"""Functions that change a message before it is sent, or what a reply is made from."""

from collections.abc import Callable
from typing import Any

from sandloop_executor.bridge import call_back
from sandloop_executor.options import unknown

from ..chatting.messages import carries_call
from ..errors import ArgumentError, RequirementError
from ..forms import call_with, takes_by_name
from ..protocols import Agent, Message, Reply

Hook = Callable[..., Any]

_LAST = "process_last_received_message"
_ALL = "process_all_messages_before_reply"
_SEND = "process_message_before_send"


class Hooks:
    def __init__(self) -> None:
        self.lists: dict[str, list[Hook]] = {_LAST: [], _ALL: [], _SEND: []}

    def register(self, hookable_method: str, hook: Hook) -> None:
        if hookable_method not in self.lists:
            raise RequirementError(unknown("hook", hookable_method, self.lists))
        if hook in self.lists[hookable_method]:
            raise RequirementError(f"{hook!r} is already a hook of {hookable_method}.")
        if not callable(hook):
            raise ArgumentError(f"A hook must be a function, not {hook!r}.")
        self.lists[hookable_method].append(hook)

    async def before_send(
        self, sender: Agent, message: Reply, recipient: Agent, silent: bool
    ) -> Reply:
        for hook in self.lists[_SEND]:
            given = {"sender": sender, "message": message, "recipient": recipient, "silent": silent}
            by_name = takes_by_name(hook, 0, tuple(given))
            message = _returned(_SEND, await call_with(hook, by_name, (), given))
        return message

    async def before_reply(self, messages: list[Message]) -> list[Message]:
        """What the reply functions should see. The stored history stays as it was."""
        if self.lists[_LAST] and messages and _is_plain(last := messages[-1]):
            content = last["content"]
            for hook in self.lists[_LAST]:
                content = _returned(_LAST, await call_back(hook, content))
            if content != last["content"]:
                messages = [*messages[:-1], last | {"content": content}]
        for hook in self.lists[_ALL]:
            messages = _returned(_ALL, await call_back(hook, messages))
        return messages


def _is_plain(message: Message) -> bool:
    has_words = message.get("content") not in (None, "exit")
    return has_words and not carries_call(message) and "context" not in message


def _returned(point: str, value: Any) -> Any:
    if value is None:
        raise ArgumentError(f"A {point} hook returned None. It must return what it was given.")
    return value

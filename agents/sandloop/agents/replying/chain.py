"""The reply functions of one agent, in the order in which they are tried."""

import copy
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from inspect import iscoroutinefunction
from typing import TYPE_CHECKING, Any

from sandloop_executor.bridge import call_back

from ..errors import ArgumentError, RequirementError
from ..forms import call_with, core_of, is_blocking, takes_by_name
from ..protocols import Agent, Message, Reply

if TYPE_CHECKING:
    from ..conversable import ConversableAgent

Outcome = tuple[bool, Reply | None]
"""Whether a step has the final word, and its reply. A final None ends the chat."""

ReplyFunction = Callable[..., Any]
"""Takes (recipient, messages, sender, config), plain or async, and gives an `Outcome`."""

Trigger = type | str | Agent | Callable[[Any], Any] | Sequence[Any] | None

_EVERYONE = (Agent, None)
_ARGUMENTS = ("messages", "sender", "config")


@dataclass
class _Step:
    function: ReplyFunction
    trigger: Trigger = _EVERYONE
    first_config: Any = None
    reset_config: Callable[[Any], object] | None = None
    async_only: bool = False
    is_built_in: bool = False
    config: Any = field(init=False)
    by_name: bool = field(init=False)

    def __post_init__(self) -> None:
        self.config = copy.copy(self.first_config)
        self.use(self.function)

    def use(self, function: ReplyFunction) -> None:
        self.function = core_of(function) or function
        self.by_name = not core_of(function) and takes_by_name(function, 1, _ARGUMENTS)


class ReplyChain:
    """A None stands where AutoGen has a step's async twin, so that positions mean the same."""

    def __init__(self, built_in: Iterable[ReplyFunction | None]) -> None:
        self._steps = [it and _Step(it, is_built_in=True) for it in built_in]

    @property
    def is_stock(self) -> bool:
        return all(step.is_built_in for step in self._steps if step)

    def insert(self, position: int, step: _Step, alone: bool) -> None:
        if alone:
            self._steps.clear()
        self._steps.insert(position, step)

    def replace(self, old: ReplyFunction, new: ReplyFunction) -> None:
        for step in self._steps:
            if step and step.function == (core_of(old) or old):
                step.use(new)
                step.is_built_in = False

    def reset(self) -> None:
        for step in filter(None, self._steps):
            if step.reset_config:
                step.reset_config(step.config)
            else:
                step.config = copy.copy(step.first_config)

    async def run(
        self,
        agent: "ConversableAgent",
        messages: list[Message],
        sender: Agent | None,
        exclude: Iterable[ReplyFunction],
    ) -> Outcome:
        skipped = [core_of(it) or it for it in exclude]
        for step in self._steps:
            if step is None or step.function in skipped or (step.async_only and is_blocking.get()):
                continue
            if step.trigger is not _EVERYONE and not await _matches(step.trigger, sender):
                continue
            if step.is_built_in:
                outcome = await step.function(agent, messages, sender)
            else:
                rest = {"messages": messages, "sender": sender, "config": step.config}
                outcome = _checked(await call_with(step.function, step.by_name, (agent,), rest))
            if outcome[0]:
                return True, outcome[1]
        return False, None


def register_reply(
    agent: "ConversableAgent",
    /,
    trigger: Trigger,
    reply_func: ReplyFunction,
    position: int = 0,
    config: Any = None,
    reset_config: Callable[[Any], object] | None = None,
    *,
    ignore_async_in_sync_chat: bool = False,
    remove_other_reply_funcs: bool = False,
) -> None:
    """Try `reply_func` for senders who match `trigger`.

    Position 0 comes before the termination check, and 2 just after it. The function gets a copy
    of `config`, which `reset` renews or gives to `reset_config`.
    """
    _check(trigger)
    if not callable(reply_func):
        raise ArgumentError(f"`reply_func` must be a function, not {reply_func!r}.")
    async_only = ignore_async_in_sync_chat and iscoroutinefunction(reply_func)
    step = _Step(reply_func, trigger, config, reset_config, async_only)
    agent._reply_chain.insert(position, step, alone=remove_other_reply_funcs)


async def generate_reply(
    agent: "ConversableAgent",
    /,
    messages: list[Message] | None = None,
    sender: Agent | None = None,
    *,
    exclude: Iterable[ReplyFunction] | None = None,
) -> Reply | None:
    """The reply to `messages`, which are by default the history with `sender`. Nothing is stored.

    None means that the chat should end. The reply functions in `exclude` are not tried.
    """
    messages = await agent._reply_hooks.before_reply(messages_for(agent, messages, sender))
    is_final, reply = await agent._reply_chain.run(agent, messages, sender, exclude or ())
    return reply if is_final else agent._default_auto_reply


def messages_for(
    agent: "ConversableAgent", messages: list[Message] | None, sender: Agent | None
) -> list[Message]:
    if messages is None and sender is not None:
        return agent.chat_messages[sender]
    if messages is None:
        raise RequirementError("A reply needs `messages`, or the `sender` whose history to use.")
    if not isinstance(messages, list) or (messages and not isinstance(messages[-1], dict)):
        raise ArgumentError('`messages` must be a list of dicts such as {"content": "Hello"}.')
    return messages


def _check(trigger: object) -> None:
    if isinstance(trigger, list | tuple):
        for each in trigger:
            _check(each)
    elif not (isinstance(trigger, str | None) or callable(trigger) or hasattr(trigger, "name")):
        raise ArgumentError(
            "A trigger must be an agent, its class or its name, a function of the sender, None, "
            f"or a list of those, not {trigger!r}."
        )


async def _matches(trigger: Any, sender: Agent | None) -> bool:
    if isinstance(trigger, list | tuple):
        for each in trigger:
            if await _matches(each, sender):
                return True
        return False
    if trigger is Agent:  # Checking a protocol member by member would outweigh the whole turn.
        return sender is not None
    if isinstance(trigger, type):
        return isinstance(sender, trigger)
    if isinstance(trigger, str):
        return sender is not None and sender.name == trigger
    if not callable(trigger) or hasattr(trigger, "receive"):
        return trigger is sender
    verdict = await call_back(trigger, sender)
    if not isinstance(verdict, bool):
        raise RequirementError(f"A trigger function must return True or False, not {verdict!r}.")
    return verdict


def _checked(outcome: object) -> Outcome:
    if not isinstance(outcome, tuple | list) or len(outcome) != 2:
        raise ArgumentError(
            "A reply function must return (True, reply), or (False, None) to leave the reply to "
            f"the next one, not {outcome!r:.80}."
        )
    return outcome[0], outcome[1]

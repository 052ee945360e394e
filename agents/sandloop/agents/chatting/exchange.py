"""Sending and receiving."""

from inspect import iscoroutinefunction
from typing import TYPE_CHECKING

from sandloop_executor.bridge import call_back

from ..errors import ArgumentError
from ..forms import invoke, is_blocking
from ..protocols import Agent, Reply
from .events import MessageReceivedEvent
from .messages import as_message, as_stored
from .pair import PairChat
from .scene import current_scene, emit

if TYPE_CHECKING:
    from ..conversable import ConversableAgent


async def send(
    agent: "ConversableAgent",
    /,
    message: Reply,
    recipient: Agent,
    request_reply: bool | None = None,
    silent: bool | None = False,
) -> None:
    """Store a message and give it to `recipient`.

    It is answered if `request_reply` is True, or is None and the two have started a chat. That
    chat then runs to its end.
    """
    if not hasattr(recipient, "receive"):
        raise ArgumentError(f"The recipient must be an agent that chats, not {recipient!r}.")
    message = await agent._reply_hooks.before_send(
        agent, message, recipient, _is_silent(agent, silent)
    )
    agent.chat_messages[recipient].append(as_stored(message, "assistant", agent.name))
    await invoke(recipient, "receive", message, agent, request_reply, silent)


async def receive(
    agent: "ConversableAgent",
    /,
    message: Reply,
    sender: Agent,
    request_reply: bool | None = None,
    silent: bool | None = False,
) -> None:
    """Store a message, and reply to it on the terms that `send` gives."""
    process, show = agent._process_received_message, agent._print_received_message
    is_stock = _is(process, process_received) and _is(show, print_received)
    # Overrides of these draw on a page, which Streamlit allows only on the chat's own thread.
    if iscoroutinefunction(process) or (is_blocking.get() and not is_stock):
        await call_back(process, message, sender, silent)
    else:
        process(message, sender, silent)
    if not (agent.reply_at_receive[sender] if request_reply is None else request_reply):
        return
    scene = current_scene()
    if not (scene and scene.takes_over_reply(agent, sender)):
        await PairChat(sender, agent, bool(silent)).converse()


def process_received(
    agent: "ConversableAgent", message: Reply, sender: Agent, silent: bool | None
) -> None:
    agent.chat_messages[sender].append(as_stored(message, "user", sender.name))
    if not _is_silent(sender, silent):
        agent._print_received_message(message, sender)


def print_received(agent: "ConversableAgent", message: Reply, sender: Agent) -> None:
    emit(
        MessageReceivedEvent(source=sender.name, recipient=agent.name, message=as_message(message))
    )


def _is(method: object, function: object) -> bool:
    return getattr(method, "__func__", None) is function


def _is_silent(author: Agent, silent: bool | None) -> bool:
    own = getattr(author, "silent", None)
    return bool(silent if own is None else own)

"""The first step of a reply: stop, let a person answer, or go on automatically."""

from collections import Counter
from typing import TYPE_CHECKING, Any

from sandloop_executor.errors import ConfigurationError
from sandloop_executor.options import count, unknown

from ..chatting.scene import Scene, scene_of
from ..declining import MARK, is_assent, is_refusal
from ..protocols import Agent, Message
from .chain import Outcome, messages_for
from .human import as_reply, ask_person
from .stop_word import ends_chat

if TYPE_CHECKING:
    from ..conversable import ConversableAgent

DEFAULT_LIMIT = 100

_MODES = ("ALWAYS", "TERMINATE", "NEVER")


class ReplyGate:
    """Counts an agent's automatic replies to each sender since a person last spoke."""

    def __init__(self, limit: int | None, default: int) -> None:
        self.replies: Counter[Agent | None] = Counter()
        self._own: dict[Agent | None, int] = {}
        """By sender, with None for all the others."""
        if limit is not None or default != DEFAULT_LIMIT:
            self.set_limit(default if limit is None else limit)

    def limit(self, sender: Agent | None) -> int:
        return self._own.get(sender, self._own.get(None, DEFAULT_LIMIT))

    def has_own_limit(self, sender: Agent) -> bool:
        return sender in self._own or None in self._own

    def set_limit(self, limit: int, sender: Agent | None = None) -> None:
        count("max_consecutive_auto_reply", limit, least=0)
        self._own = {None: limit} if sender is None else self._own | {sender: limit}

    def restart(self, sender: Agent | None = None) -> None:
        if sender is None:
            self.replies.clear()
        else:
            self.replies[sender] = 0


def checked_mode(mode: str) -> str:
    if (upper := str(mode).upper()) not in _MODES:
        raise ConfigurationError(unknown("human_input_mode", str(mode), _MODES))
    return upper


async def check_termination_and_human_reply(
    agent: "ConversableAgent",
    /,
    messages: list[Message] | None = None,
    sender: Agent | None = None,
    config: Any = None,
) -> Outcome:
    """Stop at a termination message or at the limit, or ask, as `human_input_mode` says."""
    messages = messages_for(agent, messages, sender)
    scene, gate, mode = scene_of(agent), agent._reply_gate, agent.human_input_mode
    peer, limit = sender.name if sender else "the sender", gate.limit(sender)
    ends = await ends_chat(agent, messages, scene)
    if not ends and mode != "ALWAYS" and gate.replies[sender] < limit:
        gate.replies[sender] += 1
        return False, None
    if mode == "NEVER":
        scene.why_silent = (
            f"{agent.name} received a termination message."
            if ends
            else f"{agent.name} reached max_consecutive_auto_reply={limit}."
        )
    else:
        on_enter = "end the chat" if ends else "let the agent reply"
        answer = await ask_person(
            agent, f"Reply to {peer} as {agent.name}. Enter alone will {on_enter}; 'exit' ends: "
        )
        scene.stalls.forget()
        if answer is None:
            scene.why_silent = (
                f"{agent.name} asked for input, and nobody was there. To run without a person, "
                'pass human_input_mode="NEVER".'
            )
        elif answer.strip() == "exit" or (ends and not answer):
            scene.why_silent = "The user ended the chat."
        elif answer or limit == 0:
            gate.replies[sender], scene.person_spoke = 0, True
            mark = MARK if _declines_code(agent, answer, messages, scene) else {}
            return True, as_reply(answer, messages[-1] if messages else {}) | mark
        else:
            gate.replies[sender] += 1
            return False, None
    gate.replies[sender] = 0
    return True, None


def _declines_code(
    agent: "ConversableAgent", answer: str, messages: list[Message], scene: Scene
) -> bool:
    """Where Enter would have run the code, any other answer but a yes is a no."""
    runner = agent._code_runner
    if not (scene.is_shared or (runner and runner.looks_back)):
        return False
    return is_refusal(answer) or bool(runner and runner.waiting(messages) and not is_assent(answer))

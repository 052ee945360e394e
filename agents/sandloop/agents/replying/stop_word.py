"""When a message ends a chat."""

import re
from typing import TYPE_CHECKING

from sandloop_executor.bridge import call_back

from ...models import text_of
from ..chatting.messages import carries_call, is_output
from ..chatting.scene import Scene
from ..protocols import Message

if TYPE_CHECKING:
    from ..conversable import ConversableAgent

STOP_WORD = "TERMINATE"

_AT_THE_END = re.compile(rf"(?<!\w){STOP_WORD}[*.!]{{0,4}}\Z")
_FENCE = re.compile(r"^[ \t]*```", re.M)


def says_stop(message: Message) -> bool:
    """The default test: the word alone, or at the end of a reply and outside its code."""
    text = text_of(message).rstrip()
    if not _AT_THE_END.search(text[-len(STOP_WORD) - 5 :]):
        return False
    is_prose = not is_output(message)
    return text.lstrip() == STOP_WORD or (
        is_prose and not carries_call(message) and not ends_inside_code(text)
    )


def ends_inside_code(text: str) -> bool:
    return len(_FENCE.findall(text)) % 2 == 1


async def ends_chat(agent: "ConversableAgent", messages: list[Message], scene: Scene) -> bool:
    """The agent's own test of the last message, put off while code in it has yet to run."""
    if not messages:
        return False
    message, test = messages[-1], agent._is_termination_msg
    if test is says_stop:
        is_task = scene.is_instructed or len(messages) == 1
        if not says_stop(message) or (is_task and text_of(message).strip() != STOP_WORD):
            return False
    elif not await call_back(test, message):
        return False
    text, runner = text_of(message), agent._code_runner or scene.runner
    blocks = runner.blocks_in(message) if runner and STOP_WORD in text else []
    if not blocks or blocks == scene.ran_cleanly:
        return True
    # A test that objects to something else, such as the code itself, must keep it from running.
    unsaid = message | {"content": text.replace(STOP_WORD, "")}
    if test is not says_stop and await call_back(test, unsaid):
        return True
    scene.stop_word_waits = says_stop(message) or all(STOP_WORD not in it.code for it in blocks)
    return False

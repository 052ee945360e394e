"""`TransformMessages`: a series of transforms, given to an agent or to a group's selector."""

import copy
from collections.abc import Iterable

from ...events import NoticeEvent
from ..chatting.scene import emit
from ..conversable import ConversableAgent
from ..errors import ArgumentError
from ..protocols import Message
from .transforms import MessageTransform


class TransformMessages:
    """Applies `transforms` in order to a copy of the history. A leading system message is kept.

    With `verbose`, a notice says what each has changed.
    """

    def __init__(self, *, transforms: Iterable[MessageTransform] = (), verbose: bool = True):
        self._transforms, self._verbose = list(transforms), verbose
        for transform in self._transforms:
            if not hasattr(transform, "apply_transform"):
                raise ArgumentError(f"A transform needs `apply_transform`, unlike {transform!r}.")

    def __call__(self, messages: list[Message]) -> list[Message]:
        start = int(bool(messages) and messages[0].get("role") == "system")
        shown = messages[start:]
        for transform in self._transforms:
            before, shown = shown, transform.apply_transform(copy.deepcopy(shown))
            if not isinstance(shown, list):
                name = type(transform).__name__
                raise ArgumentError(f"{name}.apply_transform must return a list of messages.")
            if self._verbose and hasattr(transform, "get_logs"):
                log, had_effect = transform.get_logs(before, shown)
                if had_effect:
                    emit(NoticeEvent(source="sandloop", content=log))
        return messages[:start] + shown

    def add_to_agent(self, agent: ConversableAgent) -> None:
        if getattr(agent, "model_context", None):
            raise ArgumentError(
                f"{agent.name} has a `model_client`, and keeps its own context. Give it a "
                "`model_context`, such as BufferedChatCompletionContext, in place of transforms."
            )

        def transformed(messages: list[Message]) -> list[Message]:
            # Code that a limiter has cut short must never run.
            runs_code = agent._code_runner and agent._code_runner.waiting(messages)
            return messages if runs_code else self(messages)

        agent.register_hook("process_all_messages_before_reply", transformed)

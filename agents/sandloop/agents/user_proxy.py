"""`UserProxyAgent`: a person as a participant, in the form of AutoGen 0.2 or of 0.6."""

from collections.abc import Callable, Mapping
from functools import partial
from types import MappingProxyType
from typing import Any, Literal

from .conversable import ARGUMENTS, Config, ConversableAgent
from .errors import refuse_unknown
from .protocols import Message, Reply
from .replying.human import read_answer
from .replying.registering import Function
from .user_turn import UserInputFunc, UserTurn

_NOT_GIVEN: Mapping[str, Any] = MappingProxyType({})
_DESCRIPTIONS = {
    "ALWAYS": "A person, who answers questions, gives feedback and can have code run.",
    "TERMINATE": "Runs the code that others write, and lets a person have the last word.",
    "NEVER": "Runs the code and the tool calls that others write, and reports the result.",
}


class UserProxyAgent(ConversableAgent):
    """Stands for the user: it asks them, and runs code and tools on their behalf.

    `UserProxyAgent("user")` is valid in both versions of AutoGen. In a chat it runs code once the
    user has pressed Enter. In a team it only asks, unless it has been given a way to do more.
    With an `input_func`, which then does the asking, it runs no code unless configured to.
    """

    def __init__(
        self,
        name: str,
        is_termination_msg: Callable[[Message], Any] | None = None,
        max_consecutive_auto_reply: int | None = None,
        human_input_mode: str = "ALWAYS",
        function_map: Mapping[str, Function] | None = None,
        code_execution_config: Config | Literal[True] = _NOT_GIVEN,
        default_auto_reply: Reply | None = "",
        llm_config: Config = False,
        system_message: str | None = "",
        description: str | None = None,
        *,
        input_func: UserInputFunc | None = None,
        **options: Any,
    ) -> None:
        refuse_unknown("agent argument", options, [*ARGUMENTS, "input_func"])
        is_unsaid = code_execution_config is _NOT_GIVEN
        super().__init__(
            name,
            system_message,
            is_termination_msg,
            max_consecutive_auto_reply,
            human_input_mode,
            function_map,
            False if is_unsaid and input_func else code_execution_config,
            llm_config,
            default_auto_reply,
            description,
            **options,
        )
        if description is None:
            self.description = "A person." if input_func else _DESCRIPTIONS[self.human_input_mode]
        person = UserTurn(name, input_func or partial(read_answer, self))
        self._input_reader = person.ask if input_func else None
        does_more = (self._code_runner and not is_unsaid) or self.client or function_map
        if self.human_input_mode == "ALWAYS" and not does_more:
            self._team_turn = person

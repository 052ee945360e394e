"""`AssistantAgent`: a model as a participant, in the form of AutoGen 0.2 or of 0.6."""

from collections.abc import Callable, Sequence
from typing import Any, overload

from ..cancellation import CancellationToken
from ..models import ModelClient
from .chatting.visiting import Visitor
from .conversable import ARGUMENTS, Config, ConversableAgent
from .errors import ArgumentError, refuse_unknown
from .model_turn import ModelTurn, ModelTurnOptions, prompt
from .protocols import Message

_OF_A_TURN = ModelTurnOptions.__annotations__.keys()
_IN_ORDER = (
    *("system_message", "llm_config", "is_termination_msg", "max_consecutive_auto_reply"),
    *("human_input_mode", "description"),
)
_DESCRIPTION = "A general assistant, who reasons, writes and codes."


class AssistantAgent(ConversableAgent):
    """Replies with a model, and never asks a person unless told to.

    With an `llm_config` it keeps a history for each peer, and only proposes tool calls. With a
    `model_client` it keeps one context, runs its own `tools`, and takes `ModelTurnOptions`.
    Either form can take part in a chat, a group or a team.
    """

    DEFAULT_SYSTEM_MESSAGE = prompt("assistant_for_chats")

    @overload
    def __init__(self, name: str, model_client: ModelClient, **options: Any) -> None: ...

    @overload
    def __init__(
        self,
        name: str,
        system_message: str | None = ...,
        llm_config: Config = None,
        is_termination_msg: Callable[[Message], Any] | None = None,
        max_consecutive_auto_reply: int | None = None,
        human_input_mode: str = "NEVER",
        description: str | None = None,
        **options: Any,
    ) -> None: ...

    def __init__(self, name: str, *arguments: Any, **options: Any) -> None:
        options = _by_name(arguments, options)
        refuse_unknown("agent argument", options, [*ARGUMENTS, "model_client", *_OF_A_TURN])
        options.setdefault("human_input_mode", "NEVER")
        client, self._turn = options.pop("model_client", None), None
        if client is None:
            for option in options.keys() & _OF_A_TURN - {"system_message"}:
                raise ArgumentError(f"`{option}` needs a `model_client`, in place of `llm_config`.")
            system = options.setdefault("system_message", self.DEFAULT_SYSTEM_MESSAGE)
            is_stock = system == AssistantAgent.DEFAULT_SYSTEM_MESSAGE
        else:
            if options.get("llm_config") or not hasattr(client, "create"):
                raise ArgumentError("Give either a `model_client` or an `llm_config` dict.")
            own = {option: options.pop(option) for option in options.keys() & _OF_A_TURN}
            self._turn, is_stock = ModelTurn(name, client, **own), True
            options["system_message"] = self._turn.system_message
        if is_stock and options.get("description") is None:
            options["description"] = _DESCRIPTION
        super().__init__(name, **options)
        if self._turn:
            self.client, self._visitor = client, Visitor(self)
            self._team_turn = self._turn

    @property
    def model_context(self) -> Any:
        """What the 0.6 form remembers."""
        return self._turn and self._turn.model_context

    _model_context = model_context

    def update_system_message(self, system_message: str) -> None:
        super().update_system_message(system_message)
        if self._turn:
            self._turn.system_message = system_message

    def reset(self) -> None:
        super().reset()
        if self._turn:
            self._turn.reset()

    async def on_reset(self, cancellation_token: CancellationToken | None = None) -> None:
        (self._turn or self).reset()


def _by_name(arguments: Sequence[Any], options: dict[str, Any]) -> dict[str, Any]:
    """The second argument tells the forms apart."""
    names = ("model_client",) if arguments and hasattr(arguments[0], "create") else _IN_ORDER
    if len(arguments) > len(names):
        raise ArgumentError(f"Pass the arguments after `{names[-1]}` by name.")
    for name in options.keys() & names[: len(arguments)]:
        raise ArgumentError(f"`{name}` was given twice, by position and by name.")
    return dict(zip(names, arguments, strict=False)) | options

"""The summary of a finished chat."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

from sandloop_executor.bridge import call_back
from sandloop_executor.errors import ConfigurationError
from sandloop_executor.options import unknown

from ...models import text_of
from ...prompting import Prompts
from ..errors import ArgumentError, RequirementError, refuse_unknown
from ..protocols import Agent
from ..replying.model import ask_model
from ..replying.stop_word import STOP_WORD

if TYPE_CHECKING:
    from ..conversable import ConversableAgent

DEFAULT_PROMPT = Prompts(__file__)("summary")

SummaryMethod = str | Callable[..., Any] | None

_NAMED_METHODS = ("last_msg", "reflection_with_llm")


@dataclass(frozen=True)
class Summary:
    """How a chat will be summed up. It is made first, so that a mistake costs no chat."""

    sender: "ConversableAgent"
    recipient: Agent
    method: SummaryMethod
    arguments: dict[str, Any]

    @classmethod
    def planned(
        cls,
        sender: "ConversableAgent",
        recipient: Agent,
        method: SummaryMethod,
        arguments: Mapping[str, Any] | None,
        prompt: str | None,
    ) -> Self:
        if not isinstance(arguments, Mapping | None):
            raise ArgumentError("`summary_args` must be a dict.")
        merged = {**({"summary_prompt": prompt} if prompt else {}), **(arguments or {})}
        summary = cls(sender, recipient, method, merged)
        if method is None or callable(method):
            return summary
        if method not in _NAMED_METHODS:
            raise ConfigurationError(unknown("summary_method", str(method), _NAMED_METHODS))
        refuse_unknown("summary_args key", merged, ("summary_prompt", "summary_role"))
        if not all(isinstance(value, str) for value in merged.values()):
            raise ArgumentError("`summary_prompt` and `summary_role` must be text.")
        if method == "reflection_with_llm" and summary._author is None:
            raise RequirementError(
                f"reflection_with_llm needs a model. Give {sender.name} or {recipient.name} an "
                "llm_config."
            )
        return summary

    async def write(self) -> Any:
        if callable(self.method):
            return await call_back(self.method, self.sender, self.recipient, self.arguments)
        if self.method == "last_msg":
            messages = self.sender.chat_messages[self.recipient]
            return text_of(messages[-1]).replace(STOP_WORD, "") if messages else ""
        author = self._author
        if self.method is None or author is None:
            return ""
        instruction = {
            "role": self.arguments.get("summary_role", "system"),
            "content": self.arguments.get("summary_prompt", self.sender.DEFAULT_SUMMARY_PROMPT),
        }
        seen_by = getattr(self.recipient, "chat_messages_for_summary", None)
        history = seen_by(self.sender) if seen_by else self.sender.chat_messages[self.recipient]
        return (await ask_model(author, [*history, instruction])).content

    @property
    def _author(self) -> "ConversableAgent | None":
        agents: tuple[Any, ...] = (self.recipient, self.sender)
        return next((agent for agent in agents if getattr(agent, "client", None)), None)

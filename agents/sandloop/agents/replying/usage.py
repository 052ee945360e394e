"""What agents' models have used."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from ... import models
from ...text import inert
from ..protocols import Agent
from .model import model_of

if TYPE_CHECKING:
    from ..conversable import ConversableAgent


def gather_usage_summary(agents: Iterable[Agent]) -> dict[str, Any]:
    """Tokens and cost by model since each agent's last reset, with cached replies and without."""
    return models.usage_summary(map(model_of, agents))


def get_total_usage(agent: "ConversableAgent", /) -> dict[str, Any] | None:
    """With cached replies. None before the first."""
    return getattr(agent.client, "total_usage_summary", None)


def get_actual_usage(agent: "ConversableAgent", /) -> dict[str, Any] | None:
    """Without cached replies. None before the first."""
    return getattr(agent.client, "actual_usage_summary", None)


def print_usage_summary(
    agent: "ConversableAgent", /, mode: str | Iterable[str] = ("actual", "total")
) -> None:
    show = getattr(agent.client, "print_usage_summary", None)
    print(inert(f"Agent {agent.name!r}{':' if show else ' has no usage on record.'}"))
    if show:
        show(mode)


def clear_usage(agent: "ConversableAgent") -> None:
    if isinstance(
        agent.client, models.OpenAIWrapper
    ):  # A `model_client` may be shared, and is not its.
        agent.client.clear_usage_summary()

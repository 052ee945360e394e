"""`AssistantAgent`: a model as a participant."""

from collections.abc import Sequence
from typing import Unpack

from ..events import BaseChatMessage, Emit
from ..models import ModelClient
from .base import BaseChatAgent
from .model_turn import ModelTurn, ModelTurnOptions


class AssistantAgent(BaseChatAgent):
    """Replies with a model, and remembers the conversation."""

    def __init__(
        self, name: str, model_client: ModelClient, **options: Unpack[ModelTurnOptions]
    ) -> None:
        super().__init__(name)
        self._turn = ModelTurn(name, model_client, **options)

    async def respond(self, messages: Sequence[BaseChatMessage], emit: Emit) -> BaseChatMessage:
        return await self._turn.respond(messages, emit)

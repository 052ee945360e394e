"""One question to a model, outside any conversation, for an answer of a given shape."""

from collections.abc import Sequence
from typing import TypeVar, cast

from pydantic import BaseModel

from ..events import TextMessage, log_event
from ..models import ChatMessage, ModelClient
from .model_turn import ModelTurn

Shape = TypeVar("Shape", bound=BaseModel)


async def ask_for(
    shape: type[Shape],
    client: ModelClient,
    instructions: str,
    question: str,
    examples: Sequence[ChatMessage] = (),
) -> Shape:
    """Raises `ShapeError` if the model keeps missing the shape."""
    turn = ModelTurn(
        "assistant",
        client,
        system_message=instructions,
        examples=examples,
        output_content_type=shape,
        model_client_stream=False,
    )
    reply = await turn.respond([TextMessage(source="user", content=question)], log_event)
    return cast(Shape, reply.content)

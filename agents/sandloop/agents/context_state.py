"""A model context in saved state. It keeps what the model would be shown, and no more."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field
from pydantic_core import to_jsonable_python

from ..events import BaseMessage, MultiModalMessage, ToolCallExecutionEvent, ToolCallRequestEvent
from ..models import AssistantMessage, FunctionExecutionResultMessage, UserMessage
from ..state import State


def saved_form(own_name: str, message: BaseMessage) -> State:
    if isinstance(message, ToolCallExecutionEvent):
        results = to_jsonable_python(message.content)
        return {"type": "FunctionExecutionResultMessage", "content": results}
    if isinstance(message, ToolCallRequestEvent):
        calls = {"content": to_jsonable_python(message.content), "thought": message.thought}
        return {"type": "AssistantMessage", "source": own_name, **calls}
    if message.source == own_name:
        return {"type": "AssistantMessage", "source": own_name, "content": message.to_model_text()}
    has_pictures = isinstance(message, MultiModalMessage)
    content = to_jsonable_python(message.content) if has_pictures else message.to_model_text()
    return {"type": "UserMessage", "source": message.source, "content": content}


class _Heard(UserMessage):
    type: Literal["UserMessage"]


class _Said(AssistantMessage):
    type: Literal["AssistantMessage"]


class _Results(FunctionExecutionResultMessage):
    type: Literal["FunctionExecutionResultMessage"]


SavedMessage = Annotated[_Heard | _Said | _Results, Field(discriminator="type")]


class SavedContext(BaseModel, defer_build=True):
    messages: list[SavedMessage]

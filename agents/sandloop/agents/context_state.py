"""A model context in saved state. It keeps what the model would be shown, and no more."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field
from pydantic_core import to_jsonable_python

from ..events import (
    BaseMessage,
    MultiModalMessage,
    TextMessage,
    ToolCallExecutionEvent,
    ToolCallRequestEvent,
)
from ..models import FunctionCall, FunctionExecutionResult, Image
from ..state import State


def saved_form(own_name: str, message: BaseMessage) -> State:
    if isinstance(message, ToolCallExecutionEvent):
        results = to_jsonable_python(message.content)
        return {"type": "FunctionExecutionResultMessage", "content": results}
    said = {"source": message.source, "content": message.to_model_text()}
    if isinstance(message, ToolCallRequestEvent):
        calls = {"content": to_jsonable_python(message.content), "thought": message.thought}
        return {"type": "AssistantMessage", **said, **calls}
    if message.source == own_name:
        return {"type": "AssistantMessage", **said}
    if isinstance(message, MultiModalMessage):
        said["content"] = to_jsonable_python(message.content)
    return {"type": "UserMessage", **said}


class _Heard(BaseModel, defer_build=True):
    type: Literal["UserMessage"]
    source: str
    content: str | list[str | Image]

    def message(self, own_name: str) -> BaseMessage:
        if isinstance(self.content, str):
            return TextMessage(source=self.source, content=self.content)
        return MultiModalMessage(source=self.source, content=self.content)


class _Said(BaseModel, defer_build=True):
    type: Literal["AssistantMessage"]
    content: str | list[FunctionCall]
    thought: str | None = None

    def message(self, own_name: str) -> BaseMessage:
        if isinstance(self.content, str):
            return TextMessage(source=own_name, content=self.content)
        thought = self.thought or ""
        return ToolCallRequestEvent(source=own_name, content=self.content, thought=thought)


class _Results(BaseModel, defer_build=True):
    type: Literal["FunctionExecutionResultMessage"]
    content: Annotated[list[FunctionExecutionResult], Field(min_length=1)]

    def message(self, own_name: str) -> BaseMessage:
        return ToolCallExecutionEvent(source=own_name, content=self.content)


SavedMessage = Annotated[_Heard | _Said | _Results, Field(discriminator="type")]


class SavedContext(BaseModel, defer_build=True):
    messages: list[SavedMessage]

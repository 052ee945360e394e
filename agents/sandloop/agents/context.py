"""What an assistant shows its model."""

from collections.abc import Sequence

from ..events import BaseChatMessage
from ..models import ChatMessage


class ModelContext:
    """All that was said, in order. A subclass may leave things out."""

    def __init__(self) -> None:
        self.messages: list[BaseChatMessage] = []
        self.temperature: float | None = None
        """For the next reply. None leaves it to the model's configuration."""

    def add(self, message: BaseChatMessage) -> None:
        self.messages.append(message)


def as_chat(messages: Sequence[BaseChatMessage], own_name: str) -> list[ChatMessage]:
    """Roles alternate, since some servers refuse two turns in a row from one side."""
    chat: list[ChatMessage] = []
    for message in messages:
        turn: ChatMessage = {
            "role": "assistant" if message.source == own_name else "user",
            "content": message.content or "(nothing)",
        }
        if chat and chat[-1]["role"] == turn["role"]:
            chat[-1]["content"] += f"\n\n{turn['content']}"
        else:
            chat.append(turn)
    return chat

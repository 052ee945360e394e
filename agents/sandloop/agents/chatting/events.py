"""What a chat tells whoever is watching, beside the events that teams and tasks have too."""

from typing import Any

from ...events import Event


class ChatStartedEvent(Event, frozen=True):
    """The next chat of a queue begins."""

    recipient: str


class MessageReceivedEvent(Event, frozen=True):
    recipient: str
    message: dict[str, Any]


class ChatEndedEvent(Event, frozen=True):
    reason: str

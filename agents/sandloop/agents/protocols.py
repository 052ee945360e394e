"""What a chat needs of those who take part in it."""

from typing import Any, Protocol, runtime_checkable

Message = dict[str, Any]
"""In OpenAI's form, and ready for JSON."""

Reply = str | Message


@runtime_checkable
class Agent(Protocol):
    """Sends messages, receives them and replies to them."""

    name: str
    description: str

    def send(self, message: Reply, recipient: "Agent", request_reply: bool | None = None) -> None:
        """Give a message to `recipient.receive`."""

    async def a_send(
        self, message: Reply, recipient: "Agent", request_reply: bool | None = None
    ) -> None:
        """`send`, to be awaited."""

    def receive(self, message: Reply, sender: "Agent", request_reply: bool | None = None) -> None:
        """Take a message in, and send a reply if one is wanted."""

    async def a_receive(
        self, message: Reply, sender: "Agent", request_reply: bool | None = None
    ) -> None:
        """`receive`, to be awaited."""

    def generate_reply(
        self, messages: list[Message] | None = None, sender: "Agent | None" = None
    ) -> Reply | None:
        """The next thing to say. None ends the chat."""

    async def a_generate_reply(
        self, messages: list[Message] | None = None, sender: "Agent | None" = None
    ) -> Reply | None:
        """`generate_reply`, to be awaited."""


@runtime_checkable
class LLMAgent(Agent, Protocol):
    """An agent with instructions for its model."""

    @property
    def system_message(self) -> str:
        """The instructions."""

    def update_system_message(self, system_message: str) -> None:
        """Replace them."""

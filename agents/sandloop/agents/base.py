"""What every agent can do on its own."""

from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, Sequence

from ..conversation import Conversation, TaskResult, last, round_robin, stream
from ..events import BaseChatMessage, Emit, Event, StopMessage, TextMessage

Task = str | BaseChatMessage | Sequence[BaseChatMessage]


class BaseChatAgent(ABC):
    def __init__(self, name: str) -> None:
        self.name = name

    @abstractmethod
    async def respond(self, messages: Sequence[BaseChatMessage], emit: Emit) -> BaseChatMessage:
        """Take a turn. `messages` are what the others have said since this agent's last."""

    async def run(self, *, task: Task) -> TaskResult:
        """Give this agent alone one turn."""
        return await last(self.run_stream(task=task))

    def run_stream(self, *, task: Task) -> AsyncGenerator[Event | TaskResult, None]:
        """The same, as its events and then its result."""
        if isinstance(task, str):
            task = TextMessage(source="user", content=task)
        opening = [task] if isinstance(task, BaseChatMessage) else task

        async def has_replied(messages: Sequence[BaseChatMessage]) -> StopMessage | None:
            return None if messages is opening else StopMessage(source=self.name, content="")

        async def work(emit: Emit) -> TaskResult:
            result = await Conversation([self], round_robin).run(opening, has_replied, emit)
            return TaskResult(result.messages)

        return stream(work)

"""What agents and teams have in common: each runs a task alone, or takes turns in a team."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, Sequence
from functools import partial
from typing import Any

from sandloop_executor.errors import ConfigurationError

from ..cancellation import CancellationToken, cancellable
from ..conversation import CaughtUp, Reply, TaskResult, paced_stream
from ..events import (
    BaseChatMessage,
    BaseMessage,
    Emit,
    Event,
    TextMessage,
    TurnStartedEvent,
    log_event,
)
from ..state import Stateful

Task = str | BaseChatMessage | Sequence[BaseChatMessage] | None

give_way: CaughtUp = partial(asyncio.sleep, 0)
"""With no reader to wait for, work that never waits must still let itself be cancelled."""


class Member(Stateful, ABC):
    """`description` is what a model reads when it chooses who speaks next."""

    def __init__(self, name: str, description: str = "") -> None:
        if not isinstance(name, str) or not name.strip():
            raise ConfigurationError(f"A name must be some text, not {name!r}.")
        self.name = name
        self.description = description

    @property
    def produced_message_types(self) -> Sequence[type[BaseChatMessage]]:
        return (TextMessage,)

    async def run(
        self,
        *,
        task: Task = None,
        cancellation_token: CancellationToken | None = None,
        output_task_messages: bool = True,
    ) -> TaskResult:
        """Work on `task`, or with none carry on. What was said before is remembered.

        Once the token is cancelled, this raises `asyncio.CancelledError`.
        """
        return await self._result(
            _messages(task), cancellation_token, output_task_messages, log_event, give_way
        )

    def run_stream(
        self,
        *,
        task: Task = None,
        cancellation_token: CancellationToken | None = None,
        output_task_messages: bool = True,
    ) -> AsyncGenerator[Event | TaskResult, None]:
        """The same, as its events and then its result. No turn begins ahead of the reader."""
        work = partial(self._result, _messages(task), cancellation_token, output_task_messages)
        return paced_stream(work)

    @abstractmethod
    async def take_turn(self, messages: Sequence[BaseChatMessage], emit: Emit) -> Reply:
        """What a team calls. See `Participant.respond`."""

    def is_idle(self, messages: Sequence[BaseChatMessage]) -> bool:
        """Whether a turn on these would be wasted, as an executor's is when there is no code."""
        return False

    async def on_reset(self, cancellation_token: CancellationToken) -> None:
        """Forget everything."""

    async def on_pause(self, cancellation_token: CancellationToken) -> None:
        """The team has been paused, perhaps during this member's turn."""

    async def on_resume(self, cancellation_token: CancellationToken) -> None:
        """The team goes on."""

    async def on_run_end(self) -> None:
        """A run is over, however it ended. Release what the next can open again."""

    @abstractmethod
    async def _work(
        self, task: Sequence[BaseChatMessage], show_task: bool, emit: Emit, caught_up: CaughtUp
    ) -> str | None:
        """Do a run, `on_run_end` included, and return why it stopped."""

    def _shows(self, detail: Event) -> bool:
        """Whether `run_stream` yields this event, which the result will not hold."""
        return not isinstance(detail, TurnStartedEvent)

    async def _result(
        self,
        task: Sequence[BaseChatMessage],
        token: CancellationToken | None,
        show_task: bool,
        show: Emit,
        caught_up: CaughtUp,
    ) -> TaskResult:
        messages: list[BaseMessage] = []

        def emit(event: Event) -> None:
            if not event.is_detail:
                assert isinstance(event, BaseMessage)
                messages.append(event)
                show(event)
            else:
                (show if self._shows(event) else log_event)(event)

        stop_reason = await cancellable(self._work(task, show_task, emit, caught_up), token)
        return TaskResult(messages, stop_reason)


def _messages(task: Task) -> list[BaseChatMessage]:
    if task is None:
        return []
    if isinstance(task, str):
        return [TextMessage(source="user", content=task)]
    messages: list[Any] = list(task) if isinstance(task, Sequence) else [task]
    if not messages or not all(isinstance(it, BaseChatMessage) for it in messages):
        raise ConfigurationError(
            "A task is text, a message such as a TextMessage, or a list of one or more messages."
        )
    return messages

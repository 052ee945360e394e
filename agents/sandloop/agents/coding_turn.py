"""A turn in which a model writes code, sees it run, may mend it, and says what came of it."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import Unpack

from sandloop_executor.options import count

from ..code_blocks import find_code
from ..events import (
    BaseChatMessage,
    CodeExecutionEvent,
    CodeGenerationEvent,
    Emit,
    Event,
    ExecutionReport,
    ModelReply,
    TextMessage,
)
from ..models import ModelClient
from .model_turn import ModelTurn, ModelTurnOptions, prompt

RunReply = Callable[[ModelReply, Emit], Awaitable[ExecutionReport]]


class CodingTurn(ModelTurn):
    state_type = "CodingAgentState"

    def __init__(
        self,
        name: str,
        model_client: ModelClient,
        run: RunReply,
        retries: int,
        **options: Unpack[ModelTurnOptions],
    ) -> None:
        options["stop_after_code"] = True
        super().__init__(name, model_client, **options)
        self._run, self._retries = run, count("max_retries_on_error", retries, least=0)

    async def _reply(self, emit: Emit) -> BaseChatMessage:
        for attempt in range(self._retries + 1):
            reply = self._remember(self._as_reply(await self._ask(emit)))
            if not (blocks := find_code(reply.content)):
                return reply
            emit(
                CodeGenerationEvent(
                    source=self.name,
                    content=reply.content,
                    code_blocks=blocks,
                    retry_attempt=attempt,
                    models_usage=reply.models_usage,
                )
            )
            report = await self._run(reply, partial(_emit_in_attempt, emit, attempt))
            is_over = not report.problem or report.declined or attempt == self._retries
            told = prompt("comment" if is_over else "retry_code").format(report.content)
            self._remember(TextMessage(source="sandloop", content=told))
            if is_over:
                break
        return await self._answer(await self._ask(emit), emit)


def _emit_in_attempt(emit: Emit, attempt: int, event: Event) -> None:
    is_execution = isinstance(event, CodeExecutionEvent)
    emit(event.model_copy(update={"retry_attempt": attempt}) if is_execution else event)

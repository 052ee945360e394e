"""`solve`: from a task in words to a checked result."""

import asyncio
import secrets
from collections.abc import AsyncGenerator, Coroutine
from contextlib import AsyncExitStack
from typing import Any, TypeVar, Unpack

from sandloop_executor.bridge import block_on
from sandloop_executor.progress import OnProgress, Progress, log_progress
from sandloop_executor.sandbox import AsyncSandbox

from ..agents import AssistantAgent
from ..conversation import Conversation, round_robin, stream
from ..events import Emit, Event, ProgressEvent, TextMessage
from ..models import HostedModel, LocalModel, ModelClient, Usage, open_model
from .briefing import Briefing
from .expectations import Expectations
from .judge import Judge
from .options import Task, TaskOptions
from .participants import CheckingExecutor, FreshStartContext
from .result import RunStartedEvent, SolveResult

A = TypeVar("A")
B = TypeVar("B")


def solve(task: str, **options: Unpack[TaskOptions]) -> SolveResult:
    """Have a model write code, and a sandbox run it, until the task is done or cannot be.

    A task that is not solved is a result with the status `failed`.

    Raises:
        ConfigurationError: an option, an input or the model's configuration cannot be used.
        SandboxError, ModelError: the sandbox or the model cannot be started or reached.
    """
    return block_on(a_solve(task, **options))


async def a_solve(task: str, **options: Unpack[TaskOptions]) -> SolveResult:
    """`solve`, to be awaited."""

    def log_slow_set_up(event: Event) -> None:
        if isinstance(event, ProgressEvent):
            log_progress(event.progress)

    return await _solve(Task.of(task, options), log_slow_set_up)


def solve_stream(
    task: str, **options: Unpack[TaskOptions]
) -> AsyncGenerator[Event | SolveResult, None]:
    """`solve`, as its events and then its result."""
    checked = Task.of(task, options)
    return stream(lambda emit: _solve(checked, emit))


async def _solve(task: Task, emit: Emit) -> SolveResult:
    def on_progress(progress: Progress) -> None:
        emit(ProgressEvent(source="sandloop", progress=progress))

    run_id = secrets.token_hex(6)
    box = AsyncSandbox(on_progress=on_progress, **task.sandbox)
    async with AsyncExitStack() as stack:
        stack.push_async_callback(box.close)
        briefing, client = await _side_by_side(
            _prepare(task, box, emit), _open(task, stack, on_progress)
        )
        facts = {"work_dir": box.work_dir, "backend": box.backend, "model": client.model}
        emit(RunStartedEvent.model_validate({"source": "sandloop", "id": run_id, **facts}))

        expectations = Expectations(task.expect, box)
        judge = Judge(task, briefing.has_data)
        coder = AssistantAgent(
            "coder", client, model_context=FreshStartContext(), stop_after_code=True
        )
        conversation = Conversation(
            [coder, CheckingExecutor("sandbox", box, expectations)], round_robin
        )
        await conversation.run([TextMessage(source="user", content=briefing.text)], judge, emit)

    usages = (message.models_usage for message in conversation.thread)
    return SolveResult(
        id=run_id,
        status=judge.verdict.status,
        reason=judge.verdict.reason,
        answer=judge.verdict.answer,
        turns=judge.turns,
        files=expectations.files,
        work_dir=box.work_dir if box.work_dir.exists() else None,
        usage=sum(filter(None, usages), Usage()),
        messages=conversation.thread,
    )


async def _prepare(task: Task, box: AsyncSandbox, emit: Emit) -> Briefing:
    for name, path in task.inputs.items():
        await box.put(name, path)
    await box.start()
    return await Briefing.prepare(task, box, emit)


async def _open(task: Task, stack: AsyncExitStack, on_progress: OnProgress) -> ModelClient:
    if isinstance(task.model, HostedModel | LocalModel):
        return await stack.enter_async_context(open_model(task.model, on_progress))
    return task.model


async def _side_by_side(
    first: Coroutine[Any, Any, A], second: Coroutine[Any, Any, B]
) -> tuple[A, B]:
    """If one fails, the other is cancelled, and the caller gets that one plain error."""
    try:
        async with asyncio.TaskGroup() as group:
            tasks = group.create_task(first), group.create_task(second)
    except ExceptionGroup as errors:
        raise errors.exceptions[0] from errors.exceptions[0].__cause__
    return tasks[0].result(), tasks[1].result()

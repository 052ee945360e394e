"""`solve` and `resume`, each blocking, awaited, or as a stream."""

from collections.abc import AsyncGenerator, Awaitable, Callable
from functools import partial
from typing import Unpack

from sandloop_executor.bridge import block_on
from sandloop_executor.errors import ConfigurationError

from ..conversation import stream
from ..events import Emit, Event, log_event
from ..store import RunStore
from .options import Setup, TaskOptions, question_of
from .record import History, QuestionEvent, RunEndedEvent
from .result import SolveResult
from .run import Run
from .stored_options import options_to_resume

Stream = AsyncGenerator[Event | SolveResult, None]
NextQuestion = Callable[[SolveResult], Awaitable[str]]
"""Given each result, it returns a follow-up to put to the same sandbox, or nothing to end."""


def solve(task: str, **options: Unpack[TaskOptions]) -> SolveResult:
    """Have a model write code, and a sandbox run it, until the task is done or cannot be.

    A task that is not solved is a result with the status `failed`.

    Raises:
        ConfigurationError: an option, an input or the model's configuration cannot be used.
        SandboxError, ModelError, StoreError: that part cannot be started or reached.
    """
    return block_on(a_solve(task, **options))


async def a_solve(task: str, **options: Unpack[TaskOptions]) -> SolveResult:
    return await begin(task, options, log_event)


def solve_stream(task: str, **options: Unpack[TaskOptions]) -> Stream:
    """`solve`, as its events and then its result."""
    return stream(partial(begin, task, options))


def resume(run: str, question: str | None = None, **options: Unpack[TaskOptions]) -> SolveResult:
    """Take up a stored run, by its id, the start of its id, or `last`.

    With a `question`, that is a follow-up. Without one, an interrupted run carries on, a failed one
    tries again, and one that succeeded gives its result. `options` replace the run's own.
    """
    return block_on(a_resume(run, question, **options))


async def a_resume(
    run: str, question: str | None = None, **options: Unpack[TaskOptions]
) -> SolveResult:
    return await take_up(run, question, options, log_event)


def resume_stream(run: str, question: str | None = None, **options: Unpack[TaskOptions]) -> Stream:
    return stream(partial(take_up, run, question, options))


async def begin(
    task: str,
    options: TaskOptions,
    emit: Emit,
    next_question: NextQuestion | None = None,
    *,
    run_id: str | None = None,
) -> SolveResult:
    question = question_of(task, options)
    setup = Setup.of(options)
    async with _run_type(Run.kind, setup)(setup, emit, run_id) as run:
        await run.ask(question)
        await _follow_ups(run, next_question)
    return run.result()


async def take_up(
    name: str,
    text: str | None,
    options: TaskOptions,
    emit: Emit,
    next_question: NextQuestion | None = None,
    *,
    vet: Callable[[TaskOptions], None] = lambda _: None,
) -> SolveResult:
    """`vet` may refuse the run's options, the stored ones included, before any is used."""
    question = None if text is None else question_of(text, options)
    if not question and (options.get("expect") or options.get("check")):
        raise ConfigurationError("`expect` and `check` belong to a question. Give one with them.")
    with RunStore() as store:
        run_id = store.find(name)
        history = History.load(store, run_id)
    vet(options := options_to_resume(history, options))
    setup = Setup.of(options)
    if setup.options.get("team") != history.created.options.get("team"):
        raise ConfigurationError("A run keeps the team that it began with. Start a new run.")
    run = _run_type(history.created.kind, setup)(setup, emit, run_id)
    run.history = history
    async with run:
        ended = run.history.since_last(QuestionEvent).last(RunEndedEvent)
        if question or (ended and ended.status == "failed"):
            await run.ask(question or run.history.question)
        elif not ended:
            await run.carry_on()
        await _follow_ups(run, next_question)
    return run.result()


def _run_type(kind: str, setup: Setup) -> type[Run]:
    """The others are built on this package."""
    if kind != Run.kind:
        from ..repair.run import FixRun

        return FixRun
    if setup.options.get("team"):
        from ..teams.run import TeamRun

        return TeamRun
    return Run


async def _follow_ups(run: Run, next_question: NextQuestion | None) -> None:
    while next_question and (text := await next_question(run.result())):
        await run.ask(question_of(text, {}))

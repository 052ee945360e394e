"""What every executor shares: a sandbox that starts on first use, and running blocks in it."""

import asyncio
import logging
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self

from sandloop_executor.blocking import Sandbox
from sandloop_executor.bridge import background_loop, block_on, on_background_loop
from sandloop_executor.errors import ConfigurationError, SandboxError
from sandloop_executor.options import SandboxOptions, Settings
from sandloop_executor.progress import log_progress
from sandloop_executor.result import ExecutionResult
from sandloop_executor.sandbox import AsyncSandbox
from sandloop_executor.source import LANGUAGES
from sandloop_executor.workdir import checked_name

from ..agents.execution import execute
from ..code_blocks import CodeBlock
from ..events import Emit, Event, NoticeEvent, ProgressEvent
from .keys import refuse_keys_in
from .places import Places
from .protocol import CodeResult, MarkdownCodeExtractor


def _log(event: Event) -> None:
    """The listener outside a chat."""
    if isinstance(event, NoticeEvent):
        logging.getLogger("sandloop").warning("%s", event.content)
    elif isinstance(event, ProgressEvent):
        log_progress(event.progress)


def _here(emit: Emit) -> Emit:
    """`emit` for use on the bridge's loop. A listener's queue may be touched only from its own."""
    loop = asyncio.get_running_loop()

    def relay(event: Event) -> None:
        with suppress(RuntimeError):  # The loop has closed, so nobody is listening.
            loop.call_soon_threadsafe(emit, event)

    return emit if loop is background_loop() else relay


class SandboxExecutor:
    """Its sandbox ends with `stop`, with `with`, when the executor is dropped, or with the process.

    After `stop` the next block starts another, with the same files. Any thread or loop may call it.
    """

    code_extractor = MarkdownCodeExtractor()
    for_one_chat = False
    """It was made from an agent's settings, so nobody else will stop it."""

    def __init__(self, places: Places) -> None:
        settings = [Settings.of(options) for options in places.options]
        self.timeout = settings[0].timeout
        self._places, self._notice = places.options, places.notice
        self._folder = settings[0].work_dir
        self._is_named = self._folder is not None
        self._has_told_folder = self._is_named
        self._sandbox: Sandbox | None = None
        self._is_started = False
        self._turn = asyncio.Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        if self._sandbox:
            self._sandbox.cancel()
        await self.a_stop()

    def __deepcopy__(self, memo: object) -> Self:
        """Copies of the settings that it is in must share the one sandbox."""
        return self

    @property
    def sandbox(self) -> Sandbox:
        """The present one, which may not have started yet."""
        self._sandbox = self._sandbox or self._new_sandbox(self._places[0])
        return self._sandbox

    @property
    def work_dir(self) -> Path:
        return self.sandbox.work_dir

    def execute_code_blocks(self, code_blocks: Iterable[CodeBlock]) -> CodeResult:
        """Run the blocks in order, up to the first that fails."""
        return block_on(self.a_execute_code_blocks(code_blocks))

    async def a_execute_code_blocks(
        self, code_blocks: Iterable[CodeBlock], source: str = "executor", emit: Emit = _log
    ) -> CodeResult:
        """`emit` is called on the caller's loop."""
        return await on_background_loop(self._execute(list(code_blocks), source, _here(emit)))

    def restart(self) -> None:
        """Forget variables and installed packages. Files stay."""
        self.stop()

    def stop(self) -> None:
        """End the sandbox, and any block that is running in it."""
        if self._sandbox:
            self._sandbox.cancel()
        block_on(self.a_stop())

    async def a_stop(self) -> None:
        """End the sandbox, once it is idle."""

        async def stop() -> None:
            async with self._turn:
                await self._discard()

        await on_background_loop(stop())

    async def _prepare(self, box: AsyncSandbox) -> None:
        """Set up a sandbox that has just started."""

    async def _run(
        self, box: AsyncSandbox, block: CodeBlock, position: int, source: str, emit: Emit
    ) -> ExecutionResult:
        if (language := LANGUAGES.get(block.language.strip().lower())) is None:
            return not_run(f"unknown language {block.language}", exit_code=1)
        return (await execute(box, CodeBlock(block.code, language), position, source, emit)).result

    def _result(
        self, blocks: Sequence[CodeBlock], results: Sequence[ExecutionResult]
    ) -> CodeResult:
        exit_code = results[-1].exit_code if results else 0
        return CodeResult(exit_code=exit_code, output="".join(map(as_output, results)))

    async def _execute(self, blocks: list[CodeBlock], source: str, emit: Emit) -> CodeResult:
        results: list[ExecutionResult] = []
        async with self._turn:
            for position, block in enumerate(blocks):
                box = await self._started(emit)
                script = block.script_to_run
                if results and script and not (box.work_dir / script).exists():
                    continue  # It tells a reader how to run the block before, which has been run.
                results.append(
                    _refusal(block) or await self._run(box, block, position, source, emit)
                )
                if results[-1].files and not self._has_told_folder:
                    self._has_told_folder = True
                    emit(_notice(f"Files are in {box.work_dir}. Give `work_dir` to choose where."))
                if results[-1].status != "ok":
                    break
            return self._result(blocks, results)

    async def _started(self, emit: Emit) -> AsyncSandbox:
        if not self._is_started:
            if self._is_named:
                await asyncio.to_thread(refuse_keys_in, self.work_dir)
            await self._start_somewhere(emit)
            await self._prepare(self.sandbox.core)
            self._is_started = True
            if self._notice:
                emit(_notice(self._notice))
                self._notice = None
        return self.sandbox.core

    async def _start_somewhere(self, emit: Emit) -> None:
        failures: list[SandboxError] = []
        for options in self._places:
            self._sandbox = self._sandbox or self._new_sandbox(options)
            box = self._sandbox.core
            box.on_progress = lambda it: emit(ProgressEvent(source="sandloop", progress=it))
            try:
                await box.start()
                return
            except SandboxError as error:
                failures.append(error)
                await self._discard()
        if len(failures) == 1:
            raise failures[0]
        reasons = "".join(f"\n  {it}" for it in dict.fromkeys(map(str, failures)))
        raise SandboxError(
            f"No sandbox can start here.{reasons}\n"
            'To run code with no protection at all, ask for backend="host".'
        )

    def _new_sandbox(self, options: SandboxOptions) -> Sandbox:
        # A folder of the sandbox's own making is removed with it, unless it holds results.
        is_kept = self._is_named or (self._folder and self._folder.exists())
        settled: SandboxOptions = {**options, "work_dir": self._folder if is_kept else None}
        return Sandbox(**settled)

    async def _discard(self) -> None:
        sandbox, self._sandbox, self._is_started = self._sandbox, None, False
        if sandbox:
            await sandbox.core.close()
            self._folder = sandbox.work_dir


def as_output(result: ExecutionResult) -> str:
    """What a block printed, and under it what the sandbox has to add."""
    added = ["Timeout"] * (result.status == "timeout") + result.notes
    if not added:
        return result.output
    return "\n".join(filter(None, [result.output.removesuffix("\n"), *added])) + "\n"


def not_run(why: str, exit_code: int) -> ExecutionResult:
    return ExecutionResult("error" if exit_code else "ok", exit_code, why, why, "", duration=0)


def _refusal(block: CodeBlock) -> ExecutionResult | None:
    try:
        if block.file_name:
            checked_name(block.file_name)
    except ConfigurationError as mistake:
        return not_run(f"The block was not saved or run: {mistake}", exit_code=1)
    return None


def _notice(content: str) -> NoticeEvent:
    return NoticeEvent(source="sandloop", content=content)

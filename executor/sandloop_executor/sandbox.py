"""`AsyncSandbox`: a work directory, and a guest that is replaced whenever it breaks."""

import asyncio
import dataclasses
import os
import shutil
from collections.abc import Callable, Coroutine
from pathlib import Path
from typing import Any, Self, Unpack, overload

from . import description, diagnosis
from .cancellation import to_the_end
from .delivery import Delivery
from .errors import ConfigurationError, SandboxError
from .execution import Execution
from .guest.tree import Changes
from .listener import OnOutput
from .options import SandboxOptions, Settings, positive
from .progress import OnProgress, log_progress
from .result import ExecutionResult
from .session import BREAKDOWNS, Session
from .source import checked_language
from .workdir import WorkDir, checked_name

StrPath = str | os.PathLike[str]

_QUICK_SCAN = 200
"""A work directory of fewer entries is scanned on the loop, in less time than a thread takes."""


class AsyncSandbox:
    """A place to run untrusted code. It starts on entry, or else on first use.

    Code that fails gives a result. Calls take turns, in the order in which they are made.

    Raises:
        ConfigurationError: an option or an argument cannot be used.
        SandboxError: the sandbox cannot be started, or has been closed.
    """

    def __init__(
        self, *, on_progress: OnProgress = log_progress, **options: Unpack[SandboxOptions]
    ) -> None:
        self.settings = Settings.of(options)
        self.on_progress = on_progress
        self._work_dir = WorkDir(self.settings.work_dir, self.settings.quota)
        self._session: Session | None = None
        self._execution: Execution | None = None
        self._backend = self.settings.backend
        self._notes: list[str] = []
        self._lock = asyncio.Lock()
        self._owner: int | None = None
        self._closed = False

    @property
    def work_dir(self) -> Path:
        """The folder on the host that is kept in step with the one inside."""
        return self._work_dir.path if self._closed else self._work_dir.create()

    @property
    def backend(self) -> str | None:
        """The backend in use. None until the default has been chosen, at the start."""
        return self._backend

    async def __aenter__(self) -> Self:
        await self.start()
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()

    async def start(self) -> None:
        """Start now, rather than on first use."""
        async with self._turn():
            await self._started()

    async def run(
        self,
        code: str,
        language: str = "python",
        *,
        timeout: float | None = None,
        on_output: OnOutput | None = None,
    ) -> ExecutionResult:
        """Run one block. `on_output`, plain or async, gets its output as it is written.

        If the awaiting task is cancelled, the block is stopped and its files are kept.
        """
        language = checked_language(code, language)
        timeout = self.settings.timeout if timeout is None else positive("timeout", timeout)
        return await self._perform(Execution(code, language, timeout, on_output))

    def cancel(self) -> None:
        """Stop the running block, if there is one. Its result has the status `cancelled`."""
        if self._execution and not self._is_inherited:
            self._execution.cancel()

    async def put(self, name: StrPath, content: bytes | str | Path) -> None:
        """Store bytes, text, or a copy of the file or folder at a `Path`, in the work directory."""
        if not isinstance(content, bytes | bytearray | memoryview | str | Path):
            raise ConfigurationError(
                f"`put` takes bytes, text or a Path, not {type(content).__name__}. "
                "Give it in a file's form, such as `table.to_csv()` or `json.dumps(data)`."
            )
        data = content.encode() if isinstance(content, str) else content
        is_the_root = Path(name) == Path() and isinstance(data, Path) and data.is_dir()
        async with self._turn():
            self._check_open()
            await asyncio.to_thread(
                self._work_dir.put, "." if is_the_root else checked_name(name), data
            )

    @overload
    async def get(self, name: StrPath) -> bytes: ...
    @overload
    async def get(self, name: StrPath, *, to: StrPath) -> Path: ...
    async def get(self, name: StrPath, *, to: StrPath | None = None) -> bytes | Path:
        """A file's bytes, or with `to` a copy of it there. Raises FileNotFoundError."""
        name = checked_name(name)
        async with self._turn():
            if self._session and not self._work_dir.tree.knows(name):
                await to_the_end(self._collect(self._session, name))
            path = self._work_dir.plain_file(name)
            if to is None:
                return await asyncio.to_thread(path.read_bytes)
            return Path(await asyncio.to_thread(shutil.copy, path, to))

    async def restart(self) -> None:
        """Start afresh with the same work directory: no variables, packages or /tmp."""
        async with self._turn():
            await self._discard()
            await self._started()

    async def describe(self) -> str:
        """What a model needs to know to write code for this sandbox."""
        async with self._turn():
            session = await self._started()
            try:
                return description.describe(self.settings, await session.inventory())
            except BaseException as error:
                await self._discard_and_say_so()
                if isinstance(error, BREAKDOWNS):
                    raise SandboxError(diagnosis.crashed(error)) from None
                raise

    async def as_tool(self) -> Callable[..., Coroutine[Any, Any, str]]:
        """A typed, documented function that any agent framework can offer to a model."""

        async def run_code(code: str, language: str = "python") -> str:
            try:
                return str(await self.run(code, language))
            except ConfigurationError as mistake:
                return str(mistake)

        run_code.__doc__ = description.tool_docstring(await self.describe())
        return run_code

    async def close(self) -> None:
        """End the sandbox and all that runs in it. A work directory with results stays."""
        if self._is_inherited:
            return
        self._closed = True
        self.cancel()

        async def finish() -> None:
            async with self._lock:
                await self._discard()
                if self._work_dir.path.exists():
                    await asyncio.to_thread(self._work_dir.remove_if_no_results)

        await to_the_end(finish())

    def move_to(self, work_dir: StrPath) -> None:
        """Name the work directory of a sandbox that was started ahead and is still unused."""
        self.settings = self.settings.with_work_dir(work_dir)
        self._work_dir.use(self.settings.work_dir)

    @property
    def _is_inherited(self) -> bool:
        return self._owner not in (None, os.getpid())

    def _turn(self) -> asyncio.Lock:
        """The lock that calls take turns on. Raises SandboxError where no turn would ever come."""
        if self._is_inherited:
            raise SandboxError(
                "This sandbox belongs to the parent process. Make one after forking."
            )
        if self._execution and self._execution.listener.is_the_caller:
            raise SandboxError(
                "`on_output` cannot use the sandbox whose block is still running. "
                "Wait for the result, or use another sandbox."
            )
        self._owner = os.getpid()
        return self._lock

    def _check_open(self) -> None:
        if self._closed:
            raise SandboxError("This sandbox is closed. Make a new one.")

    async def _started(self) -> Session:
        self._check_open()
        if self._session and self._session.loop is not asyncio.get_running_loop():
            raise SandboxError(
                "This sandbox was started on another event loop, such as an earlier "
                "`asyncio.run`. Keep to one loop, or use `Sandbox`, which any thread may call."
            )
        if self._session and self._session.link.is_closed:
            await self._discard_and_say_so()
        if self._session is None:
            large = self._work_dir.large_inputs(await self._changes())
            settings = dataclasses.replace(self.settings, backend=self._backend)
            self._session = await Session.start(settings, self._work_dir, large, self.on_progress)
            self._backend = self._session.link.backend
        return self._session

    async def _discard(self) -> None:
        session, self._session = self._session, None
        self._work_dir.forget_guest()
        if session:
            await to_the_end(session.close())

    async def _discard_and_say_so(self) -> None:
        """The next result tells of it, unless the guest had run nothing that could be missed."""
        if self._session and self._session.blocks_run:
            self._notes.append(diagnosis.RESTARTED)
        await self._discard()

    async def _changes(self) -> Changes:
        entries = len(self._work_dir.tree)
        if not entries and self._work_dir.is_empty():
            return Changes()
        if 0 < entries < _QUICK_SCAN:
            return self._work_dir.changes()
        return await asyncio.to_thread(self._work_dir.changes)

    async def _in_step(self, retry: bool = True) -> Session:
        """A guest whose work directory holds what the host's does."""
        session = await self._started()
        changes = await self._changes()
        if not changes:
            return session
        if retry and session.would_rather_mount(changes):
            await self._discard_and_say_so()
            return await self._in_step(retry=False)
        links = session.links(changes)
        self._work_dir.check_room(changes, links)
        try:
            await session.push(self._work_dir.frames(changes, links))
        except BaseException as error:
            await self._discard_and_say_so()
            if not isinstance(error, BREAKDOWNS):
                raise
            if not retry:
                raise SandboxError(diagnosis.crashed(error)) from None
            return await self._in_step(retry=False)
        return session

    async def _perform(self, execution: Execution) -> ExecutionResult:
        async with self._turn():
            self._execution = execution
            try:
                session = await self._in_step()
                return await to_the_end(self._execute(execution, session), execution.cancel)
            finally:
                self._execution = None

    async def _execute(self, execution: Execution, session: Session) -> ExecutionResult:
        notes, self._notes = self._notes, []
        try:
            return await execution.run_in(session, notes)
        finally:
            if not execution.left_guest_sound:
                await self._discard()

    async def _collect(self, session: Session, name: str) -> None:
        session.ask_for(name)
        try:
            await session.take_delivery(Delivery(self._work_dir, wanted=name))
        except BREAKDOWNS:
            await self._discard_and_say_so()

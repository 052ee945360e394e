"""`MagenticOne`: a ready team for tasks that need the web, files and code."""

import os
import tempfile
from collections.abc import Iterable
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Self

from sandloop_executor.blocking import Sandbox
from sandloop_executor.bridge import on_background_loop
from sandloop_executor.network.gate import Allow

from ..agents import AssistantAgent, BaseChatAgent, CodeExecutorAgent, UserProxyAgent
from ..agents.approval import ApprovalFunc
from ..agents.runner import Executor
from ..agents.user_turn import UserInputFunc
from ..models import ModelClient
from ..surfers.files import FileSurfer
from ..surfers.web import SEARCH_URL, MultimodalWebSurfer
from .magentic_one import MagenticOneGroupChat


class MagenticOne(MagenticOneGroupChat):
    """A web surfer, a file surfer, a coder and a terminal, and a video surfer if that is installed.

    They share `work_dir`, by default a new folder: it is all that they can read, and downloads and
    results go there. `allow` and `search_url` are the browser's; the code has no network. With
    `hil_mode` the orchestrator may ask you. `options` are those of `MagenticOneGroupChat`.
    """

    def __init__(
        self,
        client: ModelClient,
        hil_mode: bool = False,
        input_func: UserInputFunc | None = None,
        code_executor: Executor | None = None,
        approval_func: ApprovalFunc | None = None,
        *,
        work_dir: str | os.PathLike[str] | None = None,
        allow: Allow = None,
        search_url: str = SEARCH_URL,
        **options: Any,
    ) -> None:
        named = work_dir or getattr(code_executor, "work_dir", None)
        self.work_dir = folder = Path(named or tempfile.mkdtemp(prefix="sandloop-")).expanduser()
        folder.mkdir(parents=True, exist_ok=True)
        self._own_sandbox = None if code_executor else Sandbox(work_dir=folder)
        executor = code_executor or self._own_sandbox
        assert executor
        self._agents: list[BaseChatAgent] = [
            MultimodalWebSurfer("WebSurfer", client, folder, allow=allow, search_url=search_url),
            FileSurfer("FileSurfer", client, base_path=folder),
            *_video_surfer(client, folder),
            AssistantAgent("Coder", client, description=_CODER, stop_after_code=True),
            CodeExecutorAgent(
                "ComputerTerminal", executor, sources=["Coder"], approval_func=approval_func
            ),
        ]
        if hil_mode:
            self._agents.append(UserProxyAgent("User", input_func=input_func))
        super().__init__(self._agents, client, **options)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()

    async def close(self) -> None:
        """End the browser, and the sandbox unless it was given."""
        for agent in self._agents:
            await agent.close()
        if self._own_sandbox:
            await on_background_loop(self._own_sandbox.core.close())


_CODER = "Writes Python, for any computation. ComputerTerminal then runs it."


def _video_surfer(client: ModelClient, folder: Path) -> Iterable[BaseChatAgent]:
    if find_spec("av"):
        from ..surfers.video import VideoSurfer

        yield VideoSurfer("VideoSurfer", client, base_path=folder)

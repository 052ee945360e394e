"""The caller's end of a pod.

The connection itself is kept on the bridge's event loop. So a caller who blocks their own loop, as
a notebook does, is not taken for dead, and all loops share one HTTP client.
"""

import asyncio
from collections.abc import Coroutine
from typing import Any, TypeVar

from ...bridge import background_loop
from ...cancellation import to_the_end
from ..link import Launch, Link
from ..sockets import private_pair
from .api import pods_in
from .manifest import PLACE
from .pod import Pod
from .status import NEEDS_PYTHON

T = TypeVar("T")


class PodLink(Link):
    backend = "kubernetes"

    def __init__(self, pod: Pod) -> None:
        super().__init__(PLACE)
        self.pod = pod
        self._written = 0

    async def open(self) -> None:
        """Whether or not this succeeds, `close` must follow."""
        ours, self._theirs = private_pair()
        await self.attach(ours)
        await _on_the_bridge(self.pod.start(self._theirs, lambda: self._written))

    def write(self, data: bytes) -> None:
        self._written += len(data)
        super().write(data)

    async def raise_known_cause(self) -> None:
        await _on_the_bridge(self.pod.raise_known_cause())

    async def _remove(self) -> None:
        with self._theirs:
            await _on_the_bridge(self.pod.remove())

    def explain_failed_start(self, symptom: str) -> str:
        said = self.pod.last_words or symptom
        if "kernel" in symptom:
            said += "\nKernels need ipykernel and jupyter_client in the image."
        elif not said.endswith("."):  # What the pod refuses comes with its own remedy.
            said += f"\n{NEEDS_PYTHON}"
        return f"The sandbox did not start in {self.pod.image}: {said}"


async def start_pod(launch: Launch) -> Link:
    link = PodLink(Pod(pods_in(launch.settings.namespace), launch))
    try:
        await link.open()
    except BaseException:
        await to_the_end(link.close())
        raise
    return link


async def _on_the_bridge(work: Coroutine[Any, Any, T]) -> T:
    return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(work, background_loop()))

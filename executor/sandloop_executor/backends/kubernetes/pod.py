"""One pod's life, from the request to its deletion. For the bridge's event loop only."""

import asyncio
import socket
import time
from collections.abc import Awaitable, Callable
from contextlib import aclosing, suppress
from typing import TypeVar

from ...cancellation import to_the_end
from ...diagnosis import OutOfMemory
from ...errors import SandloopError
from ...progress import Progress
from ..container import LABEL
from ..link import Launch
from . import manifest, status
from .api import Pods, Unavailable
from .stream import Stream
from .template import Json

T = TypeVar("T")

_SWEEP_EVERY = 60
_OUTAGE_PAUSE = 2
_TIME_TO_ANSWER = 5
_TIME_TO_REPORT = 10
"""A node takes a second or two to notice that a container has ended."""


class Pod:
    def __init__(self, pods: Pods, launch: Launch) -> None:
        self._pods, self._launch = pods, launch
        self._manifest = manifest.pod_for(launch.settings)
        self.name: str = self._manifest["metadata"]["name"]
        self.image: str = self._manifest["spec"]["containers"][0]["image"]
        self._starting: asyncio.Task[object] | None = None
        self._sweeping: asyncio.Task[None] | None = None
        self._stream: Stream | None = None
        self._may_exist = False

    @property
    def last_words(self) -> str:
        return self._stream.stderr.text().strip() if self._stream else ""

    async def start(self, plain: socket.socket, written: Callable[[], int]) -> None:
        """Join `plain` to the guest's stream. Whatever comes of this, `remove` must follow."""
        self._starting = asyncio.current_task()
        try:
            made = await self._through_outages(lambda: to_the_end(self._create()))
        finally:  # What is swept may be what has used up a quota.
            self._sweep_now_and_then()
        manifest.check_admitted(self._manifest, made)
        await self._through_outages(lambda: self._wait_until_running(made))
        command = manifest.command("doorman")
        connection = await self._pods.execute(self.name, manifest.CONTAINER, command)
        self._stream = Stream(connection, plain, written)

    async def raise_known_cause(self) -> None:
        """A pod counts as lost only on evidence, so that code which breaks it is not run again."""
        stream = self._stream
        assert stream
        is_silent = not stream.has_ended and not await stream.answers(_TIME_TO_ANSWER)
        if self.last_words:  # The guest gave up by itself.
            return
        broken = stream.broken or ("it stopped answering" if is_silent else None)
        pod = await self._last_state(until_ended=stream.has_ended and not broken)
        if why := status.why_lost(pod):
            raise status.lost(self.name, why)
        assert pod
        if (status.container(pod, "terminated") or {}).get("reason") == "OOMKilled":
            raise OutOfMemory("the node ended all of it")
        if broken or status.is_cut_off(pod):
            why = broken or "its node does not answer"
            raise status.lost(self.name, f"the connection to it broke ({why})")

    async def remove(self) -> None:
        if self._starting and self._starting.cancel():
            await asyncio.wait([self._starting])
        if self._stream:
            await self._stream.close()
        # If the cluster cannot be told, the pod ends by itself and a later sweep deletes it.
        with suppress(SandloopError, TimeoutError):
            async with asyncio.timeout(_TIME_TO_ANSWER):
                if self._may_exist:
                    await self._pods.delete(self.name)
                if self._sweeping:
                    await self._sweeping

    async def _create(self) -> Json:
        made = await self._pods.create(self._manifest)
        self._may_exist = True
        return made

    async def _through_outages(self, work: Callable[[], Awaitable[T]]) -> T:
        seconds, job = manifest.start_timeout(self._launch.settings), None
        give_up = time.monotonic() + seconds
        try:
            while True:
                try:
                    return await work()
                except Unavailable as error:
                    if time.monotonic() > give_up or not self._pods.may_recover(seconds):
                        raise
                    job = "Waiting for the cluster"
                    self._launch.on_progress(Progress(job, str(error), lasts=False))
                await asyncio.sleep(_OUTAGE_PAUSE)
        finally:
            if job:
                self._launch.on_progress(Progress(job, done=True, lasts=False))

    async def _wait_until_running(self, latest: Json) -> None:
        seconds, job = manifest.start_timeout(self._launch.settings), None
        try:
            async with asyncio.timeout(seconds), aclosing(self._pods.states(latest)) as states:
                async for pod in states:
                    if why := status.why_lost(pod):
                        raise status.lost(self.name, why)
                    assert pod
                    status.check_starting(latest := pod)
                    if status.container(pod, "running") is not None:
                        return
                    if why := status.why_unscheduled(pod):
                        job = "Waiting for a node with room for the pod"
                        self._launch.on_progress(Progress(job, why, lasts=False))
        except TimeoutError:
            raise status.too_slow(latest, seconds) from None
        finally:
            if job:
                self._launch.on_progress(Progress(job, done=True, lasts=False))

    async def _last_state(self, until_ended: bool) -> Json | None:
        """What was asked for stands in where the cluster cannot say."""
        pod: Json | None = self._manifest | {"status": {}}
        with suppress(SandloopError, TimeoutError):
            async with asyncio.timeout(_TIME_TO_REPORT if until_ended else _TIME_TO_ANSWER):
                if (pod := await self._pods.get(self.name)) and until_ended:
                    async with aclosing(self._pods.states(pod)) as states:
                        async for pod in states:
                            if (
                                not pod
                                or status.why_lost(pod)
                                or status.container(pod, "terminated")
                            ):
                                break
        return pod

    def _sweep_now_and_then(self) -> None:
        if self._pods.swept_at is None or time.monotonic() - self._pods.swept_at > _SWEEP_EVERY:
            self._pods.swept_at = time.monotonic()
            self._sweeping = asyncio.create_task(sweep(self._pods))


async def sweep(pods: Pods) -> None:
    """Delete the pods of owners that died. Kubernetes keeps a pod that has ended until then."""
    with suppress(SandloopError):
        found, now = await pods.find(labelSelector=LABEL, fieldSelector="status.phase!=Running")
        for pod in found:
            if status.is_abandoned(pod, now):
                await pods.delete(pod["metadata"]["name"])

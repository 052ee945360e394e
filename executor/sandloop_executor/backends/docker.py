"""A container with no network, no privileges and a read-only root, attached to by its stdio."""

import asyncio
import re
import socket
import struct
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import TYPE_CHECKING, Any

from .. import parcel
from ..bridge import in_daemon_thread
from ..cancellation import to_the_end
from ..errors import ImageError, SandboxError
from ..images import ensure_image
from ..output import Excerpt
from . import engine
from .container import LABEL, Config, configurations
from .link import Launch, Link, Place
from .sockets import as_plain_socket

if TYPE_CHECKING:
    from docker import APIClient

_HEADER = struct.Struct("!BxxxI")
_STDOUT = 1
_ABANDONED_AFTER = 60
_UNSTARTED = ("created", "initialized")

_swept: set[str] = set()


class DockerLink(Link):
    backend = "docker"

    def __init__(self, api: "APIClient", image: str, image_id: str) -> None:
        super().__init__(Place(can_mount=api.base_url.startswith("http+docker://local")))
        self.api, self.image, self.image_id = api, image, image_id
        self.container: str | None = None
        self._stderr = Excerpt(1000)

    async def read(self) -> bytes:
        """The engine sends stdout and stderr down one socket, each piece behind a header."""
        with suppress(OSError, EOFError):
            while True:
                stream, size = _HEADER.unpack(await self._reader.readexactly(_HEADER.size))
                data = await self._reader.readexactly(size)
                if stream == _STDOUT and data:
                    return data
                self._stderr.add(data)
        return b""

    async def _remove(self) -> None:
        await in_daemon_thread(self.remove_container)

    def remove_container(self) -> None:
        from docker.errors import APIError

        # If the engine is gone, so is the stream, and with it the guest.
        with suppress(OSError):
            if self.container is not None:
                try:
                    self.api.remove_container(self.container, force=True, v=True)
                except APIError:  # It is already removing itself.
                    self.api.wait(self.container, timeout=30, condition="removed")

    def explain_failed_start(self, symptom: str) -> str:
        said = self._stderr.text().strip()
        if "kernel" in symptom:
            remedy = "Kernels need ipykernel and jupyter_client in the image."
        else:
            remedy = "The image needs Python 3.9 or newer as `python3`, usable by any user."
        return f"The sandbox did not start in {self.image}: {said or symptom}\n{remedy}"


async def start(launch: Launch) -> Link:
    cancelled = threading.Event()
    finding = asyncio.ensure_future(in_daemon_thread(lambda: _prepare(launch, cancelled)))
    try:
        link, configs = await asyncio.shield(finding)
    except asyncio.CancelledError:
        cancelled.set()
        await asyncio.wait([finding], timeout=0.5)  # For a build to remove its container.
        finding.add_done_callback(lambda done: done.cancelled() or done.exception())
        raise

    async def run() -> None:
        starting = in_daemon_thread(lambda: _run(link, configs))
        # The guest is packed while the engine works.
        stream, _ = await asyncio.gather(starting, in_daemon_thread(parcel.program))
        await link.attach(stream)

    try:
        await to_the_end(run())
    except asyncio.CancelledError:
        await to_the_end(link.close())
        raise
    return link


def _prepare(launch: Launch, cancelled: threading.Event) -> tuple[DockerLink, list[Config]]:
    """A link that is not yet attached, and the containers to try for it."""
    client, runtime = engine.connect(), launch.settings.runtime
    with _explained("The engine could not be examined"):
        facts = engine.vet(client)
    if facts.is_podman and runtime not in (None, facts.default_runtime):
        raise SandboxError(
            f"Podman's socket takes no runtime, and would use {facts.default_runtime} in place of "
            f"{runtime}. Set `runtime` in its containers.conf."
        )
    with _explained("The image could not be read"):
        try:
            image = ensure_image(
                client, launch.settings.image, on_progress=launch.on_progress, cancelled=cancelled
            )
        except ImageError as error:
            client.ping()  # An engine that has gone away is the better explanation.
            if launch.settings.backend or launch.settings.image or engine.is_named():
                raise
            raise engine.NoDocker(str(error)) from error
        found = client.api.inspect_image(image)
    link = DockerLink(client.api, image, found["Id"])
    volumes = list((found.get("Config") or {}).get("Volumes") or ())
    return link, list(configurations(launch, link.place, image, volumes, facts.is_podman))


def _run(link: DockerLink, configs: list[Config]) -> socket.socket:
    from docker.errors import APIError

    *quicker, surest = configs
    with _explained(f"No container of {link.image} could be started"):
        for config in quicker:
            with suppress(APIError):
                return _start(link, config)
        return _start(link, surest)


def _start(link: DockerLink, config: Config) -> socket.socket:
    api = link.api
    with ExitStack() as on_failure:
        link.container = container = api.create_container_from_config(config)["Id"]
        on_failure.callback(link.remove_container)
        # Attached first, so that an owner who dies from here on takes the container along.
        stream = on_failure.enter_context(_attach(api, container))
        api.start(container)
        on_failure.pop_all()
    if api.base_url not in _swept:
        _swept.add(api.base_url)
        threading.Thread(target=sweep, args=(api,), daemon=True).start()
    return stream


def _attach(api: "APIClient", container: str) -> socket.socket:
    streams = dict.fromkeys(("stdin", "stdout", "stderr", "stream"), 1)
    # Podman would hang up at the bytes of Ctrl-P Ctrl-Q, though there is no terminal.
    attached: Any = api.attach_socket(container, {**streams, "detachKeys": ""})
    return as_plain_socket(getattr(attached, "_sock", attached), release=attached._response.close)


def sweep(api: "APIClient", label: str = LABEL, older_than: float = _ABANDONED_AFTER) -> None:
    """Remove containers whose owner died before starting them. They never remove themselves."""
    with suppress(OSError):
        containers = api.containers(all=True, filters={"label": label})
        # The newest stands for now, since the clock of an engine in a VM may be far from ours.
        now = max((container["Created"] for container in containers), default=0)
        for container in containers:
            if container["State"] in _UNSTARTED and now - container["Created"] >= older_than:
                with suppress(OSError):
                    api.remove_container(container["Id"], v=True)


@contextmanager
def _explained(what: str) -> Iterator[None]:
    from docker.errors import APIError

    try:
        yield
    except APIError as error:
        said = str(error.explanation)
        if re.search(r"\Wpython3\W.*(not found|no such file)", said):
            said = "it has no `python3` on its PATH. Use an image with Python 3.9 or newer."
        elif re.search("unknown (or invalid )?runtime", said.lower()):
            said += ". Name one that `docker info` lists, or leave `runtime` out."
        raise SandboxError(f"{what}: {said}") from None
    except OSError as error:
        raise engine.unreachable(error) from None

"""Runs one of our recipes on the engine."""

import io
import json
import tarfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from docker import DockerClient
from docker.errors import APIError, DockerException
from docker.types import CancellableStream

from sandloop_executor.images.job import Job
from sandloop_executor.images.pip_settings import pip_files, proxy_arguments
from sandloop_executor.images.recipes import image_tag, recipe

STAGE_LABEL = "sandloop.build-stage"
_REMOVAL_SECONDS = 15
_REMEDY = (
    "Check that `pip download pip` works on this machine, since the build uses the same index, "
    "proxy and certificates, and that the base has Python 3.11+ with its venv module. "
    "Then run `sandloop image build`."
)


def build(client: DockerClient, name: str, base: str, job: Job) -> None:
    """Builds and tags the image called `name`, on a base that the engine holds."""
    job.raise_if_cancelled()
    try:
        with _start_build(client, name, base) as lines:
            for event in map(json.loads, job.follow(lambda: filter(None, lines))):
                if "error" in event:
                    raise job.failure(f"The {name} image could not be built on {base}:", _REMEDY)
                job.log(event.get("stream", ""))
    finally:
        remove_stage(client, name)


@contextmanager
def _start_build(client: DockerClient, name: str, base: str) -> Iterator[Iterator[bytes]]:
    # Not `client.api.build`: that hides its connection, and hanging up is how a build is stopped.
    response = client.api.post(
        f"{client.api.base_url}/v{client.api.api_version}/build",
        params={
            "t": image_tag(name),
            "buildargs": json.dumps({"BASE": base, "NAME": name, **proxy_arguments()}),
            # An index or a proxy may be reachable only as the host reaches it.
            "networkmode": "host",
            "nocache": "1",
            "forcerm": "1",
        },
        data=_archive(recipe(name) | pip_files()),
        headers={"Content-Type": "application/x-tar"},
        stream=True,
    )
    if not response.ok:
        raise DockerException(response.text.strip())
    lines = CancellableStream(response.iter_lines(), response)
    try:
        yield lines
    finally:
        lines.close()


def _archive(files: dict[str, bytes]) -> bytes:
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for name, content in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return buffer.getvalue()


def remove_stage(client: DockerClient, name: str) -> None:
    """Removes the labelled stage of a build: it holds pip's settings, which must not stay."""
    label = f"{STAGE_LABEL}={name}"
    for container in client.api.containers(all=True, filters={"label": label}):
        # The engine is removing the container of a build that was hung up on; it may be gone.
        with suppress(OSError):
            client.api.wait(container["Id"], timeout=_REMOVAL_SECONDS, condition="removed")
    for image in client.api.images(quiet=True, filters={"label": label, "dangling": True}):
        with suppress(APIError):
            client.api.remove_image(image)

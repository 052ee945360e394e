"""Runs one of our recipes on the engine."""

import io
import json
import tarfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from docker import DockerClient
from docker.errors import APIError, DockerException
from docker.types import CancellableStream

from sandloop_executor.images.job import Job
from sandloop_executor.images.pip_settings import pip_files, proxy_arguments
from sandloop_executor.images.recipes import image_tag, recipe
from sandloop_executor.images.registry import error_in

STAGE_LABEL = "sandloop.build-stage"
_REMOVAL_SECONDS = 15
_LONGEST_BUILD = 24 * 3600
_REMEDY = (
    "Check that `pip download pip` works on this machine, since the build uses the same index, "
    "proxy and certificates, and that the base has Python 3.11+ with its venv module. "
    "Then run `sandloop image build`."
)


def build(client: DockerClient, name: str, base: str, job: Job, builder: str) -> None:
    """Builds and tags the image called `name`, on a base that the engine holds.

    No other build may be running under the name `builder`.
    """
    job.raise_if_cancelled()
    stage = f"{name}-{builder}"
    try:
        with _start_build(client, name, base, stage) as lines:
            for event in map(json.loads, job.follow(lambda: filter(None, lines))):
                if reason := error_in(event):
                    job.log(reason)
                    raise job.failure(f"The {name} image could not be built on {base}:", _REMEDY)
                job.log(event.get("stream", ""))
    finally:
        remove_stage(client, stage)


@contextmanager
def _start_build(
    client: DockerClient, name: str, base: str, stage: str
) -> Iterator[Iterator[bytes]]:
    files = recipe(name) | pip_files()
    # The Dockerfile's NAME is both the stage's label and the name of the list of packages.
    files[f"{stage}.txt"] = files.pop(f"{name}.txt")
    # Not `client.api.build`: that hides its connection, and hanging up is how a build is stopped.
    response = client.api.post(
        f"{client.api.base_url}/v{client.api.api_version}/build",
        params={
            "t": image_tag(name),
            "buildargs": json.dumps({"BASE": base, "NAME": stage, **proxy_arguments()}),
            # An index or a proxy may be reachable only as the host reaches it.
            "networkmode": "host",
            "nocache": "1",
            "forcerm": "1",
        },
        data=_archive(files),
        headers={"Content-Type": "application/x-tar"},
        stream=True,
    )
    if not response.ok:
        raise DockerException(response.text.strip())
    with response:
        try:
            yield response.iter_lines()
        finally:
            # For its `close` alone, which SSH does without: it reads a broken stream as ended.
            with suppress(DockerException, OSError):
                CancellableStream(iter(()), response).close()


def _archive(files: dict[str, bytes]) -> bytes:
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for name, content in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return buffer.getvalue()


def remove_stage(client: DockerClient, name: str) -> None:
    """Removes the labelled stage of a build: it holds pip's settings, which must not stay.

    Any other may belong to a build that is running, and goes only once it is too old for that.
    """
    label = f"{STAGE_LABEL}={name}"
    for container in client.api.containers(all=True, filters={"label": label}):
        # The engine is removing the container of a build that was hung up on; it may be gone.
        with suppress(OSError):
            client.api.wait(container["Id"], timeout=_REMOVAL_SECONDS, condition="removed")
    for image in client.api.images(filters={"label": STAGE_LABEL, "dangling": True}):
        if image["Labels"][STAGE_LABEL] == name or time.time() - image["Created"] > _LONGEST_BUILD:
            with suppress(APIError):
                client.api.remove_image(image["Id"])

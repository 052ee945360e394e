"""Gets an image onto the engine, once, however many callers want it."""

import hashlib
import os
import socket
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from docker import DockerClient
from docker.errors import DockerException

from sandloop_executor.errors import ImageError
from sandloop_executor.images.base import ensure_base
from sandloop_executor.images.builder import build
from sandloop_executor.images.job import POLL_SECONDS, Job
from sandloop_executor.images.recipes import IMAGE_NAMES, image_tag
from sandloop_executor.images.registry import PullError, is_present, pull
from sandloop_executor.progress import OnProgress, ignore_progress


def ensure_image(
    client: DockerClient,
    image: str | None,
    *,
    on_progress: OnProgress = ignore_progress,
    cancelled: threading.Event | None = None,
) -> str:
    """The name under which the engine holds `image`, once it does.

    None and the names in `IMAGE_NAMES` mean ours, which are built; any other is pulled.
    Raises `ImageError` if that fails or `cancelled` is set.
    """
    name = image or "default"
    if name not in IMAGE_NAMES:
        with _explaining(name), Job(f"Pulling {name}", on_progress, cancelled) as job:
            _pull_if_missing(client, name, job)
        return name

    tag = image_tag(name)
    with _explaining(tag), Job(f"Building the {name} image", on_progress, cancelled) as job:
        if not is_present(client, tag):
            with _build_lock(job) as builder:
                if not is_present(client, tag):
                    build(client, name, ensure_base(client, job), job, builder)
    return tag


def build_image(
    client: DockerClient,
    name: str = "default",
    *,
    base: str | None = None,
    on_progress: OnProgress = ignore_progress,
    cancelled: threading.Event | None = None,
) -> str:
    """Builds one of our images, even if the engine holds it already, and returns its tag.

    Raises `ConfigurationError` for a name that is not in `IMAGE_NAMES`, and `ImageError` if the
    build fails or `cancelled` is set.
    """
    tag = image_tag(name)
    job = Job(f"Building the {name} image", on_progress, cancelled)
    with _explaining(tag), job, _build_lock(job) as builder:
        if base:
            _pull_if_missing(client, base, job)
        build(client, name, base or ensure_base(client, job), job, builder)
    return tag


def _pull_if_missing(client: DockerClient, image: str, job: Job) -> None:
    if is_present(client, image):
        return
    try:
        pull(client, image, job)
    except PullError as error:
        raise ImageError(
            f"The image {image} is not on this engine and could not be pulled: {error}\n"
            "Check its name, run `docker login` if it is private, or bring it with `docker load`."
        ) from error


@contextmanager
def _build_lock(job: Job) -> Iterator[str]:
    """One lock for all our images, because they share a base, and for all of a user's homes.

    Yields the lock's name, which other users and machines that share the engine do not have.
    """
    import filelock  # Slow to load, and most starts build nothing.

    user = os.getuid() if os.name == "posix" else ""
    lock = filelock.FileLock(Path(tempfile.gettempdir(), f"sandloop-image-build{user}.lock"))
    while True:
        job.raise_if_cancelled()
        try:
            lock.acquire(timeout=POLL_SECONDS)
            break
        except filelock.Timeout:
            job.report("Waiting for another build")
    try:
        yield hashlib.sha256(os.fsencode(f"{socket.gethostname()}{lock.lock_file}")).hexdigest()[:8]
    finally:
        lock.release()


@contextmanager
def _explaining(image: str) -> Iterator[None]:
    try:
        yield
    except (DockerException, OSError) as error:
        raise ImageError(
            f"The image {image} could not be prepared: {error}\n"
            "Check the image's name, that `docker info` answers and that the disk has room."
        ) from error

"""Images that come from elsewhere."""

from typing import Any

from docker import DockerClient
from docker.errors import APIError, NotFound

from sandloop_executor.images.job import Job


class PullError(Exception):
    """The engine could not pull an image. The message is its reason."""


def is_present(client: DockerClient, image: str) -> bool:
    try:
        client.images.get(image)
    except NotFound:  # The SDK tells `ImageNotFound` by words that engines do not share.
        return False
    return True


def error_in(event: dict[str, Any]) -> str | None:
    """Of a pull or a build. API 1.48 deprecates `error`, and Podman may send nothing else."""
    return (event.get("errorDetail") or {}).get("message") or event.get("error")


def pull(client: DockerClient, image: str, job: Job) -> None:
    """Raises `PullError` if the registry cannot be reached or refuses."""
    job.report(f"Asking the registry for {image}")
    layers: dict[str, tuple[int, int]] = {}
    try:
        for event in job.follow(lambda: client.api.pull(image, stream=True, decode=True)):
            if reason := error_in(event):
                raise PullError(reason)
            detail = event.get("progressDetail") or {}
            if event.get("status") == "Downloading" and detail.get("total"):
                layers[event["id"]] = (detail.get("current", 0), detail["total"])
                received, total = map(sum, zip(*layers.values(), strict=True))
                job.report(f"Downloading {image}", received / total)
            elif event.get("status") == "Extracting":
                job.report(f"Unpacking {image}")
    except APIError as error:
        raise PullError(error.explanation) from error

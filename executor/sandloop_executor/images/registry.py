"""Images that come from elsewhere."""

from docker import DockerClient
from docker.errors import APIError, ImageNotFound

from sandloop_executor.images.job import Job


class PullError(Exception):
    """The engine could not pull an image. The message is its reason."""


def is_present(client: DockerClient, image: str) -> bool:
    try:
        client.images.get(image)
    except ImageNotFound:
        return False
    return True


def pull(client: DockerClient, image: str, job: Job) -> None:
    """Raises `PullError` if the registry cannot be reached or refuses."""
    job.report(f"Asking the registry for {image}")
    layers: dict[str, tuple[int, int]] = {}
    try:
        for event in job.follow(lambda: client.api.pull(image, stream=True, decode=True)):
            if "error" in event:
                raise PullError(event["error"])
            detail = event.get("progressDetail") or {}
            if event.get("status") == "Downloading" and detail.get("total"):
                layers[event["id"]] = (detail.get("current", 0), detail["total"])
                received, total = map(sum, zip(*layers.values(), strict=True))
                job.report(f"Downloading {image}", received / total)
            elif event.get("status") == "Extracting":
                job.report(f"Unpacking {image}")
    except APIError as error:
        raise PullError(error.explanation) from error

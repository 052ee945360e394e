"""Reaching a Docker engine. All of this blocks, so it runs in threads."""

import os
from functools import partial
from typing import TYPE_CHECKING, Any

from ..errors import SandboxError

if TYPE_CHECKING:
    from docker import DockerClient

_DEFAULT_SOCKET = "/var/run/docker.sock"
_CHOOSERS = ("DOCKER_HOST", "DOCKER_CONTEXT")
_SETTINGS = ("DOCKER_CONFIG", "DOCKER_TLS_VERIFY", "DOCKER_CERT_PATH")

_clients: dict[tuple[object, ...], "DockerClient"] = {}


class NoDocker(SandboxError):
    """Docker is not to be had here, and the user has not asked for a particular engine."""


def is_named() -> bool:
    return any(map(os.environ.get, _CHOOSERS))


def connect() -> "DockerClient":
    """The client for the engine that the environment names. Raises SandboxError."""
    key = (os.getpid(), *map(os.environ.get, _CHOOSERS + _SETTINGS))
    # No lock: one engine that hangs would hold up the others, and a fork could inherit it held.
    return _clients.get(key) or _clients.setdefault(key, _new_client())


def unreachable(error: BaseException) -> SandboxError:
    while cause := error.__cause__ or error.__context__:
        error = cause
    why = getattr(error, "strerror", None) or error
    if is_named():
        name = next(filter(os.environ.get, _CHOOSERS))
        return SandboxError(
            f"No Docker engine answers at {os.environ[name]} ({name}): {why}. "
            f"Start it, or unset {name}."
        )
    remedy = "Join the docker group" if isinstance(error, PermissionError) else "Start Docker"
    return NoDocker(f"No Docker engine answers: {why}. {remedy}, or set DOCKER_HOST.")


def _new_client() -> "DockerClient":
    import docker
    from docker.constants import MINIMUM_DOCKER_API_VERSION

    podman = f"{os.environ.get('XDG_RUNTIME_DIR', '/run')}/podman/podman.sock"
    # Given a version, the SDK sends nothing yet, so the client can be put right first.
    options: dict[str, Any] = {"max_pool_size": 64, "version": MINIMUM_DOCKER_API_VERSION}
    try:
        if not is_named() and not os.path.exists(_DEFAULT_SOCKET) and os.path.exists(podman):
            client = docker.DockerClient(f"unix://{podman}", **options)
        else:
            client = docker.from_env(**options)
        api: Any = client.api
        # `requests` would let REQUESTS_CA_BUNDLE take the place of the engine's own authority.
        api.request = partial(api.request, verify=api.verify)
        api._version = api.version(api_version=False)["ApiVersion"]
    except (docker.errors.DockerException, OSError) as error:
        raise unreachable(error) from None
    return client

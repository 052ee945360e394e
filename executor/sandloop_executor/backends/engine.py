"""Reaching a Docker engine. All of this blocks, so it runs in threads."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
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


@dataclass(frozen=True, slots=True)
class Engine:
    version: str
    is_podman: bool
    default_runtime: str


def is_named() -> bool:
    return any(map(os.environ.get, _CHOOSERS))


def connect() -> "DockerClient":
    """The client for the engine that the environment names. Raises SandboxError."""
    key = (os.getpid(), *map(os.environ.get, _CHOOSERS + _SETTINGS))
    # No lock: one engine that hangs would hold up the others, and a fork could inherit it held.
    return _clients.get(key) or _clients.setdefault(key, _new_client())


@cache
def vet(client: "DockerClient") -> Engine:
    """Raises SandboxError for an engine that cannot hold a sandbox, and OSError for a dead one."""
    info = client.info()
    unfit = SandboxError if is_named() else NoDocker
    if info["OSType"] != "linux":
        raise unfit("The Docker engine runs Windows containers. Switch it to Linux containers.")
    is_podman = "BuildahVersion" in info
    # An engine that lacks a cgroup controller starts the container anyway, without that limit.
    holds_limits = info.get("MemoryLimit") and info.get("PidsLimit")
    if is_podman:  # Its flags tell only of the machine, and only of cgroup v1.
        holds_limits = info.get("CgroupVersion") == "2" or (holds_limits and not info["Rootless"])
    if not holds_limits:
        raise unfit(
            "The Docker engine cannot limit memory and processes. Enable the memory and pids "
            "cgroup controllers; a rootless engine needs cgroup v2 and systemd for that."
        )
    return Engine(info["ServerVersion"], is_podman, info["DefaultRuntime"])


def unreachable(error: BaseException) -> SandboxError:
    # The SDK learns of a missing package from a NameError, which says less than its own message.
    while (cause := error.__cause__ or error.__context__) and not isinstance(cause, NameError):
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
    try:
        client = _configured_client()
        api: Any = client.api
        # `requests` would let REQUESTS_CA_BUNDLE take the place of the engine's own authority.
        api.request = partial(_failing_as_oserror, api.request, verify=api.verify)
        if api.base_url == "http+docker://ssh":
            # The SDK keeps an idle channel for each URL, and a server allows ten in all.
            pool = api._custom_adapter.get_connection(api.base_url)
            api._custom_adapter.get_connection = lambda *_: pool
        # Unlike /version, this runs no programs on the engine.
        pong = api.get(f"{api.base_url}/_ping", timeout=api.timeout)
        pong.raise_for_status()
        api._version = pong.headers.get("Api-Version") or api._retrieve_server_version()
    except Exception as error:  # paramiko's, or for a damaged context, a bare one.
        raise unreachable(error) from None
    return client


def _configured_client() -> "DockerClient":
    import docker
    from docker.constants import MINIMUM_DOCKER_API_VERSION

    # Given a version, the SDK sends nothing yet, so the client can be put right first.
    options: dict[str, Any] = {"max_pool_size": 64, "version": MINIMUM_DOCKER_API_VERSION}
    if not os.environ.get("DOCKER_HOST"):
        context = docker.ContextAPI.get_context(os.environ.get("DOCKER_CONTEXT"))
        if context is None and is_named():  # The SDK would take the default engine instead.
            raise LookupError("`docker context ls` has no such context")
        podman = f"{os.environ.get('XDG_RUNTIME_DIR', '/run')}/podman/podman.sock"
        is_chosen = is_named() or (context is not None and context.name != "default")
        if not is_chosen and not os.path.exists(_DEFAULT_SOCKET) and os.path.exists(podman):
            return docker.DockerClient(f"unix://{podman}", **options)
    return docker.from_env(**options)


def _failing_as_oserror(request: Callable[..., object], /, *args: object, **options: object) -> Any:
    try:
        return request(*args, **options)
    except OSError:
        raise
    except Exception as error:  # Named pipes and SSH channels fail with errors of their own.
        raise ConnectionError(error) from error

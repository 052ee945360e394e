"""What the operator of a server sets. docs/service.md gives each one's meaning."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from sandloop_executor.errors import ConfigurationError
from sandloop_executor.options import MIB, count, positive

from ..task.options import TaskOptions


@dataclass(frozen=True, slots=True)
class Capacity:
    """The server's own limits. Sizes are in bytes, and times in seconds."""

    pool: int = 4
    max_queue: int = 100
    max_sandboxes: int = 16
    max_runs: int = 4
    max_streams: int = 200
    max_body: int = 8 * MIB
    max_upload: int = 256 * MIB
    idle: float = 900
    drain: float = 25

    def __post_init__(self) -> None:
        for name in ("pool", "max_queue", "max_sandboxes", "max_runs", "max_streams"):
            count(name, getattr(self, name), least=1)
        for name in ("max_body", "max_upload", "idle", "drain"):
            positive(name, getattr(self, name))


@dataclass(frozen=True, slots=True)
class ServiceConfig:
    token: str = field(repr=False)
    allowed_hosts: Sequence[str] = ()
    """The names that clients reach it by, besides `localhost` and plain addresses."""
    capacity: Capacity = field(default_factory=Capacity)
    options: TaskOptions = field(default_factory=TaskOptions, repr=False)
    """Those of every sandbox and run, unless a request narrows them."""

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[!-~]+", self.token):
            raise ConfigurationError(
                "SANDLOOP_TOKEN must be printable ASCII with no spaces, since it travels in a "
                "header. Unset it to have one made."
            )
        for name in self.allowed_hosts:
            if not re.fullmatch(r"[\w.-]+", name, re.ASCII):
                raise ConfigurationError(
                    f"--allowed-host takes a name with no scheme, port or wildcard, not {name!r}."
                )

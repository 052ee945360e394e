"""A sandbox's options: as callers write them, and as checked settings."""

import difflib
import math
import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self, TypedDict

from .errors import ConfigurationError
from .network.allowlist import AllowList

KIB, MIB, GIB = 2**10, 2**20, 2**30
BACKENDS = ("docker", "native", "kubernetes", "host")


class SandboxOptions(TypedDict, total=False):
    """The keyword arguments of `Sandbox`. docs/sandbox.md gives each one's meaning and default."""

    backend: str | None
    image: str | None
    runtime: str | None
    namespace: str | None
    pod_template: str | os.PathLike[str] | Mapping[str, Any] | None
    start_timeout: float | None
    work_dir: str | os.PathLike[str] | None
    kernel: bool
    timeout: float
    memory: int | str
    cpus: float
    processes: int
    max_output: int | str
    allow: Iterable[str]
    install: bool
    env: Mapping[str, str]


@dataclass(frozen=True, slots=True)
class Settings:
    backend: str | None
    image: str | None
    runtime: str | None
    namespace: str | None
    pod_template: Mapping[str, Any] | None
    start_timeout: float | None
    work_dir: Path | None
    kernel: bool
    timeout: float
    memory: int
    cpus: float
    processes: int
    max_output: int
    allow: AllowList
    install: bool
    env: Mapping[str, str]
    warm: bool = True
    """Whether an interpreter with the data libraries is worth loading."""
    own_packages: bool = False
    """Whether the guest has a folder for packages even though it may not install any."""

    @classmethod
    def of(cls, options: SandboxOptions) -> Self:
        """Raises ConfigurationError, naming the option at fault."""
        for name in options.keys() - SandboxOptions.__annotations__.keys():
            raise ConfigurationError(
                unknown("sandbox option", name, SandboxOptions.__annotations__)
            )
        patience = options.get("start_timeout")
        settings = cls(
            backend=options.get("backend") or os.environ.get("SANDLOOP_BACKEND") or None,
            image=_name("image", options.get("image")),
            runtime=_name("runtime", options.get("runtime")),
            namespace=_namespace(options.get("namespace")),
            pod_template=_pod_template(options.get("pod_template")),
            start_timeout=None if patience is None else positive("start_timeout", patience),
            work_dir=_folder(options.get("work_dir")),
            kernel=_switch("kernel", options.get("kernel", False)),
            timeout=positive("timeout", options.get("timeout", 60)),
            memory=size("memory", options.get("memory", 4 * GIB), least=64 * MIB),
            cpus=positive("cpus", options.get("cpus", 2), least=0.01),
            processes=count("processes", options.get("processes", 256), least=32),
            max_output=size("max_output", options.get("max_output", MIB), least=KIB),
            allow=AllowList(options.get("allow") or ()),
            install=_switch("install", options.get("install", False)),
            env=_variables(options.get("env") or {}),
        )
        settings._check_together()
        return settings

    def with_work_dir(self, work_dir: str | os.PathLike[str]) -> Self:
        return replace(self, work_dir=_folder(work_dir))

    def placement(self) -> SandboxOptions:
        """The options that put another sandbox of the same backend on the same image and nodes."""
        return {
            "image": self.image,
            "runtime": self.runtime,
            "namespace": self.namespace,
            "pod_template": self.pod_template,
            "start_timeout": self.start_timeout,
        }

    @property
    def disk_sizes(self) -> tuple[int, int, int]:
        """Of the work directory, /tmp and /dev/shm. Files live in memory, and get half of it."""
        part = self.memory // 64
        return 24 * part, 7 * part, part

    @property
    def quota(self) -> int:
        return self.disk_sizes[0]

    def _check_together(self) -> None:
        if self.backend not in (None, *BACKENDS):
            raise ConfigurationError(unknown("backend", str(self.backend), BACKENDS))
        if (self.image or self.runtime) and self.backend in ("native", "host"):
            raise ConfigurationError(
                f"The {self.backend} backend runs on this Python environment and takes no image "
                "or runtime. Leave them out, or use the docker backend."
            )
        for name in ("namespace", "pod_template", "start_timeout"):
            if getattr(self, name) is not None and self.backend != "kubernetes":
                raise ConfigurationError(
                    f"`{name}` is for pods. Leave it out, or use the kubernetes backend."
                )
        if self.backend == "host" and self.allow:
            raise ConfigurationError(
                "The host backend cannot hold code to an allow-list: its network is always open. "
                "Leave `allow` out, or use another backend."
            )


def unknown(kind: str, name: str, known: Iterable[str]) -> str:
    known = list(known)
    close = difflib.get_close_matches(name, known, n=1)
    remedy = f"Did you mean {close[0]!r}?" if close else f"Choose from: {', '.join(known)}."
    return f"There is no {kind} {name!r}. {remedy}"


def positive(name: str, value: float, least: float = 0) -> float:
    is_number = isinstance(value, int | float) and not isinstance(value, bool)
    if not is_number or not math.isfinite(value) or value <= 0 or value < least:
        bound = f"of at least {least}" if least else "above 0"
        raise ConfigurationError(f"`{name}` must be a number {bound}, not {value!r}.")
    return value


def count(name: str, value: int, least: int) -> int:
    if type(value) is not int or value < least:
        raise ConfigurationError(
            f"`{name}` must be a whole number of at least {least}, not {value!r}."
        )
    return value


def format_size(size: float) -> str:
    for unit, factor in (("GiB", GIB), ("MiB", MIB), ("KiB", KIB)):
        if size >= factor:
            return f"{round(size / factor, 1):g} {unit}"
    return f"{size:g} bytes"


def _switch(name: str, value: bool) -> bool:
    if not isinstance(value, bool):  # The text "false" would otherwise turn it on.
        raise ConfigurationError(f"`{name}` must be True or False, not {value!r}.")
    return value


def _name(name: str, value: str | None) -> str | None:
    if not isinstance(value, str | None):
        raise ConfigurationError(f"`{name}` must be a name, not {value!r}.")
    return value


def _namespace(value: str | None) -> str | None:
    if _name("namespace", value) is not None and not re.fullmatch(r"[a-z0-9-]{1,63}", str(value)):
        raise ConfigurationError(
            f"`namespace` must be up to 63 small letters, digits and hyphens, not {value!r}."
        )
    return value


def _pod_template(source: object) -> Mapping[str, Any] | None:
    if source is None:
        return None
    from .backends.kubernetes import template

    return template.load(source)


def size(name: str, value: int | str, least: int) -> int:
    match = re.fullmatch(r"(\d+(?:\.\d+)?) ?(?:([kmgt])i?)?b?", str(value).strip().lower())
    amount = int(float(match[1]) * KIB ** " kmgt".index(match[2] or " ")) if match else 0
    if amount < least:
        raise ConfigurationError(
            f"`{name}` must be a size such as '512m' or '2g', and at least {format_size(least)}, "
            f"not {value!r}."
        )
    return amount


def _folder(work_dir: str | os.PathLike[str] | None) -> Path | None:
    if not isinstance(work_dir, str | os.PathLike | None):
        raise ConfigurationError(f"`work_dir` must be a path, not {work_dir!r}.")
    path = None if work_dir is None else Path(work_dir).expanduser().resolve()
    if path and path.exists() and not path.is_dir():
        raise ConfigurationError(f"The work directory {path} is a file. Name a folder.")
    return path


def _variables(env: Mapping[str, str]) -> dict[str, str]:
    if not isinstance(env, Mapping):
        raise ConfigurationError(f"`env` must be a mapping, not a {type(env).__name__}.")
    for name, value in env.items():
        is_text = isinstance(name, str) and isinstance(value, str)
        if not is_text or not re.fullmatch(r"[^=\0]+", name) or "\0" in value:
            raise ConfigurationError(f"`env` must map variable names to text; {name!r} does not.")
    if "SANDLOOP_POD" in env:
        raise ConfigurationError("The variable SANDLOOP_POD is the guest's own. Leave it out.")
    return dict(env)

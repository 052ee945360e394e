"""Where AutoGen's settings ask for code to run, as options of a `Sandbox`."""

import os
from collections.abc import Sequence
from typing import NamedTuple

from sandloop_executor.options import SandboxOptions

AUTOGENS_IMAGE = "python:3-slim"
"""AutoGen's default, which asks for no version in particular. Ours has more, and no pull."""

_OPEN = (
    "Code that AutoGen would run on this machine runs in a sandbox, which can reach the public "
    "internet and install packages. Give `allow` to narrow that."
)


class Places(NamedTuple):
    options: Sequence[SandboxOptions]
    """To be tried in order."""
    notice: str | None = None


def locally(options: SandboxOptions) -> Places:
    """No container and an open network, as nearly as is safe. The user's own options win."""
    backend = options.get("backend") or os.environ.get("SANDLOOP_BACKEND")
    if backend == "host":
        return Places([options])
    # Behind a proxy with no DNS, only hosts that are named can be reached.
    opened: SandboxOptions = {"allow": ["public", "yahoo-finance"], "install": True, **options}
    notice = None if "allow" in options else _OPEN
    if backend or options.get("image") or options.get("runtime"):
        return Places([opened], notice)
    return Places([{**opened, "backend": name} for name in ("native", "docker")], notice)


def in_docker(images: Sequence[str | None], options: SandboxOptions) -> Places:
    """The first of these images that can be had. None is Sandloop's own."""
    ours: SandboxOptions = {"backend": "docker", **options}
    return Places(
        [ours if it in (None, AUTOGENS_IMAGE) else {**ours, "image": it} for it in images]
    )

"""Backends. Each is a module with `async def start(launch) -> Link`, and does nothing else."""

import os
from importlib import import_module

from ..errors import SandboxError
from .engine import NoDocker
from .link import Launch, Link, Place

__all__ = ["Launch", "Link", "Place", "start_guest"]


async def start_guest(launch: Launch) -> Link:
    """Start on the backend that was asked for, or else on the best one that works here."""
    settings = launch.settings
    if name := settings.backend or ("docker" if settings.image or settings.runtime else None):
        return await _start(name, launch)
    try:
        return await _start("docker", launch)
    except NoDocker as no_docker:
        try:
            return await _start("native", launch)
        except SandboxError as no_native:
            said = f"No sandbox can start here.\n  docker: {no_docker}\n  native: {no_native}"
            if hasattr(os, "fork"):
                said += '\nTo run code with no protection at all, ask for backend="host".'
            raise SandboxError(said) from None


async def _start(name: str, launch: Launch) -> Link:
    link: Link = await import_module(f".{name}", __name__).start(launch)
    return link

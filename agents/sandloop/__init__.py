"""A model writes code, a sandbox runs it, and the loop ends when the result is checked.

Each name is imported on first use, so a program pays only for the parts that it takes.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ._public import *  # noqa: F403

_MODULES = {
    "sandloop_executor.blocking": "Sandbox SandboxPool",
    "sandloop_executor.errors": "ConfigurationError ImageError SandboxError SandloopError",
    "sandloop_executor.pool": "AsyncSandboxPool",
    "sandloop_executor.progress": "Progress",
    "sandloop_executor.result": "ExecutionResult",
    "sandloop_executor.sandbox": "AsyncSandbox",
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names.split()}

__all__ = sorted(_HOMES)


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'sandloop' has no attribute {name!r}")
    globals()[name] = value = getattr(import_module(_HOMES[name]), name)
    return value


def __dir__() -> list[str]:
    return __all__

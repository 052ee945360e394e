"""The exit codes."""

from sandloop_executor.errors import ConfigurationError, SandloopError

SUCCEEDED, FAILED, MISCONFIGURED, BROKEN, INTERRUPTED = 0, 1, 2, 3, 130


def code_for(error: SandloopError) -> int:
    return MISCONFIGURED if isinstance(error, ConfigurationError) else BROKEN

"""The exit codes."""

from sandloop_executor.errors import ConfigurationError, SandloopError

SUCCEEDED, FAILED, MISCONFIGURED, BROKEN, INTERRUPTED = 0, 1, 2, 3, 130
NOT_THE_PROGRAM = 125
"""Any failure of `exec` itself, whose other codes are the program's."""
BROKEN_PIPE = 141


def code_for(error: SandloopError) -> int:
    return MISCONFIGURED if isinstance(error, ConfigurationError) else BROKEN

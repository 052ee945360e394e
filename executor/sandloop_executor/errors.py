"""Broken infrastructure and bad configuration. Code that fails is a result, never one of these."""


class SandloopError(Exception):
    """The base of every Sandloop error. The message names the cause and the remedy."""


class ConfigurationError(SandloopError, ValueError):
    """An option, a file or a credential that the caller gave cannot be used."""


class SandboxError(SandloopError):
    """A sandbox could not be started or reached."""


class ImageError(SandboxError):
    """An image is missing and could not be built or pulled."""


class SandboxLostError(SandboxError):
    """A sandbox was taken away through no fault of its code, so the work may be tried again.

    Its next call gets a new one, with the files from before the block that was cut short.
    """

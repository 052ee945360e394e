"""Libraries that only some features need."""

from collections.abc import Iterator
from contextlib import contextmanager

from .errors import ConfigurationError


class MissingExtraError(ConfigurationError):
    """A feature's libraries are not installed."""


@contextmanager
def needing(extra: str, feature: str) -> Iterator[None]:
    """Around the imports of what `extra` installs."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f"{feature} needs the package {error.name}. Run: pip install 'sandloop[{extra}]'"
        ) from None

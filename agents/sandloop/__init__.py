"""A model writes code, a sandbox runs it, and the loop ends when the result is checked.

Each name is imported on first use. `__init__.pyi` lists them.
"""

from .lazy import lazily

__all__, __getattr__ = lazily(globals())


def __dir__() -> list[str]:
    return __all__

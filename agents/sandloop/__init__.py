"""A model writes code, a sandbox runs it, and the loop ends when the result is checked.

Each name is imported on first use. `__init__.pyi` lists them.
"""

from .lazy import lazily

__all__, _load = lazily(globals())


def __getattr__(name: str) -> object:
    if name not in __all__:
        from .absent import absence_of

        if advice := absence_of(name):
            raise ImportError(advice)  # `from ... import` would hide an AttributeError's text.
    return _load(name)


def __dir__() -> list[str]:
    return __all__

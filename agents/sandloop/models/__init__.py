"""Models: choosing one, opening it, and streaming its replies. Importing this loads no SDK."""

from ..lazy import lazily

__all__, __getattr__ = lazily(globals())

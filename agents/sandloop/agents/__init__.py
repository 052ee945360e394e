"""Agents: the participants of a conversation."""

from ..lazy import lazily

__all__, __getattr__ = lazily(globals())

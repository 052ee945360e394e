"""Changing the history that an agent replies to. AutoGen's programs import these two modules."""

from . import transform_messages, transforms

__all__ = ["transform_messages", "transforms"]

"""Whether a picture shows anything. Axes, grid lines, labels and a legend alone do not count."""

from __future__ import annotations

from . import drawings, pixels


def look_at(paths: list[str]) -> list[str]:
    """What is wrong with each picture, or nothing."""
    return [(drawings if it.lower().endswith(".svg") else pixels).look(it) for it in paths]

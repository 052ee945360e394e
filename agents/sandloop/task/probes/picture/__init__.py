"""Whether a picture shows anything. Axes, grid lines, labels and a legend alone do not count."""

from __future__ import annotations

from . import drawings, pages, pixels

_LOOKS = {"svg": drawings.look, "pdf": pages.look}


def look_at(paths: list[str]) -> list[str]:
    """What is wrong with each picture, or nothing."""
    return [_LOOKS.get(it.lower().rpartition(".")[2], pixels.look)(it) for it in paths]

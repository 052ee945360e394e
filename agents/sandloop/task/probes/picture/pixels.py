"""Telling a blank picture by its pixels, which holds for whichever library drew them."""

from __future__ import annotations

from typing import Any

VISIBLE = 12
"""The least difference, out of 255, that counts as another colour."""


def look(path: str) -> str:
    """What is wrong with the picture, or nothing."""
    try:
        import numpy
        from PIL import Image
    except ImportError:
        return ""
    try:
        with Image.open(path) as file:
            picture = file.convert("RGBA")
    except (OSError, ValueError):
        return "is not a valid image"
    picture = Image.alpha_composite(Image.new("RGBA", picture.size, "white"), picture)
    picture = picture.reduce(max(picture.size) // 2000 + 1).convert("RGB")
    return "is a blank figure" if is_blank(numpy.asarray(picture).astype("int16")) else ""


def is_blank(pixels: Any) -> bool:
    ink = differs(pixels, pixels[0, 0])
    panels = [pixels[box] for box in find_panels(ink)]
    if not panels:
        return not ink.any()
    largest = max(panel.size for panel in panels)
    # A much smaller one is a legend or a colour bar beside the axes.
    return all(is_empty(panel) for panel in panels if panel.size > largest / 4)


def find_panels(ink: Any) -> list[tuple[slice, slice]]:
    """Where the axes are: the boxes that long straight strokes make. Letters have none."""
    height, width = ink.shape
    strokes = long_runs(ink, width // 10) | long_runs(ink.T, height // 10).T
    return [
        (rows, columns)
        for rows in spans(strokes.any(axis=1), height // 10)
        for columns in spans(strokes[rows].any(axis=0), width // 10)
    ]


def is_empty(panel: Any) -> bool:
    import numpy

    edge = max(panel.shape) // 100 + 2
    inside = panel[edge:-edge, edge:-edge]
    if min(inside.shape) < 3:
        return False
    face = numpy.median(inside.reshape(-1, 3), axis=0)
    ink = differs(inside, face)
    grey = ink & (numpy.ptp(inside, axis=2) < 2 * VISIBLE)
    # Each rule is widened by a pixel, for its smoothed edges.
    across, down = (numpy.convolve(grey.mean(axis) > 0.3, [1, 1, 1], "same") > 0 for axis in (1, 0))
    grid = across[:, None] | down
    if numpy.ptp(face) >= 2 * VISIBLE or (ink & grid).mean() > 0.2:  # Filled, or bars in grey.
        return False
    rows, columns = numpy.nonzero(ink & ~(grid & grey))
    if not len(rows):
        return True
    # Axes are scaled to their data, which so reaches across them or sits in their middle.
    places = (rows / ink.shape[0], columns / ink.shape[1])
    extents = [(place.min(), place.max()) for place in places]
    is_small = all(end - start < 0.5 for start, end in extents)
    return is_small and not all(start < 0.55 and end > 0.45 for start, end in extents)


def differs(pixels: Any, colour: Any) -> Any:
    return abs(pixels - colour).max(axis=2) > VISIBLE


def long_runs(ink: Any, length: int) -> Any:
    """The ink that is part of an unbroken horizontal run of this length."""
    import numpy

    def window_sums(mask: Any, padding: tuple[int, int]) -> Any:
        total = numpy.pad(mask, ((0, 0), padding)).cumsum(axis=1)
        return total[:, length:] - total[:, :-length]

    length = max(length, 1)
    starts = window_sums(ink, (1, length - 1)) == length
    return window_sums(starts, (length, 0)) > 0


def spans(present: Any, least: int) -> list[slice]:
    import numpy

    at = numpy.flatnonzero(present)
    # A grid in the colour of the page cuts the axes with gaps this narrow.
    groups = numpy.split(at, numpy.flatnonzero(numpy.diff(at) > least // 10 + 2) + 1)
    return [slice(group[0], group[-1] + 1) for group in groups if len(group) > least]

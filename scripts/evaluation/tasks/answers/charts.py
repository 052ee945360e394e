"""Answers that are charts, judged by measuring the picture. Its text is not read."""

import io
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from PIL import Image, ImageFilter

_STROKE = 1 / 60
"""Of the picture's shorter side. Whatever is thinner is text, an axis or a grid line."""
_PAPER = 225
"""Whatever is this light in every channel is background."""
_TOLERANCE = 0.025
"""Of the largest value: a few pixels at the usual size."""


@dataclass(frozen=True)
class Bars:
    """Upright or lying, in any order and any colours."""

    value: pd.Series

    def fault(self, content: bytes) -> str | None:
        if (picture := _picture(content)) is None:
            return "not a picture"
        filled = _filled(picture)
        for upright in (filled, np.rot90(filled)):
            if _is_in_proportion(_bar_heights(upright), self.value):
                return None
        return "no bars in proportion to the values"


@dataclass(frozen=True)
class Pie:
    value: pd.Series

    def fault(self, content: bytes) -> str | None:
        if (picture := _picture(content)) is None:
            return "not a picture"
        filled = _filled(picture)
        if not _is_disc(filled):
            return "no pie"
        _, areas = np.unique(np.asarray(picture)[filled] @ [1 << 16, 1 << 8, 1], return_counts=True)
        slices = areas[areas > areas.sum() / 50]  # The rest is text and blended edges.
        return None if _is_in_proportion(slices, self.value) else "slices of other sizes"


def _picture(content: bytes) -> Image.Image | None:
    try:
        picture = Image.open(io.BytesIO(content)).convert("RGBA")
    except (OSError, Image.DecompressionBombError):
        return None
    return Image.alpha_composite(Image.new("RGBA", picture.size, "white"), picture).convert("RGB")


def _filled(picture: Image.Image) -> NDArray[np.bool_]:
    """Where the picture has areas of colour, as opposed to strokes."""
    ink = Image.fromarray(np.asarray(picture).min(axis=2) < _PAPER).convert("L")
    neighbourhood = ImageFilter.BoxBlur(int(min(picture.size) * _STROKE / 2))
    cores = ink.filter(neighbourhood).point(lambda level: 255 * (level == 255))
    return np.asarray(cores.filter(neighbourhood)) > 0


def _bar_heights(filled: NDArray[np.bool_]) -> list[float]:
    rows = np.flatnonzero(filled.any(axis=1))
    if not rows.size:
        return []
    # Only what stands on the base line counts, which leaves out a legend.
    heights = filled[rows[-1] :: -1].cumprod(axis=0).sum(axis=0)
    stretches = np.split(heights, np.flatnonzero(np.diff(heights > 0)) + 1)
    return [float(np.median(stretch)) for stretch in stretches if stretch[0]]


def _is_disc(filled: NDArray[np.bool_]) -> bool:
    points = np.argwhere(filled)
    if not points.size:
        return False
    radius = np.sqrt(len(points) / np.pi)
    return bool(np.mean(np.hypot(*(points - points.mean(axis=0)).T) < radius * 1.05) > 0.95)


def _is_in_proportion(sizes: ArrayLike, values: pd.Series) -> bool:
    found, expected = np.sort(sizes), np.sort(values)
    return len(found) == len(expected) and np.allclose(
        found / found[-1], expected / expected[-1], rtol=0, atol=_TOLERANCE
    )

"""A run as a Python script."""

import re

from ..recording import Recording
from ..text import inert
from .cells import Code, Prose, cells_of

_DRAWS = re.compile(r"\b(?:matplotlib|seaborn|pylab)\b|\.plot\b")
_CLOSE_FIGURES = """
# Each block began with no figure open.
import matplotlib.pyplot
matplotlib.pyplot.close("all")
"""


def render(recording: Recording) -> str:
    cells = cells_of(recording)
    blocks = [cell for cell in cells if isinstance(cell, Code) and cell.execution]
    drawing = [block for block in blocks if _DRAWS.search(block.source)]
    parts = []
    for cell in cells:
        if isinstance(cell, Prose):
            parts.append(_comment(cell))
        else:
            parts.append(cell.source + _CLOSE_FIGURES * any(cell is it for it in drawing[:-1]))
    uses_display = any(re.search(r"\bdisplay\(", block.source) for block in blocks)
    if uses_display and recording.history.created.options.get("kernel"):
        parts.insert(1, "display = print  # A kernel has this built in.\n")
    return "\n".join(parts)


def _comment(prose: Prose) -> str:
    lines = inert("%% " * prose.is_heading + prose.text).splitlines()
    return "".join(f"# {line}".rstrip() + "\n" for line in lines)

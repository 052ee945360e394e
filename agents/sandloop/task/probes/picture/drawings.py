"""Whether an SVG file shows anything. Only matplotlib's are judged: it names their parts."""

from __future__ import annotations

import re
from xml.etree import ElementTree

_DRAWS = ("path", "use", "image", "text", "polygon")


def look(path: str) -> str:
    """What is wrong with the drawing, or nothing."""
    try:
        root = ElementTree.parse(path).getroot()
    except (ElementTree.ParseError, ValueError, LookupError):
        return "is not a valid image"
    figures = [it for it in root if kind_of(it) == "figure"]
    return "is a blank figure" if figures and all(map(is_blank, figures)) else ""


def is_blank(group: ElementTree.Element) -> bool:
    """`group` is a figure or a pair of axes."""
    parts = list(group)
    if parts and kind_of(parts[0]) == "patch" and is_frame(parts[0], corners=4):
        del parts[0]
    for part in parts:
        kind = kind_of(part)
        if kind == "axes":
            if not is_blank(part):
                return False
        elif kind == "text":
            # Beside a scale it is a title. Without one, it may be all that was meant to be drawn.
            if not any(kind_of(it) == "matplotlib.axis" for it in group.iter()):
                return False
        elif kind == "patch" and is_frame(part, corners=2):
            continue
        elif kind not in ("matplotlib.axis", "legend") and draws(part):
            return False
    return True


def is_frame(patch: ElementTree.Element, corners: int) -> bool:
    """A background or a spine: straight, and not clipped to the axes as data is."""
    return all(
        "clip-path" not in it.attrib and len(re.findall("[MLCQ]", it.get("d", ""))) <= corners
        for it in patch
    )


def draws(element: ElementTree.Element) -> bool:
    tag = element.tag.rpartition("}")[2]
    if tag in _DRAWS:
        return tag != "path" or bool(re.search("[LCQ]", element.get("d", "")))
    return tag != "defs" and any(map(draws, element))


def kind_of(element: ElementTree.Element) -> str:
    return element.get("id", "").rpartition("_")[0]

"""Building HTML in which text stays text: whatever is not an `Html` is escaped."""

import html
from collections.abc import Iterable

from markdown_it import MarkdownIt
from rich.console import Console
from rich.syntax import Syntax

from ..text import inert

_LONGEST_HIGHLIGHTED = 50_000


class Html(str):
    """Markup that is known to be safe."""


def tag(name: str, *content: str | None, **attributes: str) -> Html:
    """An element. `name` may end in its classes, as in `p.note`."""
    name, *classes = name.split(".")
    attributes |= {"class": " ".join(classes)} if classes else {}
    written = "".join(f' {key}="{html.escape(inert(it))}"' for key, it in attributes.items())
    return Html(f"<{name}{written}>" + ("" if name == "img" else f"{joined(content)}</{name}>"))


def joined(parts: Iterable[str | None]) -> Html:
    return Html(
        "".join(it if isinstance(it, Html) else html.escape(inert(it or "")) for it in parts)
    )


def highlighted(code: str, language: str) -> Html:
    """Each token has the class of its colour in a terminal."""
    code = inert(code)
    if len(code) > _LONGEST_HIGHLIGHTED:
        return joined([code])
    text = Syntax("", language or "text", theme="ansi_light").highlight(code)
    return joined(
        tag(f"span.c{style.color.number}", piece) if style and style.color else piece
        for piece, style, _ in text.render(Console())
    )


def markdown(text: str) -> Html:
    """With no tags, links or pictures: those stay as they were written."""
    options = {"html": False, "highlight": lambda code, language, _: highlighted(code, language)}
    parser = MarkdownIt("commonmark", options).enable("table")
    return Html(parser.disable(["image", "link", "autolink", "reference"]).render(inert(text)))

"""What a kernel's cell displays. Pictures and pages become files, and the rest is printed.

This happens in the kernel itself, so that a display stays in order with the prints around it.
"""

from __future__ import annotations

import base64
import itertools
import json
import os
import re
import sys
from typing import Any

_WORK_DIR = os.environ["SANDLOOP_WORK_DIR"]
_PICTURES = {
    "image/png": "png",
    "image/jpeg": "jpg",
    "image/gif": "gif",
    "image/webp": "webp",
    "image/svg+xml": "svg",
    "application/pdf": "pdf",
}


def take_over(shell: Any) -> None:
    shell.display_pub.publish = lambda data, *arguments, **options: _show(data)
    shell.displayhook.write_format_data = lambda data, metadata=None: _show(data)
    pictures = shell.display_formatter.formatters["image/png"]
    pictures.for_type_by_name("matplotlib.figure", "Figure", _as_png)
    shell.events.register("post_run_cell", _show_figures)


def _as_png(figure: Any) -> Any:
    return __import__("sandloop_figures").as_png(figure)


def _show_figures(result: object) -> None:
    """As in a notebook, the figures that a cell leaves open are shown."""
    pyplot = sys.modules.get("matplotlib.pyplot")
    if pyplot and pyplot.get_fignums() and "sandloop_figures" in pyplot.get_backend():
        pyplot.show()


def _show(forms: dict[str, Any]) -> None:
    for form, extension in _PICTURES.items():
        if form in forms:
            data = forms[form]
            if isinstance(data, str):
                data = data.encode() if extension == "svg" else base64.b64decode(data)
            _save("figure", extension, data)
            return
    text = str(forms.get("text/markdown") or forms.get("text/plain", ""))
    is_placeholder = re.fullmatch(r"(<.*>)?", text)
    page = forms.get("text/html")
    if page and (is_placeholder or 'class="dataframe"' not in page):  # A table's text says it all.
        _save("output", "html", page.encode())
    if is_placeholder and "application/json" in forms:
        text = json.dumps(forms["application/json"], ensure_ascii=False, default=str)
    elif is_placeholder:
        text = "" if page else forms.get("text/latex", text)
    if text:
        print(text, file=sys.__stdout__)


def _save(stem: str, extension: str, data: bytes) -> None:
    names = (f"{_WORK_DIR}/{stem}-{number}.{extension}" for number in itertools.count(1))
    try:
        with open(next(name for name in names if not os.path.lexists(name)), "wb") as file:
            file.write(data)
    except OSError as error:
        print(f"The {stem} could not be saved: {error.strerror}", file=sys.stderr)

"""A run as a Jupyter notebook, with its recorded outputs."""

import re
from typing import Any

import nbformat

from ..recording import Recording
from ..text import inert
from .cells import Code, Prose, cells_of
from .pictures import stored_pictures

_KERNEL = {"name": "python3", "display_name": "Python 3", "language": "python"}
_MARKUP = re.compile(r"[\\`*_\[\]#|~$]")
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})


def render(recording: Recording) -> str:
    cells, count = [], 0
    for number, cell in enumerate(cells_of(recording), 1):
        count += isinstance(cell, Code)
        fields = _code(cell, count) if isinstance(cell, Code) else _markdown(cell)
        cells.append({"id": f"cell-{number}", "metadata": {}, **fields})
    metadata = {"kernelspec": _KERNEL, "language_info": {"name": "python"}}
    notebook = {"nbformat": 4, "nbformat_minor": 5, "metadata": metadata, "cells": cells}
    return f"{nbformat.writes(nbformat.from_dict(notebook))}\n"  # type: ignore[no-untyped-call]


def _markdown(prose: Prose) -> dict[str, Any]:
    """A viewer would fetch a picture or run a tag that the text names, so it is all escaped."""
    lines = _MARKUP.sub(r"\\\g<0>", inert(prose.text)).translate(_ENTITIES).splitlines()
    return {"cell_type": "markdown", "source": "## " * prose.is_heading + "  \n".join(lines)}


def _code(code: Code, count: int) -> dict[str, Any]:
    outputs: list[dict[str, Any]] = []
    if execution := code.execution:
        streams = {"stdout": execution.result.stdout, "stderr": execution.result.stderr}
        for name, text in streams.items():
            if text:
                outputs.append({"output_type": "stream", "name": name, "text": text})
        for picture in stored_pictures(execution):
            data = {picture.media_type: picture.encoded, "text/plain": picture.name}
            outputs.append({"output_type": "display_data", "data": data, "metadata": {}})
    source = code.source.rstrip("\n")
    return {"cell_type": "code", "source": source, "execution_count": count, "outputs": outputs}

"""The pictures that a block drew."""

import base64
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from ..events import CodeExecutionEvent
from ..models.image import media_type
from ..recording import Recording

_MOST_DRAWINGS, _LARGEST_DRAWING = 12, 2 * 1024 * 1024


@dataclass(frozen=True, slots=True)
class Picture:
    name: str
    media_type: str
    encoded: str
    """In base64."""


def stored_pictures(execution: CodeExecutionEvent) -> Iterator[Picture]:
    for name, encoded in execution.pictures.items():
        with suppress(ValueError):
            if kind := media_type(base64.b64decode(encoded, validate=True)):
                yield Picture(name, kind, encoded)


def drawings(execution: CodeExecutionEvent, recording: Recording) -> Iterator[Picture]:
    """SVG files are not stored, so these are those that the work directory still has."""
    names = [name for name in execution.digests if name.lower().endswith(".svg")]
    for name in names[:_MOST_DRAWINGS]:
        path = recording.as_written(execution, name)
        if path and 0 < path.stat().st_size <= _LARGEST_DRAWING:
            yield Picture(name, "image/svg+xml", base64.b64encode(path.read_bytes()).decode())

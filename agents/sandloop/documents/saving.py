"""Keeping a file whose name a stranger chose."""

import itertools
import re
from pathlib import Path, PurePath

_UNSAFE = re.compile(r"[^\w .()+-]")
_WINDOWS_DEVICE = re.compile(r"^(?=(?:con|prn|aux|nul|(?:com|lpt)\w) *(?:\.|$))", re.IGNORECASE)


def save_new(folder: Path, name: str, data: bytes) -> Path:
    """In `folder` itself, not hidden, and never over another file."""
    last = _UNSAFE.sub("_", re.split(r"[/\\]", name)[-1]).strip(". -")
    plain = PurePath(_WINDOWS_DEVICE.sub("_", last) or "file")
    folder.mkdir(parents=True, exist_ok=True)
    for number in itertools.count(1):
        path = folder / f"{plain.stem[:50]}{f'-{number}' * (number > 1)}{plain.suffix[:12]}"
        try:
            with path.open("xb") as file:
                file.write(data)
        except FileExistsError:
            continue
        return path
    raise AssertionError

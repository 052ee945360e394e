"""A result as a notebook cell's value. Nothing that the code wrote is passed on as markup."""

import html
import os
from base64 import b64encode
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from .guest.tree import open_to_read
from .omissions import printable
from .options import MIB

_KINDS = {".png": "png", ".jpg": "jpeg", ".jpeg": "jpeg", ".gif": "gif", ".webp": "webp"}
_MOST_PICTURES = 10
_LARGEST_PICTURE = 5 * MIB


def forms(text: str, work_dir: Path | None, files: Iterable[str]) -> dict[str, str]:
    # IPython in a terminal would obey escapes.
    text = "\n".join(printable(line, len(line)) for line in text.expandtabs().splitlines())
    pictures = "".join(islice(_pictures(work_dir, files), _MOST_PICTURES)) if work_dir else ""
    if not pictures:
        return {"text/plain": text}
    return {"text/plain": text, "text/html": f"<pre>{html.escape(text)}</pre>{pictures}"}


def _pictures(work_dir: Path, files: Iterable[str]) -> Iterator[str]:
    for name in sorted(files, key=len):  # So figure-10 follows figure-9.
        if kind := _KINDS.get(os.path.splitext(name)[1].lower()):
            with suppress(OSError), open(open_to_read(f"{work_dir}/{name}"), "rb") as file:
                if len(data := file.read(_LARGEST_PICTURE + 1)) <= _LARGEST_PICTURE:
                    source = f"data:image/{kind};base64,{b64encode(data).decode()}"
                    yield f'<img alt="{html.escape(name)}" src="{source}">'

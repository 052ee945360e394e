"""What models are told. Each prompt is a text file beside the code that uses it."""

import re
from functools import cache
from pathlib import Path

_FIELD = re.compile(r"\{(\w+)\}|([{}])\2")


class Prompts:
    """Those in the folder of the module `file`, or in `folder` below it."""

    def __init__(self, file: str, folder: str = "") -> None:
        self._folder = Path(file).parent / folder

    def __call__(self, name: str, /, **fields: str) -> str:
        """With no `fields`, it is left as a template."""
        text = _read(self._folder, name)
        return filled(text, **fields).strip() if fields else text


def filled(text: str, /, **fields: str) -> str:
    """Like `str.format`, but it reaches into no object, and leaves other braces as they are."""
    return _FIELD.sub(lambda found: found[2] or fields.get(found[1], found[0]), text)


@cache
def _read(folder: Path, name: str) -> str:
    return (folder / f"{name}.txt").read_text("utf-8").strip()

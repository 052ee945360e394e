"""JSON in which a key that is given twice is a mistake. `json` alone would keep the last."""

import json
from typing import Any


class RepeatedKey(Exception):
    pass


def loads(text: str) -> Any:
    """Raises RepeatedKey, and whatever `json.loads` does."""
    return json.loads(text, object_pairs_hook=_distinct)


def _distinct(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    entries: dict[str, Any] = {}
    for key, value in pairs:
        if key in entries:
            raise RepeatedKey(f"The key {key[:80]!r} is given twice. Keep one")
        entries[key] = value
    return entries

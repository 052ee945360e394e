"""Carryover: what a chat's opening message takes with it from elsewhere."""

from typing import Any

from ...models import text_of
from ..errors import InvalidCarryOverType
from ..protocols import Reply


def as_items(carryover: object) -> list[Any]:
    if not isinstance(carryover, str | list | None):
        raise InvalidCarryOverType(
            f"`carryover` must be text or a list, not {type(carryover).__name__}."
        )
    return [carryover] if carryover and isinstance(carryover, str) else list(carryover or ())


def with_carryover(message: Reply, carryover: object) -> Reply:
    if not (items := as_items(carryover)):
        return message
    context = "\nContext: \n" + "\n".join(map(_as_text, items))
    if isinstance(message, str):
        return message + context
    content = message.get("content") or ""
    addition: Any = [{"type": "text", "text": context}] if isinstance(content, list) else context
    return message | {"content": content + addition}


def _as_text(item: object) -> str:
    return text_of(item) if isinstance(item, dict) and "content" in item else str(item)

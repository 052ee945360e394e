"""Gemini signs a reply that has calls, and refuses a history in which a signature is missing."""

from collections import OrderedDict
from collections.abc import Mapping, Sequence
from typing import Any

from .protocol import ChatMessage

_UNKNOWN = {"google": {"thought_signature": "skip_thought_signature_validator"}}
"""What Google takes for a call that another model made, or whose signature is lost."""
_MOST_KEPT = 1000


class Signatures:
    """By the id of a reply's first call. Kept out of histories, since other servers refuse them."""

    def __init__(self) -> None:
        self._kept: OrderedDict[str, Mapping[str, Any]] = OrderedDict()

    def keep(self, call_id: str, extra_content: Mapping[str, Any]) -> None:
        self._kept[call_id] = extra_content
        if len(self._kept) > _MOST_KEPT:
            self._kept.popitem(last=False)

    def put_on(self, messages: Sequence[ChatMessage], is_required: bool) -> Sequence[ChatMessage]:
        def signed(message: ChatMessage) -> ChatMessage:
            if "tool_calls" not in message:
                return message
            first, *others = message["tool_calls"]
            extra = self._kept.get(first["id"], _UNKNOWN if is_required else None)
            calls = [first | {"extra_content": extra}, *others]
            return {**message, "tool_calls": calls} if extra else message

        return list(map(signed, messages)) if self._kept or is_required else messages

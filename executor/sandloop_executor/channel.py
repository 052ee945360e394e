"""The host's end of the stream. Whatever arrives is checked before it is believed."""

import json
from typing import Any, TypeVar

from .backends import Link
from .guest import wire
from .guest.wire import ProtocolError

T = TypeVar("T")


class Report:
    """A message from the guest."""

    def __init__(self, payload: bytes) -> None:
        try:
            self._fields: dict[str, Any] = dict(json.loads(payload).items())
        except (ValueError, AttributeError, RecursionError):
            raise ProtocolError("a message that is no JSON object") from None
        self.op = self.get("op", str)

    def get(self, name: str, kind: type[T]) -> T:
        value = self._fields.get(name)
        if type(value) is not kind:
            raise ProtocolError(f"a message without a valid {name}")
        return value


class Channel:
    def __init__(self, link: Link) -> None:
        self.link = link
        self._frames = wire.FrameReader(max_payload=wire.CHUNK)

    async def receive(self) -> tuple[int, int, bytes]:
        """The next frame. Raises ProtocolError if there is none to be had."""
        while (frame := self._frames.pop()) is None:
            if not (data := await self.link.read()):
                raise ProtocolError("its stream closed")
            self._frames.feed(data)
        return frame

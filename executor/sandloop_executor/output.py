"""Keeping the start and the end of a block's output, in flat memory."""

import codecs

from .guest.wire import STDERR, STDOUT

_Decoder = codecs.getincrementaldecoder("utf-8")
_CONTINUATION_BYTES = bytes(range(0x80, 0xC0))


class Excerpt:
    """The first and the last `limit / 2` bytes of all that is added."""

    def __init__(self, limit: int) -> None:
        self._half = limit // 2
        self._head, self._tail = bytearray(), bytearray()
        self._cut = 0

    def add(self, data: bytes) -> None:
        room = self._half - len(self._head)
        self._head += data[:room]
        self._tail += data[room:]
        if (excess := len(self._tail) - self._half) > 0:
            del self._tail[:excess]
            self._cut += excess

    def text(self) -> str:
        if not self._cut:
            return (self._head + self._tail).decode(errors="replace")
        # A character that the cut runs through is left out whole.
        decoder = _Decoder("replace")
        head = decoder.decode(self._head)
        tail = self._tail[:3].lstrip(_CONTINUATION_BYTES) + self._tail[3:]
        cut = self._cut + len(decoder.getstate()[0]) + len(self._tail) - len(tail)
        return f"{head}\n[... {cut:,} bytes of output cut ...]\n{tail.decode(errors='replace')}"


class Output:
    def __init__(self, limit: int) -> None:
        self.both, self.stdout, self.stderr = Excerpt(limit), Excerpt(limit), Excerpt(limit)
        self._streams = {
            STDOUT: (self.stdout, _Decoder("replace")),
            STDERR: (self.stderr, _Decoder("replace")),
        }

    def add(self, channel: int, data: bytes, final: bool = False) -> str:
        """Returns the new text. A character that is cut in two waits for its other half."""
        excerpt, decoder = self._streams[channel]
        text = decoder.decode(data, final)
        excerpt.add(data)
        self.both.add(text.encode())
        return text

    def finish(self) -> str:
        return self.add(STDOUT, b"", final=True) + self.add(STDERR, b"", final=True)

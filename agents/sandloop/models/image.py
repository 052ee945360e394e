"""`Image`: a picture in a message."""

import base64
import io
import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Self

from sandloop_executor.errors import ConfigurationError

from .protocol import ContentPart

if TYPE_CHECKING:
    import PIL.Image

_SIGNATURES = {"png": b"\x89PNG", "jpeg": b"\xff\xd8\xff", "gif": b"GIF8", "webp": b"RIFF.{4}WEBP"}
_LARGEST = 20 * 2**20


@dataclass(frozen=True, slots=True)
class Image:
    """A PNG, JPEG, GIF or WebP picture of up to 20 MiB. Anything else is a `ConfigurationError`."""

    data_uri: str = field(repr=False)

    @classmethod
    def from_bytes(cls, data: bytes, origin: str = "The picture") -> Self:
        if len(data) > _LARGEST:
            raise ConfigurationError(f"{origin} is over {_LARGEST >> 20} MiB. Scale it down.")
        if kind := media_type(data):
            return cls(f"data:{kind};base64,{base64.b64encode(data).decode()}")
        raise ConfigurationError(f"{origin} is not PNG, JPEG, GIF or WebP. Convert it to one.")

    @classmethod
    def from_file(cls, path: str | os.PathLike[str]) -> Self:
        try:
            with Path(path).expanduser().open("rb") as file:
                return cls.from_bytes(file.read(_LARGEST + 1), str(path))
        except OSError as error:
            raise ConfigurationError(f"{path} cannot be read ({error.strerror}).") from None

    @classmethod
    def from_base64(cls, text: str) -> Self:
        try:
            data = base64.b64decode(text)
        except ValueError:
            raise ConfigurationError("The picture is not valid base64.") from None
        return cls.from_bytes(data)

    @classmethod
    def from_uri(cls, uri: str) -> Self:
        if not uri.startswith("data:"):
            raise ConfigurationError("`from_uri` takes a data: URI. Download the picture first.")
        return cls.from_base64(uri.partition(",")[2])

    @classmethod
    def from_pil(cls, picture: "PIL.Image.Image") -> Self:
        file = io.BytesIO()
        (picture if picture.mode == "RGBA" else picture.convert("RGB")).save(file, "PNG")
        return cls.from_bytes(file.getvalue())

    def __post_init__(self) -> None:
        if not isinstance(self.data_uri, str):  # AutoGen's constructor takes a PIL picture.
            object.__setattr__(self, "data_uri", self.from_pil(self.data_uri).data_uri)

    def to_base64(self) -> str:
        return self.data_uri.partition(",")[2]

    def to_openai_format(self, detail: Literal["auto", "low", "high"] = "auto") -> ContentPart:
        return {"type": "image_url", "image_url": {"url": self.data_uri, "detail": detail}}


def media_type(data: bytes) -> str | None:
    """Of a PNG, JPEG, GIF or WebP picture, by its first bytes."""
    kinds = (kind for kind, start in _SIGNATURES.items() if re.match(start, data, re.DOTALL))
    return next((f"image/{kind}" for kind in kinds), None)


def as_parts(content: "list[str | Image]") -> list[ContentPart]:
    """Text and pictures, as the content of a `ChatMessage`."""
    return [
        it.to_openai_format() if isinstance(it, Image) else {"type": "text", "text": it}
        for it in content
    ]

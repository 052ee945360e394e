"""Fetching a document, by the sandbox's address rules."""

import asyncio
import re
from pathlib import PurePosixPath
from typing import NamedTuple

import httpx2

from sandloop_executor.network.gate import MOST_BYTES, Allow, Gate, in_words

from . import DocumentError
from .reading import too_large

_SILENCE_SECONDS, _WHOLE_SECONDS = 30, 300
_OFFICE = "application/vnd.openxmlformats-officedocument"
_SUFFIXES = {  # What `mimetypes` knows differs from one machine to the next.
    "text/html": ".html",
    "application/xhtml+xml": ".html",
    "application/pdf": ".pdf",
    f"{_OFFICE}.wordprocessingml.document": ".docx",
    f"{_OFFICE}.presentationml.presentation": ".pptx",
    f"{_OFFICE}.spreadsheetml.sheet": ".xlsx",
    **dict.fromkeys(("text/plain", "text/markdown", "text/csv"), ".txt"),
    "application/json": ".json",
}
_SECRET = re.compile(
    r"(?:sig|token|key|secret|passw|pwd|credential|auth|jwt|session)[\w-]*=|\bcode=", re.IGNORECASE
)


class Download(NamedTuple):
    data: bytes
    suffix: str
    charset: str | None


def is_url(text: str) -> bool:
    return bool(re.match(r"https?://", text, re.IGNORECASE))


def without_secrets(url: str) -> str:
    """Fit for a prompt or a message."""
    url = re.sub(r"(?<=://)[^/?#]*@", "", url)
    return re.sub(r"(?s)[?#;].*", lambda rest: "" if _SECRET.search(rest[0]) else rest[0], url)


async def download(url: str, allow: Allow) -> Download:
    """Each redirect is judged anew. Raises DocumentError."""
    name = without_secrets(url)
    async with Gate(allow) as gate:
        proxy = httpx2.Proxy(gate.url, auth=(gate.user, gate.password))
        try:
            async with (
                asyncio.timeout(_WHOLE_SECONDS),
                httpx2.AsyncClient(
                    transport=httpx2.AsyncHTTPTransport(proxy=proxy),
                    follow_redirects=True,
                    timeout=_SILENCE_SECONDS,
                ) as client,
                client.stream("GET", url) as response,
            ):
                if response.is_success:
                    return Download(
                        await _body(response, name), _suffix(response), response.charset_encoding
                    )
                cause = f"The server answered {response.status_code}."
        except (httpx2.HTTPError, httpx2.InvalidURL, TimeoutError, UnicodeError) as error:
            cause = f"The connection failed ({type(error).__name__})."
    cause = in_words(gate.refusals[-1]) if gate.refusals else cause
    raise DocumentError(f"{name} could not be downloaded. {cause}")


async def _body(response: httpx2.Response, name: str) -> bytes:
    if int(response.headers.get("content-length", 0)) > MOST_BYTES:
        raise too_large(name)
    body = bytearray()
    async for piece in response.aiter_bytes():
        body += piece
        if len(body) > MOST_BYTES:
            raise too_large(name)
    return bytes(body)


def _suffix(response: httpx2.Response) -> str:
    """By its type, unless that is one that servers give to anything."""
    kind = response.headers.get("content-type", "").partition(";")[0].strip().lower()
    return _SUFFIXES.get(kind) or PurePosixPath(response.url.path).suffix

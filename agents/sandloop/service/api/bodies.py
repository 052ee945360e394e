"""Reading a request's body, up to a limit.

FastAPI would read it before the route runs. Here a route first takes its place in a quota, so a
full server answers at once and holds no bodies for requests that it will not serve.
"""

import asyncio
import json
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import asynccontextmanager
from typing import Any, TypeVar

from fastapi import Request
from pydantic import BaseModel, ValidationError
from starlette.datastructures import FormData, UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser

from sandloop_executor.errors import ConfigurationError
from sandloop_executor.options import format_size

from ..config import Capacity
from ..files import Upload
from ..refusals import TooLarge, TooSlow
from ..schemas import MOST_UPLOADS
from .errors import in_words

M = TypeVar("M", bound=BaseModel)

_SILENCE = 30
_MOST_FIELDS, _LARGEST_FIELD = 100, 2**20


def declared_size(request: Request) -> int:
    return int(request.headers.get("content-length", 0))


def chunks(request: Request, limit: int, flag: str) -> AsyncGenerator[bytes, None]:
    """Raises TooLarge: now if the length is declared, and otherwise when the limit is passed."""
    too_large = f"The body is over this server's limit of {format_size(limit)} ({flag})."
    if declared_size(request) > limit:
        raise TooLarge(too_large)

    async def read() -> AsyncGenerator[bytes, None]:
        room, stream = limit, request.stream()
        while True:
            try:
                async with asyncio.timeout(_SILENCE):
                    chunk = await anext(stream, None)
            except TimeoutError:
                raise TooSlow(f"Nothing more of the body came for {_SILENCE} s.") from None
            if chunk is None:
                return
            if (room := room - len(chunk)) < 0:
                raise TooLarge(too_large)
            yield chunk

    return read()


async def read_json(request: Request, model: type[M], most: Capacity) -> M:
    """No body at all is an empty object."""
    body = b"".join([chunk async for chunk in chunks(request, most.max_body, "--max-body")])
    return _parsed(model, body.removeprefix(b"\xef\xbb\xbf") or b"{}")


@asynccontextmanager
async def read_with_files(
    request: Request, model: type[M], most: Capacity
) -> AsyncIterator[tuple[M, list[Upload]]]:
    """From JSON, or from a form with the same fields and any number of `files`."""
    if not request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
        yield await read_json(request, model, most), []
        return
    form = await _read_form(request, most)
    try:
        uploads = []
        for name, value in form.multi_items():
            if isinstance(value, UploadFile) != (name == "files"):
                raise ConfigurationError(
                    "Uploads go in `files`, each with its file name, and other fields are text."
                )
            if isinstance(value, UploadFile):
                uploads.append(Upload(value.filename or "", value.file))
        yield _parsed(model, json.dumps(_fields(form)).encode(), strict=False), uploads
    finally:
        await form.close()


async def _read_form(request: Request, most: Capacity) -> FormData:
    parser = MultiPartParser(
        request.headers,
        chunks(request, most.max_upload, "--max-upload"),
        max_files=MOST_UPLOADS,
        max_fields=_MOST_FIELDS,
        max_part_size=_LARGEST_FIELD,
    )
    try:
        return await parser.parse()
    except MultiPartException as error:
        is_a_limit = "aximum" in error.message
        raise (TooLarge if is_a_limit else ConfigurationError)(error.message) from None


def _fields(form: FormData) -> dict[str, Any]:
    """A list is a field that is repeated, and a team's definition is JSON."""
    fields: dict[str, Any] = {}
    for name in form.keys() - {"files"}:
        # A browser turns each line break in a field into CRLF.
        values = [str(value).replace("\r\n", "\n") for value in form.getlist(name)]
        if name in ("expect", "check", "allow"):
            fields[name] = list(filter(None, values))
        elif len(values) > 1:
            raise ConfigurationError(f"The form has `{name[:60]}` more than once. Give one.")
        elif name == "team" and values[0].lstrip().startswith("{"):
            try:
                fields[name] = json.loads(values[0])
            except (ValueError, RecursionError):
                raise ConfigurationError("`team` is not valid JSON.") from None
        else:
            fields[name] = values[0]
    return fields


def _parsed(model: type[M], text: bytes, strict: bool | None = None) -> M:
    try:
        return model.model_validate_json(text, strict=strict)
    except ValidationError as error:
        raise ConfigurationError(in_words(error.errors(include_input=False))) from None

"""Every failure as one JSON shape."""

from collections.abc import Iterable, Mapping
from http import HTTPStatus
from typing import Any

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from sandloop_executor.errors import ConfigurationError, SandloopError

from ...text import inert
from ..refusals import Refusal
from ..schemas import Cause, Failure

_MOST_PROBLEMS, _LONGEST = 5, 2000
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "1"}}


def reply_to(error: Exception) -> Response:
    status, code, message = _cause_of(error)
    failure = Failure(error=Cause(code=code, message=inert(message[:_LONGEST])))
    headers = error.headers if isinstance(error, HTTPException) else _HEADERS.get(status)
    return Response(failure.model_dump_json(), status, headers, "application/json")


def in_words(problems: Iterable[Mapping[str, Any]]) -> str:
    """Pydantic's findings, without the input that its own text would quote."""
    said = []
    for problem in list(problems)[:_MOST_PROBLEMS]:
        field = ".".join(str(part)[:60] for part in problem["loc"])
        if problem["type"] == "extra_forbidden":
            said.append(f"`{field}` is not a field that a request may set; see /openapi.json.")
        else:
            words = problem["msg"].removeprefix("Value error, ").rstrip(".")
            said.append(f"`{field}`: {words}." if field else f"{words}.")
    return " ".join(said)


def _cause_of(error: Exception) -> tuple[int, str, str]:
    match error:
        case Refusal():
            return error.status, error.code, str(error)
        case ConfigurationError():
            return 422, "invalid", str(error)
        case RequestValidationError():
            return 422, "invalid", in_words(error.errors())
        case SandloopError():
            return 503, "unavailable", str(error)
        case HTTPException():
            status = HTTPStatus(error.status_code)
            return status, status.name.lower(), f"{error.detail}. /openapi.json lists the routes."
        case ClientDisconnect():
            return 499, "gone", "The client left."
    return 500, "internal", "The server broke down on this request. Its log has the details."


async def _handle(request: Request, error: Exception) -> Response:
    return reply_to(error)


HANDLERS: dict[Any, Any] = dict.fromkeys(
    (SandloopError, RequestValidationError, HTTPException, ClientDisconnect, Exception), _handle
)
DESCRIBED: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": Failure, "description": "It is refused; `error.code` says why."},
    503: {"model": Failure, "description": "A sandbox or the store failed, or it is draining."},
}

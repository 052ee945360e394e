"""Why the service turns a request down. Each kind has a code that clients can rely on."""

from typing import ClassVar

from sandloop_executor.errors import SandloopError


class Refusal(SandloopError):
    status: ClassVar[int]
    code: ClassVar[str]


class Unauthorized(Refusal):
    status, code = 401, "unauthorized"


class Foreign(Refusal):
    """It is meant for another host, or comes from another site's page."""

    status, code = 403, "foreign"


class TooWide(Refusal):
    """It asks for more than the server was started with."""

    status, code = 403, "too_wide"


class NotFound(Refusal):
    status, code = 404, "not_found"


class TooSlow(Refusal):
    status, code = 408, "too_slow"


class Conflict(Refusal):
    """It does not fit the present state of a run, or of the server."""

    status, code = 409, "conflict"


class TooLarge(Refusal):
    status, code = 413, "too_large"


class Busy(Refusal):
    status, code = 429, "busy"


class Draining(Refusal):
    status, code = 503, "draining"

    def __init__(self) -> None:
        super().__init__("The server is shutting down. Try again when it is back.")

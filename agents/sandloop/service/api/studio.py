"""Studio's own files. They are the same for everyone and hold no data, so they need no token."""

from pathlib import Path

from fastapi import APIRouter, Request, Response

from ..core import Service
from ..refusals import NotFound

_FOLDER = Path(__file__).parent.with_name("studio")
_TYPES = {
    ".html": "text/html",
    ".js": "text/javascript",
    ".css": "text/css",
    ".svg": "image/svg+xml",
}
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'"
)
_HEADERS = {"Content-Security-Policy": _POLICY, "Cross-Origin-Opener-Policy": "same-origin"}

FILES = {"/": _FOLDER / "index.html"} | {
    f"/studio/{path.relative_to(_FOLDER).as_posix()}": path
    for path in _FOLDER.rglob("*")
    if path.suffix in _TYPES
}


def add_routes(router: APIRouter, service: Service) -> None:
    contents = {url: path.read_bytes() for url, path in FILES.items()}

    @router.api_route("/", methods=["GET", "HEAD"], include_in_schema=False)
    @router.get("/studio/{name:path}", include_in_schema=False)
    async def get_studio(request: Request) -> Response:
        if (url := request.scope["path"]) not in contents:
            raise NotFound("Studio has no such file.")
        return Response(contents[url], headers=_HEADERS, media_type=_TYPES[FILES[url].suffix])

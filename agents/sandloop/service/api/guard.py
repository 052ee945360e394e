"""What every request passes before a byte of its body is read, and every reply on its way out."""

import ipaddress
import re
import secrets
import time
from collections.abc import Container

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ..core import Service
from ..refusals import Foreign, Refusal, Unauthorized
from .errors import reply_to

_HOST = re.compile(r"(?:\[(?P<address>[0-9a-f:.]+)\]|(?P<name>[\w.-]+?)\.?)(?::\d{1,5})?", re.ASCII)
_ALWAYS = [
    (b"cache-control", b"no-store"),
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"no-referrer"),
    (b"cross-origin-resource-policy", b"same-origin"),
]
_POLICY = b"content-security-policy"
_NOTHING_RUNS = b"sandbox; default-src 'none'; frame-ancestors 'none'"
"""The policy of every reply but Studio's own: shown as a page, it has no origin and no script."""


class Guard:
    def __init__(self, app: ASGIApp, service: Service, public: Container[str]) -> None:
        """The `public` paths can be read with no token."""
        self._app, self._public, self._metrics = app, public, service.metrics
        self._token = service.config.token.encode()
        self._names = {
            "localhost",
            *(it.lower().rstrip(".") for it in service.config.allowed_hosts),
        }

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        began = time.perf_counter()

        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = message["headers"] = [*message.get("headers", ()), *_ALWAYS]
                if all(name != _POLICY for name, _ in headers):
                    headers.append((_POLICY, _NOTHING_RUNS))
                operation = getattr(scope.get("route"), "name", "none")
                self._metrics.requests.labels(operation, message["status"]).inc()
                self._metrics.latency.labels(operation).observe(time.perf_counter() - began)
            await send(message)

        try:
            self._check(scope)
        except Refusal as refusal:
            await reply_to(refusal)(scope, receive, send_guarded)
        else:
            await self._app(scope, receive, send_guarded)

    def _check(self, scope: Scope) -> None:
        headers = Headers(scope=scope)
        host = headers.get("host", "").lower()
        if not self._is_ours(host):
            raise Foreign(
                f"This server does not answer to the name {host[:100]!r}. "
                "If it should, start it with that name in --allowed-host."
            )
        origins = (f"http://{host}", f"https://{host}")
        if any(origin.lower() not in origins for origin in headers.getlist("origin")):
            raise Foreign("This request comes from another site's page, which may not use the API.")
        if scope["method"] in ("GET", "HEAD") and scope["path"] in self._public:
            return
        scheme, _, token = headers.get("authorization", "").partition(" ")
        is_right = secrets.compare_digest(token.strip().encode("latin-1"), self._token)
        if scheme.lower() != "bearer" or not is_right:
            raise Unauthorized(
                "The token is missing or wrong. Send `Authorization: Bearer TOKEN`, with the "
                "server's SANDLOOP_TOKEN or the one that it printed."
            )

    def _is_ours(self, host: str) -> bool:
        """A page can point a name of its own at this server, but it cannot own an address."""
        if not (match := _HOST.fullmatch(host)):
            return False
        if (name := match["address"] or match["name"]) in self._names:
            return True
        try:
            ipaddress.ip_address(name)
        except ValueError:
            return False
        return True

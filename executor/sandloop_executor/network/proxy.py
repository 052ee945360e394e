"""The HTTP proxy that sandboxed code talks to. A connection carries one tunnel or one request."""

import asyncio
import hmac
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager, suppress

import h11

from . import INDEX_HOST
from .allowlist import AllowList
from .http import Peer, Stream, destination, passed_on
from .index import Index
from .refusal import Refusal
from .route import Route, route_to
from .upstream import Upstream, connect

_TUNNEL_TIME = 30
_CHALLENGE = [
    ("Proxy-Authenticate", 'Basic realm="sandloop"'),
    ("Content-Length", "0"),
    ("Connection", "close"),
]


class Proxy:
    def __init__(
        self,
        allow: AllowList,
        on_refusal: Callable[[Refusal], None],
        *,
        index: Index | None = None,
        login: bytes | None = None,
    ) -> None:
        """With a `login`, only a request that has it as its Proxy-Authorization is served."""
        self._allow, self._on_refusal, self._login = allow, on_refusal, login
        self._index = index

    async def serve(self, connection: Stream) -> None:
        client = Peer(connection, h11.SERVER)
        try:
            if isinstance(request := await client.receive(), h11.Request):
                await self._answer(client, request)
        except Refusal as refusal:
            refusal.target = destination(request)[0] if isinstance(request, h11.Request) else None
            self._on_refusal(refusal)
            await client.send_error(refusal.status, refusal.reason)
        except (h11.ProtocolError, OSError):
            # Once the response has begun, only its early end can tell of a fault.
            if client.awaits_response:
                await client.send_error(400, "That is not an HTTP proxy request.")

    async def _answer(self, client: Peer, request: h11.Request) -> None:
        target, path = destination(request)
        offered = dict(request.headers).get(b"proxy-authorization", b"")
        if self._login and not hmac.compare_digest(offered, self._login):
            await client.send(h11.Response(status_code=407, headers=_CHALLENGE))
        elif request.method.upper() == b"TRACE":
            # The host's proxy would echo the request, with the login that was added to it.
            await client.send_error(405, "TRACE is not passed on.")
        elif self._index and target.host == INDEX_HOST:
            await self._index.serve(client, path)
        elif request.method == b"CONNECT":
            await _tunnel(client, await route_to(target, "https", self._allow))
        else:
            await _forward(client, request, path, await route_to(target, "http", self._allow))


async def _tunnel(client: Peer, route: Route) -> None:
    async with connect(route) as upstream:
        server = Peer(upstream, h11.CLIENT)
        if route.proxy:
            stop = route.stops[0].authority.encode()
            headers = [(b"Host", stop), *route.proxy.headers]
            async with _blaming("The host's proxy"), asyncio.timeout(_TUNNEL_TIME):
                await server.send(h11.Request(method="CONNECT", target=stop, headers=headers))
                response = await server.receive()
            if not isinstance(response, h11.Response) or response.status_code != 200:
                raise _refused_by_proxy(getattr(response, "status_code", 0), route)
        await client.send(h11.Response(status_code=200, reason="Connected", headers=[]))

        async def upload() -> None:
            await _copy(client, server)
            upstream.end()

        async with _uploading(upload(), upstream):
            await _copy(server, client)


async def _forward(client: Peer, request: h11.Request, path: str, route: Route) -> None:
    """Only this request is passed on, so nothing behind it can ride along to another host."""
    headers = [(b"Host", route.target.authority.removesuffix(":80").encode()), *passed_on(request)]
    if route.proxy:
        path = f"http://{route.stops[0].authority.removesuffix(':80')}{path}"
        headers += route.proxy.headers
    async with connect(route) as upstream:
        server = Peer(upstream, h11.CLIENT)
        async with _blaming(route.target.as_entry()):
            await server.send(h11.Request(method=request.method, target=path, headers=headers))
        async with _uploading(client.pass_body_to(server), upstream):
            async with _blaming(route.target.as_entry()):
                while not isinstance(response := await server.receive(), h11.Response):
                    await client.send(response)  # Such as 100 Continue.
            status, reason = response.status_code, response.reason
            if route.proxy and status == 407:
                raise _refused_by_proxy(status, route)
            headers = passed_on(response)
            await client.send(h11.Response(status_code=status, reason=reason, headers=headers))
            await server.pass_body_to(client)


async def _copy(source: Peer, sink: Peer) -> None:
    await sink.stream.write(source.unparsed)
    while data := await source.stream.read():
        await sink.stream.write(data)


@asynccontextmanager
async def _uploading(
    upload: Coroutine[None, None, None], upstream: Upstream
) -> AsyncIterator[None]:
    """Both ways run at once, since a server may answer before it has read the request."""

    def finished(task: asyncio.Task[None]) -> None:
        if not task.cancelled() and task.exception():
            upstream.abort()  # The server would wait for the rest.

    task = asyncio.create_task(upload)
    task.add_done_callback(finished)
    try:
        yield
    except Refusal:
        if task.done() and isinstance(fault := task.exception(), h11.ProtocolError):
            raise fault from None  # The server was silent because the request was broken.
        raise
    finally:
        task.cancel()


@asynccontextmanager
async def _blaming(who: str) -> AsyncIterator[None]:
    with suppress(h11.ProtocolError, OSError):
        yield
        return
    raise Refusal(502, f"{who} gave no HTTP response.")


def _refused_by_proxy(status: int, route: Route) -> Refusal:
    remedy = " Check the login in the host's proxy variables." if status == 407 else ""
    host = route.target.as_entry()
    return Refusal(502, f"The host's proxy answered {status} for {host}.{remedy}")

"""A proxy on loopback, where every contestant's model calls are put on equal terms and counted."""

import asyncio
import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from http import HTTPStatus
from typing import Any

import h11
import httpx2

from evaluation.calls import Call
from evaluation.terms import Terms
from sandloop.models.endpoint import Endpoint


class CountingProxy:
    def __init__(self, endpoint: Endpoint, terms: Terms) -> None:
        self.calls: list[Call] = []
        self.failure: str | None = None
        """Why the latest request got no reply, if it got none."""
        self.is_down = False
        """Whether the endpoint was to blame for that, rather than the request."""
        self._endpoint, self._terms = endpoint, terms

    @asynccontextmanager
    async def serving(self) -> AsyncIterator[str]:
        """Gives the base URL for a contestant."""
        key = self._endpoint.api_key
        self._upstream = httpx2.AsyncClient(
            base_url=self._endpoint.url_without_query,
            params=self._endpoint.query,
            headers={"Authorization": f"Bearer {key}"} if key else {},
            timeout=None,  # The task's own deadline bounds every call.
            trust_env=not self._endpoint.is_loopback,
        )
        async with self._upstream, await asyncio.start_server(self._serve, "127.0.0.1") as server:
            yield f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/v1"

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(ConnectionError, h11.RemoteProtocolError):
            relay = asyncio.create_task(self._relay(await _read_request(reader), writer))
            relay.add_done_callback(lambda _: writer.close())
            try:
                await reader.read()
            finally:
                # If the contestant has hung up, the model must stop generating at once.
                relay.cancel()
        writer.close()

    async def _relay(self, request: dict[str, Any], writer: asyncio.StreamWriter) -> None:
        cap = "max_completion_tokens" if self._endpoint.is_openai else "max_tokens"
        body = {"temperature": self._terms.temperature, **request, cap: self._terms.reply_tokens}
        call = Call(body["messages"], body["temperature"])
        self.calls.append(call)
        self.failure, self.is_down = None, False
        try:
            async with self._upstream.stream("POST", "chat/completions", json=body) as response:
                await self._pass_on(response, call, writer)
        except (httpx2.HTTPError, json.JSONDecodeError) as error:
            self._fail(call, repr(error), is_down=True)

    async def _pass_on(
        self, response: httpx2.Response, call: Call, writer: asyncio.StreamWriter
    ) -> None:
        status, kind = response.status_code, response.headers.get("content-type", "text/plain")
        head = f"HTTP/1.1 {status} \r\nContent-Type: {kind}\r\nConnection: close\r\n\r\n"
        writer.write(head.encode())
        if response.is_success and "event-stream" in kind:
            async for line in response.aiter_lines():
                if line.startswith("data:") and (data := line[5:].strip()) != "[DONE]":
                    call.take(json.loads(data))
                if writer.is_closing():
                    break
                writer.write(f"{line}\n".encode())
            return
        writer.write(await response.aread())
        if response.is_success:
            call.take(response.json())
        else:
            self._fail(call, f"{status} {response.text}", is_down=status != HTTPStatus.BAD_REQUEST)

    def _fail(self, call: Call, reason: str, *, is_down: bool) -> None:
        self.calls.remove(call)
        self.failure, self.is_down = self._endpoint.redact(reason), is_down


async def _read_request(reader: asyncio.StreamReader) -> dict[str, Any]:
    connection, body = h11.Connection(h11.SERVER), b""
    while True:
        match connection.next_event():
            case h11.NEED_DATA:
                connection.receive_data(await reader.read(1 << 16))
            case h11.Data(data=data):
                body += data
            case h11.EndOfMessage():
                return json.loads(body)
            case h11.ConnectionClosed():
                raise ConnectionResetError

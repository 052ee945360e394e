"""A real HTTP server on loopback that streams scripted chat completions."""

import json
import re
import select
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self


@dataclass(frozen=True)
class Reply:
    """A streamed reply. A `text` that is a string goes out a word at a time."""

    text: str | Sequence[str] = ""
    finish_reason: str | None = "stop"  # None ends the stream without one.
    thought: str = ""
    delay: float = 0  # Seconds before each piece.
    hang: bool = False  # After the text, stay silent until the client leaves.
    error: str | None = None  # After the text, send this error in the stream.


@dataclass(frozen=True)
class Response:
    """A plain HTTP response in place of a stream. A `body` that is not a string is sent as JSON."""

    status: int
    body: Any = ""

    @classmethod
    def error(cls, status: int, message: str, **fields: str) -> Self:
        """An error in OpenAI's form. `fields` are its `code` and `param`."""
        return cls(status, {"error": {"message": message, **fields}})


Answer = str | Reply | Response
Script = Answer | Callable[[dict[str, Any]], Answer]


class ModelServer:
    """Answers each request with the next of `replies`, and repeats the last when they run out.

    Usage counts a token for each word of the prompt and for each piece of the reply.
    """

    def __init__(self, replies: Sequence[Script], *, api_key: str | None = None) -> None:
        self.requests: list[dict[str, Any]] = []
        self.headers: list[Message] = []
        self.paths: list[str] = []
        self.client_left = threading.Event()  # A client hung up before the end of a reply.
        self._replies = list(replies)
        self._api_key = api_key
        self._lock = threading.Lock()
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), lambda *args: _Handler(self, *args))
        self.base_url = f"http://127.0.0.1:{self._http.server_port}/v1"

    def __enter__(self) -> Self:
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *exc_info: object) -> None:
        self._http.shutdown()
        self._http.server_close()

    def answer(self, path: str, headers: Message, request: dict[str, Any]) -> Reply | Response:
        with self._lock:
            self.paths.append(path)
            self.headers.append(headers)
            self.requests.append(request)
            key = headers.get("api-key") or headers.get("Authorization", "").removeprefix("Bearer ")
            if self._api_key is not None and key != self._api_key:
                return Response.error(401, f"Incorrect API key: {key}", code="invalid_api_key")
            if not re.fullmatch(r"/v1/(.+/)?chat/completions(\?.*)?", path):
                return Response(404, "404 page not found")
            script = self._replies.pop(0) if len(self._replies) > 1 else self._replies[0]
        answer = script(request) if callable(script) else script
        return Reply(answer) if isinstance(answer, str) else answer


class _Handler(BaseHTTPRequestHandler):
    disable_nagle_algorithm = True

    def __init__(self, owner: ModelServer, *args: Any) -> None:
        self._owner = owner
        super().__init__(*args)

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        answer = self._owner.answer(self.path, self.headers, request)
        try:
            if isinstance(answer, Response):
                self._respond(answer)
            else:
                self._stream(answer, request)
        except ConnectionError:
            self._owner.client_left.set()

    def log_message(self, format: str, *args: Any) -> None:
        """Keeps the access log out of the tests' output."""

    def _respond(self, response: Response) -> None:
        is_text = isinstance(response.body, str)
        self._start(response.status, "text/html" if is_text else "application/json")
        self.wfile.write((response.body if is_text else json.dumps(response.body)).encode())

    def _stream(self, reply: Reply, request: dict[str, Any]) -> None:
        self._start(200, "text/event-stream")
        pieces = (
            re.findall(r"\S+\s*|\s+", reply.text) if isinstance(reply.text, str) else reply.text
        )
        self._send_delta({"role": "assistant", "content": ""})
        if reply.thought:
            self._send_delta({"reasoning_content": reply.thought})
        for piece in pieces:
            self._pause(reply.delay)
            self._send_delta({"content": piece})
        if reply.hang:
            self._pause(None)
        if reply.error:
            self._send({"error": {"message": reply.error}})
        elif reply.finish_reason:
            self._send_delta({}, reply.finish_reason)
            if request.get("stream_options", {}).get("include_usage"):
                words = sum(len(message["content"].split()) for message in request["messages"])
                usage = {"prompt_tokens": words, "completion_tokens": len(pieces)}
                self._send({"choices": [], "usage": usage})
            self.wfile.write(b"data: [DONE]\n\n")

    def _start(self, status: int, content_type: str) -> None:
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.send_header("Retry-After-Ms", "1")  # Spares the tests the SDK's back-off.
        self.end_headers()

    def _pause(self, seconds: float | None) -> None:
        # The request has been read, so the socket turns readable only when the client closes it.
        if select.select([self.connection], [], [], seconds)[0]:
            raise ConnectionResetError

    def _send_delta(self, delta: dict[str, str], finish_reason: str | None = None) -> None:
        self._send({"choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}]})

    def _send(self, event: dict[str, Any]) -> None:
        self.wfile.write(f"data: {json.dumps(event)}\n\n".encode())

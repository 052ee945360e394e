"""A real HTTP server on loopback that gives scripted chat completions, streamed or whole."""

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
class Call:
    """A tool call. `arguments` that are a string go out as they are."""

    name: str
    arguments: Any = "{}"
    id: str = ""  # By default, made from the place in the conversation.


@dataclass(frozen=True)
class Reply:
    """A reply. In a stream, a `text` that is a string goes out a word at a time."""

    text: str | Sequence[str] = ""
    finish_reason: str | None = "stop"  # None ends the stream without one.
    thought: str = ""
    delay: float = 0  # Seconds before each piece.
    hang: bool = False  # After the text, stay silent until the client leaves.
    error: str | None = None  # After the text, send this error in the stream.
    calls: Sequence[Call] = ()  # As a `function_call`, if the request offers `functions`.

    @property
    def pieces(self) -> Sequence[str]:
        return re.findall(r"\S+\s*|\s+", self.text) if isinstance(self.text, str) else self.text


@dataclass(frozen=True)
class Response:
    """A plain HTTP response in place of a stream. A `body` that is not a string is sent as JSON."""

    status: int
    body: Any = ""

    @classmethod
    def error(cls, status: int, message: str, **fields: str) -> Self:
        """An error in OpenAI's form. `fields` are its `code` and `param`."""
        return cls(status, {"error": {"message": message, **fields}})


@dataclass(frozen=True)
class Events:
    """A stream of exactly these events."""

    events: Sequence[Any]


Answer = str | Call | list[Call] | Reply | Response | Events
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

    def answer(
        self, path: str, headers: Message, request: dict[str, Any]
    ) -> Reply | Response | Events:
        with self._lock:
            self.paths.append(path)
            self.headers.append(headers)
            self.requests.append(request)
            key = headers.get("api-key") or headers.get("Authorization", "").removeprefix("Bearer ")
            if self._api_key is not None and key != self._api_key:
                return Response.error(401, f"Incorrect API key: {key}", code="invalid_api_key")
            if not re.fullmatch(r"/v1/(.+/)?(chat/completions|responses)(\?.*)?", path):
                return Response(404, "404 page not found")
            script = self._replies.pop(0) if len(self._replies) > 1 else self._replies[0]
        answer = script(request) if callable(script) else script
        if isinstance(answer, Call | list):
            return Reply(calls=[answer] if isinstance(answer, Call) else answer)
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
            elif isinstance(answer, Events):
                self._start(200, "text/event-stream")
                for event in answer.events:
                    self._send(event)
            elif request.get("stream"):
                self._stream(answer, request)
            else:
                self._pause(None if answer.hang else answer.delay * len(answer.pieces))
                self._respond(Response(200, completion(answer, request)))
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
        self._send_delta({"role": "assistant", "content": ""})
        if reply.thought:
            self._send_delta({"reasoning_content": reply.thought})
        for piece in reply.pieces:
            self._pause(reply.delay)
            self._send_delta({"content": piece})
        for index, call in enumerate(_tool_calls(reply, request)):
            name, text = call["function"].values()
            self._send_call(request, call | {"index": index}, {"name": name, "arguments": ""})
            for start in range(0, len(text), 8):
                self._send_call(request, {"index": index}, {"arguments": text[start : start + 8]})
        if reply.hang:
            self._pause(None)
        if reply.error:
            self._send({"error": {"message": reply.error}})
        elif reply.finish_reason:
            self._send_delta({}, _finish_reason(reply, request))
            if request.get("stream_options", {}).get("include_usage"):
                self._send({"choices": [], "usage": _usage(reply, request)})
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

    def _send_call(self, request: dict[str, Any], call: dict[str, Any], function: Any) -> None:
        if "functions" in request:
            self._send_delta({"function_call": function})
        else:
            self._send_delta({"tool_calls": [call | {"function": function}]})

    def _send_delta(self, delta: dict[str, Any], finish_reason: str | None = None) -> None:
        self._send({"choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}]})

    def _send(self, event: dict[str, Any]) -> None:
        self.wfile.write(f"data: {json.dumps(event)}\n\n".encode())


def completion(reply: Reply, request: dict[str, Any]) -> dict[str, Any]:
    """The reply as one JSON object."""
    calls = _tool_calls(reply, request)
    message = {"role": "assistant", "content": "".join(reply.pieces) or (None if calls else "")}
    if reply.thought:
        message["reasoning_content"] = reply.thought
    if calls and "functions" in request:
        message["function_call"] = calls[0]["function"]
    elif calls:
        message["tool_calls"] = calls
    choice = {"index": 0, "message": message, "finish_reason": _finish_reason(reply, request)}
    about = {"id": "scripted", "object": "chat.completion", "created": 0, "model": request["model"]}
    return about | {"choices": [choice], "usage": _usage(reply, request)}


def _tool_calls(reply: Reply, request: dict[str, Any]) -> list[dict[str, Any]]:
    def function(call: Call) -> dict[str, str]:
        text = call.arguments if isinstance(call.arguments, str) else json.dumps(call.arguments)
        return {"name": call.name, "arguments": text}

    place = len(request["messages"])
    return [
        {"id": call.id or f"call_{place}_{n}", "type": "function", "function": function(call)}
        for n, call in enumerate(reply.calls)
    ]


def _finish_reason(reply: Reply, request: dict[str, Any]) -> str | None:
    if reply.calls and reply.finish_reason == "stop":
        return "function_call" if "functions" in request else "tool_calls"
    return reply.finish_reason


def _usage(reply: Reply, request: dict[str, Any]) -> dict[str, int]:
    read = sum(len(str(message.get("content") or "").split()) for message in request["messages"])
    written = len(reply.pieces) + len(reply.calls)
    return {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written}

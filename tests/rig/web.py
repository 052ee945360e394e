"""Web servers on loopback: a site for sandboxed code to call, and a company's proxy."""

import base64
import hashlib
import select
import socket
import ssl
import threading
from collections.abc import Iterator, Mapping
from contextlib import suppress
from email.message import Message
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple, Self
from urllib.parse import urlsplit

MEGABYTE = bytes(range(256)) * 4096


class Request(NamedTuple):
    method: str
    target: str
    headers: Message


class LoopbackServer(ThreadingHTTPServer):
    """Serves while it is entered, and records what it is asked."""

    request_queue_size = 1024

    def __init__(self, handler: type["Handler"], tls: ssl.SSLContext | None = None) -> None:
        super().__init__(("127.0.0.1", 0), handler)
        self.authority = f"127.0.0.1:{self.server_port}"
        self.url = f"{'https' if tls else 'http'}://{self.authority}"
        self.requests: list[Request] = []
        self.closing = threading.Event()
        if tls:
            self.socket = tls.wrap_socket(self.socket, True, do_handshake_on_connect=False)

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.closing.set()
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    server: LoopbackServer
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self) -> None:
        with suppress(OSError):  # Clients hang up on purpose.
            super().handle()

    def parse_request(self) -> bool:
        if is_valid := super().parse_request():
            self.server.requests.append(Request(self.command, self.path, self.headers))
        return is_valid

    def log_message(self, format: str, *args: object) -> None:
        """Requests are recorded, not printed."""

    def reply(self, status: int, body: bytes = b"", **headers: str) -> None:
        self.send_response(status)
        for name, value in {"Content_Length": str(len(body)), **headers}.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)


class Site(LoopbackServer):
    """GET answers `hello`, but on the paths that `_Site` names. POST answers the body's SHA-256."""

    def __init__(self, tls: ssl.SSLContext | None = None) -> None:
        super().__init__(_Site, tls)


class _Site(Handler):
    def do_GET(self) -> None:
        path, _, argument = self.path.partition("?")
        match path:
            case "/megabytes":
                self.reply(HTTPStatus.OK, Content_Length=str(int(argument) * len(MEGABYTE)))
                for _ in range(int(argument)):
                    self.wfile.write(MEGABYTE)
            case "/redirect":
                self.reply(HTTPStatus.FOUND, Location=argument)
            case "/stall":
                self.server.closing.wait()
            case "/raw":
                self.wfile.write(bytes.fromhex(argument))
                self.close_connection = True
            case _:
                self.reply(HTTPStatus.OK, b"hello")

    do_HEAD = do_GET

    def do_POST(self) -> None:
        if self.path == "/stall":
            return self.do_GET()
        digest = hashlib.sha256()
        for piece in self._body():
            digest.update(piece)
        return self.reply(HTTPStatus.OK, digest.hexdigest().encode())

    def _body(self) -> Iterator[bytes]:
        if self.headers["Transfer-Encoding"]:
            while size := int(self.rfile.readline().strip() or b"0", 16):
                yield self.rfile.read(size)
                self.rfile.readline()
            self.rfile.readline()
        left = int(self.headers["Content-Length"] or 0)
        while piece := self.rfile.read(min(left, len(MEGABYTE))):
            left -= len(piece)
            yield piece


def basic(login: str) -> str:
    return f"Basic {base64.b64encode(login.encode()).decode()}"


class CompanyProxy(LoopbackServer):
    """Wants `login`, and reaches only `sites`, each of which it knows by a name and a port."""

    def __init__(
        self, login: str, sites: Mapping[str, Site], tls: ssl.SSLContext | None = None
    ) -> None:
        super().__init__(_CompanyProxy, tls)
        self.login, self.sites = login, sites


class _CompanyProxy(Handler):
    server: CompanyProxy

    def do_CONNECT(self) -> None:
        if site := self._site(self.path):
            self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            self._splice(site, b"")

    def do_GET(self) -> None:
        url = urlsplit(self.path)
        if site := self._site(f"{url.hostname}:{url.port or 80}"):
            kept = (pair for pair in self.headers.items() if pair[0] != "Proxy-Authorization")
            headers = "".join(f"{name}: {value}\r\n" for name, value in kept)
            self._splice(site, f"GET {url.path} HTTP/1.1\r\n{headers}\r\n".encode())

    def do_TRACE(self) -> None:
        self.reply(HTTPStatus.OK, bytes(self.headers))

    def _site(self, authority: str) -> Site | None:
        self.close_connection = True
        if self.headers["Proxy-Authorization"] != basic(self.server.login):
            # Some proxies quote the request on their error pages.
            self.reply(HTTPStatus.PROXY_AUTHENTICATION_REQUIRED, bytes(self.headers))
        elif authority not in self.server.sites:
            self.reply(HTTPStatus.FORBIDDEN)
        else:
            return self.server.sites[authority]
        return None

    def _splice(self, site: Site, first: bytes) -> None:
        with socket.create_connection(("127.0.0.1", site.server_port)) as upstream:
            upstream.sendall(first)
            other = {self.connection: upstream, upstream: self.connection}
            while True:
                source = select.select(list(other), [], [])[0][0]
                if not (data := source.recv(65536)):
                    return
                other[source].sendall(data)

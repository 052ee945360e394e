"""Where a model is served, and the secrets that must not be shown when talking about it."""

import ipaddress
import re
import threading
import weakref
from collections.abc import Mapping
from urllib.parse import parse_qsl, unquote, urlsplit

from sandloop_executor.errors import ConfigurationError

from ..variables import variable

OPENAI_URL = "https://api.openai.com/v1"

_AZURE = re.compile(
    r"\.((openai|cognitiveservices|services\.ai)\.azure\.(com|us|cn)|api\.cognitive\.microsoft\.com)$"
)
_SHORTEST_REAL_KEY = 20
"""Shorter ones are what people type for a local server that wants none."""
_endpoints: "weakref.WeakSet[Endpoint]" = weakref.WeakSet()
_endpoints_lock = threading.Lock()


def default_url() -> str:
    """The server that the `OPENAI_*` variables describe."""
    return variable("OPENAI_BASE_URL") or OPENAI_URL


def keys_in_use() -> set[str]:
    """The API keys that this process holds, for keeping them out of a sandbox."""
    from_variables = map(variable, ("OPENAI_API_KEY", "AZURE_OPENAI_API_KEY"))
    with _endpoints_lock:
        keys = {*from_variables, *(endpoint.api_key for endpoint in _endpoints)}
    return {key.strip() for key in keys if len(key) >= _SHORTEST_REAL_KEY}


class Endpoint:
    """A checked base URL with its key. As text it shows neither the key nor the URL's secrets."""

    def __init__(
        self, base_url: str, api_key: str, headers: Mapping[str, str] | None = None
    ) -> None:
        try:
            parts = urlsplit(base_url.strip())
            usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            usable = False
        if not usable:
            # Not quoted: in a URL that cannot be parsed, a secret cannot be found and hidden.
            raise ConfigurationError(
                "The model's base URL is not a valid http:// or https:// URL. "
                "It should look like http://localhost:11434/v1."
            )
        self._parts = parts
        self.url = parts.geturl()
        self.url_without_query = parts._replace(query="", fragment="").geturl()
        self.query = dict(parse_qsl(parts.query))
        self.api_key = api_key.strip()
        self.headers = dict(headers or {})
        sent = "".join([self.api_key, *self.headers, *self.headers.values()])
        if not (sent.isascii() and sent.isprintable()):
            raise ConfigurationError(
                "The API key or a header holds a line break or a character that is not ASCII. "
                "Copy it again."
            )
        if self.api_key.startswith(("'", '"')):
            raise ConfigurationError("The API key has quotation marks around it. Remove them.")
        if self.is_openai and not self.api_key:
            raise ConfigurationError(
                "OpenAI needs an API key. Set OPENAI_API_KEY, name another server with "
                "--base-url, or use --model local, which needs no key."
            )
        with _endpoints_lock:
            _endpoints.add(self)

    @property
    def is_openai(self) -> bool:
        host = self._parts.hostname or ""
        return self._parts.scheme == "https" and f".{host}".endswith(".api.openai.com")

    @property
    def is_azures(self) -> bool:
        """Microsoft runs the server, so that the resource's owner cannot read a request's key."""
        return self._parts.scheme == "https" and bool(_AZURE.search(self._parts.hostname or ""))

    @property
    def has_ollamas_port(self) -> bool:
        return self._parts.port == 11434

    @property
    def is_loopback(self) -> bool:
        host = self._parts.hostname or ""
        try:
            return ipaddress.ip_address(host).is_loopback
        except ValueError:
            return host == "localhost"

    def is_at(self, url: str) -> bool:
        """Whether `url` is on this server."""
        return f"{url.lower()}/".startswith(f"{self._parts.scheme}://{self._parts.netloc.lower()}/")

    def redact(self, text: str) -> str:
        """`text` without the key, header values, or the URL's credentials and query values."""
        in_url = [self._parts.password or self._parts.username or ""]
        in_url += [pair.partition("=")[2] for pair in self._parts.query.split("&")]
        in_headers = [value.removeprefix("Bearer ") for value in self.headers.values()]
        secrets = {self.api_key, *in_headers, *in_url, *map(unquote, in_url), *self.query.values()}
        for secret in sorted(secrets - {""}, key=len, reverse=True):
            # A placeholder key such as "x" must not eat into the words around it.
            edge = r"\b" if len(secret) < 8 and secret.isalnum() else ""
            text = re.sub(edge + re.escape(secret) + edge, "***", text)
        return text

    def __repr__(self) -> str:
        address = self._parts.netloc.rpartition("@")[2]
        return f"{self._parts.scheme}://{address}{self.redact(self._parts.path)}"

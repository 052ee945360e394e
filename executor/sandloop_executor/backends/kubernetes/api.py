"""The pods of one namespace, as the API server offers them. For the bridge's event loop only."""

import asyncio
import json
import os
import random
import time
from collections.abc import AsyncGenerator, Iterator
from contextlib import contextmanager
from datetime import datetime
from email.utils import parsedate_to_datetime
from functools import lru_cache
from typing import Any

import httpx2
from lightkube.core.exceptions import ConfigError
from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import InvalidStatus, WebSocketException
from websockets.typing import Subprotocol

from ...errors import ConfigurationError, SandboxError, SandboxLostError
from . import credentials
from .template import Json

_TIMEOUT = 30
_PAGE = 500
_PAUSES = (0.1, 0.3, 1, 3, None)
_LONGEST_PAUSE = 10
_OUTAGE_FORGOTTEN_AFTER = 120
_BUSY = (409, 429, 500, 502, 503, 504)
_PROTOCOLS = [Subprotocol(f"v{version}.channel.k8s.io") for version in (5, 4)]
_REMEDIES = {
    "Unauthorized": "Log in to the cluster again.",
    "exceeded quota": "Run fewer sandboxes at once, lower `memory` or `cpus`, or raise the quota.",
    "failed quota": "Give what the quota asks for under `resources` in `pod_template`.",
    "cannot ": "The user needs the rights of the role in deploy/kubernetes/sandboxes.yaml.",
    'namespaces "': "Create it, or name another with `namespace`.",
    "RuntimeClass": "Name one that `kubectl get runtimeclass` lists, or leave `runtime` out.",
    "": "Change the options or `pod_template` to suit, or ask who runs the cluster.",
}


class Unavailable(SandboxError):
    """The API server cannot be reached, or is too busy."""


class Pods:
    """Every method raises SandboxError, with the server's reason and a remedy."""

    def __init__(self, arguments: dict[str, Any], namespace: str) -> None:
        self.namespace = namespace
        self.swept_at: float | None = None
        self._tls, self._proxy = arguments["verify"], arguments["proxy"]
        self._path = f"/api/v1/namespaces/{namespace}/pods"
        self._authorization: str | None = None
        self._has_answered = False
        self._outage: tuple[float, float] | None = None
        """When a request first and last failed, since the last that did not."""
        limits = httpx2.Limits(max_connections=None, max_keepalive_connections=16)
        self._http = httpx2.AsyncClient(
            **arguments, timeout=_TIMEOUT, limits=limits, trust_env=False
        )

    def may_recover(self, within: float) -> bool:
        """After `Unavailable`. A cluster that has never answered is more likely misnamed than down.

        The time counts from the outage's start, so that queued work does not each wait it out anew.
        """
        first, last = self._outage or (0, 0)
        return self._has_answered and last - first < within

    async def create(self, pod: Json) -> Json:
        response = await self._request("POST", "", json=pod)
        # An earlier try may have got through, though its answer did not.
        if response.status_code == 409 and (made := await self.get(pod["metadata"]["name"])):
            return made
        return self._checked(response, "create a pod")

    async def get(self, name: str) -> Json | None:
        response = await self._request("GET", f"/{name}")
        return None if response.status_code == 404 else self._checked(response, "show a pod")

    async def delete(self, name: str) -> None:
        response = await self._request("DELETE", f"/{name}", params={"gracePeriodSeconds": 0})
        if response.status_code != 404:
            self._checked(response, "delete a pod")

    async def find(self, **selectors: str) -> tuple[list[Json], datetime]:
        """Some hundreds at most, and the time on the cluster's clock."""
        pods: list[Json] = []
        query = {**selectors, "limit": str(_PAGE)}
        while True:  # A page may be short, or empty, and still not be the last.
            response = await self._request("GET", "", params=query)
            page = self._checked(response, "list pods")
            pods += page["items"]
            query["continue"] = page["metadata"].get("continue")
            if not query["continue"] or len(pods) >= _PAGE:
                return pods, parsedate_to_datetime(response.headers["Date"])

    async def states(self, pod: Json) -> AsyncGenerator[Json | None, None]:
        """This state of a pod and each one after it. None, the last, means that it is gone."""
        state: Json | None = pod
        while state:
            yield state
            name, version = state["metadata"]["name"], state["metadata"]["resourceVersion"]
            query = {"watch": "1", "fieldSelector": f"metadata.name={name}"}
            try:
                async with self._http.stream(
                    "GET", self._path, params=query | {"resourceVersion": version}
                ) as response:
                    if response.is_error and response.status_code not in _BUSY:
                        await response.aread()
                        self._checked(response, "watch a pod")
                    async for line in response.aiter_lines():
                        if response.is_success and (event := json.loads(line))["type"] != "ERROR":
                            yield None if event["type"] == "DELETED" else event["object"]
            except (httpx2.TransportError, ConfigError):
                pass  # Any watch may be dropped. If there is more to it, the next request tells.
            await asyncio.sleep(0.2)
            state = await self.get(name)
        yield None

    async def execute(self, name: str, container: str, command: list[str]) -> ClientConnection:
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), "true")
        query = {"container": container, "command": command, **streams}
        url = self._http.build_request("GET", f"{self._path}/{name}/exec", params=query).url
        is_secure = url.scheme == "https"
        for is_fresh in (False, True):
            if is_fresh:
                await self.get(name)  # That renews the token.
            headers = {"Authorization": self._authorization} if self._authorization else {}
            try:
                return await connect(
                    str(url.copy_with(scheme="wss" if is_secure else "ws")),
                    ssl=self._tls if is_secure else None,
                    additional_headers=headers,
                    subprotocols=_PROTOCOLS,
                    proxy=self._proxy,
                    compression=None,
                    open_timeout=_TIMEOUT,
                    ping_interval=None,
                )
            except InvalidStatus as refusal:
                status, body = refusal.response.status_code, bytes(refusal.response.body)
                if status != 401:
                    break
            except (OSError, EOFError, WebSocketException) as error:
                raise SandboxLostError(
                    f"The connection to pod {name} broke as it was made ({error}). Try again."
                ) from None
        kind = SandboxError if status in (401, 403) else SandboxLostError
        raise kind(self._refusal("start a command in the pod", status, body))

    async def _request(self, method: str, path: str, **options: Any) -> httpx2.Response:
        for pause in _PAUSES:
            asked_for = 0
            with self._explained(is_final=pause is None):
                response = await self._http.request(method, self._path + path, **options)
                self._authorization = response.request.headers.get("Authorization")
                self._has_answered = True
                if response.status_code not in _BUSY:
                    self._outage = None
                    break
                if pause is None:
                    break
                if (seconds := response.headers.get("Retry-After", "")).isdecimal():
                    asked_for = min(int(seconds), _LONGEST_PAUSE)
            await asyncio.sleep(asked_for + (pause or 0) * random.uniform(0.5, 1))
        return response

    def _unavailable(self, message: str) -> Unavailable:
        now = time.monotonic()
        first, last = self._outage or (now, now)
        self._outage = (first if now - last < _OUTAGE_FORGOTTEN_AFTER else now, now)
        return Unavailable(message)

    @contextmanager
    def _explained(self, is_final: bool) -> Iterator[None]:
        try:
            yield
        except httpx2.LocalProtocolError:  # Its message quotes the token.
            raise ConfigurationError(
                "The kubeconfig's token has a line break or another character that cannot be sent. "
                "Put it on one line, or log in to the cluster again."
            ) from None
        except httpx2.TransportError as error:
            if is_final or isinstance(error, httpx2.TimeoutException):
                raise self._unavailable(
                    f"The cluster at {self._http.base_url} cannot be reached: "
                    f"{str(error) or 'it did not answer'}. Check that `kubectl get pods` works."
                ) from None
        except (ConfigError, OSError, KeyError, ValueError) as error:
            raise ConfigurationError(
                f"The kubeconfig's user gave no token ({error}). Log in to the cluster again."
            ) from None

    def _checked(self, response: httpx2.Response, what: str) -> Json:
        if response.is_success and "json" in response.headers.get("Content-Type", ""):
            return dict(response.json())
        kind = self._unavailable if response.status_code in _BUSY else SandboxError
        raise kind(self._refusal(what, response.status_code, response.content))

    def _refusal(self, what: str, status: int, body: bytes) -> str:
        try:
            said = str(json.loads(body)["message"])
        except (ValueError, LookupError, TypeError):
            said = f"HTTP {status} {body[:200].decode(errors='replace')}".strip()
        remedy = next(remedy for sign, remedy in _REMEDIES.items() if sign in said)
        if status in _BUSY:
            remedy = "Try again later, or with fewer sandboxes at once."
        return f"The cluster refused to {what} in the namespace {self.namespace}: {said}\n{remedy}"


def pods_in(namespace: str | None) -> Pods:
    """Callers share connections until the kubeconfig changes. Raises ConfigurationError."""
    return _pods_in(namespace, credentials.source(), os.getpid())


@lru_cache(maxsize=16)
def _pods_in(namespace: str | None, source: credentials.Source, owner: int) -> Pods:
    arguments, default = credentials.load(source)
    return Pods(arguments, namespace or default)

"""Connecting to a host that the allow-list admits, directly or through the host's own proxy."""

import asyncio
import base64
import ipaddress
import socket
import urllib.request
from dataclasses import dataclass
from urllib.parse import SplitResult, unquote, urlsplit

from .allowlist import AllowList, Target
from .refusal import Refusal, not_allowed

_CONNECT_TIME = 10


@dataclass(frozen=True, slots=True)
class Route:
    """Where a request may go: the addresses that were checked, and the proxy to use, if any."""

    stops: list[Target]
    proxy: SplitResult | None

    def proxy_headers(self) -> list[tuple[str, str]]:
        if not self.proxy or self.proxy.username is None:
            return []
        login = f"{unquote(self.proxy.username)}:{unquote(self.proxy.password or '')}"
        return [("Proxy-Authorization", f"Basic {base64.b64encode(login.encode()).decode()}")]


async def route_to(target: Target, scheme: str, allow: AllowList) -> Route:
    """Raises Refusal. A name is looked up once, and only after it has been admitted."""
    if not allow.admits(target):
        raise not_allowed(target)
    proxy = _host_proxy(target, scheme)
    if proxy and allow.names(target):
        # Behind a proxy there is often no DNS, and the proxy's own rules go by name.
        return Route([target], proxy)
    addresses = [target.address] if target.address else await _look_up(target)
    stops = [Target(str(it), target.port) for it in addresses if allow.admits_address(target, it)]
    if not stops:
        private = Target(str(addresses[0]), target.port)
        of_name = "" if target.address else f" (that of {target.host})"
        raise not_allowed(private, f", as it is not a public address{of_name}")
    return Route(stops, proxy)


async def connect(route: Route) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
    """A connection to the proxy, or else to the first stop that answers. Raises OSError."""
    if proxy := route.proxy:
        is_tls = proxy.scheme == "https"
        return await _open(proxy.hostname or "", proxy.port or (443 if is_tls else 80), is_tls)
    for stop in route.stops[:-1]:
        try:
            return await _open(stop.host, stop.port)
        except OSError:
            continue
    return await _open(route.stops[-1].host, route.stops[-1].port)


async def _open(
    host: str, port: int, tls: bool = False
) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
    async with asyncio.timeout(_CONNECT_TIME):
        return await asyncio.open_connection(host, port, ssl=tls or None)


async def _look_up(target: Target) -> list[ipaddress.IPv4Address | ipaddress.IPv6Address]:
    loop = asyncio.get_running_loop()
    try:
        found = await loop.getaddrinfo(target.host, target.port, type=socket.SOCK_STREAM)
    except OSError as error:
        raise Refusal(502, f"{target.host} could not be looked up: {error.strerror}.") from None
    return list(dict.fromkeys(ipaddress.ip_address(entry[4][0]) for entry in found))


def _host_proxy(target: Target, scheme: str) -> SplitResult | None:
    proxies = urllib.request.getproxies_environment()
    url = proxies.get(scheme) or proxies.get("all")
    is_own = target.host == "localhost" or (target.address and target.address.is_loopback)
    if not url or is_own or urllib.request.proxy_bypass_environment(target.authority, proxies):  # type: ignore[attr-defined]
        return None
    proxy = urlsplit(url if "://" in url else f"http://{url}")
    if proxy.scheme not in ("http", "https"):
        raise Refusal(502, f"The host's proxy is {proxy.scheme}; only HTTP proxies can be used.")
    return proxy

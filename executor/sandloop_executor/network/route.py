"""Where a request may go: to which checked addresses, and through which of the host's proxies."""

import asyncio
import base64
import ipaddress
import socket
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from urllib.parse import unquote, urlsplit

from .allowlist import Address, AllowList, Target
from .refusal import NotAllowed, Refusal

# Slow look-ups would otherwise fill the loop's own pool, which the file transfers need.
_resolvers = ThreadPoolExecutor(16, "sandloop-dns")


@dataclass(frozen=True, slots=True)
class HostProxy:
    host: str
    port: int
    tls: bool
    headers: list[tuple[bytes, bytes]] = field(repr=False)
    """Its login, if it has one."""


@dataclass(frozen=True, slots=True)
class Route:
    target: Target
    stops: list[Target]
    """What to dial or to ask the proxy for, best first."""
    proxy: HostProxy | None


async def route_to(target: Target, scheme: str, allow: AllowList) -> Route:
    """Raises Refusal. A name is looked up once, and only after it has been admitted."""
    if not allow.admits(target):
        raise NotAllowed(target)
    proxy = _host_proxy(target, scheme)
    if proxy and allow.names(target):
        # Behind a proxy there is often no DNS, and the proxy's own rules go by name.
        return Route(target, [target], proxy)
    try:
        addresses = [target.address] if target.address else await _look_up(target)
    except OSError as error:
        remedy = " A host that `allow` names in full is left to the host's proxy." if proxy else ""
        reason = f"{target.host} could not be looked up: {error.strerror}.{remedy}"
        raise Refusal(502, reason) from None
    stops = [Target(str(it), target.port) for it in addresses if allow.admits_address(target, it)]
    if not stops:
        raise NotAllowed(target, Target(str(addresses[0]), target.port))
    return Route(target, stops, proxy)


async def _look_up(target: Target) -> list[Address]:
    found = await asyncio.get_running_loop().run_in_executor(
        _resolvers, socket.getaddrinfo, target.host, target.port, 0, socket.SOCK_STREAM
    )
    return list(dict.fromkeys(ipaddress.ip_address(entry[4][0]) for entry in found))


def _host_proxy(target: Target, scheme: str) -> HostProxy | None:
    proxies = urllib.request.getproxies_environment()
    url = proxies.get(scheme) or proxies.get("all")
    if not url or goes_direct(target, proxies):
        return None
    with suppress(ValueError):
        parts = urlsplit(url if "://" in url else f"http://{url}")
        if parts.scheme in ("http", "https") and parts.hostname:
            tls = parts.scheme == "https"
            login = f"{unquote(parts.username or '')}:{unquote(parts.password or '')}".encode()
            header = b"Proxy-Authorization", b"Basic " + base64.b64encode(login)
            port = parts.port or (443 if tls else 80)
            return HostProxy(parts.hostname, port, tls, [header] if parts.username else [])
    # No part of the URL is quoted: in a broken one, any part may be the password.
    variable = f"{scheme if scheme in proxies else 'all'}_proxy".upper()
    raise Refusal(502, f"The host's {variable} is not the URL of an HTTP proxy. Fix or unset it.")


def goes_direct(target: Target, proxies: dict[str, str]) -> bool:
    if target.host == "localhost" or (target.address and target.address.is_loopback):
        return True
    # curl and requests take address ranges in NO_PROXY; urllib does not.
    for entry in proxies.get("no", "").split(","):
        with suppress(ValueError):
            if target.address and target.address in ipaddress.ip_network(entry.strip(), False):
                return True
    return bool(urllib.request.proxy_bypass_environment(target.authority, proxies))  # type: ignore[attr-defined]

"""Which hosts and addresses code may reach. These are decisions only; nothing here dials."""

import ipaddress
import re
from collections.abc import Iterable
from dataclasses import dataclass

from ..errors import ConfigurationError

Address = ipaddress.IPv4Address | ipaddress.IPv6Address

PUBLIC = "public"
PRESETS = {
    "yahoo-finance": (
        "fc.yahoo.com:443",
        "query1.finance.yahoo.com:443",
        "query2.finance.yahoo.com:443",
        "finance.yahoo.com:443",
        "streamer.finance.yahoo.com:443",
        "nexus-finance-prod.media.yahoo.com:443",
        "guce.yahoo.com:443",
        "consent.yahoo.com:443",
    ),
}

_WEB_PORTS = (80, 443)
_OWN_NAMES = ("localhost", "127.0.0.1", "::1", "0.0.0.0")
_HOST_AND_PORT = re.compile(
    r"(?:\[(?P<bracketed>[^\]:]*:[^\]]+)\]|(?P<plain>[^:]+))(?::(?P<port>[0-9]{1,5}))?"
)
_NAME = re.compile(r"(?:[a-z0-9_-]{1,63}\.)*(?!0x|[0-9]+$)[a-z0-9_-]{1,63}")
"""A last label that is a number is an address in disguise, such as `0x7f.1` or `2130706433`."""
_AMBIGUOUS = frozenset("\u00df\u1e9e\u03c2\u200c\u200d")
"""Sharp s, final sigma and the joiners: Python's IDNA and browsers' take them to other domains."""

_GLOBAL_UNICAST = ipaddress.IPv6Network("2000::/3")
_NAT64 = ipaddress.IPv6Network("64:ff9b::/96")
# Public in name, but served by the cloud's own platform or reserved for protocols.
_PLATFORM = (ipaddress.IPv4Network("168.63.129.16/32"), ipaddress.IPv4Network("192.0.0.0/24"))


@dataclass(frozen=True, slots=True)
class Target:
    """A host in its one canonical spelling, and a port."""

    host: str
    port: int

    @classmethod
    def parse(cls, authority: str, default_port: int) -> "Target":
        """Raises ValueError for anything but a name or an address, with or without a port."""
        host, port = _split(authority)
        return cls(_canonical(host), default_port if port is None else port)

    @property
    def authority(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    @property
    def address(self) -> Address | None:
        return _address(self.host)

    def as_entry(self) -> str:
        """The shortest entry of `allow` that lets this through."""
        needs_port = self.port not in _WEB_PORTS or _looks_like_a_preset(self.host)
        return self.authority if needs_port else self.authority.rpartition(":")[0]

    def suggestion(self) -> str:
        """The entry that a user would want: a preset where one holds this host."""
        presets = (name for name, hosts in PRESETS.items() if self.authority in hosts)
        return next(presets, self.as_entry())


class AllowList:
    def __init__(self, entries: Iterable[str]) -> None:
        """Raises ConfigurationError, naming the entry at fault."""
        is_one = isinstance(entries, str | bytes) or not isinstance(entries, Iterable)
        self.entries = tuple(map(_text, [entries] if is_one else entries))
        self.public = PUBLIC in self.entries
        self._exact: set[Target] = set()
        self._below: set[Target] = set()
        for entry in self.entries:
            if entry != PUBLIC:
                for host in PRESETS.get(entry, [entry]):
                    self._add(host)

    def __bool__(self) -> bool:
        return bool(self.entries)

    def __repr__(self) -> str:
        return f"AllowList({list(self.entries)})"

    @property
    def reaches_yahoo(self) -> bool:
        return self.admits(Target("query2.finance.yahoo.com", 443))

    def names(self, target: Target) -> bool:
        """Whether this very host is listed, and not only matched."""
        return target in self._exact

    def admits(self, target: Target) -> bool:
        """Whether the name may be looked up. `admits_address` must then pass on what it gives."""
        return (
            self.public
            or self.names(target)
            or any(
                target.port == parent.port and target.host.endswith(f".{parent.host}")
                for parent in self._below
            )
        )

    def admits_address(self, target: Target, address: Address) -> bool:
        address = _unwrapped(address)
        return (
            is_public(address)
            or self.names(Target(str(address), target.port))
            or (address.is_loopback and target.host == "localhost" and self.names(target))
        )

    def not_proxied(self) -> str:
        """For `no_proxy`: loopback means the sandbox itself, unless the host's own is listed."""
        listed = {target.host for target in self._exact}
        return ",".join(host for host in _OWN_NAMES if host not in listed)

    def _add(self, entry: str) -> None:
        is_wildcard = entry.startswith("*.")
        try:
            host, port = _split(entry.removeprefix("*."))
            host = _canonical(host)
        except ValueError:
            raise _unusable(entry) from None
        if is_wildcard and _address(host):
            raise _unusable(entry)
        if not is_wildcard and port is None and _looks_like_a_preset(host):
            raise ConfigurationError(
                f"`allow` has no preset {entry!r}; there are: {', '.join([*PRESETS, PUBLIC])}. "
                f"If it is a host, give its port too, as in {entry}:443."
            )
        ports = _WEB_PORTS if port is None else (port,)
        (self._below if is_wildcard else self._exact).update(Target(host, each) for each in ports)


def is_public(address: Address) -> bool:
    address = _unwrapped(address)
    if isinstance(address, ipaddress.IPv4Address):
        is_platform = any(address in network for network in _PLATFORM)
        return address.is_global and not address.is_multicast and not is_platform
    if address in _NAT64:
        return is_public(ipaddress.IPv4Address(int(address) & 0xFFFFFFFF))
    is_tunnel = address.sixtofour is not None or address.teredo is not None
    return address in _GLOBAL_UNICAST and address.is_global and not is_tunnel


def _text(entry: object) -> str:
    if not isinstance(entry, str):
        raise _unusable(entry)
    return entry.strip()


def _unusable(entry: object) -> ConfigurationError:
    return ConfigurationError(
        f"`allow` cannot take {entry!r}. Give a host in ASCII with no scheme or path "
        "(api.example.com, *.example.com, example.com:8080) or one of: "
        f"{', '.join([*PRESETS, PUBLIC])}."
    )


def _looks_like_a_preset(host: str) -> bool:
    return "." not in host and ":" not in host and host != "localhost"


def _split(authority: str) -> tuple[str, int | None]:
    if authority.count(":") > 1 and _address(authority):
        return authority, None
    match = _HOST_AND_PORT.fullmatch(authority)
    if not match or (match["port"] and not 0 < int(match["port"]) < 65536):
        raise ValueError(authority)
    return match["bracketed"] or match["plain"], int(match["port"]) if match["port"] else None


def _canonical(host: str) -> str:
    name = (host if host.isascii() else host.encode("idna").decode()).lower().removesuffix(".")
    if address := _address(name):
        return str(address)
    if len(name) > 253 or not _NAME.fullmatch(name) or not _AMBIGUOUS.isdisjoint(host):
        raise ValueError(host)
    return name


def _address(host: str) -> Address | None:
    try:
        return None if "%" in host else _unwrapped(ipaddress.ip_address(host))
    except ValueError:
        return None


def _unwrapped(address: Address) -> Address:
    return getattr(address, "ipv4_mapped", None) or address

"""Whether one allow-list reaches nothing that another does not."""

import secrets
import urllib.request

from sandloop_executor.network.allowlist import PRESETS, PUBLIC, AllowList, Target, is_public


def covers(outer: AllowList, entry: str) -> bool:
    """`entry` is one that `AllowList` has accepted."""
    if entry in outer.entries:
        return True
    if entry == PUBLIC:
        return False
    if entry in PRESETS:
        return all(outer.admits(Target.parse(host, 443)) for host in PRESETS[entry])
    if entry.startswith("*."):
        # Only a wildcard or `public` can admit a name that nobody could have listed.
        label = secrets.token_hex(16)
        return all(
            outer.admits(Target(f"{label}.{it.host}", it.port)) for it in _targets(entry[2:])
        )
    return all(
        outer.names(target) or (outer.admits(target) and not _gains_by_naming(target))
        for target in _targets(entry)
    )


def _targets(host: str) -> list[Target]:
    return [Target.parse(host, port) for port in (80, 443)]


def _gains_by_naming(target: Target) -> bool:
    """A host that is listed in full may be a private one, and one that is only matched may not."""
    if target.address:
        return not is_public(target.address)
    proxies = urllib.request.getproxies_environment().keys() & {"http", "https", "all"}
    return target.host == "localhost" or bool(proxies)

"""The host's way to its package index, restated for the pip that runs inside a build."""

import ast
import os
import subprocess
import sys
from pathlib import Path

from sandloop_executor.errors import ImageError

_CONTEXT_IN_BUILD = "/recipe"
_SECTIONS_WEAKEST_FIRST = ("global", "install", ":env:")
_PLAIN_OPTIONS = (
    "index-url",
    "extra-index-url",
    "trusted-host",
    "proxy",
    "retries",
    "timeout",
    "default-timeout",
)
_CA_VARIABLES = ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "SSL_CERT_FILE")
_PROXY_VARIABLES = ("HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY")


def pip_files() -> dict[str, bytes]:
    """A pip.conf and the certificates that it names, to go into the build's context."""
    host = _host_options()
    options = {name: host[name] for name in _PLAIN_OPTIONS if name in host}
    # Folders on the host cannot be seen from a build.
    if links := [link for link in host.get("find-links", "").split() if link.startswith("http")]:
        options["find-links"] = " ".join(links)

    files = {}
    ca_bundle = host.get("cert") or next(filter(None, map(os.environ.get, _CA_VARIABLES)), None)
    for option, path in (("cert", ca_bundle), ("client-cert", host.get("client-cert"))):
        if path:
            files[f"{option}.pem"] = _read_certificates(path)
            options[option] = f"{_CONTEXT_IN_BUILD}/{option}.pem"

    lines = [f"{name} = {' '.join(value.split())}\n" for name, value in options.items()]
    return files | {"pip.conf": "".join(["[global]\n", *lines]).encode()}


def proxy_arguments() -> dict[str, str]:
    """Build arguments that every engine knows, and keeps out of an image's history."""
    names = (*_PROXY_VARIABLES, *map(str.lower, _PROXY_VARIABLES))
    return {name: os.environ[name] for name in names if name in os.environ}


def _host_options() -> dict[str, str]:
    """Asks pip, since only it knows all the places that its settings come from."""
    listing = subprocess.run(
        [sys.executable, "-P", "-m", "pip", "config", "list"],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    if listing.returncode:
        raise ImageError(
            "pip's settings could not be read. Mend them until `python -m pip config list` works."
        )
    settings = [line.partition("=") for line in listing.stdout.splitlines()]
    return {
        key.removeprefix(f"{section}."): ast.literal_eval(value)
        for section in _SECTIONS_WEAKEST_FIRST
        for key, _, value in settings
        if key.startswith(f"{section}.")
    }


def _read_certificates(path: str) -> bytes:
    try:
        return Path(path).expanduser().read_bytes()
    except OSError as error:
        raise ImageError(
            f"The certificate file {path} cannot be read ({error.strerror}). Correct pip's `cert` "
            f"or `client-cert` setting, or {', '.join(_CA_VARIABLES)}."
        ) from error

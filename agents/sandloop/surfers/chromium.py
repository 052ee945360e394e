"""Starting Chromium so that it has no way out but the gate, and nothing of the user's."""

import asyncio
import json
import os
import shlex
import shutil
import sys
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

from playwright.async_api import BrowserContext, Error, Playwright, async_playwright

from sandloop_executor.backends.link import NOBODY
from sandloop_executor.errors import SandloopError
from sandloop_executor.network.gate import Gate

VIEWPORT = (1280, 800)

_NAMES = ("chromium", "chromium-browser", "google-chrome")
_INHERITED = ("PATH", "LANG", "TZ", "DISPLAY", "WAYLAND_DISPLAY", "XAUTHORITY", "SYSTEMROOT")
_OWN_FOLDERS = ("HOME", "TMPDIR", "TEMP", "TMP")
_ARGUMENTS = [
    # Each of these could otherwise send packets past the proxy.
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--disable-quic",
]
_PREFERENCES = {
    "plugins": {"always_open_pdf_externally": True},  # Its viewer has no text to read.
    "media_router": {"enable_media_router": False},  # Which calls out to the local network.
    "webrtc": {"ip_handling_policy": "disable_non_proxied_udp"},
}
_AS_NOBODY = (
    f"import os, sys; os.setgroups([]); os.setgid({NOBODY}); os.setuid({NOBODY}); "
    "os.execv(sys.argv[1], sys.argv[1:])"
)


class BrowserError(SandloopError):
    """The browser could not be started."""


@dataclass(frozen=True, slots=True)
class Launch:
    headless: bool
    executable: str | None
    channel: str | None
    sandbox: bool


@asynccontextmanager
async def chromium(launch: Launch, gate: Gate) -> AsyncIterator[BrowserContext]:
    """With a new profile, which is deleted at the end."""
    with tempfile.TemporaryDirectory(prefix="sandloop-browser-", ignore_cleanup_errors=True) as top:
        home = Path(top, "home")
        (home / "Default").mkdir(parents=True)
        (home / "Default" / "Preferences").write_text(json.dumps(_PREFERENCES))
        async with _driver() as playwright:
            program = _program(launch, playwright.chromium.executable_path)
            if program and launch.sandbox and os.name == "posix" and os.geteuid() == 0:
                program = _without_root(program, home)
            inherited = {name: os.environ[name] for name in _INHERITED if name in os.environ}
            try:
                context = await playwright.chromium.launch_persistent_context(
                    home,
                    executable_path=program,
                    channel=launch.channel,
                    headless=launch.headless,
                    chromium_sandbox=launch.sandbox,
                    args=_ARGUMENTS,
                    env={**inherited, **dict.fromkeys(_OWN_FOLDERS, str(home))},
                    proxy={
                        "server": gate.url,
                        "bypass": "<-loopback>",  # Which it would otherwise dial itself.
                        "username": gate.user,
                        "password": gate.password,
                    },
                    downloads_path=home,
                    viewport={"width": VIEWPORT[0], "height": VIEWPORT[1]},
                    service_workers="block",
                    handle_sigint=False,
                )
            except Error as error:
                raise _not_started(error, launch) from None
            async with context:
                yield context


@asynccontextmanager
async def _driver() -> AsyncIterator[Playwright]:
    """Playwright leaves its process running if it is cancelled while that starts."""
    starting = asyncio.create_task(async_playwright().start())
    try:
        yield await asyncio.shield(starting)
    finally:
        await (await starting).stop()


def _program(launch: Launch, playwrights_own: str) -> str | None:
    if launch.executable or launch.channel:
        return launch.executable
    if found := next(filter(None, map(shutil.which, (*_NAMES, playwrights_own))), None):
        return found
    raise BrowserError("The web surfer needs Chromium. Run: playwright install chromium")


def _without_root(program: str, home: Path) -> str:
    """A script that starts it as nobody. Chromium's own sandbox does not work under root."""
    home.parent.chmod(0o711)
    home.chmod(0o700)
    for path in (home, *home.rglob("*")):
        os.chown(path, NOBODY, NOBODY)
    script = home.with_name("chromium")
    command = shlex.join([sys.executable, "-I", "-S", "-c", _AS_NOBODY, program])
    script.write_text(f'#!/bin/sh\nexec {command} "$@"\n')
    script.chmod(0o700)
    return str(script)


def _not_started(error: Error, launch: Launch) -> BrowserError:
    remedy = "Check that it runs, or name another with `executable_path`."
    if launch.sandbox:
        remedy += (
            " Its sandbox needs user namespaces, and under root a program that any user can run. "
            "In a container that is itself the boundary, pass browser_sandbox=False."
        )
    return BrowserError(f"Chromium did not start ({error.message.splitlines()[0]}). {remedy}")

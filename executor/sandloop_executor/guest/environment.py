"""The files and variables that blocks find in place."""

from __future__ import annotations

import os
import site
import sys
from contextlib import closing, suppress

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .wire import Message

_VERSION = "{}.{}".format(*sys.version_info)
_PIP = '#!/bin/sh\nexec "${0%/*}/python" -m pip "$@"\n'


def platform() -> Message:
    """What decides which wheels run here."""
    try:
        libc = os.confstr("CS_GNU_LIBC_VERSION") or "musl"
    except (ValueError, OSError):
        libc = "musl"
    return {"python": "{}.{}.{}".format(*sys.version_info), "machine": os.uname()[4], "libc": libc}


def inventory() -> Message:
    """What code can use here."""
    folders = filter(os.path.isdir, sys.path)
    names = [name for folder in folders for name in os.listdir(folder) if name.endswith("-info")]
    return {
        "python": _VERSION,
        "packages": sorted({name.split("-")[0].lower() for name in names}),
        "node": any(os.access(f"{folder}/node", os.X_OK) for folder in os.get_exec_path()),
    }


class Environment:
    """Sets this process up; the fork servers, and so the blocks, inherit it."""

    def __init__(self, settings: Message) -> None:
        self.scratch: str = settings["scratch"]
        self._installed: str | None = None
        self._installed_at = 0
        os.chdir(settings["work_dir"])
        os.makedirs(os.environ["HOME"], exist_ok=True)
        os.environ["SANDLOOP_WORK_DIR"] = os.environ["PWD"] = os.getcwd()
        self._add_figure_backend()
        if settings["certificates"]:
            bundle = self._write("certificates.pem", settings["certificates"])
            for name in ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"):
                os.environ.setdefault(name, bundle)
        if settings["yahoo"]:
            _create_yfinance_cache()
        if settings["install"]:
            self._add_writable_packages()

    def packages_changed(self) -> bool:
        """Whether anything was installed or removed since the last call."""
        if self._installed is None or not os.path.isdir(self._installed):
            return False
        before, self._installed_at = self._installed_at, os.stat(self._installed).st_mtime_ns
        return before != self._installed_at

    def load_packages(self) -> None:
        """In a new fork server: act on the `.pth` files of what has been installed."""
        if self._installed:
            site.addsitedir(self._installed)

    def _add_figure_backend(self) -> None:
        source = __spec__.loader.get_source(f"{__package__}.figures")  # type: ignore[union-attr]
        folder = os.path.dirname(self._write("lib/sandloop_figures.py", source))
        sys.path.append(folder)
        paths = filter(None, [os.environ.get("PYTHONPATH"), folder])
        os.environ["PYTHONPATH"] = os.pathsep.join(paths)
        os.environ.setdefault("MPLBACKEND", "module://sandloop_figures")

    def _add_writable_packages(self) -> None:
        """Lay a virtual environment over the read-only one, and move this interpreter into it."""
        prefix = f"{self.scratch}/venv"
        packages = f"venv/lib/python{_VERSION}/site-packages"
        beneath = [path for path in sys.path if path.endswith(("site-packages", "dist-packages"))]
        python = os.path.realpath(sys.executable)
        # Left unsaid, Python would add the base installation's packages and the user's.
        config = f"home = {os.path.dirname(python)}\ninclude-system-site-packages = false\n"
        self._write("venv/pyvenv.cfg", config)
        # A plain path would leave out what the `.pth` files beneath add.
        lines = (f"import site; site.addsitedir({path!r})\n" for path in beneath)
        self._write(f"{packages}/_beneath.pth", "".join(lines))
        os.symlink("lib", f"{prefix}/lib64")
        self._adopt_commands(f"{prefix}/bin/python")
        for suffix in ("", "3", _VERSION):
            os.chmod(self._write(f"venv/bin/pip{suffix}", _PIP), 0o755)
            os.symlink(python, f"{prefix}/bin/python{suffix}")
        self._installed = f"{self.scratch}/{packages}"
        self.packages_changed()
        sys.path.insert(sys.path.index(beneath[0]) if beneath else len(sys.path), self._installed)
        sys.prefix = sys.exec_prefix = os.environ["VIRTUAL_ENV"] = prefix
        site.PREFIXES.insert(0, prefix)
        sys.executable = f"{prefix}/bin/python"
        os.environ["PATH"] = os.pathsep.join([f"{prefix}/bin", *os.get_exec_path()])

    def _adopt_commands(self, python: str) -> None:
        """`pytest` and its like name their interpreter, which would not see what is installed."""
        folder = os.path.dirname(sys.executable)
        shebang = os.fsencode(f"#!{folder}/python")
        for name in os.listdir(folder):
            with suppress(OSError, UnicodeError), open(f"{folder}/{name}", "rb") as command:
                if command.read(len(shebang)) == shebang and not name.startswith("python"):
                    body = command.read().decode().partition("\n")[2]
                    os.chmod(self._write(f"venv/bin/{name}", f"#!{python}\n{body}"), 0o755)

    def _write(self, name: str, text: str) -> str:
        path = f"{self.scratch}/{name}"
        os.makedirs(os.path.dirname(path), exist_ok=True)
        with open(path, "wb") as file:
            file.write(text.encode())
        return path


def _create_yfinance_cache() -> None:
    """In a new cache, yfinance's threads race to turn on SQLite's write-ahead log.

    The loser's ticker comes back as NaN. Elsewhere that is one risk in a machine's life; here
    every sandbox would run it.
    """
    caches = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    with suppress(Exception):  # An image may lack SQLite, and yfinance manages without a cache.
        import sqlite3

        os.makedirs(f"{caches}/py-yfinance", exist_ok=True)
        with closing(sqlite3.connect(f"{caches}/py-yfinance/tkr-tz.db")) as cache:
            cache.execute("PRAGMA journal_mode=WAL")

"""A package index on loopback that wants a login, and wheels to put on it."""

import io
import os
import re
import tarfile
import zipfile
from collections.abc import Iterable, Mapping
from http import HTTPStatus
from urllib.parse import unquote

from tests.rig.web import Handler, LoopbackServer, basic

PASSWORD = "index-password"


class PackageIndex(LoopbackServer):
    def __init__(self) -> None:
        super().__init__(_Index)
        self.files: dict[str, bytes] = {}
        self.stalls: set[str] = set()
        """Files whose download never begins."""
        self.env = {
            "PIP_CONFIG_FILE": os.devnull,
            "PIP_INDEX_URL": f"http://builder:{PASSWORD}@{self.authority}/simple/",
            "PIP_NO_CACHE_DIR": "1",
            "PIP_RETRIES": "0",
        }
        """Points a pip that has no other settings at this index."""

    @property
    def downloads(self) -> list[str]:
        paths = (request.target for request in self.requests)
        return [path.removeprefix("/files/") for path in paths if path.startswith("/files/")]

    def add_wheel(
        self,
        name: str,
        version: str = "1.0",
        *,
        tag: str = "py3-none-any",
        metadata: Iterable[str] = (),
        files: Mapping[str, str | bytes] | None = None,
        command: str | None = None,
    ) -> str:
        """Its module has `__version__`, `TAG`, and a `main` for `command`. Returns its name."""
        module = re.sub(r"[-.]", "_", name).lower()
        info = f"{module}-{version}.dist-info"
        fields = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}", *metadata]
        is_pure = str(tag.endswith("-any")).lower()
        content = {
            f"{module}/__init__.py": (
                f"__version__, TAG = {version!r}, {tag!r}\ndef main(): print('ran', __name__)\n"
            ),
            f"{info}/METADATA": "".join(f"{field}\n" for field in fields),
            f"{info}/WHEEL": f"Wheel-Version: 1.0\nRoot-Is-Purelib: {is_pure}\nTag: {tag}\n",
            **(files or {}),
        }
        if command:
            content[f"{info}/entry_points.txt"] = f"[console_scripts]\n{command} = {module}:main\n"
        content[f"{info}/RECORD"] = "".join(f"{path},,\n" for path in [*content, f"{info}/RECORD"])
        with zipfile.ZipFile(wheel := io.BytesIO(), "w") as archive:
            for path, data in content.items():
                archive.writestr(path, data)
        self.files[file := f"{module}-{version}-{tag}.whl"] = wheel.getvalue()
        return file

    def add_source(self, name: str, setup: str) -> str:
        """A source archive with this `setup.py`. Returns its file name."""
        with tarfile.open(fileobj=(source := io.BytesIO()), mode="w:gz") as archive:
            member = tarfile.TarInfo(f"{name}-1.0/setup.py")
            member.size = len(setup.encode())
            archive.addfile(member, io.BytesIO(setup.encode()))
        self.files[file := f"{name}-1.0.tar.gz"] = source.getvalue()
        return file


class _Index(Handler):
    server: PackageIndex

    def do_GET(self) -> None:
        files = self.server.files
        kind, _, name = unquote(self.path).strip("/").partition("/")
        listed = [file for file in files if file.startswith(f"{name.replace('-', '_')}-")]
        if kind == "files" and name in self.server.stalls:
            self.server.closing.wait()
        elif kind == "files" and name in files:
            self.reply(HTTPStatus.OK, files[name])
        elif self.headers["Authorization"] != basic(f"builder:{PASSWORD}"):
            self.reply(HTTPStatus.UNAUTHORIZED)
        elif kind == "simple" and listed:
            page = "".join(f'<a href="/files/{file}">{file}</a>' for file in listed)
            self.reply(HTTPStatus.OK, f"<!DOCTYPE html>{page}".encode(), Content_Type="text/html")
        else:
            self.reply(HTTPStatus.NOT_FOUND)

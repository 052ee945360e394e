"""Real builds of a one-package recipe, from a private index on loopback."""

import base64
import io
import os
import shutil
import ssl
import subprocess
import sys
import threading
import time
import uuid
import zipfile
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import trustme

from sandloop_executor.errors import ImageError
from sandloop_executor.images import build_image, ensure_image, image_tag, recipes
from sandloop_executor.images.builder import STAGE_LABEL
from sandloop_executor.images.registry import is_present

PASSWORD = "a-password-for-the-index"
WHEEL = "probe-1.0-py3-none-any.whl"


def probe_wheel():
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as wheel:
        wheel.writestr("probe.py", "print('probe')")
        wheel.writestr("probe-1.0.dist-info/METADATA", "Name: probe\nVersion: 1.0\n")
        wheel.writestr("probe-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        wheel.writestr("probe-1.0.dist-info/RECORD", "")
    return buffer.getvalue()


class IndexHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.set()
        self.server.answering.wait()
        credentials = base64.b64encode(f"me:{PASSWORD}".encode()).decode()
        if self.headers["Authorization"] != f"Basic {credentials}":
            self.send_error(403)
            return
        is_wheel = self.path.endswith(WHEEL)
        self.server.downloads += is_wheel
        self.send_response(200)
        self.send_header("Content-Type", "application/zip" if is_wheel else "text/html")
        self.end_headers()
        self.wfile.write(probe_wheel() if is_wheel else f'<a href="{WHEEL}">{WHEEL}</a>'.encode())


@pytest.fixture(scope="module", autouse=True)
def _base_is_present(client):
    ensure_image(client, "minimal")


@pytest.fixture
def index(tmp_path, monkeypatch):
    """It wants a password and has its own authority. The host's pip is set up to use it."""
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    with ThreadingHTTPServer(("127.0.0.1", 0), IndexHandler) as server:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
        server.asked, server.answering, server.downloads = threading.Event(), threading.Event(), 0
        server.answering.set()
        server.url = f"https://me:{PASSWORD}@127.0.0.1:{server.server_port}/simple"
        server.authority = authority.cert_pem.bytes().decode().splitlines()[2]
        monkeypatch.setenv("PIP_INDEX_URL", server.url)
        monkeypatch.setenv("PIP_CERT", str(tmp_path / "ca.pem"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.answering.set()
        server.shutdown()


@pytest.fixture
def recipe_folder(client, tmp_path, monkeypatch):
    """Gives the minimal image a recipe, and so a tag, that no engine has seen."""
    folder = shutil.copytree(recipes._recipe_folder(), tmp_path / "recipes")
    (folder / "minimal.txt").write_text(f"probe==1.0  # {uuid.uuid4()}\n")
    monkeypatch.setattr(recipes, "_recipe_folder", lambda: folder)
    yield folder
    if is_present(client, image_tag("minimal")):
        client.images.remove(image_tag("minimal"))


def leftovers(client):
    stages = {"label": STAGE_LABEL}
    found = client.api.containers(all=True, filters=stages) + client.api.images(filters=stages)
    return [it for it in found if it["Labels"][STAGE_LABEL].startswith("minimal-")]


def test_threads_and_processes_share_one_build_that_keeps_no_secret(client, index, recipe_folder):
    another_home = os.environ | {"SANDLOOP_HOME": str(recipe_folder.with_name("home"))}
    in_another_process = (
        "import docker, pathlib, sys; from sandloop_executor.images import ensure_image, recipes\n"
        "recipes._recipe_folder = lambda: pathlib.Path(sys.argv[1])\n"
        "print(ensure_image(docker.from_env(), 'minimal'), end='')"
    )
    command = [sys.executable, "-c", in_another_process, recipe_folder]
    with ThreadPoolExecutor() as pool:
        callers = [pool.submit(ensure_image, client, "minimal") for _ in range(2)]
        callers.append(pool.submit(subprocess.check_output, command, text=True, env=another_home))
    (tag,) = {caller.result() for caller in callers}

    assert index.downloads == 1
    assert client.containers.run(tag, "python -m probe", remove=True) == b"probe\n"
    saved = b"".join(client.images.get(tag).save())
    assert [text for text in (PASSWORD, index.authority) if text.encode() in saved] == []
    assert leftovers(client) == []


def test_a_failed_build_gives_the_log_and_the_remedy(client, index, recipe_folder, monkeypatch):
    monkeypatch.setenv("PIP_INDEX_URL", index.url.replace(PASSWORD, "a-wrong-password"))
    reports = []

    with pytest.raises(ImageError) as raised:
        build_image(client, "minimal", on_progress=reports.append)

    assert "No matching distribution found for probe==1.0" in str(raised.value)
    assert "sandloop image build" in str(raised.value)
    assert "a-wrong-password" not in f"{raised.value} {reports}"
    assert [report.done for report in reports[-2:]] == [False, True]
    assert leftovers(client) == []


def test_a_silent_build_can_be_cancelled_and_leaves_nothing(client, index, recipe_folder):
    index.answering.clear()
    cancelled = threading.Event()
    with ThreadPoolExecutor() as pool:
        build = pool.submit(build_image, client, "minimal", cancelled=cancelled)
        assert index.asked.wait(120)
        start = time.monotonic()
        cancelled.set()

        with pytest.raises(ImageError, match="cancelled"):
            build.result()

    assert time.monotonic() - start < 10
    assert leftovers(client) == []
    assert not is_present(client, image_tag("minimal"))

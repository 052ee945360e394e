"""Real pulls, from a registry on loopback."""

import gzip
import hashlib
import io
import json
import os
import tarfile
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from sandloop_executor.errors import ImageError
from sandloop_executor.images import ensure_image

MEDIA = "application/vnd.docker"
MANIFEST = f"{MEDIA}.distribution.manifest.v2+json"


def digest(content):
    return f"sha256:{hashlib.sha256(content).hexdigest()}"


def one_file_image(architecture):
    """What a registry serves for it, by the last part of the path."""
    buffer, entry = io.BytesIO(), tarfile.TarInfo("file")
    entry.size = 1_000_000
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        archive.addfile(entry, io.BytesIO(os.urandom(entry.size)))
    layer = gzip.compress(buffer.getvalue())
    root = {"type": "layers", "diff_ids": [digest(buffer.getvalue())]}
    config = json.dumps({"architecture": architecture, "os": "linux", "rootfs": root}).encode()

    def describe(kind, content):
        return {"mediaType": f"{MEDIA}.{kind}", "size": len(content), "digest": digest(content)}

    manifest = json.dumps(
        {
            "schemaVersion": 2,
            "mediaType": MANIFEST,
            "config": describe("container.image.v1+json", config),
            "layers": [describe("image.rootfs.diff.tar.gzip", layer)],
        }
    ).encode()
    return {"": b"{}", "latest": manifest} | {digest(x): x for x in (manifest, config, layer)}


class RegistryHandler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.requests += 1
        self.body = self.server.files[self.path.rpartition("/")[2]]
        self.send_response(200)
        self.send_header("Content-Type", MANIFEST)
        self.send_header("Content-Length", str(len(self.body)))
        self.send_header("Docker-Content-Digest", digest(self.body))
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(self.body)


@pytest.fixture
def registry(client):
    with ThreadingHTTPServer(("127.0.0.1", 0), RegistryHandler) as server:
        server.files, server.requests = one_file_image(client.version()["Arch"]), 0
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def test_an_image_is_pulled_once_with_progress(client, registry):
    name, reports = f"127.0.0.1:{registry.server_port}/one-file", []

    assert ensure_image(client, name, on_progress=reports.append) == name
    try:
        requests, reported = registry.requests, len(reports)
        ensure_image(client, name, on_progress=reports.append)
    finally:
        client.images.remove(name)

    assert any(report.fraction for report in reports)
    assert reports[-1].done
    assert (registry.requests, len(reports)) == (requests, reported)


def test_a_registry_that_is_down_fails_fast_with_the_remedy(client, dead_registry):
    start = time.monotonic()

    with pytest.raises(ImageError, match=r"(?s)connection refused.*docker load"):
        ensure_image(client, f"{dead_registry}/python")

    assert time.monotonic() - start < 5


def test_a_malformed_name_is_an_image_error(client):
    with pytest.raises(ImageError, match="Not A Name"):
        ensure_image(client, "Not A Name")

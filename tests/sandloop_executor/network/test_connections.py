"""Real clients in real sandboxes, calling servers on the host's loopback."""

import hashlib
import os
import ssl
import time
import tracemalloc
from types import SimpleNamespace

import psutil
import pytest
import trustme

from sandloop import Sandbox
from sandloop_executor.guest.wire import MAX_CONNECTIONS
from tests.rig.web import MEGABYTE, CompanyProxy, Site, basic

PRELUDE = """
import os, socket, urllib.request
from urllib.parse import urlsplit
PLAIN, SECURE, REFUSED = (os.environ[name] for name in ("PLAIN", "SECURE", "REFUSED"))

def get(url):
    return urllib.request.urlopen(url).read().decode()

def connect():
    return socket.create_connection(("127.0.0.1", urlsplit(os.environ["http_proxy"]).port))

def ask(method, target, rest="\\r\\n"):
    client = connect()
    client.sendall(f"{method} {target} HTTP/1.1\\r\\nHost: x\\r\\n{rest}".encode())
    return client
"""


@pytest.fixture(scope="module")
def web(tmp_path_factory):
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1", "a.invalid").configure_cert(tls)
    bundle = tmp_path_factory.mktemp("tls") / "with-key.pem"
    bundle.write_bytes(authority.cert_pem.bytes() + authority.private_key_pem.bytes())
    with (
        Site() as plain,
        Site(tls) as secure,
        Site() as refused,
        pytest.MonkeyPatch.context() as patch,
    ):
        patch.setenv("SSL_CERT_FILE", str(bundle))
        yield SimpleNamespace(plain=plain, secure=secure, refused=refused)
    assert refused.requests == []


def start(web, **options):
    return Sandbox(
        allow=[web.plain.authority, web.secure.authority, "a.invalid"],
        env={name.upper(): site.url for name, site in vars(web).items()},
        **options,
    )


@pytest.fixture(scope="module")
def box(backend, web):
    with start(web, backend=backend) as box:
        yield box


@pytest.fixture(scope="module")
def kernel(backend, web):
    with start(web, backend=backend, kernel=True) as box:
        yield box


def printed(box, code):
    result = box.run(PRELUDE + code)
    assert (result.status, result.notes) == ("ok", []), str(result)
    return result.stdout.split()


CLIENTS = """
import curl_cffi, requests
for url in PLAIN, SECURE:
    print(get(url), requests.get(url).text, curl_cffi.get(url).text)
"""


def test_urllib_requests_and_curl_reach_a_listed_host(box):
    assert printed(box, CLIENTS) == ["hello"] * 6


def test_they_do_from_a_kernel_and_a_connection_lasts_between_cells(kernel):
    assert printed(kernel, CLIENTS) == ["hello"] * 6
    printed(kernel, "held = ask('CONNECT', urlsplit(PLAIN).netloc); held.recv(99)")
    code = "held.sendall(b'GET / HTTP/1.0\\r\\n\\r\\n'); print(held.makefile().read())"
    assert printed(kernel, code)[-1] == "hello"


def test_the_hosts_certificates_get_in_without_their_key(box):
    bundle = printed(box, "print(open(os.environ['SSL_CERT_FILE']).read())")
    assert "CERTIFICATE-----" in bundle
    assert "PRIVATE" not in bundle


@pytest.mark.parametrize(
    "url",
    ["REFUSED", "REFUSED.replace('http', 'https')", "f'{SECURE}/redirect?{REFUSED}'"],
    ids=["plain", "tunnel", "redirect"],
)
def test_a_refusal_is_in_the_error_and_in_that_blocks_result_only(box, web, url):
    result = box.run(f"{PRELUDE}get({url})")
    assert result.refused_hosts == [web.refused.authority]
    assert f"--allow {web.refused.authority}" in result.notes[0]
    assert result.notes[0] in result.stderr.splitlines()[-1]
    assert box.run("pass").refused_hosts == []


def test_a_refusal_reaches_a_client_that_is_still_uploading(box):
    result = box.run(f"{PRELUDE}urllib.request.urlopen(REFUSED, bytes(30_000_000))")
    assert "HTTP Error 403: Network access" in result.stderr


def test_keep_alive_clients_work_and_reuse_a_tunnel(box, web):
    code = """
import requests
with requests.Session() as session:
    print(*{session.post(url, b"x").status_code for url in [PLAIN, SECURE] * 50})
    print(*(manager.connection_from_url(SECURE).num_connections < 2
            for manager in session.get_adapter(SECURE).proxy_manager.values()))
"""
    assert printed(box, code) == ["200", "True"]


def test_a_small_post_does_not_wait_for_a_delayed_acknowledgement(box):
    """That wait is 40 ms. The fastest of many requests shows it, however busy the machine is."""
    code = """
import requests, timeit
with requests.Session() as session:
    print(min(timeit.repeat(lambda: session.post(SECURE, b"x"), number=1, repeat=40)[20:]))
"""
    assert float(*printed(box, code)) < 0.035


@pytest.mark.parametrize("site", ["PLAIN", "SECURE"])
def test_large_bodies_pass_whole_through_flat_host_memory(box, site):
    code = f"""
import hashlib
digest, response = hashlib.sha256(), urllib.request.urlopen({site} + "/megabytes?64")
while piece := response.read(2**20):
    digest.update(piece)
body = (bytes(range(256)) * 4096 for _ in range(64))
print(digest.hexdigest(), urllib.request.urlopen({site}, body).read().decode())
"""
    tracemalloc.start()
    try:
        digests = printed(box, code)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert digests == [hashlib.sha256(MEGABYTE * 64).hexdigest()] * 2
    assert peak < 16 * len(MEGABYTE)


def test_stalled_connections_hold_up_nothing_and_end_with_the_block(box, web):
    code = """
silent = ask("GET", PLAIN + "/stall")
unread = ask("GET", PLAIN + "/megabytes?100000")
unheard = ask("POST", PLAIN + "/stall", "Content-Length: 999999999999\\r\\n\\r\\n")
unheard.settimeout(0.3)
try:
    for _ in range(1000):
        unheard.sendall(bytes(2**20))
except OSError:
    print("stuck", get(PLAIN))
"""
    assert printed(box, code) == ["stuck", "hello"]
    deadline = time.monotonic() + 10
    while connections_to(web.plain) and time.monotonic() < deadline:
        time.sleep(0.01)
    assert connections_to(web.plain) == []


def connections_to(site):
    ours = psutil.Process(os.getpid()).net_connections()
    return [each for each in ours if each.raddr and each.raddr.port == site.server_port]


def test_hundreds_of_connections_wait_their_turn(box):
    code = """
clients = [ask("GET", PLAIN) for _ in range(500)]
print(*(client.makefile().read().split()[-1] for client in clients))
"""
    assert printed(box, code) == ["hello"] * 500


def test_a_pool_of_a_hundred_tunnels_is_open_at_once(box):
    """That is the default size in aiohttp and httpx, which keep their connections."""
    code = """
socket.setdefaulttimeout(20)
clients = [ask("CONNECT", urlsplit(PLAIN).netloc) for _ in range(100)]
print(*(client.recv(99).split()[1].decode() for client in clients))
"""
    assert printed(box, code) == ["200"] * 100


def test_requests_that_were_given_up_do_not_use_up_the_connections(box):
    code = f"""
for _ in range({MAX_CONNECTIONS + 10}):
    ask("GET", PLAIN + "/stall").close()
print(get(PLAIN))
"""
    assert printed(box, code) == ["hello"]


def test_loopback_means_the_sandbox_itself(backend):
    code = """
import http.server, threading, urllib.request
server = http.server.HTTPServer(("", 0), http.server.SimpleHTTPRequestHandler)
threading.Thread(target=server.serve_forever, daemon=True).start()
for host in "localhost", "127.0.0.1", "0.0.0.0":
    print(urllib.request.urlopen(f"http://{host}:{server.server_port}").status)
"""
    with Sandbox(backend=backend) as box:
        result = box.run(code)
    assert (result.stdout.split(), result.notes) == (["200"] * 3, [])


def test_the_hosts_proxy_gets_its_login_and_nobody_else_does(backend, web, monkeypatch):
    code = "print(get('http://a.invalid/'), get('https://a.invalid/'), get(PLAIN), os.environ)"
    sites = {"a.invalid:80": web.plain, "a.invalid:443": web.secure}
    with CompanyProxy("me:proxy-password", sites) as company:
        for name in ("HTTP_PROXY", "HTTPS_PROXY"):
            monkeypatch.setenv(name, f"http://me:proxy-password@{company.authority}")
        with start(web, backend=backend) as box:
            words = printed(box, code)
    assert words[:3] == ["hello"] * 3
    assert [seen.target for seen in company.requests] == ["http://a.invalid/", "a.invalid:443"]
    elsewhere = " ".join([*words, *(str(site.requests[-1].headers) for site in sites.values())])
    assert "proxy-password" not in elsewhere
    assert basic("me:proxy-password") not in elsewhere

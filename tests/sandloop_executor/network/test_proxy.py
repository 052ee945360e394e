"""What the proxy makes of the bytes that it is sent."""

import hashlib
import socket
import ssl

import pytest
import trustme
from hypothesis import given
from hypothesis import strategies as st

from tests.rig.proxy_client import ProxyClient, request
from tests.rig.web import CompanyProxy, Site, basic


@pytest.fixture
def site():
    with Site() as site:
        yield site


@pytest.fixture
def other():
    with Site() as site:
        yield site


@pytest.fixture(scope="module")
def lasting():
    with Site() as site:
        yield site


@pytest.fixture
def client(site):
    return ProxyClient(allow=[site.authority])


def test_the_url_decides_the_host_and_headers_for_the_proxy_stay_behind(client, site):
    headers = "Proxy-Authorization: x", "Connection: keep-alive", "Upgrade: h2c", "X-Own: kept"
    assert client.send(request("GET", f"{site.url}?a=1#part", *headers)).endswith(b"hello")
    [seen] = site.requests
    assert seen.target == "/?a=1"
    assert dict(seen.headers) == {"Host": site.authority, "X-Own": "kept", "Connection": "close"}


def test_the_client_is_told_not_to_reuse_the_connection(client, site):
    assert b"\r\nConnection: close\r\n" in client.send(request("GET", site.url))


def test_a_pipelined_request_goes_nowhere(client, site, other):
    answer = client.send(request("GET", site.url) + request("GET", other.url))
    assert (answer.count(b"HTTP/1.1 "), len(site.requests), other.requests) == (1, 1, [])


def test_a_body_with_both_a_length_and_chunks_goes_on_in_chunks_only(client, site):
    head = request("POST", site.url, "Content-Length: 1", "Transfer-Encoding: chunked")
    answer = client.send(head, b"3\r\nabc\r\n0\r\n\r\n")
    assert answer.endswith(hashlib.sha256(b"abc").hexdigest().encode())
    assert "Content-Length" not in site.requests[0].headers


def test_100_continue_and_head_are_passed_on(client, site):
    answer = client.send(
        request("POST", site.url, "Expect: 100-continue", "Content-Length: 1"), b"x"
    )
    assert answer.startswith(b"HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 200")
    assert client.send(request("HEAD", site.url)).endswith(b"5\r\nConnection: close\r\n\r\n")


def test_a_tunnel_carries_early_bytes_and_outlives_the_clients_end(client, site):
    answer = client.send(request("CONNECT", site.authority) + request("GET", "/"))
    assert answer.startswith(b"HTTP/1.1 200 Connected\r\n")
    assert answer.endswith(b"hello")


def test_the_address_that_was_checked_is_dialled_and_the_next_if_it_is_dead(site, monkeypatch):
    answers = [[(0, 0, 0, "", (address, 0)) for address in ("127.0.0.2", "127.0.0.1")]]
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_: answers.pop())
    with socket.socket() as dead:
        dead.bind(("127.0.0.2", site.server_port))
        hosts = [f"{host}:{site.server_port}" for host in ("a.test", "127.0.0.2", "127.0.0.1")]
        assert ProxyClient(allow=hosts).get(f"http://{hosts[0]}/") == (200, b"hello")
    assert site.requests[0].headers["Host"] == hosts[0]


def test_a_dead_server_is_noted():
    with socket.socket() as dead:
        dead.bind(("127.0.0.1", 0))
        client = ProxyClient(allow=[host := f"127.0.0.1:{dead.getsockname()[1]}"])
        assert client.get(f"http://{host}/")[0] == 502
    assert client.refusals.notes == [f"{host} could not be reached (ConnectionRefusedError)."]
    assert client.refusals.hosts == []


@pytest.mark.parametrize("said", [b"", b"SSH-2.0-OpenSSH\r\n\r\n"])
def test_a_server_that_speaks_no_http_is_noted(client, site, said):
    assert client.get(f"{site.url}/raw?{said.hex()}")[0] == 502
    assert client.refusals.notes == [f"{site.authority} gave no HTTP response."]


def test_a_response_that_is_cut_short_does_not_look_whole(client, site):
    said = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n3\r\nabc\r\n"
    assert client.get(f"{site.url}/raw?{said.hex()}") == (200, b"3\r\nabc\r\n")


@pytest.mark.parametrize(
    ("header", "body"), [("Content-Length: 9", b"abc"), ("Transfer-Encoding: chunked", b"zz\r\n")]
)
def test_a_broken_body_ends_the_request_and_the_server_is_not_blamed(client, site, header, body):
    assert client.send(request("POST", f"{site.url}/stall", header), body).startswith(
        b"HTTP/1.1 400"
    )
    assert client.refusals.notes == []


@pytest.mark.parametrize(
    "target",
    ["/", "*", "{0}", "https://{0}/", "ftp://{0}/", "http://{0}@{1}/", "http://{0}\\@{1}/"],
)
def test_a_target_that_is_no_plain_http_url_is_refused(client, site, other, target):
    assert client.get(target.format(site.authority, other.authority))[0] == 400
    assert site.requests == other.requests == []


def test_an_endless_head_is_refused(client, site):
    endless = [b"X-More: " + b"x" * 60_000 + b"\r\n"] * 100
    head = request("GET", site.url).removesuffix(b"\r\n")
    assert client.send(head, *endless, b"\r\n").startswith(b"HTTP/1.1 400")


@given(body=st.binary(max_size=50), cuts=st.lists(st.integers(0, 150), max_size=8).map(sorted))
def test_a_request_means_the_same_wherever_it_is_cut(lasting, body, cuts):
    whole = request("POST", lasting.url, f"Content-Length: {len(body)}") + body
    pieces = [whole[start:end] for start, end in zip([0, *cuts], [*cuts, None], strict=True)]
    answer = ProxyClient(allow=[lasting.authority]).send(*pieces)
    assert answer.endswith(hashlib.sha256(body).hexdigest().encode())


@given(
    start=st.sampled_from([("GET", "http://a.invalid:81/b"), ("CONNECT", "a.invalid:443")]),
    edits=st.lists(st.tuples(st.integers(1, 60), st.integers(0, 3), st.binary(max_size=3))),
)
def test_any_damaged_request_gets_one_well_formed_refusal(start, edits):
    damaged = bytearray(request(*start))
    for at, length, replacement in edits:
        damaged[at : at + length] = replacement
    head, _, body = ProxyClient().send(bytes(damaged)).partition(b"\r\n\r\n")
    status, *headers = head.split(b"\r\n")
    assert status.split()[1] in (b"400", b"403")
    assert headers == [b"Content-Length: %d" % len(body), b"Connection: close"]


class TestBehindTheHostsProxy:
    @pytest.fixture
    def company(self, site, monkeypatch):
        with CompanyProxy("me:right", {"a.invalid:80": site}) as company:
            monkeypatch.setenv("ALL_PROXY", f"http://me:right@{company.authority}")
            yield company

    @pytest.fixture
    def client(self, company):
        return ProxyClient(allow=["a.invalid"])

    @pytest.mark.parametrize("start", [("GET", "http://a.invalid/"), ("CONNECT", "a.invalid:80")])
    def test_a_wrong_login_is_noted_and_its_error_page_kept_out(self, client, company, start):
        company.login = "me:changed"
        answer = client.send(request(*start))
        assert answer.startswith(b"HTTP/1.1 502")
        assert basic("me:right").encode() not in answer
        assert client.refusals.notes == [
            "The host's proxy answered 407 for a.invalid. "
            "Check the login in the host's proxy variables."
        ]

    def test_the_proxy_cannot_be_made_to_echo_the_login(self, client, company):
        answer = client.send(request("TRACE", "http://a.invalid/", "Max-Forwards: 0"))
        assert answer.startswith(b"HTTP/1.1 405")
        assert company.requests == []

    def test_a_tunnel_that_it_refuses_is_noted(self, client):
        assert client.send(request("CONNECT", "a.invalid:443")).startswith(b"HTTP/1.1 502")
        assert client.refusals.notes == ["The host's proxy answered 403 for a.invalid."]

    def test_it_may_itself_be_behind_tls(self, site, monkeypatch, tmp_path):
        authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        authority.issue_cert("127.0.0.1").configure_cert(tls)
        authority.cert_pem.write_to_path(tmp_path / "ca.pem")
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
        with CompanyProxy("me:right", {"a.invalid:80": site}, tls) as company:
            monkeypatch.setenv("HTTP_PROXY", f"https://me:right@{company.authority}")
            assert ProxyClient(allow=["a.invalid"]).get("http://a.invalid/") == (200, b"hello")

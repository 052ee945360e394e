"""Where a request would go. Names are answered from a table, and nothing is dialled."""

import asyncio
import socket

import pytest

from sandloop_executor.network.allowlist import AllowList, Target
from sandloop_executor.network.refusal import NotAllowed, Refusal, Refusals
from sandloop_executor.network.route import route_to
from tests.rig.web import basic

DNS = {
    "a.test": ["8.8.8.8"],
    "inside.test": ["10.0.0.5"],
    "mixed.test": ["127.0.0.1", "2606:4700::1", "::ffff:169.254.0.1", "fe80::1%1", "8.8.8.8"],
}


@pytest.fixture(autouse=True)
def looked_up(monkeypatch):
    names = []

    def getaddrinfo(host, port, *_):
        names.append(host)
        if host not in DNS:
            raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")
        return [(0, 0, 0, "", (address, port)) for address in DNS[host]]

    monkeypatch.setattr(socket, "getaddrinfo", getaddrinfo)
    return names


def route(authority, *entries, scheme="https"):
    return asyncio.run(route_to(Target.parse(authority, 443), scheme, AllowList(entries)))


def stops(authority, *entries):
    return [stop.host for stop in route(authority, *entries).stops]


def noted(*targets):
    refusals = Refusals()
    for target in targets:
        refusals.add(NotAllowed(Target.parse(target, 443)))
    return refusals


@pytest.mark.parametrize("entry", ["a.test", "*.test", "public"])
def test_a_name_is_looked_up_once_and_the_route_holds_its_address(entry, looked_up):
    assert stops("A.test.", entry) == ["8.8.8.8"]
    assert looked_up == ["a.test"]


def test_a_name_that_is_not_admitted_is_never_looked_up(looked_up):
    with pytest.raises(NotAllowed):
        route("secret.a.test", "a.test")
    assert looked_up == []


def test_only_the_public_addresses_of_a_name_are_kept():
    assert stops("mixed.test", "public") == ["2606:4700::1", "8.8.8.8"]


@pytest.mark.parametrize("asked", ["inside.test", "10.0.0.5", "[::ffff:10.0.0.5]"])
def test_a_private_address_is_refused_with_the_entry_that_would_allow_it(asked):
    with pytest.raises(NotAllowed) as refused:
        route(asked, "public", "inside.test")
    refusals = Refusals()
    refusals.add(refused.value)
    assert refusals.hosts == ["10.0.0.5"]
    assert "(not a public address) was refused. To allow it, pass --allow 10.0" in refusals.notes[0]
    assert stops(asked, "inside.test", *refusals.hosts) == ["10.0.0.5"]


def test_the_code_does_not_learn_what_a_private_name_resolves_to():
    with pytest.raises(NotAllowed) as refused:
        route("inside.test", "public")
    assert "10.0" not in refused.value.reason


def test_an_unknown_name_is_a_failure_and_no_refused_host():
    with pytest.raises(Refusal, match=r"gone\.test could not be looked up") as refused:
        route("gone.test", "gone.test")
    assert not isinstance(refused.value, NotAllowed)


def test_hosts_of_one_preset_share_a_note_and_few_refusals_are_kept():
    assert noted("fc.yahoo.com", "a.test:22", "guce.yahoo.com", "fc.yahoo.com").notes == [
        "Network access to fc.yahoo.com, guce.yahoo.com was refused. "
        'To allow it, pass --allow yahoo-finance (in Python, allow=["yahoo-finance"]).',
        "Network access to a.test:22 was refused. "
        'To allow it, pass --allow a.test:22 (in Python, allow=["a.test:22"]).',
    ]
    assert len(noted(*(f"a{number}.test" for number in range(100))).hosts) == 10


class TestBehindTheHostsProxy:
    @pytest.fixture(autouse=True)
    def _proxy(self, monkeypatch):
        monkeypatch.setenv("HTTPS_PROXY", "me:p%40ss@proxy.test:3128")

    def test_a_listed_name_is_left_to_the_proxy(self, looked_up):
        found = route("gone.test", "gone.test")
        assert (found.proxy.host, found.proxy.port) == ("proxy.test", 3128)
        assert found.proxy.headers == [(b"Proxy-Authorization", basic("me:p@ss").encode())]
        assert (found.stops, looked_up) == ([Target("gone.test", 443)], [])

    def test_a_name_that_only_matches_is_still_checked(self):
        assert stops("a.test", "*.test") == ["8.8.8.8"]
        with pytest.raises(NotAllowed):
            route("inside.test", "public")
        with pytest.raises(Refusal, match="names in full"):
            route("gone.test", "*.test")

    def test_each_scheme_has_its_own_variable(self, monkeypatch):
        assert route("a.test", "a.test", scheme="http").proxy is None
        monkeypatch.setenv("ALL_PROXY", "https://other.test")
        proxy = route("a.test", "a.test", scheme="http").proxy
        assert (proxy.host, proxy.port, proxy.tls, proxy.headers) == ("other.test", 443, True, [])

    @pytest.mark.parametrize(
        ("no_proxy", "host"),
        [
            *[(entry, "a.test") for entry in ("*", "a.test", "b.test, .test", "a.test:443")],
            *[("10.0.0.0/8", "10.0.0.5"), ("fd00::1", "[fd00::1]"), ("", "127.0.0.1")],
        ],
    )
    def test_no_proxy_and_loopback_go_direct(self, monkeypatch, no_proxy, host):
        monkeypatch.setenv("NO_PROXY", no_proxy)
        assert route(host, host).proxy is None

    @pytest.mark.parametrize(
        "url", ["socks5://me:secret@p.test", "http://me:secret#@p.test", "http://me:[secret@p.test"]
    )
    def test_an_unusable_url_is_named_by_its_variable_only(self, monkeypatch, url):
        monkeypatch.setenv("HTTPS_PROXY", url)
        with pytest.raises(Refusal, match="HTTPS_PROXY is not the URL") as refused:
            route("a.test", "a.test")
        assert "secret" not in refused.value.reason

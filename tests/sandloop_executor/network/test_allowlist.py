"""The allow-list's decisions. Nothing here looks a name up or dials."""

import socket
from contextlib import suppress
from ipaddress import IPv6Address, ip_address

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sandloop import ConfigurationError, Sandbox
from sandloop_executor.network.allowlist import AllowList, Target, is_public

NOT_PUBLIC = """
    0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.0.0.0/24
    192.168.0.0/16 198.18.0.0/15 224.0.0.0/4 240.0.0.0/4 168.63.129.16/32
"""
NOT_PUBLIC_V6 = "::/96 fc00::/7 fe80::/10 fec0::/10 ff00::/8 64:ff9b:1::/48 2001::/32 2002::/16"

labels = st.from_regex(r"[a-z][a-z0-9-]{0,8}", fullmatch=True)
names = st.lists(labels, min_size=1, max_size=4).map(".".join)
ports = st.sampled_from([80, 443]) | st.integers(1, 65535)
hosts = names | st.sampled_from(["public", "yahoo-finance"]) | st.ip_addresses().map(str)


def addresses_in(networks):
    return st.one_of(st.ip_addresses(network=network) for network in networks.split())


@pytest.mark.parametrize(
    ("entry", "admitted", "refused"),
    [
        ("a.test", "a.test:80 a.test:443", "a.test:8080 b.a.test aa.test a.test.b"),
        ("a.test:8080", "a.test:8080", "a.test:80 a.test:443"),
        ("*.a.test", "b.a.test c.b.a.test:80", "a.test ba.test b.a.test:22 b.a.test.c"),
        ("*.a.test:8080", "b.a.test:8080", "b.a.test:443"),
        ("*.test", "a.test", "test a.tests"),
        (" *.A.Test. ", "b.a.test B.A.TEST.", "a.test"),
        ("bücher.test", "xn--bcher-kva.test BÜCHER.test", "bucher.test"),
        ("intranet:443", "intranet", "intranet:80 intranet.test"),
        ("localhost", "localhost:80", "127.0.0.1:80 localhost:22"),
        ("10.0.0.5", "10.0.0.5 [::ffff:10.0.0.5] [::ffff:a00:5]:80", "10.0.0.50 10.0.0.5:22"),
        ("fd00::1", "[FD00:0::1]:443", "[fd00::1]:22 [fd00::2]"),
        ("[fd00::1]:22", "[fd00::1]:22", "[fd00::1]:443"),
        ("yahoo-finance", "fc.yahoo.com", "fc.yahoo.com:80 mail.yahoo.com yahoo-finance"),
    ],
)
def test_an_entry_admits_what_it_names_and_no_more(entry, admitted, refused):
    allow = AllowList([entry])
    asked = f"{admitted} {refused}".split()
    assert [each for each in asked if allow.admits(Target.parse(each, 443))] == admitted.split()


@pytest.mark.parametrize(
    "entry",
    [
        *("", "*", "*.", "*.*.test", "a.*.test", "*a.test", ".a.test", "a..test", "a.test.."),
        *("https://a.test", "a.test/path", "user@a.test", "a.test,b.test", "a b.test", "a\0.test"),
        *("a.test:", "a.test:0", "a.test:65536", "a.test:*", "a.test:\uff18\uff10", "[a.test]"),
        *("10.0.0.0/8", "*.10.0.0.1", "[10.0.0.1]", "fe80::1%eth0", "[::1", "1.2.3.4.5"),
        *("2130706433", "0x7f000001", "0x7f.1", "127.1", "0177.0.0.1", "127.0.0.0x1"),
        *("faß.test", "a\u200d.test", "\ud800.test", f"{'a' * 64}.test", "a." * 127 + "test"),
        *(None, 443, b"a.test", ["a.test"]),
    ],
    ids=ascii,
)
def test_a_bad_entry_is_named_beside_good_ones(entry):
    with pytest.raises(ConfigurationError, match=r"api\.example\.com.*public") as refusal:
        Sandbox(allow=["a.test", entry])
    assert f"cannot take {entry!r}" in str(refusal.value)


def test_a_misspelt_preset_is_not_taken_for_a_host():
    with pytest.raises(ConfigurationError, match="no preset 'yahoo'; there are: yahoo-finance"):
        AllowList(["yahoo"])


def test_one_entry_needs_no_list_and_true_is_no_entry():
    assert AllowList("a.test").entries == ("a.test",)
    with pytest.raises(ConfigurationError, match="cannot take True"):
        AllowList(True)


@given(hosts, ports)
def test_nothing_is_admitted_by_default(host, port):
    assert not AllowList([]).admits(Target(host, port))


@given(hosts, ports)
def test_the_entry_in_a_refusal_admits_that_host_and_opens_no_preset(host, port):
    target = Target.parse(host, port)
    allow = AllowList([target.as_entry()])
    assert allow.names(target)
    assert not allow.admits(Target("fc.yahoo.com", 443))


@given(names, names, ports)
def test_a_wildcard_matches_whole_labels(parent, name, port):
    allow = AllowList([f"*.{parent}:{port}"])
    assert allow.admits(Target(f"{name}.{parent}", port))
    assert not allow.admits(Target(f"{name}x{parent}", port))


@given(st.text("0127afx.:[]%- \n\u3002\uff11é", max_size=12) | st.text() | hosts)
def test_a_host_has_one_spelling_and_no_name_reads_as_an_address(text):
    with suppress(ValueError):
        target = Target.parse(text, 443)
        assert target.host.isascii()
        assert Target.parse(target.authority.upper(), 1) == target
        if target.address is None:
            with pytest.raises(OSError, match="illegal IP address"):
                socket.inet_aton(target.host)


def test_wide_digits_are_read_as_the_address_that_they_spell():
    assert Target.parse("\uff11\uff10\u30020\u30020\u30021", 80).address == ip_address("10.0.0.1")


@given(addresses_in(NOT_PUBLIC))
def test_a_private_address_is_not_public_in_any_ipv6_wrapping(address):
    wrapped = [f"{prefix}{address}" for prefix in ("::ffff:", "::", "64:ff9b::", "::ffff:0:")]
    six_to_four = IPv6Address(0x2002 << 112 | int(address) << 80)
    assert not any(map(is_public, [address, six_to_four, *map(ip_address, wrapped)]))


@given(addresses_in(NOT_PUBLIC_V6))
def test_local_and_tunnelled_ipv6_is_not_public(address):
    assert not is_public(address)


@pytest.mark.parametrize("text", ["8.8.8.8", "::ffff:8.8.8.8", "64:ff9b::8.8.8.8", "2606:4700::1"])
@given(port=ports)
def test_public_means_any_public_address_on_any_port(text, port):
    allow, target = AllowList(["public"]), Target("a.test", port)
    assert allow.admits(target)
    assert allow.admits_address(target, ip_address(text))


@given(addresses_in(f"{NOT_PUBLIC} {NOT_PUBLIC_V6}"))
def test_a_private_address_needs_an_entry_of_its_own_with_that_port(address):
    target = Target("a.test", 443)
    entries = ["public", "a.test", "*.test", "localhost", Target(str(address), 22).authority]
    assert not AllowList(entries).admits_address(target, address)
    assert AllowList([*entries, str(address)]).admits_address(target, address)


def test_localhost_stands_for_loopback_only_when_it_is_listed():
    target = Target("localhost", 80)
    assert AllowList(["localhost"]).admits_address(target, ip_address("::1"))
    assert not AllowList(["localhost"]).admits_address(target, ip_address("10.0.0.1"))
    assert not AllowList(["public"]).admits_address(target, ip_address("::1"))

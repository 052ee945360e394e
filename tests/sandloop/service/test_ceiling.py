"""Requests narrow, and never widen."""

import json
from ipaddress import ip_address

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from sandloop.service.ceiling import Ceiling
from sandloop.service.reach import covers
from sandloop.service.refusals import TooWide
from sandloop.service.schemas import NewRun, NewSandbox, OneUse, Resumption
from sandloop_executor.network.allowlist import AllowList, Target

MODELS = json.dumps([{"model": name, "api_key": "k"} for name in ("first", "second")])
SERVER = {"backend": "native", "memory": "1g", "timeout": 30, "allow": ["*.example.com"]}
SERVER |= {"config": MODELS, "max_turns": 5, "max_cost": 1.0}
ENTRIES = st.sampled_from(
    [
        *("public", "yahoo-finance", "localhost", "10.0.0.1", "10.0.0.1:8080", "8.8.8.8"),
        *("a.example.com", "a.example.com:443", "example.com", "*.example.com", "*.a.example.com"),
        *("*.example.com:8080", "*.com", "*.yahoo.com", "[::ffff:10.0.0.1]"),
    ]
)
HOSTS = ("localhost", "10.0.0.1", "8.8.8.8", "example.com", "a.example.com", "b.a.example.com")


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    for scheme in ("http", "https", "all"):
        for name in (f"{scheme}_proxy", f"{scheme}_proxy".upper()):
            monkeypatch.delenv(name, raising=False)


@pytest.mark.parametrize("order", [OneUse, NewSandbox, NewRun, Resumption])
def test_no_request_has_a_field_for_what_only_the_operator_sets(order):
    names = (
        "backend image runtime namespace pod_template env work_dir base_url config api_key widen"
    )
    for name in names.split():
        with pytest.raises(ValidationError, match=f"{name}\n  Extra inputs"):
            order.model_validate({name: "x"})


@pytest.mark.parametrize(
    "asked",
    [
        *({"timeout": 31}, {"memory": "1025m"}, {"cpus": 3}, {"processes": 257}),
        *({"max_output": "2m"}, {"install": True}, {"allow": ["public"]}, {"max_turns": 6}),
        *({"max_cost": 1.5}, {"model": "third"}, {"model": "local"}, {"allow": ["example.com"]}),
    ],
    ids=str,
)
def test_more_than_the_server_has_is_refused(asked):
    with pytest.raises(TooWide):
        Ceiling(SERVER).for_run(NewRun(task="x", **asked))


def test_less_is_granted():
    asked = {"timeout": 1, "memory": 2**28, "allow": ["a.example.com"], "max_turns": 2}
    asked |= {"model": "second", "approve": True, "deadline": 9}
    assert Ceiling(SERVER).for_run(NewRun(task="x", **asked)).items() >= asked.items()


def test_approval_cannot_be_turned_off():
    ceiling = Ceiling(SERVER | {"approve": True})
    assert ceiling.for_run(Resumption(), {"approve": False})["approve"]
    with pytest.raises(TooWide):
        ceiling.for_run(Resumption(approve=False))


def test_a_stored_run_keeps_only_what_this_server_allows():
    stored = {"backend": "host", "image": "other", "install": True, "memory": "8g", "timeout": 5}
    stored |= {"allow": ["public", "a.example.com"], "max_turns": 50, "kernel": True}
    stored |= {"model": "third", "base_url": "http://127.0.0.1:1/v1", "config": "/other.json"}
    assert stored | Ceiling(SERVER).for_run(Resumption(), stored) == Ceiling(SERVER).for_run(
        Resumption(timeout=5, allow=["a.example.com"], kernel=True)
    )


def test_a_stored_run_is_held_to_the_turns_that_a_request_may_have():
    ceiling = Ceiling({"backend": "native", "config": MODELS})
    assert ceiling.for_run(Resumption(), {"max_turns": 5000})["max_turns"] == 100


def test_a_local_model_is_not_joined_by_those_of_the_environment(monkeypatch):
    monkeypatch.setenv("OAI_CONFIG_LIST", MODELS)
    assert Ceiling({"model": "local"}).menu.names == ["local"]
    assert Ceiling(SERVER | {"model": "local"}).menu.names == ["local", "first", "second"]


def test_a_base_url_gets_no_key_but_that_of_the_chosen_model():
    assert Ceiling(SERVER).menu.names == ["first", "second"]
    assert Ceiling(SERVER | {"base_url": "http://127.0.0.1:1/v1"}).menu.names == ["first"]


@given(st.lists(ENTRIES, max_size=3), ENTRIES)
def test_an_entry_that_is_covered_reaches_nothing_new(entries, entry):
    outer, inner = AllowList(entries), AllowList([entry])

    def reach(allow):
        targets = [Target(it, port) for it in (*HOSTS, "fc.yahoo.com") for port in (80, 443, 8080)]
        addresses = [*map(ip_address, ("8.8.8.8", "10.0.0.1", "127.0.0.1"))]
        return {
            (target, address)
            for target in filter(allow.admits, targets)
            for address in ([target.address] if target.address else addresses)
            if allow.admits_address(target, address)
        }

    assert not covers(outer, entry) or reach(inner) <= reach(outer)


def test_behind_a_proxy_a_name_is_not_covered_by_a_match(monkeypatch):
    assert covers(AllowList(["public"]), "intranet.example.com")
    monkeypatch.setenv("https_proxy", "http://127.0.0.1:1")
    assert not covers(AllowList(["public"]), "intranet.example.com")

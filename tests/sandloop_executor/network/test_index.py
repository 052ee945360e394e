"""The index that the host offers, asked directly, with the host's real pip behind it."""

import asyncio
import os
import re

import psutil
import pytest

from sandloop_executor.network import INDEX_HOST, wheels
from tests.rig.package_index import PASSWORD, PackageIndex
from tests.rig.proxy_client import PLATFORM, ProxyClient, request

SIMPLE = f"http://{INDEX_HOST}/simple"
MIB = 2**20


@pytest.fixture
def cache(monkeypatch, tmp_path):
    monkeypatch.setenv("SANDLOOP_HOME", str(tmp_path))
    return tmp_path / "wheels"


@pytest.fixture
def index(monkeypatch, cache):
    with PackageIndex() as index:
        for name, value in index.env.items():
            monkeypatch.setenv(name, value)
        yield index


@pytest.fixture
def client(index):
    """Its /tmp holds 7 MiB."""
    return ProxyClient(install=True, memory="64m")


def versions(client, project):
    return re.findall(r'href="\w+-([^-]+)-', client.get(f"{SIMPLE}/{project}/")[1].decode())


def wheel_url(project, version):
    return f"{SIMPLE}/{project}/{project}-{version}-py3-none-any.whl"


def cached(cache):
    return sorted(path.name for path in cache.rglob("*") if path.is_file())


def test_wheels_are_chosen_for_the_guest_whatever_the_host_prefers(index, client, monkeypatch):
    monkeypatch.setenv("PIP_QUIET", "1")
    monkeypatch.setenv("PIP_ONLY_FINAL", "other")
    # As under Jupyter on Windows.
    monkeypatch.delattr(asyncio.SelectorEventLoop, "_make_subprocess_transport")
    monkeypatch.setenv("PIP_NO_BINARY", ":all:")
    best = index.add_wheel("thing", "1.0", tag="cp39-cp39-manylinux_2_31_riscv64")
    index.add_wheel("thing", "1.0")
    index.add_wheel("thing", "2.0", tag="cp39-cp39-manylinux_2_32_riscv64")
    index.add_wheel("thing", "3.0", tag="cp311-cp311-manylinux_2_31_riscv64")
    index.add_wheel("thing", "4.0", tag="cp38-abi3-manylinux2014_riscv64")
    index.add_wheel("thing", "5.0", tag="cp39-cp39-musllinux_1_2_riscv64")
    assert versions(client, "thing") == ["4.0", "1.0"]
    assert client.get(wheel_url("thing", "1.0")) == (200, index.files[best])
    monkeypatch.delenv("PIP_ONLY_FINAL")
    assert versions(ProxyClient(PLATFORM | {"libc": "musl"}, install=True), "thing")[0] == "5.0"


def test_an_oddly_spelt_version_is_fetched_as_it_was_offered(index, client):
    odd = index.add_wheel("thing", "1!2023.01rc1+cpu")
    [version] = versions(client, "thing")
    quoted = version.replace("!", "%21").replace("+", "%2B")
    assert client.get(wheel_url("thing", quoted)) == (200, index.files[odd])


@pytest.mark.parametrize(
    "path",
    [
        *("/", "/simple/", "/simple/../", "/simple/%2e%2e/", "/simple/-r/", "/simple/--help/"),
        *("/simple/a.whl/", "/simple/a%20b/", "/simple/a@file:a/", "/simple/a%0a/", "/simple/%ff/"),
        f"/simple/{'a' * 101}/",
    ],
)
def test_a_hostile_name_starts_nothing(index, client, cache, path):
    assert client.get(f"http://{INDEX_HOST}{path}")[0] == 404
    assert (index.requests, cache.exists()) == ([], False)


def test_only_a_version_that_was_offered_is_fetched(index, client):
    index.add_wheel("thing")
    assert versions(client, "thing") == ["1.0"]
    for version in ("2.0", "1.0%20@%20file:a", "..%2Fversions", "1.0%00", "1.zip"):
        assert client.get(wheel_url("thing", version))[0] == 404
    assert len(index.requests) == 1


@pytest.mark.parametrize("lie", [{"machine": "../x"}, {"python": "3.9.1 --pre"}, {"libc": None}])
def test_a_guest_that_lies_about_its_platform_gets_nothing(index, cache, lie):
    assert ProxyClient(PLATFORM | lie, install=True).get(f"{SIMPLE}/thing/")[0] == 403
    assert (index.requests, cache.exists()) == ([], False)


def test_unknown_and_source_only_names_are_noted_without_the_login(index, client, cache):
    index.add_source("sourceonly", "raise SystemExit")
    for project in ("unknown", "sourceonly"):
        status, said = client.get(f"{SIMPLE}/{project}/")
        assert (status, said.decode()) == (404, client.refusals.notes[-1])
        assert re.search(f"no wheel of {project} for Python 3.9.*only as source", said.decode())
        assert not re.search(f"{PASSWORD}|{index.authority}", said.decode())
    assert (index.downloads, cached(cache)) == ([], [])


def test_an_old_listing_is_renewed_or_else_still_used(index, client, monkeypatch):
    index.add_wheel("thing", "1.0")
    versions(client, "thing")
    index.add_wheel("thing", "2.0")
    assert versions(client, "thing") == ["1.0"]
    monkeypatch.setattr(wheels, "LISTING_LIFE", -1)
    assert versions(client, "thing") == ["2.0", "1.0"]
    index.files.clear()
    assert (versions(client, "thing"), client.refusals.notes) == (["2.0", "1.0"], [])


def test_one_indexs_cache_does_not_answer_for_another(index, client, monkeypatch):
    index.add_wheel("thing", "1.0")
    versions(client, "thing")
    with PackageIndex() as other:
        other.add_wheel("thing", "2.0")
        monkeypatch.setenv("PIP_INDEX_URL", other.env["PIP_INDEX_URL"])
        assert versions(ProxyClient(install=True), "thing") == ["2.0"]


def test_a_wheel_that_could_not_be_installed_is_not_kept(index, client, cache):
    index.add_wheel("thing", files={"large": bytes(8 * MIB)})
    versions(client, "thing")
    assert client.get(wheel_url("thing", "1.0"))[0] == 403
    assert "larger than the sandbox's /tmp, which holds 7 MiB" in client.refusals.notes[0]
    assert cached(cache) == ["versions"]


def test_a_sandboxs_downloads_and_look_ups_are_bounded_but_not_its_use_of_the_cache(
    index, monkeypatch
):
    monkeypatch.setattr(wheels, "MOST_FETCHES", 2)
    for version in ("1.0", "2.0"):
        index.add_wheel("thing", version, files={"large": bytes(MIB)})
    shelf = wheels.Wheels(wheels.HostPip(PLATFORM), largest=2 * MIB, in_all=3 * MIB)

    async def fetch():
        await shelf.versions("thing")
        (await shelf.open("thing", "1.0")).close()
        with pytest.raises(wheels.Refusal, match="limit of 3 MiB of package downloads"):
            await shelf.open("thing", "2.0")
        with pytest.raises(wheels.Refusal, match="limit of 2 package look-ups"):
            await shelf.versions("other")
        (await shelf.open("thing", "1.0")).close()

    asyncio.run(fetch())
    assert index.downloads == ["thing-1.0-py3-none-any.whl"]


def test_a_full_cache_loses_the_wheel_that_was_used_longest_ago(index, client, cache, monkeypatch):
    monkeypatch.setattr(wheels, "CACHE_SIZE", 2.5 * MIB)
    index.add_wheel("thing", "3.0", files={"large": bytes(MIB)})
    versions(client, "thing")
    [shelf] = cache.glob("*/thing")
    for used, name in enumerate(["2.0.whl", "1.0.whl"]):
        (shelf / name).write_bytes(bytes(MIB))
        os.utime(shelf / name, (used, used))
    client.get(wheel_url("thing", "3.0"))
    assert cached(cache) == ["1.0.whl", "3.0.whl", "versions"]


def test_a_dropped_download_leaves_no_process_and_no_file(index, client, cache):
    index.stalls.add(index.add_wheel("thing"))
    versions(client, "thing")
    before = set(psutil.Process().children())

    async def drop():
        asking = asyncio.create_task(client.a_send(request("GET", wheel_url("thing", "1.0"))))
        while not index.downloads:
            await asyncio.sleep(0.01)
        asking.cancel()
        await asyncio.wait([asking])

    asyncio.run(drop())
    assert set(psutil.Process().children()) <= before
    assert (cached(cache), len(list(cache.iterdir()))) == (["versions"], 1)


def test_a_cache_that_cannot_be_written_is_noted(client, cache):
    cache.write_text("in the way")
    assert client.get(f"{SIMPLE}/thing/")[0] == 507
    assert "wheel cache cannot be used" in client.refusals.notes[0]

"""Whatever a guest sends, the host answers in time and in flat memory, and carries on."""

import itertools
import time
import tracemalloc

import pytest

from sandloop import SandboxError
from sandloop_executor import deadlines
from sandloop_executor.guest import wire
from sandloop_executor.options import MIB
from tests.sandloop_executor.liar import (
    DONE,
    END,
    EXITED,
    HANG_UP,
    announce,
    data,
    file,
    folder,
    lied_to,
    remove,
)

HONEST = [data(b"fine", wire.STDOUT), EXITED, DONE]
IN_TIME = 15
"""Many times the shortened deadlines, and far less than any of these guests would go on for."""


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(deadlines, "GRACE", 0.1)
    monkeypatch.setattr(deadlines, "LONGEST_STALL", 0.2)


def raw(payload):
    return wire.frame(wire.MESSAGE, wire.CONTROL, payload)


def endless(make, before=(), pause=0):
    yield from before
    for number in itertools.count():
        yield make(number)
        time.sleep(pause)


NONSENSE = {
    "oversized frame": [b"\1\0\0\0\1\xff\xff\xff\xff"],
    "unknown kind": [wire.frame(200, 0)],
    "not JSON": [raw(b"{")],
    "not UTF-8": [raw(b'{"op": "\xff"}')],
    "not an object": [raw(b"[]")],
    "nested too deeply": [raw(b"[" * 200_000)],
    "huge number": [raw(b'{"op": "exited", "code": ' + b"9" * 200_000 + b"}")],
    "no op": [raw(b"{}")],
    "unknown op": [wire.message("close")],
    "text for a number": [wire.message("exited", code="0", cause="", kernel=0)],
    "truth for a number": [wire.message("exited", code=True, cause="", kernel=0)],
    "list for a path": [EXITED, remove(["a"])],
    "fraction for a size": [EXITED, announce("a", 1.5)],
    "message as output": [wire.frame(wire.MESSAGE, wire.STDOUT, EXITED[9:]), DONE],
    "credit as output": [wire.credit(wire.STDOUT, 1), EXITED, DONE],
    "data on the control channel": [data(b"x", wire.CONTROL)],
    "files before the exit": [file("a")],
    "file data before the exit": [data(b"x")],
    "output after the exit": [EXITED, data(b"x", wire.STDOUT)],
    "two exits": [EXITED, EXITED],
    "data of no file": [EXITED, data(b"x")],
    "end of no file": [EXITED, END],
    "negative size": [EXITED, announce("a", -1)],
    "size past the quota": [EXITED, announce("a", 2**60)],
    "sizes that add up past the quota": [EXITED, announce("a", 2**30), END, announce("b", 2**30)],
    "more than announced": [EXITED, announce("a", 1), data(b"xx")],
    "files that overlap": [EXITED, announce("a", 1), announce("b", 1)],
    "removal amid a file": [EXITED, announce("a", 1), remove("b")],
    "done amid a file": [EXITED, announce("a", 1), DONE],
    "the same file twice": [EXITED, file(".env"), file(".env")],
    "gone amid a frame": [EXITED[:12], HANG_UP],
    "gone amid a file": [EXITED, announce("a", 2), data(b"x"), HANG_UP],
}


@pytest.mark.parametrize("reply", NONSENSE.values(), ids=NONSENSE)
def test_nonsense_is_a_crash_at_once_and_the_next_block_runs(reply, tmp_path):
    with lied_to(reply, HONEST, work_dir=tmp_path) as box:
        result = box.run("")
        assert (result.status, result.files, list(tmp_path.iterdir())) == ("crashed", [], [])
        assert "stopped answering" not in result.notes[0]
        assert box.run("").output == "fine"


def skipped(number):
    return wire.message("skipped", path=f"{number:01000}", reason=str(number))


def rejected(number):
    return wire.message("rejected", path=f"{number:01000}", reason="full")


STALLING = {
    "silence": [],
    "silence after the exit": [EXITED],
    "silence amid a file": [EXITED, announce("a", 2), data(b"x")],
    "silence after a fast start": [EXITED, announce(".env", 2**30), *[data(bytes(2**18))] * 400],
    "a trickled frame": endless(lambda _: b" ", [raw(bytes(2**18))[:9]], pause=0.01),
    "a trickled file": endless(lambda _: data(b"x"), [EXITED, announce("a", 2**30)], pause=0.001),
    "trickled files": endless(lambda n: file(f".env{n}"), [EXITED], pause=0.02),
    "trickled output": endless(lambda _: data(b"x", wire.STDOUT), pause=0.001),
    "a flood of output": endless(lambda _: data(bytes(2**18), wire.STDOUT)),
    "a flood of tiny frames": endless(lambda _: data(b"x", wire.STDERR) * 1000),
    "a flood of empty frames": endless(lambda _: wire.frame(wire.END, wire.STDOUT) * 1000),
    "endless rejections": endless(rejected),
    "endless omissions": endless(skipped, [EXITED]),
    "endless removals": endless(lambda n: remove(str(n)), [EXITED]),
    "endless folders": endless(lambda n: folder(f".git/{n}"), [EXITED]),
}


@pytest.mark.parametrize("name", STALLING)
def test_stalling_is_a_crash_in_time_and_in_flat_memory(name, impatient, tmp_path):
    with lied_to(STALLING[name], work_dir=tmp_path) as box:
        began = time.monotonic()
        tracemalloc.start()
        result = box.run("", timeout=0.1)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert result.status == "crashed"
    assert time.monotonic() - began < IN_TIME
    assert peak < 64 * MIB
    assert len("".join(result.notes)) < 10_000
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("size", [1, 2**18])
def test_a_slow_reader_gives_a_flood_no_more_time(size, impatient):
    with lied_to(endless(lambda _: data(b"x" * size, wire.STDOUT), pause=0.001)) as box:
        began = time.monotonic()
        assert box.run("", timeout=0.1, on_output=lambda _: time.sleep(0.02)).status == "crashed"
        assert time.monotonic() - began < IN_TIME


def test_a_guest_that_is_slow_to_stop_a_flood_has_not_crashed():
    def late_flood():
        time.sleep(0.2)
        yield from [data(b"x" * 2**18, wire.STDOUT)] * 80
        yield wire.message("exited", code=130, cause="timeout", kernel=0) + DONE

    heard = []
    with lied_to(late_flood()) as box:
        result = box.run("", timeout=0.1, on_output=lambda text: heard.append(len(text)))
    assert (result.status, sum(heard)) == ("timeout", 20 * MIB)


def test_a_slow_reader_is_not_the_guests_fault(monkeypatch):
    monkeypatch.setattr(deadlines, "GRACE", 1)
    heard = []

    def read(text):
        time.sleep(0 if heard else 1.2)
        heard.append(text)

    with lied_to([*[data(b"x" * 2**18, wire.STDOUT)] * 16, EXITED, DONE]) as box:
        assert box.run("", timeout=0.1, on_output=read).status == "ok"
    assert "".join(heard) == "x" * 2**22


def test_a_guest_that_ignores_a_cancellation_is_not_waited_for(impatient):
    with lied_to([data(b"x", wire.STDOUT)]) as box:
        began = time.monotonic()
        result = box.run("", timeout=200, on_output=lambda _: (box.cancel(), time.sleep(0.05)))
        assert (result.status, result.output) == ("crashed", "x")
        assert time.monotonic() - began < IN_TIME


def test_a_guest_that_takes_no_files_is_an_error(impatient):
    with lied_to(reads=False) as box:
        box.put("input", bytes(4 * MIB))
        with pytest.raises(SandboxError, match="stopped answering"):
            box.run("")


@pytest.mark.parametrize("greeting", [b"Welcome to this image!\n", wire.message("ready"), DONE])
def test_a_guest_that_greets_wrongly_does_not_start(greeting):
    with pytest.raises(SandboxError), lied_to(greeting=greeting):
        pass

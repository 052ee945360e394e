"""The host's end of the connections, with the test playing the guest."""

import asyncio

import pytest

from sandloop_executor.guest import wire
from sandloop_executor.guest.wire import CLOSE, CREDIT, DATA, END, OPEN, WINDOW, ProtocolError
from sandloop_executor.network.connection import Connection
from sandloop_executor.network.tunnels import Tunnels
from sandloop_executor.options import Settings

FIRST = wire.FIRST_CONNECTION
TOO_MANY = [(OPEN, FIRST + number, b"") for number in range(1, wire.MAX_CONNECTIONS + 1)]


class Link:
    def __init__(self):
        self.sent, self.has_room = [], asyncio.Event()
        self.write, self.drain = self.sent.append, self.has_room.wait


@pytest.mark.parametrize(
    ("frames", "complaint"),
    [
        ([(DATA, FIRST, bytes(WINDOW)), (DATA, FIRST, b"x")], "than it had credit for"),
        ([(CREDIT, FIRST, (1).to_bytes(4))], "credit for more than was sent"),
        ([(END, FIRST, b""), (DATA, FIRST, b"x")], "after its end"),
        ([(OPEN, FIRST, b"")], "no open connection"),
        ([(wire.MESSAGE, FIRST, b"{}")], "no open connection"),
        ([(DATA, FIRST + 1, b"x")], "no open connection"),
        ([(CLOSE, FIRST, b""), (CLOSE, FIRST, b"")], "no open connection"),
        (TOO_MANY, "more connections than the limit"),
    ],
)
def test_a_guest_that_breaks_a_rule_is_caught_and_leaves_no_task(frames, complaint):
    async def play():
        tunnels = Tunnels(Settings.of({}), Link())
        for frame in [(OPEN, FIRST, b""), *frames[:-1]]:
            tunnels.receive(*frame)
        with pytest.raises(ProtocolError, match=complaint):
            tunnels.receive(*frames[-1])
        await tunnels.close()
        assert asyncio.all_tasks() == {asyncio.current_task()}

    asyncio.run(play())


def test_the_host_sends_only_with_credit_and_with_room_on_the_stream():
    async def play():
        connection = Connection(FIRST, link := Link())
        writing = asyncio.create_task(connection.write(bytes(2 * WINDOW)))
        await asyncio.sleep(0)
        assert link.sent == []
        link.has_room.set()
        await asyncio.sleep(0)
        connection.receive(CREDIT, (10).to_bytes(4))
        await asyncio.sleep(0)
        assert link.sent == [wire.frame(DATA, FIRST, bytes(size)) for size in (WINDOW, 10)]
        assert not writing.done()

    asyncio.run(play())

"""Whatever a run emits and wherever a reader breaks off, it gets each event once and in order."""

import asyncio
import secrets

from hypothesis import given, settings
from hypothesis import strategies as st

from sandloop.service.feed import Feed, Position, follow
from sandloop.store import RunStore


async def read(store, run, feed, after):
    feeds = iter([feed])
    pages = follow(store, run, Position.parse(after), lambda: next(feeds, None))
    return [(str(entry.id), entry.type) async for page in pages for entry in page]


@settings(max_examples=30)
@given(st.lists(st.booleans(), max_size=12), st.data())
def test_a_reader_goes_on_exactly_where_it_was(are_stored, data):
    async def main(store):
        run, feed = secrets.token_hex(6), Feed(0)
        live = asyncio.create_task(read(store, run, feed, ""))
        for n, is_stored in enumerate(are_stored):
            if is_stored:
                store.append(run, {"type": str(n)})
                feed.advance(store.count(run))
            else:
                feed.add(str(n), "{}")
            await asyncio.sleep(0)
        feed.close()
        whole = await live
        assert [kind for _, kind in whole] == [str(n) for n in range(len(are_stored))]
        had = data.draw(st.integers(0, len(whole)))
        after = whole[had - 1][0] if had else ""
        assert await read(store, run, feed, after) == whole[had:]
        assert await read(store, run, None, after) == [it for it in whole[had:] if "." not in it[0]]

    with RunStore() as store:
        asyncio.run(main(store))


def test_a_flood_of_pieces_takes_bounded_memory():
    feed, piece = Feed(0), "x" * 2**20
    for stored in range(20):
        feed.advance(stored)
        for _ in range(20):
            feed.add("Piece", piece)
    kept = [entry.id for stored in range(20) for entry in feed.pieces_after(Position(stored))]
    assert kept == [Position(19, n) for n in range(1, 6)]


def test_a_page_of_large_events_holds_one():
    with RunStore() as store:
        store.append("large", *[{"type": "Large", "content": "x" * 2**20}] * 3)
        assert len(store.page("large", after=1, most=100)) == 1

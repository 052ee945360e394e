import re
import tracemalloc

from hypothesis import given
from hypothesis import strategies as st

from sandloop_executor.guest.wire import STDERR, STDOUT
from sandloop_executor.output import Excerpt, Output

CUT = re.compile(r"\n\[\.\.\. ([\d,]+) bytes of output cut \.\.\.\]\n")


def excerpt_of(data, limit, piece_size):
    excerpt = Excerpt(limit)
    for start in range(0, len(data), piece_size):
        excerpt.add(data[start : start + piece_size])
    return excerpt.text()


@given(st.binary(max_size=40), st.integers(1, 50))
def test_what_fits_is_kept_whole(data, piece_size):
    assert excerpt_of(data, 40, piece_size) == data.decode(errors="replace")


@given(st.text("aé日🙂\n", min_size=41), st.integers(8, 40), st.integers(1, 50))
def test_the_start_and_the_end_are_kept_and_the_rest_is_counted(text, limit, piece_size):
    head, cut, tail = CUT.split(excerpt_of(text.encode(), limit, piece_size))
    assert text.startswith(head)
    assert text.endswith(tail)
    for kept in (head, tail):
        assert limit // 2 - 3 <= len(kept.encode()) <= limit // 2
    assert len((head + tail).encode()) + int(cut.replace(",", "")) == len(text.encode())


@given(st.lists(st.tuples(st.sampled_from([STDOUT, STDERR]), st.binary(max_size=8))))
def test_any_bytes_give_the_same_text_streamed_as_kept(writes):
    output = Output(2**20)
    streamed = "".join(output.add(*write) for write in writes) + output.finish()
    assert output.both.text() == streamed
    for channel, excerpt in ((STDOUT, output.stdout), (STDERR, output.stderr)):
        written = b"".join(data for to, data in writes if to == channel)
        assert excerpt.text() == written.decode(errors="replace")
    assert sorted(streamed) == sorted(output.stdout.text() + output.stderr.text())


def test_the_other_stream_does_not_split_a_character():
    output, letter = Output(100), "日".encode()
    for write in (STDOUT, letter[:1]), (STDERR, b"!"), (STDOUT, letter[1:]):
        output.add(*write)
    assert output.both.text() == "!日"


def test_a_flood_takes_flat_memory():
    output, piece = Output(2**16), bytes(2**16)
    tracemalloc.start()
    for _ in range(1000):
        output.add(STDOUT, piece)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2**22

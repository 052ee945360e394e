import pytest
from hypothesis import given
from hypothesis import strategies as st

from sandloop_executor.guest import wire

frames = st.tuples(st.integers(0, wire.CLOSE), st.integers(0, 2**32 - 1), st.binary(max_size=64))
piece_sizes = st.integers(1, 80)


def read(stream, piece_size, found, **limits):
    reader = wire.FrameReader(**limits)
    for start in range(0, len(stream), piece_size):
        reader.feed(stream[start : start + piece_size])
        found += iter(reader.pop, None)
    return found


def joined(frames):
    return b"".join(wire.frame(*frame) for frame in frames)


@given(st.lists(frames), piece_sizes)
def test_frames_survive_being_cut_anywhere(sent, piece_size):
    assert read(joined(sent), piece_size, []) == sent


@given(st.lists(frames, min_size=1), st.integers(1, 9))
def test_an_unfinished_frame_is_held_back(sent, missing):
    assert read(joined(sent)[:-missing], 7, []) == sent[:-1]


@given(st.lists(frames), st.binary(), piece_sizes)
def test_noise_gives_an_error_or_only_frames_that_are_in_it(sent, noise, piece_size):
    stream, found = joined(sent) + noise, []
    try:
        read(stream, piece_size, found, max_payload=64)
    except wire.ProtocolError:
        assert len(stream) > len(joined(found))
    assert found[: len(sent)] == sent
    assert stream.startswith(joined(found))


@pytest.mark.parametrize("frame", [(wire.DATA, 1, bytes(65)), (wire.CLOSE + 1, 1, b"")])
def test_a_bad_frame_is_refused_on_its_header_alone(frame):
    with pytest.raises(wire.ProtocolError):
        read(wire.frame(*frame)[:9], 9, [], max_payload=64)

"""Reading a video file. What opens one is run in the documents' worker."""

import glob
import io
import re
import wave
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import dropwhile
from pathlib import Path
from typing import NamedTuple

import av
from av.container import InputContainer
from av.subtitles.subtitle import AssSubtitle

from ..documents import DocumentError

SAMPLE_RATE = 16_000

# Left out are playlists, which would have FFmpeg open the files and URLs that they name.
_FORMATS = "mov,matroska,avi,mpeg,mpegts,flv,asf,ogg,gif,mp3,wav,flac,srt,webvtt,ass"
_SIDECARS = (".srt", ".vtt", ".ass")
_LONGEST_SIDE = 1024
_MOST_HOURS = 24
"""A small file can hold months of silence, and transcription is paid for by the minute."""


class Line(NamedTuple):
    start: float
    text: str


def facts(path: Path) -> str:
    with _opened(path) as file:
        length = _length(file)
        told = ["Its length is not recorded" if length is None else f"{length:.2f} seconds long"]
        told += [f"{it.width}x{it.height} pixels" for it in file.streams.video[:1]]
        told.append("with sound" if file.streams.audio else "without sound")
    return f"{path.name}: {', '.join(told)}."


def frame_at(path: Path, seconds: float) -> bytes:
    """The one that is on the screen at that time, as a JPEG."""
    with _opened(path) as file:
        length = _length(file)
        if not file.streams.video:
            raise DocumentError(f"{path.name} has no picture.")
        if not 0 <= seconds <= (seconds if length is None else length):
            raise DocumentError(f"{path.name} runs from 0 to {length or 0:.2f} seconds.")
        wanted, shown = seconds + (file.start_time or 0) / av.time_base, None
        # In a format with no index, a seek may land past the key frame that is needed.
        for start in (wanted, wanted - 30, 0):
            file.seek(round(max(start, 0) * av.time_base))
            for frame in dropwhile(lambda it: not it.key_frame, file.decode(video=0)):
                if frame.time > wanted + 1e-3 and (shown or start > 0):
                    break
                shown = frame
            if shown:
                break
        if shown is None:
            raise DocumentError(f"{path.name} has no frame at {seconds:g} seconds.")
        picture = shown.to_image().rotate(shown.rotation, expand=True)  # type: ignore[no-untyped-call]
    picture.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
    picture.save(data := io.BytesIO(), "JPEG", quality=85)
    return data.getvalue()


def sidecars(path: Path) -> list[Path]:
    """Subtitle files beside it, such as `talk.srt` and `talk.en.vtt`."""
    beside = sorted(path.parent.glob(f"{glob.escape(path.stem)}.*"))
    texts = [it for it in beside if it.suffix.lower() in _SIDECARS]
    # `talk.2.srt` is of `talk.2.mp4`, if there is one.
    others = tuple(f"{it.stem}." for it in beside if it.suffix == path.suffix and it != path)
    own = (it for it in texts if not it.name.startswith(others))
    return sorted(own, key=lambda it: len(it.name))


def subtitles(path: Path) -> list[Line]:
    """Of its first track that is text."""
    with _opened(path) as file:
        tracks = [it for it in file.streams.subtitles if it.codec_context.codec.text_sub]
        return [
            Line(float(packet.pts * packet.time_base), text)
            for packet in (file.demux(tracks[0]) if tracks else ())
            if packet.pts is not None and packet.time_base
            for cue in packet.decode()
            if isinstance(cue, AssSubtitle) and (text := _plain(cue))
        ]


def sound(path: Path, piece_seconds: int) -> Iterator[tuple[float, bytes]]:
    """In pieces, each with its start and as a WAV file."""
    size, samples, start = 2 * SAMPLE_RATE * piece_seconds, bytearray(), 0
    with _opened(path) as file:
        if not file.streams.audio:
            raise DocumentError(f"{path.name} has neither subtitles nor sound.")
        resampler = av.AudioResampler("s16", "mono", SAMPLE_RATE)
        for frame in file.decode(audio=0):
            for part in resampler.resample(frame):
                samples += part.to_ndarray().tobytes()
            if len(samples) > size + SAMPLE_RATE:  # A server refuses a last piece that is a blip.
                if max(start, _length(file) or 0) > _MOST_HOURS * 3600:
                    raise DocumentError(f"{path.name} has over {_MOST_HOURS} hours of sound.")
                yield start, _as_wav(samples[:size])
                samples, start = samples[size:], start + piece_seconds
    yield start, _as_wav(samples)


@contextmanager
def _opened(path: Path) -> Iterator[InputContainer]:
    if not path.is_file():
        raise DocumentError(f"{path.name} is not a plain file.")
    options = {"format_whitelist": _FORMATS, "protocol_whitelist": "none"}
    try:
        with path.open("rb") as raw, av.open(raw, "r", container_options=options) as file:
            yield file
    except (av.FFmpegError, OSError) as error:
        remedy = " Save it as UTF-8." * (path.suffix.lower() in _SIDECARS)
        raise DocumentError(f"{path.name} cannot be read ({error.strerror}).{remedy}") from None


def _length(file: InputContainer) -> float | None:
    return None if file.duration is None else file.duration / av.time_base


def _plain(cue: AssSubtitle) -> str:
    return re.sub(r"\s+", " ", cue.dialogue.decode(errors="replace")).strip()


def _as_wav(samples: bytearray) -> bytes:
    with wave.open(data := io.BytesIO(), "wb") as file:
        file.setparams((1, 2, SAMPLE_RATE, 0, "NONE", ""))
        file.writeframes(samples)
    return data.getvalue()

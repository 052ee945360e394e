"""The video surfer's tools."""

import asyncio
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from ..documents import DocumentError
from ..documents.folder import Folder
from ..documents.pager import Pager
from ..documents.worker import parse, parse_in_steps
from ..models import Image
from . import media
from .media import Line
from .surfer import prompt

if TYPE_CHECKING:
    from openai import AsyncOpenAI

_MOST_FRAMES = 8
_PIECE_SECONDS = 600
"""As WAV, that stays under the 25 MB that a transcription request may have."""


class Videos:
    def __init__(self, folder: Folder, transcriber: "AsyncOpenAI | None", model: str) -> None:
        self.frames: dict[str, Image] = {}
        """Those of this turn, by their captions."""
        self._folder, self._transcriber, self._model = folder, transcriber, model
        self._heard: dict[tuple[Path, int], list[Line]] = {}

    async def sight(self) -> list[str | Image]:
        return [it for pair in list(self.frames.items())[-_MOST_FRAMES:] for it in pair]

    def get_video_length(self, video_path: str) -> str:
        """Get a video's length in seconds, and its size."""
        path = self._folder.find(video_path)
        return parse(path.name, media.facts, path)

    def get_frames_at(self, video_path: str, seconds: list[float]) -> str:
        """Look at a video at each of these times."""
        if not 1 <= len(seconds) <= _MOST_FRAMES:
            raise DocumentError(f"Give from 1 to {_MOST_FRAMES} times.")
        path = self._folder.find(video_path)
        name = self._folder.name_of(path)
        frames = {f"{name} at {it:g} s:": parse(name, media.frame_at, path, it) for it in seconds}
        for caption, frame in frames.items():
            self.frames.pop(caption, None)  # Only the newest are shown.
            self.frames[caption] = Image.from_bytes(frame)
        return prompt("frames")

    async def get_transcript(self, video_path: str, page: int = 1) -> str:
        """Read what is said in a video, with the time in seconds of each line."""
        path = self._folder.find(video_path)
        lines = await asyncio.to_thread(self._subtitles, path) or await self._transcribed(path)
        text = "\n".join(f"[{line.start:.1f}] {line.text}" for line in lines)
        return Pager(f"The transcript of {path.name}", text).show(page)

    def _subtitles(self, video: Path) -> list[Line]:
        files = (self._folder.find(str(it)) for it in media.sidecars(video))
        tracks = (parse(it.name, media.subtitles, it) for it in [*files, video])
        return next(filter(None, tracks), [])

    async def _transcribed(self, path: Path) -> list[Line]:
        if self._transcriber is None:
            raise DocumentError(f"{path.name} has no subtitles, and no transcription is set up.")
        if (key := (path, path.stat().st_mtime_ns)) not in self._heard:
            lines: list[Line] = []
            pieces = parse_in_steps(path.name, media.sound, path, _PIECE_SECONDS)
            while piece := await asyncio.to_thread(next, pieces, None):
                said = await _transcribe(self._transcriber, self._model, piece[1])
                lines += (Line(piece[0] + line.start, line.text) for line in said)
            self._heard[key] = lines
        return self._heard[key]


async def _transcribe(client: "AsyncOpenAI", model: str, wav: bytes) -> list[Line]:
    import openai

    from ..models.failures import explained

    # A connection that was kept would fail on the next event loop, and a client made for each
    # loop would lack the proxy and certificates of the user's own.
    client = client.with_options(default_headers={"Connection": "close"})
    create, file = client.audio.transcriptions.create, ("sound.wav", wav, "audio/wav")
    with explained(client, {"model": model}):
        with suppress(openai.BadRequestError):  # Only some models give times.
            timed = await create(file=file, model=model, response_format="verbose_json")
            lines = [Line(it.start, it.text.strip()) for it in timed.segments or ()]
            return lines or [Line(0, timed.text)]
        return [Line(0, (await create(file=file, model=model, response_format="json")).text)]

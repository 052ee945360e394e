"""`VideoSurfer`."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from sandloop_executor.extras import needing

from ..documents.folder import Folder
from ..events import BaseChatMessage, Emit
from ..models import ModelClient
from .surfer import Surfer

if TYPE_CHECKING:
    from openai import AsyncOpenAI


class VideoSurfer(Surfer):
    """Answers questions about the videos under `base_path`, from their frames and their words.

    A transcript comes from subtitles, in the file or beside it. Where there are none, the sound is
    sent to `transcription_client`, if one is given.
    """

    def __init__(
        self,
        name: str,
        model_client: ModelClient,
        *,
        base_path: str | os.PathLike[str] = ".",
        transcription_client: "AsyncOpenAI | None" = None,
        transcription_model: str = "whisper-1",
        **options: Any,
    ) -> None:
        with needing("video", "The video surfer"):
            from .watching import Videos

        self._videos = videos = Videos(Folder(base_path), transcription_client, transcription_model)
        tools = [videos.get_video_length, videos.get_frames_at, videos.get_transcript]
        super().__init__(name, model_client, "video", tools, videos.sight, options)

    async def respond(
        self, messages: Sequence[BaseChatMessage], emit: Emit
    ) -> BaseChatMessage | None:
        self._videos.frames.clear()
        return await super().respond(messages, emit)

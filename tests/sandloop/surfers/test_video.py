import asyncio
import base64
import io
import json
import wave
from email.parser import BytesParser
from fractions import Fraction

import av
import numpy as np
import openai
import PIL.Image
import pytest

from sandloop import DocumentError, Image, ModelError, OpenAIChatCompletionClient, VideoSurfer
from sandloop.documents.folder import Folder
from sandloop.surfers import media, watching
from sandloop.surfers.watching import Videos
from tests.rig.documents import Pages
from tests.rig.model_server import Call, ModelServer, Response
from tests.rig.web import Handler, LoopbackServer
from tests.sandloop.surfers.driving import call, results_of

COLOURS = [(255, 0, 0), (0, 255, 0), (0, 0, 255)]
SRT = "1\n00:00:01,500 --> 00:00:02,000\n<i>Now it</i>\nturns grün.\n"


def film(path, subtitles=None):
    """A second of each colour, with a tone."""
    with av.open(path, "w") as file:
        video, audio = file.add_stream("mpeg4", 25), file.add_stream("mp2", 32_000, layout="mono")
        video.codec_context.width, video.codec_context.height = 64, 48
        if subtitles:
            source = av.open(subtitles)
            track = file.add_stream_from_template(source.streams.subtitles[0])
            cue = next(source.demux())
            cue.stream = track
            file.mux(cue)
        for n in range(75):
            frame = av.VideoFrame.from_image(PIL.Image.new("RGB", (64, 48), COLOURS[n // 25]))
            frame.pts, frame.time_base = n, Fraction(1, 25)
            file.mux(video.encode(frame))
        tone = (np.sin(np.arange(96_000) / 10) * 9000).astype(np.int16)[None]
        sound = av.AudioFrame.from_ndarray(tone, layout="mono")
        sound.sample_rate, sound.pts = 32_000, 0
        file.mux([*audio.encode(sound), *audio.encode(), *video.encode()])
    return path


def colour_of(data_uri):
    picture = PIL.Image.open(io.BytesIO(base64.b64decode(data_uri.partition(",")[2])))
    return tuple(255 * round(it / 255) for it in picture.getpixel((9, 9)))


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "avi", "ts"])
def test_the_frame_is_the_one_on_screen(tmp_path, suffix):
    path = film(tmp_path / f"film.{suffix}")
    frames = [Image.from_bytes(media.frame_at(path, it)) for it in (0, 0.9, 1.1, 2.95)]
    shown = [colour_of(it.data_uri) for it in frames]
    assert shown == [COLOURS[n] for n in (0, 0, 1, 2)]


def test_the_model_is_shown_the_frames(tmp_path):
    film(tmp_path / "film.mp4")
    look = Call("get_frames_at", {"video_path": "film.mp4", "seconds": [2.5, 0.5]})
    with ModelServer([look, "Blue, then red."]) as server:
        client = OpenAIChatCompletionClient("m", base_url=server.base_url)
        asyncio.run(VideoSurfer("video", client, base_path=tmp_path).run(task="Look."))
    caption, blue, _, red = server.requests[1]["messages"][-1]["content"]
    assert caption["text"] == "film.mp4 at 2.5 s:"
    assert [colour_of(it["image_url"]["url"]) for it in (blue, red)] == [COLOURS[2], COLOURS[0]]


def test_a_models_name_is_not_taken_for_a_refusal_of_pictures(tmp_path):
    film(tmp_path / "film.mp4")
    look = Call("get_frames_at", {"video_path": "film.mp4", "seconds": [0]})
    with ModelServer([look, Response.error(429, "Too many for x-vision."), "Unseen."]) as server:
        client = OpenAIChatCompletionClient("x-vision", base_url=server.base_url, max_retries=0)
        with pytest.raises(ModelError, match="rate limit"):
            asyncio.run(VideoSurfer("video", client, base_path=tmp_path).run(task="Look."))


def test_the_subtitles_of_another_video_are_not_its_own(tmp_path):
    for name in ("talk.mp4", "talk.en.vtt", "talk.2.mp4", "talk.2.srt"):
        (tmp_path / name).touch()
    assert media.sidecars(tmp_path / "talk.mp4") == [tmp_path / "talk.en.vtt"]


def test_a_frame_that_is_asked_for_again_is_shown_again(tmp_path):
    film(tmp_path / "a.mp4")
    videos = Videos(Folder(tmp_path), None, "")
    for seconds in ([0], [n / 10 for n in range(1, 9)], [0]):
        videos.get_frames_at("a.mp4", seconds)
    assert asyncio.run(videos.sight())[-2] == "a.mp4 at 0 s:"


def test_length_subtitles_and_what_is_refused(tmp_path):
    (beside := tmp_path / "a[1].en.srt").write_text(SRT, "utf-8-sig", newline="\r\n")
    film(tmp_path / "a[1].mp4"), film(tmp_path / "b.mkv", beside), film(tmp_path / "c.mp4")
    film(tmp_path / "d.mp4").with_suffix(".srt").write_text(SRT, "cp1252")
    with Pages({}) as site:
        listed = f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{site.url}/a.ts\n#EXT-X-ENDLIST\n"
        (tmp_path / "list.m3u8").write_text(listed)
        length, sidecar, inside, mute, old, late, playlist, outside = results_of(
            VideoSurfer,
            call("get_video_length", video_path="c.mp4"),
            *(
                call("get_transcript", video_path=it)
                for it in ("a[1].mp4", "b.mkv", "c.mp4", "d.mp4")
            ),
            call("get_frames_at", video_path="c.mp4", seconds=[9]),
            call("get_video_length", video_path="list.m3u8"),
            call("get_video_length", video_path=__file__),
            base_path=tmp_path,
        )
    assert length.startswith("c.mp4: 3.0") and length.endswith("64x48 pixels, with sound.")
    assert all(it.endswith("\n[1.5] Now it turns grün.") for it in (sidecar, inside))
    assert ("no subtitles" in mute, "UTF-8" in old, "runs from 0 to 3" in late) == (True,) * 3
    assert ("cannot be read" in playlist, site.requests, "outside" in outside) == (True, [], True)


def test_endless_sound_is_refused_before_any_is_sent(tmp_path, monkeypatch):
    monkeypatch.setattr(media, "_MOST_HOURS", 2 / 3600)
    with pytest.raises(DocumentError, match="hours of sound"):
        next(media.sound(film(tmp_path / "film.mp4"), 1))


class Transcriber(Handler):
    """Says how long each sound is. Only its whisper-1 gives times."""

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        form = BytesParser().parsebytes(
            f"Content-Type: {self.headers['Content-Type']}\n\n".encode() + body
        )
        fields = {
            it.get_param("name", header="content-disposition"): it.get_payload(decode=True)
            for it in form.get_payload()
        }
        with wave.open(io.BytesIO(fields["file"])) as sound:
            text = f"{round(sound.getnframes() / sound.getframerate())} s"
        status, answer = 200, {"text": text}
        if fields["response_format"] == b"verbose_json":
            answer["segments"] = [{"start": 0.5, "text": f" {text}"}]
            status = 200 if fields["model"] == b"whisper-1" else 400
        self.reply(status, json.dumps(answer).encode(), Content_Type="application/json")


@pytest.mark.parametrize(("model", "part"), [("whisper-1", 5), ("newer", 0)])
def test_without_subtitles_the_sound_is_transcribed_once_in_pieces(
    tmp_path, monkeypatch, model, part
):
    monkeypatch.setattr(watching, "_PIECE_SECONDS", 2)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    film(tmp_path / "film.mp4")
    with LoopbackServer(Transcriber) as server:
        first, second = results_of(
            VideoSurfer,
            *[call("get_transcript", video_path="film.mp4")] * 2,
            base_path=tmp_path,
            transcription_client=openai.AsyncOpenAI(base_url=server.url, api_key="k"),
            transcription_model=model,
        )
    assert first == second and first.endswith(f"\n[0.{part}] 2 s\n[2.{part}] 1 s")
    assert [it.target for it in server.requests] == ["/audio/transcriptions"] * (2 if part else 4)

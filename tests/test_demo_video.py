import importlib
import subprocess
import sys
import threading
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pytest
from skimage import data

import wgrt

pytestmark = pytest.mark.one_driver

DEMO = Path(__file__).parents[1] / "demos/video.py"
PHOTO = data.coffee()[::4, ::4]
# More than imap's four frames ahead, the one being encoded and the one being decoded.
MOST_IN_FLIGHT = 7


@pytest.fixture
def video(monkeypatch):
    monkeypatch.syspath_prepend(DEMO.parent)
    return importlib.import_module("video")


def write_clip(path, frames, size=(96, 64), audio=None, rotation=0):
    """A pan at an uneven frame rate, which starts late."""
    with av.open(path, "w") as clip:
        stream = clip.add_stream("libx264", 25, {"crf": "10"}, width=size[0], height=size[1])
        stream.codec_context.pix_fmt = "yuv444p"
        stream.time_base = stream.codec_context.time_base = Fraction(1, 1000)
        stream.set_display_rotation(rotation)
        if audio:
            sound = clip.add_stream(audio, 48000, layout="mono")
            wave = np.sin(np.arange(frames * 2400, dtype=np.float32) / 20)
            samples = av.AudioFrame.from_ndarray(wave[None] / 2, "fltp", "mono")
            samples.sample_rate, samples.pts = 48000, 0
            clip.mux([*sound.encode(samples), *sound.encode(None)])
        for index in range(frames):
            window = np.roll(PHOTO, -9 * index, axis=1)[: size[1], : size[0]].copy()
            frame = av.VideoFrame.from_ndarray(window, "rgb24")
            frame.pts, frame.time_base = 200 + 40 * index + 13 * (index % 3), Fraction(1, 1000)
            clip.mux(stream.encode(frame))
        clip.mux(stream.encode(None))
    return path


def frames_of(path):
    with av.open(path) as clip:
        return list(clip.decode(video=0))


def audio_of(path):
    with av.open(path) as clip:
        return [(p.pts * p.time_base, bytes(p)) for p in clip.demux(audio=0) if p.size]


@pytest.mark.parametrize(
    ("name", "audio", "size", "rotation"),
    [("a.mp4", "aac", (96, 64), -90), ("a.mkv", "flac", (95, 63), 0)],
)
async def test_frames_are_graded_and_all_else_is_kept(video, tmp_path, name, audio, size, rotation):
    clip, result = write_clip(tmp_path / name, 14, size, audio, rotation), tmp_path / f"new {name}"
    assert await video.grade_clip(clip, result) == 14
    before, after = frames_of(clip), frames_of(result)
    assert [frame.time for frame in after] == [frame.time for frame in before]
    assert {frame.rotation for frame in after} == {rotation}
    assert audio_of(result) == audio_of(clip) != []
    # The codec is lossy, so each frame need only be nearest to its own graded original.
    originals = [frame.to_ndarray(format="rgb24") for frame in before]
    candidates = np.array([*(video.grade(each).numpy() for each in originals), *originals], int)
    for index, frame in enumerate(after):
        errors = np.abs(candidates - frame.to_ndarray(format="rgb24")).mean((1, 2, 3))
        assert errors.argmin() == index


@pytest.mark.parametrize("name", ["bare.h264", "old.avi"])
async def test_a_clip_without_timestamps_keeps_its_frame_rate(video, tmp_path, name):
    with av.open(tmp_path / name, "w") as clip:
        stream = clip.add_stream("libx264", 25, width=150, height=100)
        for _ in range(12):
            clip.mux(stream.encode(av.VideoFrame.from_ndarray(PHOTO.copy(), "rgb24")))
        clip.mux(stream.encode(None))
    await video.grade_clip(tmp_path / name, tmp_path / "new.mkv")
    times = [frame.time for frame in frames_of(tmp_path / "new.mkv")]
    assert list(np.diff(times)) == pytest.approx([1 / 25] * 11)


async def test_decoding_runs_ahead_of_encoding_but_only_so_far(video, tmp_path, monkeypatch):
    decoded, leads, is_ahead = [], [], threading.Event()

    class Watched(video.Transcoder):
        def decode(self):
            for pixels in super().decode():
                decoded.append(pixels.nbytes)
                if len(decoded) == 4:
                    is_ahead.set()
                yield pixels

        def encode(self, pixels):
            assert is_ahead.wait(60)
            leads.append(len(decoded) - len(leads))
            super().encode(pixels)

    monkeypatch.setattr(video, "Transcoder", Watched)
    with wgrt.Device() as device:
        video.grade(np.zeros((1, 1, 3), np.uint8)).numpy()
        table = device.memory().peak
        await video.grade_clip(write_clip(tmp_path / "long.mp4", 200), tmp_path / "new.mp4")
        # A frame in flight has an input, an intermediate and an output.
        assert device.memory().peak - table < MOST_IN_FLIGHT * 3 * decoded[0]
    assert len(leads) == 200 and max(leads) < MOST_IN_FLIGHT


def run_demo(folder, *arguments):
    command = [sys.executable, DEMO, *arguments]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=150)


def test_the_demo_makes_its_own_clip(tmp_path):
    finished = run_demo(tmp_path)
    assert (finished.returncode, finished.stderr) == (0, "")
    assert len(frames_of(tmp_path / "out/pan-graded.mp4")) == 120


def test_a_file_that_is_no_clip_is_named(tmp_path):
    (tmp_path / "notes.mp4").write_text("not a clip")
    finished = run_demo(tmp_path, "notes.mp4")
    assert finished.returncode == 1 and finished.stderr.startswith("notes.mp4: Invalid data")

import importlib
import subprocess
import sys
import threading
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pytest
from av.video.reformatter import Interpolation
from skimage import data

import wgrt
from wgrt import ops

pytestmark = pytest.mark.one_driver

DEMO = Path(__file__).parents[1] / "demos/video.py"
PHOTO = data.coffee()[::4, ::4]
# More than imap's four frames ahead, the one being encoded and the one being decoded.
MOST_IN_FLIGHT = 7
EXACT = Interpolation.BILINEAR | Interpolation.ACCURATE_RND | Interpolation.FULL_CHR_H_INT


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


def graded(video, image):
    return ops.lut(ops.sharpen(image, amount=0.6), video.LOOK).numpy()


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
    candidates = np.array([*(graded(video, each) for each in originals), *originals], int)
    for index, frame in enumerate(after):
        errors = np.abs(candidates - frame.to_ndarray(format="rgb24")).mean((1, 2, 3))
        assert errors.argmin() == index


def write_still(path, image, pixel_format, matrix=None, full_range=False, codec="ffv1"):
    """Two frames, without loss. A `matrix` is named by FFmpeg's number."""
    frame = av.VideoFrame.from_ndarray(image, "rgb48le" if image.itemsize == 2 else "rgb24")
    frame = frame.reformat(
        format=pixel_format,
        dst_colorspace=matrix,
        dst_color_range="JPEG" if full_range else "MPEG",
        interpolation=EXACT,
    )
    with av.open(path, "w") as clip:
        stream = clip.add_stream(codec, 25, width=frame.width, height=frame.height)
        context = stream.codec_context
        context.pix_fmt, context.color_range = pixel_format, frame.color_range
        context.colorspace = matrix or 2
        for frame.pts in range(2):
            clip.mux(stream.encode(frame))
        clip.mux(stream.encode(None))
    return path


def colours_of(frame):
    """As a player shows them, from 0 to 255."""
    return frame.reformat(format="gbrp16le", interpolation=EXACT).to_ndarray() / 256


@pytest.mark.parametrize(
    ("pixel_format", "matrix", "full_range", "codec", "kept"),
    [
        ("yuv420p", 1, False, "ffv1", ("yuv420p", 1, 1)),
        ("yuv420p", 5, True, "ffv1", ("yuvj420p", 5, 2)),
        ("yuv420p", None, False, "ffv1", ("yuv420p", 2, 1)),
        ("yuvj420p", 5, True, "mjpeg", ("yuvj420p", 5, 2)),
        ("yuv420p10le", 9, False, "ffv1", ("yuv420p10le", 9, 1)),
        ("yuv420p10le", 1, True, "ffv1", ("yuv420p10le", 1, 2)),
        ("yuv420p12le", 9, False, "ffv1", ("yuv420p10le", 9, 1)),
        ("yuva420p", 1, True, "ffv1", ("yuvj420p", 1, 2)),
        ("yuv420p", 7, False, "ffv1", ("yuv420p", 1, 1)),
        ("gray", None, True, "ffv1", ("yuvj420p", 2, 2)),
        ("rgb24", None, True, "png", ("yuv420p", 1, 1)),
    ],
)
async def test_colours_are_read_as_the_clip_says_and_its_coding_is_kept(
    video, tmp_path, monkeypatch, pixel_format, matrix, full_range, codec, kept
):
    monkeypatch.setitem(video.QUALITY, "qp", "0")
    monkeypatch.delitem(video.QUALITY, "crf")
    # Vivid, so that a wrong matrix shows.
    bars = np.uint8([[200, 40, 40], [40, 200, 40], [40, 40, 200], [30, 30, 30], [220, 220, 220]])
    image = np.tile(bars.repeat(16, axis=0), (32, 1, 1))
    path = tmp_path / ("a.mov" if codec == "png" else "a.mkv")
    clip = write_still(path, image, pixel_format, matrix, full_range, codec)
    await video.grade_clip(clip, tmp_path / "new.mkv")
    before, after = frames_of(clip)[0], frames_of(tmp_path / "new.mkv")[0]
    assert (after.format.name, after.colorspace, after.color_range or 1) == kept
    wanted = graded(video, np.float32(colours_of(before) / 255)) * 255
    assert np.abs(colours_of(after) - wanted)[16, 8::16].max() < 3


def test_ten_bits_keep_their_levels(video, tmp_path):
    ramp = np.linspace(30_000, 34_000, 256).astype(np.uint16)
    clip = write_still(tmp_path / "a.mkv", np.tile(ramp[:, None], (16, 1, 3)), "yuv420p10le", 1)
    (*planes, source, target), _ = arguments_of(video, clip, tmp_path)
    assert len(np.unique(planes[0])) > 50
    assert len(np.unique(video.grade(*planes, source, target)[0].numpy())) > 50


def test_sharpening_luma_is_as_good_as_sharpening_rgb(video, tmp_path):
    clip = write_still(tmp_path / "a.mkv", PHOTO.copy(), "yuv420p", 1)
    (*planes, source, target), _ = arguments_of(video, clip, tmp_path)
    image = ops.from_yuv(*planes)
    luma = video.grade(*planes, source, target)[0].numpy().astype(int)
    sharp, soft = (
        ops.to_yuv(each)[0].numpy() for each in (graded(video, image), ops.lut(image, video.LOOK))
    )
    assert np.abs(luma - sharp).mean() < 0.5 < 2 < np.abs(luma - soft).mean()


@pytest.mark.parametrize(
    ("name", "pixel_format", "codec"), [("a.mkv", "yuv420p", "ffv1"), ("a.gif", "rgb8", "gif")]
)
async def test_an_odd_size_is_kept(video, tmp_path, name, pixel_format, codec):
    clip = write_still(tmp_path / name, PHOTO[:33, :47].copy(), pixel_format, codec=codec)
    await video.grade_clip(clip, tmp_path / "new.mkv")
    before, after = (colours_of(frames_of(each)[0]) for each in (clip, tmp_path / "new.mkv"))
    wanted = graded(video, np.float32(before / 255)) * 255
    assert np.abs(after - wanted).mean() < np.abs(after - before).mean() / 2


def arguments_of(video, clip, folder):
    with av.open(clip) as source, av.open(folder / "unused.mkv", "w") as target:
        return list(video.Transcoder(source, target).decode())


async def test_a_clip_may_change_its_size_and_coding(video, tmp_path):
    parts = [((64, 96), "yuv420p", 1), ((33, 47), "yuv444p10le", 9)]
    with (tmp_path / "joined.h264").open("wb") as joined:
        for size, pixel_format, matrix in parts:
            image = np.full((*size, 3), (200, 40, 40), np.uint8)
            part = write_still(tmp_path / "part.h264", image, pixel_format, matrix, codec="libx264")
            joined.write(part.read_bytes())
    assert await video.grade_clip(tmp_path / "joined.h264", tmp_path / "new.mkv") == 4
    first, *_, last = map(colours_of, frames_of(tmp_path / "new.mkv"))
    assert np.abs(first - last).max() < 3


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
            for arguments in super().decode():
                decoded.append(3 * arguments[0].nbytes)
                if len(decoded) == 4:
                    is_ahead.set()
                yield arguments

        def encode(self, planes):
            assert is_ahead.wait(60)
            leads.append(len(decoded) - len(leads))
            super().encode(planes)

    monkeypatch.setattr(video, "Transcoder", Watched)
    with wgrt.Device() as device:
        ops.lut(np.zeros((1, 1, 3), np.uint8), video.LOOK).numpy()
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


async def test_a_clip_cut_off_before_its_first_frame_is_named(video, tmp_path):
    whole = write_clip(tmp_path / "whole.mkv", 2)
    with av.open(whole) as clip:
        first = next(clip.demux()).pos
    (tmp_path / "cut.mkv").write_bytes(whole.read_bytes()[: first + 20])
    with pytest.raises(SystemExit, match=r"cut\.mkv has no frame"):
        await video.grade_clip(tmp_path / "cut.mkv", tmp_path / "new.mkv")

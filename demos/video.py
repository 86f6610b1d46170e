"""Grades a clip. One thread decodes and another encodes while the GPU filters the frames between.

Frames go to the device and back as planes, in the clip's own matrix and range.

Usage: python demos/video.py [CLIP]
"""

import re
import sys
import time
from collections import deque
from pathlib import Path

import av
import numpy as np
import trio
from av.video.reformatter import ColorRange, Interpolation, VideoReformatter
from filters import SAMPLE, teal_and_orange
from PIL import Image

import wgrt
from wgrt import ops

OUT = Path("out")
LOOK = teal_and_orange()
QUALITY = {"crf": "18", "preset": "veryfast"}
# FFmpeg's quicker conversions darken the picture.
EXACT = Interpolation.BILINEAR | Interpolation.ACCURATE_RND | Interpolation.FULL_CHR_H_INT
# The pixel formats that go to the device as they are, and the matrices, by FFmpeg's numbers.
PLANAR = re.compile(r"yuvj?4(20|22|44)p(10le)?")
MATRICES = {1: "bt709", 5: "bt601", 6: "bt601", 9: "bt2020"}
UNSPECIFIED = 2


@wgrt.pipeline
def grade(y, u, v, source, target):
    """`source` and `target` are keywords of `from_yuv` and `to_yuv`."""
    # Luma has the detail, and is a third of the work of RGB.
    image = ops.from_yuv(ops.sharpen(y, amount=0.6), u, v, **source)
    return ops.to_yuv(ops.lut(image, LOOK), **target)


def planes_of(frame):
    """Views of a planar frame's samples, without the padding after each row."""
    size = 1 if bits_of(frame) == 8 else 2
    return [
        np.ndarray((plane.height, plane.width), f"u{size}", plane, strides=(plane.line_size, size))
        for plane in frame.planes
    ]


def bits_of(frame):
    return 10 if frame.format.components[0].bits > 8 else 8


def format_name(subsampling, bits):
    return f"yuv{subsampling}p{'10le' if bits == 10 else ''}"


def coding_of(frame):
    # Players take a clip that names no matrix for BT.709 if it is in high definition.
    usual = "bt709" if frame.width >= 1280 or frame.height > 576 else "bt601"
    return {
        "matrix": MATRICES.get(frame.colorspace, usual),
        "full_range": frame.color_range == ColorRange.JPEG,
        "bits": bits_of(frame),
    }


class Transcoder:
    """Decodes a clip's frames to planes, and encodes their replacements at the same times."""

    def __init__(self, source, target):
        self.source, self.target = source, target
        self.video = source.streams.best("video")
        self.video.codec_context.thread_type = "AUTO"
        self.encoder = target.add_stream("libx264", self.video.guessed_rate)
        self.audio = {each: target.add_stream_from_template(each) for each in source.streams.audio}
        # The frames in flight and the audio between them, in order. Only the encoder's thread
        # may write to the file.
        self.pending = deque()
        self.count = self.next_stamp = 0
        self.reformat = VideoReformatter().reformat
        # The first frame decides how all are encoded.
        self.coding = self.tags = None

    def decode(self):
        for packet in self.source.demux(self.video, *self.audio):
            if packet.stream is self.video:
                for frame in packet.decode():
                    self.pending.append(frame)
                    yield self.arguments(self.as_planar(frame))
            elif packet.size:
                packet.stream = self.audio[packet.stream]
                self.pending.append(packet)

    def as_planar(self, frame):
        """FFmpeg converts what is in another pixel format, or has a rare matrix."""
        is_known = frame.colorspace in (*MATRICES, UNSPECIFIED)
        if is_known and PLANAR.fullmatch(frame.format.name):
            return frame
        keeps_matrix = is_known and not (frame.format.is_rgb or frame.format.has_palette)
        return self.reformat(
            frame,
            format=format_name("444", bits_of(frame)),
            dst_colorspace=None if keeps_matrix else "ITU709",
            dst_color_range=frame.color_range if keeps_matrix and frame.color_range else "MPEG",
            interpolation=EXACT,
        )

    def arguments(self, frame):
        """Those of `grade`."""
        if self.coding is None:
            # H.264 has no 4:2:0 of an odd size.
            subsampling = "444" if frame.width % 2 or frame.height % 2 else "420"
            self.coding = coding_of(frame) | {"subsampling": subsampling}
            self.tags = frame.colorspace, frame.color_range
        return *planes_of(frame), coding_of(frame), self.coding

    def encode(self, planes):
        audio = []
        while isinstance(self.pending[0], av.Packet):
            audio.append(self.pending.popleft())
        original = self.pending.popleft()
        if not self.encoder.codec_context.is_open:
            self.start(original)
        frame = av.VideoFrame(original.width, original.height, self.encoder.codec_context.pix_fmt)
        frame.colorspace, frame.color_range = self.tags
        for samples, plane in zip(planes_of(frame), planes, strict=True):
            samples[...] = plane
        frame.time_base, frame.duration = self.video.time_base, original.duration
        # AVI stores only decoding times, and a bare stream has no times at all.
        stamp = original.dts if self.source.format.name == "avi" else original.pts
        frame.pts = self.next_stamp if stamp is None else stamp
        self.next_stamp = frame.pts + max(frame.duration, 1)
        self.count += 1
        self.target.mux([*audio, *self.encoder.encode(frame)])

    def start(self, frame):
        self.encoder.time_base = self.video.time_base
        self.encoder.set_display_rotation(frame.rotation)
        codec = self.encoder.codec_context
        codec.width, codec.height, codec.time_base = frame.width, frame.height, self.video.time_base
        codec.sample_aspect_ratio = self.video.sample_aspect_ratio or 1
        codec.pix_fmt = format_name(self.coding["subsampling"], self.coding["bits"])
        codec.color_primaries, codec.color_trc = frame.color_primaries, frame.color_trc
        codec.colorspace, codec.color_range = self.tags
        codec.options = dict(QUALITY)

    def finish(self):
        self.target.mux([*self.encoder.encode(None), *self.pending])


async def grade_clip(clip, result):
    """Returns the number of frames."""
    with av.open(clip) as source:
        if not source.streams.video:
            sys.exit(f"{clip} has no video")
        with av.open(result, "w") as target:
            transcoder = Transcoder(source, target)
            async with wgrt.imap(grade, transcoder.decode(), read=True) as frames:
                async for planes in frames:
                    await trio.to_thread.run_sync(transcoder.encode, planes)
            if not transcoder.count:
                sys.exit(f"{clip} has no frame that can be decoded")
            transcoder.finish()
    return transcoder.count


def make_clip(path):
    """Four seconds of panning across a photo."""
    with Image.open(SAMPLE) as sample:
        photo = np.asarray(sample)
    with av.open(path, "w") as clip:
        stream = clip.add_stream("libx264", 30, {"crf": "18"}, width=480, height=360)
        for left in range(120):
            window = np.ascontiguousarray(photo[20:380, left : left + 480])
            clip.mux(stream.encode(av.VideoFrame.from_ndarray(window, "rgb24")))
        clip.mux(stream.encode(None))
    return path


async def main():
    OUT.mkdir(exist_ok=True)
    clip = Path(sys.argv[1]) if len(sys.argv) > 1 else make_clip(OUT / "pan.mp4")
    # The audio is copied as it is, and Matroska holds any kind.
    suffix = clip.suffix if clip.suffix.lower() in (".mp4", ".mov") else ".mkv"
    result = OUT / f"{clip.stem}-graded{suffix}"
    device = await wgrt.open()
    started = time.perf_counter()
    try:
        count = await grade_clip(clip, result)
    except av.FFmpegError as error:
        sys.exit(f"{clip}: {error.strerror}")
    rate = count / (time.perf_counter() - started)
    print(f"Graded {count} frames, {rate:.0f} a second, on {device.adapter}")
    print(f"Device memory peaked at {device.memory().peak / 2**20:.1f} MiB\nWrote {result}")


if __name__ == "__main__":
    trio.run(main)

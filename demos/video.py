"""Grades a clip. One thread decodes and another encodes while the GPU filters the frames between.

Usage: python demos/video.py [CLIP]
"""

import sys
import time
from collections import deque
from pathlib import Path

import av
import numpy as np
import trio
from av.video.reformatter import Interpolation, VideoReformatter
from filters import SAMPLE, teal_and_orange
from PIL import Image

import wgrt
from wgrt import ops

OUT = Path("out")
LOOK = teal_and_orange()
# FFmpeg's quicker conversions darken the picture.
EXACT = Interpolation.BILINEAR | Interpolation.ACCURATE_RND | Interpolation.FULL_CHR_H_INT


@wgrt.pipeline
def grade(frame):
    return ops.lut(ops.sharpen(frame, amount=0.6), LOOK)


class Transcoder:
    """Decodes a clip's frames to RGB, and encodes their replacements with the same timestamps."""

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
        self.to_rgb, self.to_yuv = VideoReformatter().reformat, VideoReformatter().reformat

    def decode(self):
        for packet in self.source.demux(self.video, *self.audio):
            if packet.stream is self.video:
                for frame in packet.decode():
                    self.pending.append(frame)
                    yield self.to_rgb(frame, format="rgb24", interpolation=EXACT).to_ndarray()
            elif packet.size:
                packet.stream = self.audio[packet.stream]
                self.pending.append(packet)

    def encode(self, pixels):
        audio = []
        while isinstance(self.pending[0], av.Packet):
            audio.append(self.pending.popleft())
        original = self.pending.popleft()
        if not self.encoder.codec_context.is_open:
            self.start(original)
        frame = self.to_yuv(
            av.VideoFrame.from_numpy_buffer(pixels, "rgb24"),
            format=self.encoder.codec_context.pix_fmt,
            dst_colorspace="ITU709",
            dst_color_range="MPEG",
            interpolation=EXACT,
        )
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
        codec.pix_fmt = "yuv444p" if frame.width % 2 or frame.height % 2 else "yuv420p"
        codec.color_primaries, codec.color_trc = frame.color_primaries, frame.color_trc
        codec.colorspace = codec.color_range = 1  # BT.709, in video range
        codec.options = {"crf": "18", "preset": "veryfast"}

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
                async for pixels in frames:
                    await trio.to_thread.run_sync(transcoder.encode, pixels)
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

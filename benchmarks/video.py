"""The video demo's grade beside FFmpeg's filters: 1080p 4:2:0 planes to planes, in CPU time.

FFmpeg gets one thread, which takes the least CPU time. Decoding and encoding are left out.
"""

import argparse
import statistics
import sys
import tempfile
import time
from fractions import Fraction
from functools import partial
from pathlib import Path

import av
import numpy as np
import skimage.data
import trio
from harness import print_table
from PIL import Image

import wgrt
from wgrt import ops

sys.path.insert(0, str(Path(__file__).parents[1] / "demos"))
from video import EXACT, LOOK, coding_of, format_name, grade, planes_of

AMOUNT, SIGMA = 0.6, 2.0
CODING = "{0}_color_matrix=bt709:{0}_range=limited:{0}_chroma_loc=left"


def photo_frame(bits):
    image = Image.fromarray(skimage.data.astronaut()).resize((1920, 1080), Image.Resampling.LANCZOS)
    return av.VideoFrame.from_image(image).reformat(
        format=format_name("420", bits),
        dst_colorspace="ITU709",
        dst_color_range="MPEG",
        interpolation=EXACT,
    )


def write_cube(path):
    entries = LOOK.cube.transpose(2, 1, 0, 3).reshape(-1, 3)
    np.savetxt(path, entries, "%.6f", header=f"LUT_3D_SIZE {len(LOOK.cube)}", comments="")


def unsharp(graph, source):
    """Of luma. Five taps make a sigma of 1."""
    source.link_to(sharp := graph.add("unsharp", f"5:5:{AMOUNT}"))
    return sharp


def blur_and_table(graph, source):
    """The same in about half the time, since `gblur` is vectorised."""
    both, blur = graph.add("split"), graph.add("gblur", "sigma=1:planes=1")
    sharp = graph.add("lut2", c0=f"x+{AMOUNT}*(x-y)+0.5")
    source.link_to(both)
    both.link_to(sharp, 0, 0)
    both.link_to(blur, 1, 0)
    blur.link_to(sharp, 0, 1)
    return sharp


def blur_and_unsharp(graph, source):
    source.link_to(blur := graph.add("gblur", f"sigma={SIGMA}:planes=1"))
    return unsharp(graph, blur)


class Chain:
    """`sharpen`, and then `lut3d` in the pixel format `rgb`."""

    def __init__(self, frame, cube, sharpen, rgb):
        self.frame, self.graph, self.stamp = frame, av.filter.Graph(), 0
        self.graph.threads = 1
        add = self.graph.add
        source = add(
            "buffer",
            f"video_size={frame.width}x{frame.height}:pix_fmt={frame.format.name}:time_base=1/25:"
            "colorspace=bt709:range=tv",
        )
        self.graph.link_nodes(
            sharpen(self.graph, source),
            add("scale", f"flags=bilinear:{CODING.format('in')}"),
            add("format", rgb),
            add("lut3d", file=str(cube)),
            add("scale", f"flags=bilinear:{CODING.format('out')}"),
            add("format", frame.format.name),
            add("buffersink"),
        ).configure()

    def run(self, count):
        for _ in range(count):
            self.stamp += 1
            self.frame.pts, self.frame.time_base = self.stamp, Fraction(1, 25)
            self.graph.vpush(self.frame)
            result = self.graph.vpull()
        return planes_of(result)


@wgrt.pipeline
def grade_in_rgb(y, u, v, source, target):
    image = ops.sharpen(ops.from_yuv(y, u, v, **source), amount=AMOUNT)
    return ops.to_yuv(ops.lut(image, LOOK), **target)


@wgrt.pipeline
def blur_and_grade(y, *others):
    return grade(ops.blur(y, SIGMA), *others)


async def stream(work, frame, count):
    arguments = *planes_of(frame), coding_of(frame), coding_of(frame)
    async with wgrt.imap(work, [arguments] * count, read=True) as results:
        async for planes in results:
            last = planes
    return last


def check(name, planes, reference, bits):
    """Loosely, since FFmpeg truncates in places. The tests hold the exact bounds."""
    pairs = zip(planes, reference, strict=True)
    error = max(np.abs(a.astype(int) - b).mean() for a, b in pairs) / 2 ** (bits - 8)
    if error > 2:
        raise SystemExit(f"{name} is on average {error:.2f} levels away from wgrt's result")
    return error


def races(bits, cube):
    """Each has wgrt's work first."""
    frame, own_depth = photo_frame(bits), "gbrp" if bits == 8 else "gbrp10le"
    yield {
        "wgrt, the demo's grade": partial(trio.run, stream, grade, frame),
        "wgrt, sharpening RGB": partial(trio.run, stream, grade_in_rgb, frame),
        "FFmpeg: unsharp, lut3d": Chain(frame, cube, unsharp, own_depth).run,
        # `lut3d` is vectorised only for 16-bit and float planes.
        "FFmpeg, tuned: gblur, lut2, 16-bit lut3d": Chain(
            frame, cube, blur_and_table, "gbrp16le"
        ).run,
    }
    yield {
        "wgrt, a blur and the grade": partial(trio.run, stream, blur_and_grade, frame),
        "FFmpeg: gblur, unsharp, lut3d": Chain(frame, cube, blur_and_unsharp, own_depth).run,
    }


def compared(bits, contenders, rounds, frames):
    results = {name: run(frames) for name, run in contenders.items()}
    times = {name: [] for name in contenders}
    for _ in range(rounds):
        for name, run in contenders.items():
            started = time.process_time()
            run(frames)
            times[name].append((time.process_time() - started) / frames)
    ours = next(iter(contenders))
    for name in contenders:
        ratio = statistics.median(np.divide(times[name], times[ours]))
        error = check(name, results[name], results[ours], bits)
        yield (
            bits,
            name,
            f"{statistics.median(times[name]) * 1e3:.1f}",
            f"{ratio:.2f}x",
            f"{error:.2f}",
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--frames", type=int, default=12, help="in each round")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        write_cube(cube := Path(folder, "look.cube"))
        rows = [
            row
            for bits in (8, 10)
            for contenders in races(bits, cube)
            for row in compared(bits, contenders, **vars(options))
        ]
    header = ["Bits", "Chain", "CPU ms a frame", "Over wgrt's", "Mean 8-bit levels from it"]
    print_table("Grading 1920x1080 4:2:0, planes to planes", header, rows)
    print("\nA ratio above 1 means that wgrt is faster.")


if __name__ == "__main__":
    main()

"""The filters of neighbourhoods beside OpenCV: a 1080p photo, NumPy array in to NumPy array out."""

import argparse
import math

import cv2
import numpy as np
import skimage.data
from harness import print_table, race
from PIL import Image

import wgrt
from wgrt import ops

EDGE = {"borderType": cv2.BORDER_REPLICATE}
RANGE_SIGMA = 0.1
SHARPEN = np.float32([[0, -1, 0], [-1, 5, -1], [0, -1, 0]])
SHARPEN_BY_EXPRESSION = wgrt.pixelwise(
    "5.0 * p - at(-1, 0) - at(1, 0) - at(0, -1) - at(0, 1)", radius=1
)
WARM = wgrt.pixelwise("vec4f(p.rgb * gain, p.a)", {"gain": (1.1, 1.0, 0.9)})


def photo():
    """With a sensor's noise, since OpenCV's median is quicker on flat areas."""
    image = Image.fromarray(skimage.data.astronaut()).resize((1920, 1080), Image.Resampling.LANCZOS)
    noise = np.random.default_rng(0).normal(0, 2, (1080, 1920, 3))
    return (np.asarray(image) + noise).round().clip(0, 255).astype(np.uint8)


def convolutions(side):
    weights = np.random.default_rng(side).random((side, side), np.float32)
    weights /= weights.sum()
    return (
        lambda image: ops.convolve(image, weights),
        lambda pixels: cv2.filter2D(pixels, -1, np.flip(weights), **EDGE),
    )


def medians(radius):
    return (
        lambda image: ops.median(image, radius),
        lambda pixels: cv2.medianBlur(pixels, 2 * radius + 1),
    )


def erosions(radius):
    square = np.ones((2 * radius + 1,) * 2, np.uint8)
    return lambda image: ops.erode(image, radius), lambda pixels: cv2.erode(pixels, square, **EDGE)


def bilaterals(sigma):
    side = 2 * math.ceil(3 * sigma) + 1
    return (
        lambda image: ops.bilateral(image, sigma, RANGE_SIGMA),
        lambda pixels: cv2.bilateralFilter(pixels, side, 255 * RANGE_SIGMA, sigma, **EDGE),
    )


# Each filter in wgrt and in OpenCV.
FILTERS = {
    "pixelwise, a gain": (WARM, lambda pixels: cv2.transform(pixels, np.diag([1.1, 1.0, 0.9]))),
    "pixelwise, 5 taps": (
        SHARPEN_BY_EXPRESSION,
        lambda pixels: cv2.filter2D(pixels, -1, SHARPEN, **EDGE),
    ),
    **{f"convolve, {side}x{side}": convolutions(side) for side in (3, 5, 9, 15)},
    **{f"median, radius {radius}": medians(radius) for radius in (1, 2, 3, 8)},
    **{f"erode, radius {radius}": erosions(radius) for radius in (1, 5, 100)},
    **{f"bilateral, sigma {sigma}": bilaterals(sigma) for sigma in (1, 2)},
}


def compared(name, pixels, rounds):
    ours, opencv = FILTERS[name]
    contenders = {"wgrt": lambda: ours(pixels).numpy(), "OpenCV": lambda: opencv(pixels)}
    times = race(contenders, rounds)
    error = np.abs(contenders["wgrt"]().astype(int) - contenders["OpenCV"]()).max()
    if error > 1:
        raise SystemExit(f"{name} is {error} levels away from OpenCV's result")
    (median, first), (peer, _) = times["wgrt"], times["OpenCV"]
    return (
        name,
        f"{median * 1e3:.1f}",
        f"{peer * 1e3:.1f} ({peer / median:.2f}x)",
        f"{first * 1e3:.0f}",
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=9)
    rounds, pixels = parser.parse_args().rounds, photo()
    header = ["Filter", "wgrt ms", "OpenCV ms (ratio)", "wgrt first run ms"]
    rows = [compared(name, pixels, rounds) for name in FILTERS]
    print_table("1920x1080 RGB u8, array in to array out", header, rows)
    print("\nA ratio above 1 means that wgrt is faster.")


if __name__ == "__main__":
    main()

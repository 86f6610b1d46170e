"""The image filters beside Pillow and OpenCV: a 1080p photo, NumPy array in to NumPy array out."""

import argparse

import numpy as np
import skimage.data
from harness import print_table, race
from PIL import Image, ImageFilter

import wgrt
from wgrt import ops

try:
    import cv2
except ImportError:
    cv2 = None

SIGMA, LARGE_SIGMA, AMOUNT, SIDE = 2.0, 10.0, 0.5, 33
SMALLER, LARGER = (360, 640), (2160, 3840)


def photo(mode):
    image = Image.fromarray(skimage.data.astronaut()).resize((1920, 1080), Image.Resampling.LANCZOS)
    return np.array(image.convert(mode))


def graded_cube():
    grid = np.stack(np.meshgrid(*[np.linspace(0, 1, SIDE)] * 3, indexing="ij"), axis=-1)
    contrast = grid * grid * (3 - 2 * grid)
    return (0.6 * contrast + 0.3 * grid + 0.1 * np.roll(grid, 1, -1)).astype(np.float32)


CUBE = graded_cube()
LOOK = wgrt.Lut(CUBE)
PILLOW_LOOK = ImageFilter.Color3DLUT(SIDE, CUBE.transpose(2, 1, 0, 3).reshape(-1, 3))


def opencv_blur(pixels, sigma):
    side = 2 * int(np.ceil(3 * sigma)) + 1
    return cv2.GaussianBlur(pixels, (side, side), sigma, borderType=cv2.BORDER_REPLICATE)


def opencv_resize(size):
    """OpenCV antialiases only with INTER_AREA, so that stands in when shrinking."""
    method = cv2 and (cv2.INTER_AREA if size == SMALLER else cv2.INTER_LANCZOS4)
    return lambda pixels: cv2.resize(pixels, size[::-1], interpolation=method)


def blurs(sigma):
    return (
        lambda image: ops.blur(image, sigma=sigma),
        lambda image: image.filter(ImageFilter.GaussianBlur(sigma)),
        lambda pixels: opencv_blur(pixels, sigma),
    )


def resizes(size):
    return (
        lambda image: ops.resize(image, size=size),
        lambda image: image.resize(size[::-1], Image.Resampling.LANCZOS),
        opencv_resize(size),
    )


# Each filter in wgrt, in Pillow and in OpenCV, which has no 3-D LUT and so borrows Pillow's.
FILTERS = {
    "blur, sigma 2": blurs(SIGMA),
    "sharpen": (
        lambda image: ops.sharpen(image, amount=AMOUNT),
        lambda image: image.filter(ImageFilter.UnsharpMask(1, round(100 * AMOUNT), 0)),
        lambda pixels: cv2.addWeighted(pixels, 1 + AMOUNT, opencv_blur(pixels, 1), -AMOUNT, 0),
    ),
    "33^3 LUT": (
        lambda image: ops.lut(image, LOOK),
        lambda image: image.filter(PILLOW_LOOK),
        lambda pixels: np.asarray(Image.fromarray(pixels).filter(PILLOW_LOOK)),
    ),
    "grayscale": (
        ops.grayscale,
        lambda image: image.convert("LA" if image.mode == "RGBA" else "L"),
        lambda pixels: cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY),
    ),
    "blur, sigma 10": blurs(LARGE_SIGMA),
    "resize to 640x360": resizes(SMALLER),
    "resize to 3840x2160": resizes(LARGER),
}
CHAIN = list(FILTERS)[:4]


def chained(names, library):
    def run(image):
        for name in names:
            image = FILTERS[name][library](image)
        return image

    return run


def check(name, result, reference):
    """Loosely, since Pillow's Gaussian is three box blurs. The tests hold the exact bounds."""
    colours = 1 if np.atleast_3d(reference).shape[2] < 3 else 3
    result, reference = (np.atleast_3d(each)[..., :colours] for each in (result, reference))
    error = np.abs(result.astype(int) - reference).mean()
    if error > 1:
        raise SystemExit(f"{name} is on average {error:.2f} levels away from Pillow's result")


def compared(title, names, pixels, rounds):
    """A row for plain calls and, for a chain, one for a pipeline."""
    plain, pillow, opencv = (chained(names, library) for library in range(3))
    ours = {title: plain}
    if len(names) > 1:
        ours = {f"{title}, plain calls": plain, f"{title}, pipeline": wgrt.pipeline(plain)}
    contenders = {name: lambda work=work: work(pixels).numpy() for name, work in ours.items()}
    contenders["Pillow"] = lambda: np.asarray(pillow(Image.fromarray(pixels)))
    if cv2 is not None:
        contenders["OpenCV"] = lambda: opencv(pixels)
    times = race(contenders, rounds)
    reference = contenders["Pillow"]()
    for name, run in contenders.items():
        check(name, run(), reference)
    for name in ours:
        median, first = times[name]
        peers = [
            f"{times[peer][0] * 1e3:.1f} ({times[peer][0] / median:.2f}x)" if peer in times else "-"
            for peer in ("Pillow", "OpenCV")
        ]
        yield name, f"{median * 1e3:.1f}", *peers, f"{first * 1e3:.0f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=9)
    rounds = parser.parse_args().rounds
    for mode in ("RGB", "RGBA"):
        pixels = photo(mode)
        rows = [row for name in FILTERS for row in compared(name, [name], pixels, rounds)]
        rows += compared("the first four", CHAIN, pixels, rounds)
        header = [
            "Filter",
            "wgrt ms",
            "Pillow ms (ratio)",
            "OpenCV ms (ratio)",
            "wgrt first run ms",
        ]
        print_table(f"1920x1080 {mode} u8, array in to array out", header, rows)
    print("\nA ratio above 1 means that wgrt is faster. OpenCV's LUT is Pillow's.")


if __name__ == "__main__":
    main()

"""The image kernels beside OpenCV, pyvips and Pillow: 1080p photos, NumPy array in and out."""

import argparse
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import cv2
import numpy as np
import PyOpenColorIO as ocio
import pyvips
import skimage.data
from harness import print_table, race
from PIL import Image, ImageFilter

import wgrt
from wgrt import ops

AMOUNT, SIDE = 0.5, 33
SMALLER, LARGER = (360, 640), (2160, 3840)
PHOTOS = ("astronaut", "chelsea", "coffee", "rocket", "hubble_deep_field")
CORES = os.cpu_count()
THREADS = ThreadPoolExecutor(CORES)

# Otherwise a repeated operation is not computed again.
pyvips.cache_set_max(0)


def photo(mode, name=PHOTOS[0], is_tiled=False):
    """Enlarged it is smooth, and tiled it keeps its detail, which scatters a LUT's reads."""
    image = Image.fromarray(getattr(skimage.data, name)()).convert(mode)
    if is_tiled:
        return np.tile(image, (4, 5, 1))[:1080, :1920].copy()
    return np.array(image.resize((1920, 1080), Image.Resampling.LANCZOS))


def graded_cube():
    grid = np.stack(np.meshgrid(*[np.linspace(0, 1, SIDE)] * 3, indexing="ij"), axis=-1)
    contrast = grid * grid * (3 - 2 * grid)
    return (0.6 * contrast + 0.3 * grid + 0.1 * np.roll(grid, 1, -1)).astype(np.float32)


def ocio_processor(cube):
    transform = ocio.Lut3DTransform(gridSize=len(cube), interpolation=ocio.INTERP_TETRAHEDRAL)
    transform.setData(cube.ravel())
    processor = ocio.Config.CreateRaw().getProcessor(transform)
    depth = ocio.BIT_DEPTH_UINT8
    return processor.getOptimizedCPUProcessor(depth, depth, ocio.OPTIMIZATION_DEFAULT)


CUBE = graded_cube()
LOOK = wgrt.Lut(CUBE)
OCIO_LOOK = ocio_processor(CUBE)
PILLOW_LOOK = ImageFilter.Color3DLUT(SIDE, CUBE.transpose(2, 1, 0, 3).reshape(-1, 3))


def ocio_lut(pixels):
    """OpenColorIO leaves threads to its caller, so each core gets a band of rows."""
    pixels = pixels.copy()
    apply = OCIO_LOOK.applyRGBA if pixels.shape[2] == 4 else OCIO_LOOK.applyRGB
    list(THREADS.map(apply, np.array_split(pixels, CORES)))
    return pixels


def opencv_blur(pixels, sigma):
    side = 2 * int(np.ceil(3 * sigma)) + 1
    return cv2.GaussianBlur(pixels, (side, side), sigma, borderType=cv2.BORDER_REPLICATE)


def vips_blur(image, sigma):
    precision = "approximate" if sigma > 10 else "integer"
    # By default it ends the filter at 1.8 sigmas, not 3.
    return image.gaussblur(sigma, min_ampl=np.exp(-4.5), precision=precision)


class Filter(NamedTuple):
    """One job in each library that has it."""

    wgrt: Callable
    opencv: Callable | None = None
    pyvips: Callable | None = None
    pillow: Callable | None = None


def blurs(sigma):
    return Filter(
        lambda image: ops.blur(image, sigma=sigma),
        # It would take seconds.
        (lambda pixels: opencv_blur(pixels, sigma)) if sigma <= 50 else None,
        lambda image: vips_blur(image, sigma),
        lambda image: image.filter(ImageFilter.GaussianBlur(sigma)),
    )


def resizes(size):
    """OpenCV antialiases only with INTER_AREA, so that stands in when shrinking."""
    method = cv2.INTER_AREA if size == SMALLER else cv2.INTER_LANCZOS4
    return Filter(
        lambda image: ops.resize(image, size=size),
        lambda pixels: cv2.resize(pixels, size[::-1], interpolation=method),
        lambda image: image.resize(size[0] / image.height),
        lambda image: image.resize(size[::-1], Image.Resampling.LANCZOS),
    )


def rotations(filter, opencv, pillow):
    matrix = cv2.getRotationMatrix2D((959.5, 539.5), 30, 1)
    return Filter(
        lambda image: ops.rotate(image, 30, filter=filter),
        lambda pixels: cv2.warpAffine(pixels, matrix, (1920, 1080), flags=opencv),
        pillow=lambda image: image.rotate(30, pillow),
    )


FILTERS = {
    "blur, sigma 2": blurs(2.0),
    "sharpen": Filter(
        lambda image: ops.sharpen(image, amount=AMOUNT),
        lambda pixels: cv2.addWeighted(pixels, 1 + AMOUNT, opencv_blur(pixels, 1), -AMOUNT, 0),
        lambda image: (image * (1 + AMOUNT) - vips_blur(image, 1) * AMOUNT + 0.5).cast("uchar"),
        lambda image: image.filter(ImageFilter.UnsharpMask(1, round(100 * AMOUNT), 0)),
    ),
    "33^3 LUT": Filter(
        lambda image: ops.lut(image, LOOK), ocio_lut, pillow=lambda image: image.filter(PILLOW_LOOK)
    ),
    "grayscale": Filter(
        ops.grayscale,
        lambda pixels: cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY),
        pillow=lambda image: image.convert("LA" if image.mode == "RGBA" else "L"),
    ),
    **{f"blur, sigma {sigma}": blurs(sigma) for sigma in (10, 50, 200)},
    "resize to 640x360": resizes(SMALLER),
    "resize to 3840x2160": resizes(LARGER),
    "rotate by 30": rotations("bilinear", cv2.INTER_LINEAR, Image.Resampling.BILINEAR),
    "rotate by 30, bicubic": rotations("bicubic", cv2.INTER_CUBIC, Image.Resampling.BICUBIC),
}
CHAIN = list(FILTERS.values())[:4]


def chained(steps):
    def run(image):
        for step in steps:
            image = step(image)
        return image

    return run if all(steps) else None


def check(name, result, reference):
    """Loosely, since peers approximate. The tests hold the exact bounds."""
    colours = 1 if np.atleast_3d(reference).shape[2] < 3 else 3
    result, reference = (np.atleast_3d(each)[..., :colours] for each in (result, reference))
    error = np.abs(result.astype(int) - reference).mean()
    if error > 3:
        raise SystemExit(f"{name} is on average {error:.2f} levels away from wgrt's result")


def compared(title, filter, pixels, rounds):
    """A row of the table."""
    contenders = {"wgrt": lambda: filter.wgrt(pixels).numpy()}
    if filter.opencv:
        contenders["OpenCV"] = lambda: filter.opencv(pixels)
    if filter.pyvips:
        contenders["pyvips"] = lambda: filter.pyvips(pyvips.Image.new_from_array(pixels)).numpy()
    if filter.pillow:
        contenders["Pillow"] = lambda: np.asarray(filter.pillow(Image.fromarray(pixels)))
    times = race(contenders, rounds)
    reference = contenders.pop("wgrt")()
    for name, run in contenders.items():
        check(f"{title} in {name}", run(), reference)
    median, first = times["wgrt"]
    peers = [
        f"{times[peer][0] * 1e3:.1f} ({times[peer][0] / median:.2f}x)" if peer in times else "-"
        for peer in ("OpenCV", "pyvips", "Pillow")
    ]
    return title, f"{median * 1e3:.1f}", *peers, f"{first * 1e3:.0f}"


def chain_rows(rounds):
    plain = Filter(*map(chained, zip(*CHAIN, strict=True)))
    fused = plain._replace(wgrt=wgrt.pipeline(plain.wgrt))
    for name in PHOTOS:
        for title, is_tiled in ((f"{name}, enlarged", False), (f"{name}, tiled", True)):
            yield compared(title, fused._replace(pillow=None), photo("RGB", name, is_tiled), rounds)
    for mode in ("RGB", "RGBA"):
        yield compared(f"{PHOTOS[0]}, {mode}", fused, photo(mode), rounds)
        yield compared(f"{PHOTOS[0]}, {mode}, plain calls", plain, photo(mode), rounds)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=9)
    rounds = parser.parse_args().rounds
    peers = [f"{peer} ms (ratio)" for peer in ("OpenCV", "pyvips", "Pillow")]
    header = ["", "wgrt ms", *peers, "wgrt first run ms"]
    print_table("Blur, sharpen, LUT and grayscale as a pipeline", header, list(chain_rows(rounds)))
    rows = [compared(name, filter, photo("RGB"), rounds) for name, filter in FILTERS.items()]
    print_table("One filter on 1920x1080 RGB u8", header, rows)
    print("\nA ratio above 1 means that wgrt is faster. OpenCV's LUT is OpenColorIO's.")


if __name__ == "__main__":
    main()

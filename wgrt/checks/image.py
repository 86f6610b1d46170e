"""Cases for the separable image filters, against float64 references that use dense matrices."""

import math

import numpy as np

from wgrt.checks.case import Call, Case, Expected
from wgrt.checks.pictures import (
    CURVE_ERROR,
    EPSILON,
    FAINT,
    case,
    cutout,
    expected,
    from_light,
    noise,
    peak_of,
    per_image,
    samples_of,
    to_light,
)
from wgrt.ops.image import reduced
from wgrt.spec import Array


def _filtered_samples(image: Array, linear: bool) -> Array:
    return to_light(samples_of(image), peak_of(image)) if linear else samples_of(image)


def _stored(image: Array, values: Array, error: Array, linear: bool) -> Expected:
    if linear:
        values, error = from_light(values, error, peak_of(image))
    return expected(image, values, error, image.ndim == 2)


def _separable(image: Array, down: Array, across: Array, linear: bool) -> tuple[Array, Array]:
    """The image through two matrices, weighted by alpha, and a bound on the error in f32."""

    def applied(values: Array, down: Array, across: Array) -> Array:
        planes: Array = down @ np.moveaxis(values, 2, 0) @ across.T
        return np.moveaxis(planes, 0, 2)

    samples = _filtered_samples(image, linear)
    has_alpha = samples.shape[2] % 2 == 0
    if has_alpha:
        samples[..., -1] = np.maximum(samples[..., -1], FAINT)
        samples[..., :-1] *= samples[..., -1:]
    sums = applied(samples, down, across)
    # A rounding for each tap, of which at most 256 are summed in a row, and a few besides.
    taps = sum(min((m != 0).sum(axis=1).max(initial=0), 256) for m in (down, across))
    relative = (taps + 16) * EPSILON + CURVE_ERROR * linear
    error = relative * applied(np.abs(samples), np.abs(down), np.abs(across))
    if has_alpha:
        weight, doubt = sums[..., -1:], error[..., -1:]
        colour = np.where(weight > FAINT / 2, sums[..., :-1] / weight, 0)
        # Where negative lobes cancel the weight, any colour is right.
        margin = np.maximum(np.abs(weight) - doubt, 1e-300)
        error[..., :-1] = (error[..., :-1] + np.abs(sums[..., :-1]) / margin * doubt) / margin
        sums[..., :-1] = colour
        sums[..., -1] = np.maximum(sums[..., -1], 0)
        error[..., -1] += 2 * FAINT
    return sums, error


def _blurred(image: Array, sigma: float, radius: int | None, linear: bool) -> tuple[Array, Array]:
    radius = 0 if sigma == 0 else math.ceil(3 * sigma) if radius is None else radius
    offsets = np.arange(-radius, radius + 1)
    weights = np.exp(-0.5 * (offsets / (sigma or 1)) ** 2)

    def matrix(length: int) -> Array:
        result, rows = np.zeros((length, length)), np.arange(length)[:, None]
        np.add.at(result, (rows, np.clip(rows + offsets, 0, length - 1)), weights / weights.sum())
        return result

    values, error = _separable(image, matrix(image.shape[0]), matrix(image.shape[1]), linear)
    # The matrices hold the taps past an edge as one.
    return values, error * max(1, min(len(offsets), 256) / max(min(image.shape[:2]), 1))


@per_image
def blur(
    image: Array, sigma: float = 1.5, radius: int | None = None, linear: bool = False
) -> Expected:
    return _stored(image, *_blurred(image, sigma, radius, linear), linear)


@per_image
def wide_blur(image: Array, sigma: float, linear: bool = False) -> Expected:
    """For the 8-bit images that may be blurred on a coarse grid."""
    exact = blur(image, sigma, linear=linear)
    allowed = np.full(image.shape, reduced.MOST_ERROR)
    if image.ndim == 3 and image.shape[2] % 2 == 0:
        # That bound holds for colour times alpha.
        allowed[..., :-1] *= 255 / exact.values[..., -1:]
    return Expected(exact.values, exact.dtype, exact.allowed + allowed)


@per_image
def sharpen(
    image: Array, amount: float = 0.5, sigma: float = 1.0, linear: bool = False
) -> Expected:
    samples, (soft, error) = _filtered_samples(image, linear), _blurred(image, sigma, None, linear)
    values = samples + amount * (samples - soft)
    relative = (4 * EPSILON + CURVE_ERROR * linear) * (1 + abs(amount))
    error = abs(amount) * error + relative * (abs(samples) + abs(soft))
    if samples.shape[2] % 2 == 0:
        values[..., -1], error[..., -1] = samples[..., -1], 0
    return _stored(image, values, error, linear)


def _resampling(length: int, results: int, filter: str) -> Array:
    if length == results:
        return np.eye(length)
    scale = length / max(results, 1)
    x = (np.arange(length) - (np.arange(results)[:, None] + 0.5) * scale + 0.5) / max(scale, 1)
    far = np.abs(x)
    if filter == "nearest":
        weights = 1.0 * (far == far.min(axis=1, keepdims=True))
    elif filter == "lanczos":
        weights = np.sinc(x) * np.sinc(x / 3) * (far < 3)
    elif filter == "bicubic":
        inner, outer = np.polyval([1.5, -2.5, 0, 1], far), np.polyval([-0.5, 2.5, -4, 2], far)
        weights = np.select([far < 1, far < 2], [inner, outer])
    else:
        weights = np.maximum(1 - far, 0) if filter == "bilinear" else 1.0 * (x > -0.5) * (x <= 0.5)
    normalized: Array = weights / weights.sum(axis=1, keepdims=True)
    return normalized


@per_image
def resize(
    image: Array, size: tuple[int, int], filter: str = "lanczos", linear: bool = False
) -> Expected:
    down, across = (_resampling(image.shape[axis], size[axis], filter) for axis in (0, 1))
    if filter == "nearest":
        return Expected(image[down.argmax(axis=1)][:, across.argmax(axis=1)], image.dtype)
    return _stored(image, *_separable(image, down, across, linear), linear)


_RED_AND_CLEAR_GREEN = np.array([[[255, 0, 0, 255], [0, 255, 0, 0]]], np.uint8)
# Hard edges at full contrast are the worst for a coarse grid.
_TARTAN = np.uint8(255) * ((np.indices((131, 157, 3)).T // [41, 29, 1]).sum(-1).T % 2 == 0)

CASES = [
    case(blur, noise("u8", 300, 44, 3), sigma=2.0),
    case(blur, noise("u8", 9, 1000, 3), sigma=1.2),
    case(blur, noise("u8", 12, 12, 3), sigma=50.0, radius=5),
    case(blur, cutout(np.uint8, 270, 45, 4), sigma=1.0),
    case(blur, _RED_AND_CLEAR_GREEN, sigma=1.0),
    case(blur, noise("u8", 1, 1, 4), sigma=1.0),
    case(blur, noise("u8", 131, 163), sigma=2.9),
    case(blur, noise("u8", 700, 1, 1), sigma=2.9),
    case(blur, cutout(np.uint16, 61, 70, 4), sigma=6.0),
    case(blur, noise("u8", 5, 7), sigma=682.0),
    case(blur, noise("f32", 290, 21), sigma=0.7),
    case(blur, noise("u8", 3, 5, 3), sigma=0.0),
    case(blur, noise("u8", 0, 5, 3)),
    case(sharpen, noise("u8", 240, 52, 2), amount=1.5),
    case(sharpen, noise("u16", 275, 39), amount=0.8),
    case(sharpen, cutout(np.float32, 60, 47, 4), amount=-0.5, sigma=4.0),
    case(sharpen, noise("u16", 7, 963)),
    case(sharpen, noise("u8", 4, 0)),
    case(resize, noise("u8", 150, 161, 3), size=(47, 52)),
    case(resize, noise("u8", 7, 5, 3), size=(90, 120), filter="bicubic"),
    case(resize, noise("u8", 1, 1, 3), size=(3, 4)),
    case(resize, noise("u8", 8, 3000, 3), size=(8, 1)),
    case(resize, cutout(np.uint8, 80, 90, 4), size=(131, 33)),
    case(resize, noise("u8", 1500, 9, 4), size=(1, 1), filter="box"),
    case(resize, noise("u16", 64, 96), size=(16, 31), filter="bilinear"),
    case(resize, cutout(np.float32, 40, 50, 4), size=(77, 60), filter="bicubic"),
    case(resize, noise("u8", 4, 4), size=(0, 2)),
    case(blur, noise("u8", 3, 70, 45, 3), sigma=1.0, linear=True),
    Case("blur", [_TARTAN], {"sigma": 27.0}, reference=wide_blur),
    case(sharpen, cutout(np.uint16, 2, 40, 47, 2), sigma=4.0, linear=True),
    case(resize, noise("u8", 5, 60, 61, 3), size=(23, 70), linear=True),
    case(resize, cutout(np.float32, 41, 51, 4), size=(101, 19), filter="nearest"),
]

WORKLOADS = [
    *(Call("blur", [noise("u8", 1080, 1920, c)], {"sigma": 2.0}) for c in (3, 4)),
    *(Call("sharpen", [noise("u8", 1080, 1920, c)]) for c in (3, 4)),
]

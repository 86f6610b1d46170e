"""Cases for the image filters, against float64 references that use dense matrices."""

import itertools
import math
from typing import Any

import numpy as np

from wgrt.checks.case import Call, Case, Expected, Random
from wgrt.lut import Lut
from wgrt.lut.contents import UNIT_DOMAIN, Contents, Domain
from wgrt.spec import Array

_EPSILON = 2.0**-24
# What a transparent pixel weighs, on the scale of the samples.
_FAINT = 2.0**-50


def _samples(image: Array) -> Array:
    return np.atleast_3d(image).astype(np.float64)


def _peak(image: Array) -> float:
    return 1.0 if image.dtype.kind == "f" else float(np.iinfo(image.dtype).max)


def _expected(image: Array, values: Array, error: Array | float, flat: bool) -> Expected:
    """An integer is the nearest to some value within `error` of the reference."""
    allowed = np.broadcast_to(error, values.shape)
    if image.dtype.kind != "f":
        values, allowed = np.clip(values, 0, _peak(image)), allowed + 0.5
    if flat:
        values, allowed = values[..., 0], allowed[..., 0]
    return Expected(values, image.dtype, allowed)


def _separable(image: Array, down: Array, across: Array) -> tuple[Array, Array]:
    """The image through two matrices, weighted by alpha, and a bound on the error in f32."""

    def applied(values: Array, down: Array, across: Array) -> Array:
        planes: Array = down @ np.moveaxis(values, 2, 0) @ across.T
        return np.moveaxis(planes, 0, 2)

    samples = _samples(image)
    has_alpha = samples.shape[2] % 2 == 0
    if has_alpha:
        samples[..., -1] = np.maximum(samples[..., -1], _FAINT)
        samples[..., :-1] *= samples[..., -1:]
    sums = applied(samples, down, across)
    # A rounding for each tap, of which at most 256 are summed in a row, and a few besides.
    taps = sum(min((m != 0).sum(axis=1).max(initial=0), 256) for m in (down, across))
    error = (taps + 16) * _EPSILON * applied(np.abs(samples), np.abs(down), np.abs(across))
    if has_alpha:
        weight, doubt = sums[..., -1:], error[..., -1:]
        colour = np.where(weight > _FAINT / 2, sums[..., :-1] / weight, 0)
        # Where negative lobes cancel the weight, any colour is right.
        margin = np.maximum(np.abs(weight) - doubt, 1e-300)
        error[..., :-1] = (error[..., :-1] + np.abs(sums[..., :-1]) / margin * doubt) / margin
        sums[..., :-1] = colour
        sums[..., -1] = np.maximum(sums[..., -1], 0)
        error[..., -1] += 2 * _FAINT
    return sums, error


def _blurred(image: Array, sigma: float, radius: int | None) -> tuple[Array, Array]:
    radius = 0 if sigma == 0 else math.ceil(3 * sigma) if radius is None else radius
    offsets = np.arange(-radius, radius + 1)
    weights = np.exp(-0.5 * (offsets / (sigma or 1)) ** 2)

    def matrix(length: int) -> Array:
        result, rows = np.zeros((length, length)), np.arange(length)[:, None]
        np.add.at(result, (rows, np.clip(rows + offsets, 0, length - 1)), weights / weights.sum())
        return result

    values, error = _separable(image, *map(matrix, image.shape[:2]))
    # The matrices hold the taps past an edge as one.
    return values, error * max(1, min(len(offsets), 256) / max(min(image.shape[:2]), 1))


def blur(image: Array, sigma: float = 1.5, radius: int | None = None) -> Expected:
    return _expected(image, *_blurred(image, sigma, radius), image.ndim == 2)


def sharpen(image: Array, amount: float = 0.5, sigma: float = 1.0) -> Expected:
    samples, (soft, error) = _samples(image), _blurred(image, sigma, None)
    values = samples + amount * (samples - soft)
    error = abs(amount) * error + 4 * _EPSILON * (1 + abs(amount)) * (abs(samples) + abs(soft))
    if samples.shape[2] % 2 == 0:
        values[..., -1], error[..., -1] = samples[..., -1], 0
    return _expected(image, values, error, image.ndim == 2)


def grayscale(image: Array, keep_channels: bool = False) -> Expected:
    samples = _samples(image)
    if samples.shape[2] < 3:
        return Expected(image, image.dtype)
    luma = samples[..., :3] @ [0.299, 0.587, 0.114]
    values = np.dstack([*[luma] * (3 if keep_channels else 1), samples[..., 3:]])
    # For 8 bits the three weights are multiples of 2^-16.
    relative = 3 * 2.0**-17 if image.dtype == np.uint8 else 8 * _EPSILON
    error = relative * np.abs(samples).max(axis=2, keepdims=True)
    return _expected(image, values, error, values.shape[2] == 1)


def _looked_up(colours: Array, table: Array, domain: Domain, interpolation: str) -> Array:
    low, high = np.array(domain)
    position = np.clip((colours - low) / (high - low), 0, 1) * (len(table) - 1)
    if table.ndim == 2:
        rows = np.arange(len(table))
        return np.stack([np.interp(position[..., c], rows, table[:, c]) for c in range(3)], -1)
    cell = np.minimum(position.astype(int), len(table) - 2)
    fraction, result = position - cell, np.zeros(colours.shape)
    for corner in itertools.product((False, True), repeat=3):
        if interpolation == "trilinear":
            weight = np.where(corner, fraction, 1 - fraction).prod(axis=-1)
        else:
            far, near = np.where(corner, fraction, 1), np.where(corner, 0, fraction)
            weight = np.maximum(far.min(axis=-1) - near.max(axis=-1), 0)
        result += weight[..., None] * table[*np.moveaxis(cell + corner, -1, 0)]
    return result


def lut(
    image: Array, table: Lut | Array, strength: float = 1.0, interpolation: str = "tetrahedral"
) -> Expected:
    samples, peak = _samples(image), _peak(image)
    own = samples[..., :3] if samples.shape[2] > 2 else samples[..., [0, 0, 0]]
    stages: list[tuple[Any, Domain]] = [(table, UNIT_DOMAIN)]
    if isinstance(table, Lut):
        stages = [(table.curve, table.curve_domain), (table.cube, table.cube_domain)]
    colours, error = own / peak, 0.0
    for entries, domain in stages:
        if entries is not None:
            entries = entries.astype(np.float64)
            colours = _looked_up(colours, entries, domain, interpolation)
            # An error in the position grows by the steepest slope. Packing adds 8 epsilons.
            rise = sum(np.abs(np.diff(entries, axis=a)).max() for a in range(entries.ndim - 1))
            slope = rise * (len(entries) - 1) / np.diff(domain, axis=0).min()
            error = slope * (error + 8 * _EPSILON * np.abs(domain).max())
            error += 24 * _EPSILON * max(np.abs(entries).max(), 1)
    if image.dtype == np.uint8 and isinstance(table, Lut) and table.cube is not None:
        # Such a cube may be held in 10 bits.
        error += min(np.ptp([table.cube.min(), table.cube.max(), 0, 1]), 1.3) / 2046
    values = own + strength * (colours * peak - own)
    allowed = abs(strength) * error * peak + 4 * _EPSILON * (1 + abs(strength)) * np.abs(own)
    if samples.shape[2] % 2 == 0:
        values = np.dstack([values, samples[..., -1]])
        allowed = np.dstack([allowed, np.zeros(image.shape[:2])])
    return _expected(image, values, allowed, False)


def _resampling(length: int, results: int, filter: str) -> Array:
    if length == results:
        return np.eye(length)
    scale = length / max(results, 1)
    x = (np.arange(length) - (np.arange(results)[:, None] + 0.5) * scale + 0.5) / max(scale, 1)
    far = np.abs(x)
    if filter == "lanczos":
        weights = np.sinc(x) * np.sinc(x / 3) * (far < 3)
    elif filter == "bicubic":
        inner, outer = np.polyval([1.5, -2.5, 0, 1], far), np.polyval([-0.5, 2.5, -4, 2], far)
        weights = np.select([far < 1, far < 2], [inner, outer])
    else:
        weights = np.maximum(1 - far, 0) if filter == "bilinear" else 1.0 * (x > -0.5) * (x <= 0.5)
    normalized: Array = weights / weights.sum(axis=1, keepdims=True)
    return normalized


def resize(image: Array, size: tuple[int, int], filter: str = "lanczos") -> Expected:
    down, across = (_resampling(image.shape[axis], size[axis], filter) for axis in (0, 1))
    return _expected(image, *_separable(image, down, across), image.ndim == 2)


def _image(dtype: str, *shape: int) -> Random:
    return Random(shape, dtype, low=0)


def _cutout(dtype: Any, *shape: int) -> Array:
    """Noise with an opaque part, a transparent part and a band of all alphas between."""
    image = np.random.default_rng(1).random(shape)
    image[..., -1] = np.clip(np.linspace(-1, 2, shape[1]), 0, 1) * (image[..., -1] > 0.2)
    return (image * _peak(np.empty(0, dtype))).astype(dtype)


def _grade(side: int, gain: float = 1.0) -> Array:
    """A smooth cube in which every channel depends on the others."""
    grid = np.stack(np.meshgrid(*[np.linspace(0, 1, side)] * 3, indexing="ij"), axis=-1)
    cube: Array = gain * (grid**0.8 + 0.1 * np.sin(5 * np.roll(grid, 1, -1) + grid[..., ::-1]))
    return cube.astype(np.float32)


def _curve(rows: int) -> Array:
    return (np.linspace(0, 1, rows)[:, None] ** [0.9, 1.0, 2.2]).astype(np.float32)


def _shaped(rows: int, side: int) -> Lut:
    table = Lut.__new__(Lut)
    table.__setstate__(Contents(_curve(rows), _grade(side), ((0, -0.5, 0), (1, 1.5, 2))))
    return table


def _case(reference: Any, *inputs: Any, **params: Any) -> Case:
    return Case(reference.__name__, inputs, params, reference=reference)


_RED_AND_CLEAR_GREEN = np.array([[[255, 0, 0, 255], [0, 255, 0, 0]]], np.uint8)
_LOOK = Lut(_grade(9))

CASES = [
    _case(blur, _image("u8", 300, 44, 3), sigma=2.0),
    _case(blur, _image("u8", 9, 1000, 3), sigma=1.2),
    _case(blur, _image("u8", 12, 12, 3), sigma=50.0, radius=5),
    _case(blur, _cutout(np.uint8, 270, 45, 4), sigma=1.0),
    _case(blur, _RED_AND_CLEAR_GREEN, sigma=1.0),
    _case(blur, _image("u8", 1, 1, 4), sigma=1.0),
    _case(blur, _image("u8", 131, 163), sigma=2.9),
    _case(blur, _image("u8", 700, 1, 1), sigma=2.9),
    _case(blur, _cutout(np.uint16, 61, 70, 4), sigma=6.0),
    _case(blur, _image("u8", 5, 7), sigma=682.0),
    _case(blur, _image("f32", 290, 21), sigma=0.7),
    _case(blur, _image("u8", 3, 5, 3), sigma=0.0),
    _case(blur, _image("u8", 0, 5, 3)),
    _case(sharpen, _image("u8", 240, 52, 2), amount=1.5),
    _case(sharpen, _image("u16", 275, 39), amount=0.8),
    _case(sharpen, _cutout(np.float32, 60, 47, 4), amount=-0.5, sigma=4.0),
    _case(sharpen, _image("u8", 4, 0)),
    _case(grayscale, _image("u8", 201, 103, 3)),
    _case(grayscale, _image("u8", 1, 1, 3)),
    _case(grayscale, _image("u8", 100, 104, 4)),
    _case(grayscale, _image("u16", 67, 71, 4), keep_channels=True),
    _case(grayscale, Random((50, 61, 3), "f32", -1, 4)),
    _case(grayscale, _image("u8", 5, 5, 2)),
    _case(grayscale, _image("u8", 0, 0, 3)),
    _case(lut, _image("u8", 130, 128, 3), _LOOK),
    _case(lut, _image("u8", 33, 31, 2), _LOOK, strength=0.4, interpolation="trilinear"),
    _case(lut, _image("u16", 71, 99, 4), Lut(_grade(17))),
    _case(lut, Random((21, 23, 3), "f32", -1, 3), Lut(_grade(5, 40.0), domain=(-0.5, 2))),
    _case(lut, Random((21, 23, 3), "f32", -1, 3), _shaped(2000, 7)),
    _case(lut, _image("u8", 40, 50), _grade(13), strength=1.5),
    _case(lut, _image("u16", 9, 11, 1), _curve(2).astype(np.float16)),
    _case(lut, _image("u8", 0, 3, 4), _LOOK),
    _case(resize, _image("u8", 150, 161, 3), size=(47, 52)),
    _case(resize, _image("u8", 7, 5, 3), size=(90, 120), filter="bicubic"),
    _case(resize, _image("u8", 1, 1, 3), size=(3, 4)),
    _case(resize, _image("u8", 8, 3000, 3), size=(8, 1)),
    _case(resize, _cutout(np.uint8, 80, 90, 4), size=(131, 33)),
    _case(resize, _image("u8", 1500, 9, 4), size=(1, 1), filter="box"),
    _case(resize, _image("u16", 64, 96), size=(16, 31), filter="bilinear"),
    _case(resize, _cutout(np.float32, 40, 50, 4), size=(77, 60), filter="bicubic"),
    _case(resize, _image("u8", 4, 4), size=(0, 2)),
]

WORKLOADS = [
    *(Call("blur", [_image("u8", 1080, 1920, c)], {"sigma": 2.0}) for c in (3, 4)),
    *(Call("sharpen", [_image("u8", 1080, 1920, c)]) for c in (3, 4)),
    *(Call("lut", [_image("u8", 1080, 1920, c), _LOOK]) for c in (3, 4)),
]

"""Cases for the image kernels that map single pixels."""

import itertools
from typing import Any

import numpy as np

from wgrt.checks.case import Call, Expected, Random
from wgrt.checks.pictures import (
    CURVE_ERROR,
    EPSILON,
    case,
    cutout,
    expected,
    from_light,
    is_colour,
    noise,
    peak_of,
    per_image,
    samples_of,
    to_light,
)
from wgrt.dtypes import as_dtype
from wgrt.lut import Lut
from wgrt.lut.contents import UNIT_DOMAIN, Contents, Domain
from wgrt.spec import Array


def _luma(samples: Array, image: Array) -> tuple[Array, Array]:
    # For 8 bits the three weights are multiples of 2^-16.
    relative = 3 * 2.0**-17 if image.dtype == np.uint8 else 8 * EPSILON
    luma = samples[..., :3] @ [0.299, 0.587, 0.114]
    return luma[..., None], relative * np.abs(samples).max(axis=2, keepdims=True)


@per_image
def grayscale(image: Array, keep_channels: bool = False) -> Expected:
    samples = samples_of(image)
    if samples.shape[2] < 3:
        return Expected(image, image.dtype)
    luma, error = _luma(samples, image)
    values = np.dstack([*[luma] * (3 if keep_channels else 1), samples[..., 3:]])
    return expected(image, values, error, values.shape[2] == 1)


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


@per_image
def lut(
    image: Array, table: Lut | Array, strength: float = 1.0, interpolation: str = "tetrahedral"
) -> Expected:
    samples, peak = samples_of(image), peak_of(image)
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
            error = slope * (error + 8 * EPSILON * np.abs(domain).max())
            error += 24 * EPSILON * max(np.abs(entries).max(), 1)
    if image.dtype == np.uint8 and isinstance(table, Lut) and table.cube is not None:
        # Such a cube may be held in 10 bits.
        error += min(np.ptp([table.cube.min(), table.cube.max(), 0, 1]), 1.3) / 2046
    values = own + strength * (colours * peak - own)
    allowed = abs(strength) * error * peak + 4 * EPSILON * (1 + abs(strength)) * np.abs(own)
    if samples.shape[2] % 2 == 0:
        values = np.dstack([values, samples[..., -1]])
        allowed = np.dstack([allowed, np.zeros(image.shape[:2])])
    return expected(image, values, allowed, False)


def convert(image: Array, dtype: str) -> Expected:
    like = np.empty(0, as_dtype(dtype))
    values = image.astype(np.float64) * (peak_of(like) / peak_of(image))
    values = values if like.dtype.kind == "f" else np.nan_to_num(values)
    return expected(like, values, 2 * EPSILON * np.minimum(np.abs(values), peak_of(like)), False)


@per_image
def adjust(
    image: Array,
    exposure: float = 0.0,
    contrast: float = 1.0,
    saturation: float = 1.0,
    linear: bool = False,
) -> Expected:
    samples, peak = samples_of(image), peak_of(image)
    values, error = samples * 2**exposure, np.zeros(samples.shape)
    if linear:
        light = to_light(samples, peak) * 2**exposure
        values, error = from_light(light, (CURVE_ERROR + 2 * EPSILON) * np.abs(light), peak)
    terms = np.abs(values * contrast) + abs(1 - contrast) * peak / 2
    values = (values - peak / 2) * contrast + peak / 2
    error = abs(contrast) * error + 4 * EPSILON * terms
    if samples.shape[2] > 2:
        luma, doubt = _luma(values, image)
        doubt += error[..., :3].max(axis=2, keepdims=True) + 4 * EPSILON * np.abs(luma)
        error = (1 + abs(1 - saturation)) * (error + 4 * EPSILON * np.abs(values))
        values, error = luma + saturation * (values - luma), error + abs(1 - saturation) * doubt
    values = np.where(is_colour(samples), values, samples)
    return expected(image, values, error * is_colour(samples), image.ndim == 2)


def _as_rgba(image: Array) -> Array:
    """(N, H, W, 4), from 0 to 1."""
    samples = samples_of(image) / peak_of(image)
    channels = samples.shape[-1]
    colour = samples[..., [0, 1, 2] if channels > 2 else [0, 0, 0]]
    alpha = np.ones_like(colour[..., :1]) if channels % 2 else samples[..., -1:]
    return np.array(np.concatenate([colour, alpha], axis=-1), ndmin=4)


def composite(
    base: Array,
    overlay: Array,
    position: tuple[int, int] = (0, 0),
    opacity: float = 1.0,
    linear: bool = False,
) -> Expected:
    below, layer = _as_rgba(base), _as_rgba(overlay)
    above = np.zeros(below.shape)
    places = np.indices(layer.shape[1:3]).reshape(2, -1).T
    places = places[((places + position >= 0) & (places + position < below.shape[1:3])).all(1)]
    above[:, *(places + position).T] = layer[:, *places.T]
    if linear:
        below, above = to_light(below, 1), to_light(above, 1)
    cover = above[..., 3:] * opacity
    alpha = cover + below[..., 3:] * (1 - cover)
    values = below + np.where(alpha > 0, cover / alpha, 0) * (above - below)
    values[..., 3:] = alpha
    error = (16 * EPSILON + CURVE_ERROR * linear) * (np.abs(below) + np.abs(above) + alpha)
    if linear:
        values, error = from_light(values, error, 1)
    own, other = (np.atleast_3d(each).shape[-1] for each in (base, overlay))
    channels = ([0, 1, 2] if max(own, other) > 2 else [0]) + [3] * (own % 2 == 0)
    images = slice(None) if base.ndim == 4 else 0
    values, error = (each[images][..., channels] * peak_of(base) for each in (values, error))
    return expected(base, values, error, base.ndim == 2 and len(channels) == 1)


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


_LOOK = Lut(_grade(9))
_BEYOND_WHITE = np.array([[np.nan, np.inf, -np.inf, -0.5, 1.5, 0.5, 1e30]], np.float32)

CASES = [
    case(grayscale, noise("u8", 201, 103, 3)),
    case(grayscale, noise("u8", 1, 1, 3)),
    case(grayscale, noise("u8", 100, 104, 4)),
    case(grayscale, noise("u16", 67, 71, 4), keep_channels=True),
    case(grayscale, Random((50, 61, 3), "f32", -1, 4)),
    case(grayscale, noise("u8", 5, 5, 2)),
    case(grayscale, noise("u8", 0, 0, 3)),
    case(lut, noise("u8", 130, 128, 3), _LOOK),
    case(lut, noise("u8", 33, 31, 2), _LOOK, strength=0.4, interpolation="trilinear"),
    case(lut, noise("u16", 71, 99, 4), Lut(_grade(17))),
    case(lut, Random((21, 23, 3), "f32", -1, 3), Lut(_grade(5, 40.0), domain=(-0.5, 2))),
    case(lut, Random((21, 23, 3), "f32", -1, 3), _shaped(2000, 7)),
    case(lut, noise("u8", 40, 50), _grade(13), strength=1.5),
    case(lut, noise("u16", 9, 11, 1), _curve(2).astype(np.float16)),
    case(lut, noise("u8", 0, 3, 4), _LOOK),
    case(grayscale, noise("u8", 3, 41, 63, 3)),
    case(convert, noise("u8", 131, 67, 3), dtype="f32"),
    case(convert, noise("u16", 2, 71, 99, 2), dtype="u8"),
    case(convert, _BEYOND_WHITE, dtype="u16"),
    case(convert, noise("u8", 0, 4), dtype="u16"),
    case(adjust, noise("u8", 131, 127, 3), exposure=0.3, contrast=1.2, saturation=1.5),
    case(adjust, noise("u16", 2, 51, 49, 4), exposure=-1.0, saturation=0.0, linear=True),
    case(adjust, Random((21, 23), "f32", -1, 3), exposure=2.0, contrast=0.5, linear=True),
    case(composite, noise("u8", 150, 161, 3), cutout(np.uint8, 70, 90, 4), position=(-9, 100)),
    case(composite, cutout(np.uint16, 2, 60, 70, 2), cutout(np.float32, 9, 99, 4), linear=True),
    case(composite, noise("f32", 2, 9, 9, 1), noise("u8", 2, 9, 9, 1), opacity=0.3),
    case(composite, noise("u8", 5, 6), noise("u8", 2, 2, 3), position=(5, 0)),
]

WORKLOADS = [Call("lut", [noise("u8", 1080, 1920, c), _LOOK]) for c in (3, 4)]

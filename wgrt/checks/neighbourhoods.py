"""Cases for the filters of neighbourhoods, against references that shift whole images."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from wgrt.checks.case import Call, Case, Expected, Random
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
from wgrt.spec import Array


def _windows(samples: Array, tall: int, wide: int) -> Array:
    """(H, W, C, tall, wide). An even window has more after its pixel than before."""
    if not samples.size:
        return np.empty((*samples.shape, tall, wide), samples.dtype)
    margins = [((side - 1) // 2, side // 2) for side in (tall, wide, 1)]
    padded = np.pad(samples, margins, "edge")
    return sliding_window_view(padded, (tall, wide), (0, 1))


def _finish(image: Array, values: Array, error: Array, linear: bool) -> Expected:
    if linear:
        values, error = from_light(values, error, peak_of(image))
    return expected(image, values, error, image.ndim == 2)


def _light_of(image: Array, linear: bool) -> Array:
    return to_light(samples_of(image), peak_of(image)) if linear else samples_of(image)


@per_image
def convolve(image: Array, weights: Any, linear: bool = False) -> Expected:
    samples, signed = _light_of(image, linear), np.asarray(weights, np.float32).astype(np.float64)
    (tall, wide), magnitudes = signed.shape, np.abs(signed)

    def filtered(values: Array, weights: Array) -> Array:
        sums: Array = np.einsum("hwcij,ij", _windows(values, tall, wide), weights[::-1, ::-1])
        return sums.transpose(1, 2, 0)

    # A rounding for each tap of a line and for each line, and a few besides.
    relative = (16 + tall * (wide // 8 + 2)) * EPSILON + linear * CURVE_ERROR
    if samples.shape[2] % 2:
        error = relative * filtered(np.abs(samples), magnitudes)
        return _finish(image, filtered(samples, signed), error, linear)
    colour, alpha = samples[..., :-1], np.maximum(samples[..., -1:], FAINT)
    coverage = filtered(alpha, magnitudes) / magnitudes.sum()
    mean = filtered(colour * alpha, magnitudes) / filtered(alpha, magnitudes)
    detail = (filtered(colour * alpha, signed) - mean * filtered(alpha, signed)) / coverage
    # The sums by magnitude are added up in one run. No term of the colour is larger than `bound`,
    # and the errors of ten sums reach it.
    relative += signed.size * EPSILON
    bound = filtered(np.abs(colour) * alpha, magnitudes) / coverage
    error = np.dstack([10 * relative * bound, 2 * relative * coverage + 2 * FAINT])
    return _finish(image, np.dstack([signed.sum() * mean + detail, coverage]), error, linear)


@per_image
def bilateral(image: Array, sigma: float, range_sigma: float, linear: bool = False) -> Expected:
    samples, radius = _light_of(image, linear), math.ceil(3 * sigma)
    colours = 3 if samples.shape[2] > 2 else 1
    colour, around = samples[..., :colours], _windows(samples, 2 * radius + 1, 2 * radius + 1)
    squares = np.add.outer(*[np.arange(-radius, radius + 1) ** 2] * 2)
    differences = around[:, :, :colours] - colour[..., None, None]
    spread = range_sigma * peak_of(image)
    unlikeness = np.abs(differences).sum(axis=2, keepdims=True) / spread
    exponents = (squares / (sigma or 1) ** 2 + unlikeness**2) / 2
    weights = np.exp(-exponents) * (squares <= radius**2)
    if samples.shape[2] > colours:
        weights *= np.maximum(around[:, :, colours:], FAINT)
    weights /= weights.sum(axis=(3, 4), keepdims=True)
    # What is in doubt: each difference, and so each exponent; `exp2`; and the sums of the rows.
    slack = linear * 2 * CURVE_ERROR * np.abs(colour).max(initial=0)
    doubt = (16 * exponents + 4 * radius + 16) * EPSILON + unlikeness * colours * slack / spread
    change = (weights * differences).sum(axis=(3, 4))
    reach = np.abs(differences) + np.abs(change)[..., None, None]
    values, error = samples.copy(), np.zeros(samples.shape)
    values[..., :colours] += change
    error[..., :colours] = (weights * doubt * reach).sum(axis=(3, 4)) + 2 * slack
    error[..., :colours] += 2 * EPSILON * np.abs(values[..., :colours])
    return _finish(image, values, error, linear)


@per_image
def median(image: Array, radius: int = 1, linear: bool = False) -> Expected:
    side = 2 * radius + 1
    squares = _windows(np.atleast_3d(image), side, side).reshape(*image.shape, side * side)
    return Expected(np.sort(squares)[..., side * side // 2], image.dtype)


def _extreme(image: Array, radius: int, pick: Callable[..., Array]) -> Expected:
    rows = pick(_windows(np.atleast_3d(image), 1, 2 * radius + 1), axis=(3, 4))
    squares = pick(_windows(rows, 2 * radius + 1, 1), axis=(3, 4))
    return Expected(squares.reshape(image.shape), image.dtype)


@per_image
def erode(image: Array, radius: int = 1, linear: bool = False) -> Expected:
    return _extreme(image, radius, np.fmin.reduce)


@per_image
def dilate(image: Array, radius: int = 1, linear: bool = False) -> Expected:
    return _extreme(image, radius, np.maximum.reduce)


def _with_special_values(*shape: int) -> Array:
    image = Random(shape).values(np.random.default_rng(2))
    for offset, value in enumerate([np.nan, -np.nan, np.inf, -np.inf, -0.0]):
        image.reshape(-1)[7 * offset :: 101] = value
    return image


def _once(reference: Callable[..., Expected], *inputs: Any, **params: Any) -> Case:
    """Without the general form, which another case has."""
    return replace(case(reference, *inputs, **params), needs_one_variant=True)


CASES = [
    _once(convolve, noise("u8", 2, 90, 44, 3), [[0, -1, 0.5], [-1, 4, -1], [0.25, -2, 0]]),
    case(convolve, cutout(np.uint8, 21, 30, 4), Random((2, 4)), linear=True),
    _once(convolve, noise("f32", 40, 131), Random((5, 18))),
    _once(convolve, noise("u8", 0, 5, 3), [[1]]),
    _once(bilateral, noise("u8", 2, 90, 44, 3), sigma=1.2, range_sigma=0.6),
    _once(bilateral, cutout(np.float32, 50, 53, 2), sigma=0.9, range_sigma=0.2, linear=True),
    _once(median, noise("u8", 2, 90, 44, 3)),
    _once(median, _with_special_values(70, 75), radius=2),
    case(median, noise("u16", 2, 19, 37, 2), radius=3),
    _once(median, noise("u8", 3, 2), radius=0),
    _once(erode, noise("u8", 2, 90, 44, 3), radius=2),
    _once(dilate, noise("u8", 2, 90, 44, 3), radius=2),
    case(erode, _with_special_values(70, 75), radius=5),
    _once(dilate, noise("f32", 41, 230), radius=21),
]

WORKLOADS: list[Call] = []

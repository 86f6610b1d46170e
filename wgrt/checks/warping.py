"""Cases for `warp` and `rotate`, against float64 references."""

import itertools
import math
from typing import Any

import numpy as np

from wgrt.checks.case import Call, Expected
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
from wgrt.spec import Array, Shape

# In pixels. Half of it is the shader's grid of positions, and the rest its rounding.
POSITION_ERROR = 2.0**-20


def positions(matrix: Any, source: Shape, size: Shape) -> tuple[Array, Array]:
    """The source's x and y for each pixel of the result. What is not in view lies far outside."""
    forward = np.vstack([matrix, [0, 0, 1]])[:3].astype(np.float64)
    rows, columns = np.indices(size)
    x, y, w = np.tensordot(np.linalg.inv(forward), [columns, rows, np.ones(size)], 1)
    x, y, is_unmirrored = x / w, y / w, w * np.linalg.det(forward) > 0
    is_inside = (x >= -0.5) & (x <= source[1] - 0.5) & (y >= -0.5) & (y <= source[0] - 0.5)
    shows_unmirrored = is_unmirrored.all() or (is_inside & is_unmirrored).any()
    is_in_view = (is_unmirrored == shows_unmirrored) & (w != 0)
    x, y = np.where(is_in_view, np.clip([x, y], -9, 2**21), -9)
    return x, y


def _pixels_at(samples: Array, x: Array, y: Array) -> Array:
    height, width, _ = samples.shape
    is_inside = (x >= 0) & (x < width) & (y >= 0) & (y < height)
    found = samples[y.clip(0, height - 1).astype(int), x.clip(0, width - 1).astype(int)]
    return np.where(is_inside[..., None], found, 0)


def _weights(offset: Array, filter: str) -> tuple[Array, Array]:
    """With a bound on their error. No filter is steeper than 1.5."""
    far = np.abs(offset)[..., None]
    weights, support = np.maximum(1 - far, 0), 1
    if filter == "bicubic":
        inner, outer = np.polyval([1.5, -2.5, 0, 1], far), np.polyval([-0.5, 2.5, -4, 2], far)
        weights, support = np.select([far < 1, far < 2], [inner, outer]), 2
    return weights, (1.5 * POSITION_ERROR + 4 * EPSILON) * (far < support + POSITION_ERROR)


def _mixed(samples: Array, x: Array, y: Array, filter: str, linear: bool) -> tuple[Array, Array]:
    sums, error = np.zeros((2, *x.shape, samples.shape[2]))
    # A rounding for each tap, and a few besides.
    relative = 16 * EPSILON + linear * CURVE_ERROR
    for right, below in itertools.product(range(-2, 3), repeat=2):
        column, row = np.rint(x) + right, np.rint(y) + below
        across, across_error = _weights(x - column, filter)
        down, down_error = _weights(y - row, filter)
        pixels = _pixels_at(samples, column, row)
        sums += across * down * pixels
        most = (np.abs(across) + across_error) * (np.abs(down) + down_error) * (1 + relative)
        error += (most - np.abs(across * down)) * np.abs(pixels)
    return sums, error


def _unweighted(sums: Array, error: Array) -> tuple[Array, Array]:
    weight, doubt = sums[..., -1:], error[..., -1:]
    colour = np.where(weight > FAINT / 2, sums[..., :-1] / weight, 0)
    spread = np.where(weight > FAINT / 2, error[..., :-1] + np.abs(colour) * doubt, 0)
    # Where the weight may or may not count as none, any colour is right.
    is_sure = np.abs(weight - FAINT / 2) > doubt
    spread = np.where(is_sure, spread / np.maximum(weight - doubt, FAINT / 2), 1e30)
    return np.dstack([colour, np.maximum(weight, 0)]), np.dstack([spread, doubt + 2 * FAINT])


@per_image
def warp(
    image: Array,
    matrix: Any,
    size: Shape | None = None,
    filter: str = "bilinear",
    linear: bool = False,
) -> Expected:
    samples, peak, is_flat = samples_of(image), peak_of(image), image.ndim == 2
    x, y = positions(matrix, image.shape, size or image.shape[:2])
    if filter == "nearest":
        # A tie goes up, and so does what the grid rounds to one.
        points = np.array([x, y]) + 0.5 + POSITION_ERROR / 2
        is_sure = (np.abs(points - np.rint(points)) > POSITION_ERROR / 4).all(axis=0)
        picked = _pixels_at(samples, *np.floor(points))
        return expected(image, picked, np.where(is_sure, 0, peak)[..., None], is_flat)
    if linear:
        samples = to_light(samples, peak)
    has_alpha = samples.shape[2] % 2 == 0
    if has_alpha:
        samples[..., -1] = np.maximum(samples[..., -1], FAINT)
        samples[..., :-1] *= samples[..., -1:]
    values, error = _mixed(samples, x, y, filter, linear)
    if has_alpha:
        values, error = _unweighted(values, error)
    if linear:
        values, error = from_light(values, error, peak)
    return expected(image, values, error, is_flat)


@per_image
def rotate(image: Array, degrees: float, expand: bool = False, **params: Any) -> Expected:
    if expand and degrees % 90 == 0:
        return Expected(np.rot90(image, int(degrees // 90)), image.dtype)
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    turn = np.array([[cos, sin], [-sin, cos]])
    old = new = np.array(image.shape[1::-1])
    if expand:
        new = old + 2 * np.ceil((np.abs(turn) @ old - old) / 2).astype(int)
    matrix = np.column_stack([turn, (new - 1) / 2 - turn @ (old - 1) / 2])
    return warp(image, matrix, tuple(new[::-1]), **params)


_KEYSTONE = [[0.9, 0.21, -4.3], [-0.07, 1.3, 2.9], [0.0011, 0.0042, 1.0]]
# Its horizon crosses both the source and the result, and both sides of it would show.
_GROUND = [[-9.1, -41.3, 1804.0], [1.2, -33.7, 731.0], [0.031, -1.0, 30.4]]

CASES = [
    case(rotate, noise("u8", 101, 90, 3), degrees=33.0, expand=True),
    case(rotate, noise("u8", 83, 90, 3), degrees=-90, expand=True),
    case(rotate, noise("u8", 7, 37, 3, 3), degrees=170.0),
    case(rotate, noise("u8", 1, 1, 3), degrees=45.0, expand=True),
    case(rotate, noise("u8", 0, 5, 3), degrees=180, expand=True),
    case(rotate, cutout(np.uint8, 2, 75, 70, 4), degrees=-12.5, linear=True),
    case(
        warp, noise("u8", 5, 2100, 3), matrix=[[0.0131, 2.3, 0], [0.0127, -1.9, 9]], size=(40, 37)
    ),
    case(warp, noise("u16", 120, 101), matrix=_KEYSTONE, size=(110, 99), filter="bicubic"),
    case(warp, cutout(np.float32, 60, 47, 4), matrix=_GROUND, size=(50, 61)),
    case(warp, noise("u8", 90, 130, 2), matrix=[[-2, 0, 131], [0, 0.5, 3]], filter="nearest"),
]

# Their one shader has no variants to choose from.
WORKLOADS: list[Call] = []

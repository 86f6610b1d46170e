"""What the float64 references of the image kernels share."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import numpy as np

from wgrt.checks.case import Case, Expected, Random
from wgrt.spec import Array

EPSILON = 2.0**-24
# What a transparent pixel weighs, on the scale of the samples.
FAINT = 2.0**-50
# The relative error of either way through sRGB's curve, from WGSL's bounds for `exp2` and `log2`.
CURVE_ERROR = 256 * EPSILON


def samples_of(image: Array) -> Array:
    """(H, W, C) in float64."""
    return np.atleast_3d(image).astype(np.float64)


def peak_of(image: Array) -> float:
    return 1.0 if image.dtype.kind == "f" else float(np.iinfo(image.dtype).max)


def expected(image: Array, values: Array, error: Array | float, flat: bool) -> Expected:
    """In the dtype of `image`. An integer is the nearest to some value within `error`."""
    allowed = np.broadcast_to(error, values.shape)
    if image.dtype.kind != "f":
        values, allowed = np.clip(values, 0, peak_of(image)), allowed + 0.5
    if flat:
        values, allowed = values[..., 0], allowed[..., 0]
    return Expected(values, image.dtype, allowed)


def is_colour(samples: Array) -> Array:
    """For each channel, whether it is not alpha."""
    channels = samples.shape[-1]
    return np.arange(channels) < (3 if channels > 2 else 1)


def to_light(samples: Array, peak: float) -> Array:
    """Decodes sRGB and keeps the scale. A kernel's colours are within `CURVE_ERROR` of these."""
    size = np.abs(samples) / peak
    light = np.where(size <= 0.04045, size / 12.92, ((size + 0.055) / 1.055) ** 2.4)
    return np.where(is_colour(samples), np.sign(samples) * light * peak, samples)


def from_light(light: Array, error: Array | float, peak: float) -> tuple[Array, Array]:
    """Encodes sRGB, and gives what becomes of an `error` in the light."""

    def encode(light: Array) -> Array:
        size = np.abs(light) / peak
        stored = np.where(size <= 0.0031308, size * 12.92, 1.055 * size ** (1 / 2.4) - 0.055)
        return np.where(is_colour(light), np.sign(light) * stored * peak, light)

    values = encode(light)
    spread = np.maximum(encode(light + error) - values, values - encode(light - error))
    return values, spread + CURVE_ERROR * np.abs(values) * is_colour(light)


def per_image(reference: Callable[..., Expected]) -> Callable[..., Expected]:
    """Lets a reference take a batch as its first argument."""

    @wraps(reference)
    def of_batch(image: Array, *others: Any, **params: Any) -> Expected:
        if image.ndim < 4:
            return reference(image, *others, **params)
        each = [reference(one, *others, **params) for one in image]
        values = [np.atleast_3d(one.values) for one in each]
        allowed = [np.atleast_3d(np.broadcast_to(one.allowed, one.values.shape)) for one in each]
        return Expected(np.stack(values), each[0].dtype, np.stack(allowed))

    return of_batch


def noise(dtype: str, *shape: int) -> Random:
    return Random(shape, dtype, low=0)


def cutout(dtype: Any, *shape: int) -> Array:
    """Noise with an opaque part, a transparent part and a band of all alphas between."""
    image = np.random.default_rng(1).random(shape)
    image[..., -1] = np.clip(np.linspace(-1, 2, shape[-2]), 0, 1) * (image[..., -1] > 0.2)
    return (image * peak_of(np.empty(0, dtype))).astype(dtype)


def case(reference: Callable[..., Expected], *inputs: Any, **params: Any) -> Case:
    """For the kernel that has the name of `reference`."""
    return Case(reference.__name__, inputs, params, reference=reference)

"""Plans `resize`: the weights of each axis, with Pillow's filters and geometry."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from wgrt.errors import ArgumentError, ShapeError
from wgrt.ops import rules
from wgrt.ops.image import separable
from wgrt.ops.image.formats import check_sides, check_size, new_image, pixels_of, size_argument
from wgrt.ops.image.separable import Filter, Mix
from wgrt.planning.builder import Builder
from wgrt.planning.operations import Output
from wgrt.planning.tensor import Tensor
from wgrt.spec import Shape, fit_inside

_Values: TypeAlias = NDArray[np.float64]


def _lanczos(x: _Values) -> _Values:
    return np.where(np.abs(x) < 3, np.sinc(x) * np.sinc(x / 3), 0)


def _bicubic(x: _Values) -> _Values:
    """Catmull-Rom."""
    x = np.minimum(np.abs(x), 2)
    return np.where(x < 1, (1.5 * x - 2.5) * x * x + 1, ((2.5 - 0.5 * x) * x - 4) * x + 2)


# Each filter's half-width and shape.
_FILTERS: dict[str, tuple[float, Callable[[_Values], _Values]]] = {
    "lanczos": (3, _lanczos),
    "bicubic": (2, _bicubic),
    "bilinear": (1, lambda x: np.maximum(1 - np.abs(x), 0)),
    "box": (0.5, lambda x: np.where((x > -0.5) & (x <= 0.5), 1.0, 0.0)),
}


def plan_resize(
    builder: Builder, image: Tensor, size: Any, filter: Any, fit: Any, linear: Any
) -> Tensor:
    pixels = pixels_of(image)
    rules.one_of(filter, "filter", (*_FILTERS, "nearest"))
    mix = Mix(rules.flag(linear, "linear") and filter != "nearest")
    old, new = pixels.shape[1:], size_argument(size)
    if rules.flag(fit, "fit"):
        if 0 in new:
            raise ArgumentError(f"no image can fit inside the size {new}")
        new = fit_inside(old, new)
    check_size("a size", *new)
    result = new_image(builder, image, size=new)
    if not result.size:
        return result
    if not image.size:
        raise ShapeError(f"an empty image of shape {image.shape} cannot become {new}")
    if new != old:
        check_sides(*new, *old)
    down, across = (_axis(*lengths, filter) for lengths in zip(old, new, strict=True))
    # Also for the same size, so that the same steps fuse wherever a slider stands.
    expand = partial(_resample, pixels.shape, down, across, mix)
    builder.task(expand, Output.to(pixels_of(result)), {"x": pixels}, own_bindings=1)
    return result


def _resample(
    shape: Shape,
    down: Filter,
    across: Filter,
    mix: Mix,
    builder: Builder,
    output: Output,
    x: Tensor,
) -> None:
    variants = ["copy" if down.is_identity and across.is_identity else "two_pass"]
    variant = separable.choose(builder, "resize", [x.size, output.place.size], variants)
    separable.filter_pixels(builder, variant, shape, down, across, mix, output, x)


def _axis(length: int, results: int, filter: str) -> Filter:
    if results == length:
        return Filter.sliding(length, np.ones(1))
    scale = length / results
    if filter == "nearest":
        # Pillow adds up its steps too, which decides a centre that lies between two pixels.
        centres = np.cumsum(np.concatenate([[scale / 2], np.full(results - 1, scale)]))
        return Filter.listed(centres.astype(np.int64), np.ones((results, 1)))
    half_width, shape = _FILTERS[filter]
    # Shrinking widens the filter, which is what keeps detail from aliasing.
    stretch = max(scale, 1.0)
    centres = (np.arange(results) + 0.5) * scale
    firsts = np.maximum((centres - half_width * stretch + 0.5).astype(np.int64), 0)
    stops = np.minimum((centres + half_width * stretch + 0.5).astype(np.int64), length)
    positions = firsts[:, None] + np.arange((stops - firsts).max())
    is_tap = positions < stops[:, None]
    weights = shape((positions - centres[:, None] + 0.5) * (1 / stretch)) * is_tap
    return Filter.listed(firsts, weights / weights.sum(axis=1, keepdims=True))

"""Plans `resize`: the weights of each axis, with Pillow's filters and geometry."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from wgrt.errors import ArgumentError, LimitError, ShapeError
from wgrt.ops import rules
from wgrt.ops.image import separable
from wgrt.ops.image.formats import check_size, pixels_of
from wgrt.ops.image.separable import BLOCK, Filter
from wgrt.planning.builder import Builder
from wgrt.planning.operations import Output
from wgrt.planning.tensor import Tensor
from wgrt.spec import Shape, ceil_div

# The weights are worked out on the host, and take about 60 bytes for each pixel of a side.
MAX_SIDE = 2**20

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


def plan_resize(builder: Builder, image: Tensor, size: Any, filter: Any) -> Tensor:
    pixels = pixels_of(image)
    rules.one_of(filter, "filter", tuple(_FILTERS))
    if not isinstance(size, tuple | list) or len(size) != 2:
        raise ArgumentError(f"size must be (height, width), not {size!r}")
    height = rules.integer(size[0], "the height in size", least=0)
    width = rules.integer(size[1], "the width in size", least=0)
    check_size("a size", height, width)
    if height * width == 0:
        return builder.new((height, width, *image.shape[2:]), image.dtype)
    if not image.size:
        raise ShapeError(f"an empty image of shape {image.shape} cannot become {(height, width)}")
    is_same_size = (height, width) == image.shape[:2]
    if (longest := max(height, width, *image.shape[:2])) > MAX_SIDE and not is_same_size:
        raise LimitError(f"a side of {longest:,} pixels is past the limit of {MAX_SIDE:,}")
    down, across = _axis(image.shape[0], height, filter), _axis(image.shape[1], width, filter)
    result = builder.new((height, width, *image.shape[2:]), image.dtype)
    # Also for the same size, so that the same steps fuse wherever a slider stands.
    expand = partial(_resample, pixels.shape, down, across)
    builder.task(expand, Output.to(pixels_of(result)), {"x": pixels}, own_bindings=1)
    return result


def _resample(
    shape: Shape, down: Filter, across: Filter, builder: Builder, output: Output, x: Tensor
) -> None:
    variants = ["copy" if down.is_identity and across.is_identity else "two_pass"]
    variant = separable.choose(builder, "resize", [x.size, output.place.size], variants)
    separable.run(builder, variant, shape, down, across, None, output, x)


def _axis(length: int, results: int, filter: str) -> Filter:
    if results == length:
        return Filter.sliding(length, np.ones(1))
    half_width, shape = _FILTERS[filter]
    scale = length / results
    # Shrinking widens the filter, which is what keeps detail from aliasing.
    stretch = max(scale, 1.0)
    blocks = ceil_div(results, BLOCK)
    centres = (np.minimum(np.arange(blocks * BLOCK), results - 1) + 0.5) * scale
    firsts = np.maximum((centres - half_width * stretch + 0.5).astype(np.int64), 0)
    stops = np.minimum((centres + half_width * stretch + 0.5).astype(np.int64), length)
    positions = firsts[:, None] + np.arange((stops - firsts).max())
    is_tap = positions < stops[:, None]
    weights = shape((positions - centres[:, None] + 0.5) * (1 / stretch)) * is_tap
    weights /= weights.sum(axis=1, keepdims=True)

    starts = firsts[::BLOCK]
    result, tap = np.nonzero(is_tap)
    places = positions[result, tap] - starts[result // BLOCK]
    dense = np.zeros((blocks, places.max() + 1, BLOCK), np.float32)
    dense[result // BLOCK, places, result % BLOCK] = weights[result, tap]
    return Filter(results, starts, dense)

"""Plans `convolve` and `bilateral`, which mix the pixels of a neighbourhood."""

import math
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from wgrt.core import hostdata
from wgrt.dtypes import F32, DType
from wgrt.errors import ArgumentError, Error, LimitError, ShapeError, named
from wgrt.ops import rules
from wgrt.ops.image import light, separable, windows
from wgrt.ops.image.formats import has_alpha, pixels_of
from wgrt.ops.image.separable import Mix
from wgrt.planning import splitting
from wgrt.planning.builder import Builder
from wgrt.planning.casts import cast
from wgrt.planning.formulas import Argument, Formula
from wgrt.planning.operations import Output
from wgrt.planning.pixels import channels_of, peak_of
from wgrt.planning.tensor import Tensor
from wgrt.spec import Shape, ceil_div

MAX_WEIGHTS_SIDE = 129
# Its disc has 29,000 pixels, all of which one invocation visits.
MAX_BILATERAL_SIGMA = 32
# A line reaches one quad to each side. Wider weights take it in pieces, of 8 columns each.
_MOST_IN_ONE_PIECE = 4
# Turns 1 / sigma into the factor of a distance whose square is a power of 1/2.
_TO_HALVINGS = math.sqrt(math.log2(math.e) / 2)
# A smaller sigma or range_sigma is taken as this, so that no factor overflows.
_LEAST_SIGMA = 1e-12


def plan_convolve(builder: Builder, image: Tensor, weights: Any, linear: Any) -> Tensor:
    pixels, linear = pixels_of(image), rules.flag(linear, "linear")
    table = _weights_argument(builder, weights)
    result = builder.new(image.shape, image.dtype)
    expand = partial(_convolve, pixels.shape, table.shape, linear)
    builder.task(expand, Output.to(pixels_of(result)), {"x": pixels, "weights": table})
    return result


class _HostWeights(NamedTuple):
    shape: Shape
    # In f32.
    data: bytes


def check_on_host(weights: Any) -> Any:
    """Keeps lists and arrays from being uploaded as they are, so that a bad one is refused."""
    if not isinstance(weights, list | tuple | np.ndarray):
        return weights
    try:
        values = hostdata.view_of(weights)
    except Error as error:
        raise named("convolve: weights", error) from None
    try:
        _check_weights(values.shape, values.dtype)
        rules.number(np.abs(values.astype(float)).max(), "each weight")
    except Error as error:
        raise named("convolve", error) from None
    return _HostWeights(values.shape, values.astype(F32).tobytes())


def _weights_argument(builder: Builder, weights: Any) -> Tensor:
    if isinstance(weights, _HostWeights):
        return builder.constant(np.frombuffer(weights.data, F32).reshape(weights.shape))
    if not isinstance(weights, Tensor):
        kind = type(weights).__name__
        raise ArgumentError(f"weights must be a list of rows, an array or a buffer, not {kind}")
    _check_weights(weights.shape, weights.dtype)
    return weights if weights.dtype == F32 else builder.evaluate(cast(weights, F32), weights.shape)


def _check_weights(shape: Shape, dtype: DType) -> None:
    rules.require_kind(dtype, "weights", "biuf")
    if len(shape) != 2 or 0 in shape:
        hint = "; one row is [[a, b, c]]" if len(shape) == 1 else ""
        raise ShapeError(f"weights must be (rows, columns) and not empty, not {shape}{hint}")
    if max(shape) > MAX_WEIGHTS_SIDE:
        raise LimitError(
            f"weights of shape {shape} are past the limit of {MAX_WEIGHTS_SIDE} on a side"
        )


def _light_of(pixel: DType, linear: bool) -> dict[str, Formula]:
    own = Argument(pixel)
    return {"light_of": light.decode(own, peak_of(pixel)) if linear else own}


def _convolve(
    shape: Shape,
    size: Shape,
    linear: bool,
    builder: Builder,
    output: Output,
    x: Tensor,
    weights: Tensor,
) -> None:
    if not splitting.can_bind(builder.target, weights):
        raise LimitError(
            f"weights of shape {size} are past the device's max-storage-buffer-binding-size of "
            f"{builder.target.max_binding:,} bytes"
        )
    tall, wide = size
    sizes = [x.size, x.dtype.itemsize, tall * wide]
    is_general = separable.choose(builder, "convolve", sizes, ["lines"]) == "general"
    in_pieces = is_general or wide // 2 > _MOST_IN_ONE_PIECE
    left, right = (4, 3) if in_pieces else (wide // 2, wide // 2)
    quads_before = ceil_div((wide - 1) // 2, 4)
    pieces = ceil_div(4 * quads_before + 1 + wide // 2, 8) if in_pieces else 1
    # With alpha, each result has twice the sums to keep in registers.
    rows = (4 if builder.target.software else 2) // (2 if has_alpha(x.dtype) else 1)
    sums = channels_of(x.dtype) * (2 if has_alpha(x.dtype) else 1)
    run = partial(
        windows.launch,
        builder,
        "convolve",
        work=(tall + 1) * pieces * (left + right + (16 if linear else 4)) * sums,
        rows=rows,
        params={"tall": tall, "wide": wide, "pieces": pieces, "first_piece": 1 - quads_before},
        constants={"ROWS": rows, "LEFT": left, "RIGHT": right, "IN_PIECES": in_pieces},
        functions=_light_of(x.dtype, linear),
    )
    windows.for_each_tile(
        builder,
        shape,
        (tall // 2, wide // 2),
        output.after(Mix(linear).finish(x)),
        x,
        lambda tile: run(tile, inputs={"x": tile.x, "weights": weights}),
        is_general=is_general,
    )


def plan_bilateral(
    builder: Builder, image: Tensor, sigma: Any, range_sigma: Any, linear: Any
) -> Tensor:
    pixels, sigma = pixels_of(image), rules.number(sigma, "sigma", least=0)
    if sigma > MAX_BILATERAL_SIGMA:
        raise LimitError(f"sigma {sigma:g} is past the limit of {MAX_BILATERAL_SIGMA}")
    range_sigma = rules.number(range_sigma, "range_sigma", least=0)
    result = builder.new(image.shape, image.dtype)
    expand = partial(_bilateral, pixels.shape, sigma, range_sigma, rules.flag(linear, "linear"))
    builder.task(expand, Output.to(pixels_of(result)), {"x": pixels})
    return result


def _bilateral(
    shape: Shape,
    sigma: float,
    range_sigma: float,
    linear: bool,
    builder: Builder,
    output: Output,
    x: Tensor,
) -> None:
    radius, is_general = math.ceil(3 * sigma), not builder.may_specialize()
    run = partial(
        windows.launch,
        builder,
        "bilateral",
        work=4 * (radius + 1) ** 2 * (channels_of(x.dtype) * (8 if linear else 4) + 8),
        params={
            "radius": radius,
            "falloff": (_TO_HALVINGS / max(sigma, _LEAST_SIGMA)) ** 2,
            "strictness": _TO_HALVINGS / (max(range_sigma, _LEAST_SIGMA) * peak_of(x.dtype)),
        },
        functions=_light_of(x.dtype, linear),
    )
    finished = output.after(Mix(linear).finish(x))
    windows.for_each_tile(builder, shape, (radius, radius), finished, x, run, is_general=is_general)

"""Kernels that rearrange elements, bit for bit."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from wgrt.core import hostdata
from wgrt.core.buffer import Buffer
from wgrt.core.builtin import Input, builtin
from wgrt.errors import ShapeError
from wgrt.ops import rules
from wgrt.planning import formulas
from wgrt.planning.builder import Builder
from wgrt.planning.formulas import Scalar, view_of
from wgrt.planning.tensor import Tensor
from wgrt.planning.views import View
from wgrt.spec import fill_in_shape


def _plan_transpose(builder: Builder, x: Tensor, axes: Any) -> Tensor:
    order = tuple(reversed(range(x.ndim))) if axes is None else rules.axes_of(axes, x.shape)
    if len(order) != x.ndim:
        raise ShapeError(f"axes {axes} must name each of the {x.ndim} axes of shape {x.shape}")
    view = View.of(x.shape).transpose(order)
    return builder.evaluate(view_of(x, view), view.shape)


@builtin(_plan_transpose, "layout/tiles", "layout/blocks", "layout/gather", "elementwise")
def transpose(x: Input, axes: Sequence[int] | None = None, *, out: Buffer | None = None) -> Buffer:
    """A copy of `x` whose axis `i` is the axis `axes[i]` of `x`. By default they are reversed."""


def _plan_reshape(builder: Builder, x: Tensor, shape: Any) -> Tensor:
    return x.reshape(*fill_in_shape(x.shape, shape))


@builtin(_plan_reshape, "elementwise")
def reshape(x: Input, shape: int | Sequence[int], *, out: Buffer | None = None) -> Buffer:
    """A copy of `x` in `shape`, where one length may be -1. `Buffer.reshape` gives a view."""


def _plan_pad(builder: Builder, x: Tensor, widths: Any, value: Any) -> Tensor:
    fill = Scalar(hostdata.as_scalar(value, x.dtype, "the value"), x.dtype)
    try:
        rows = np.broadcast_to(np.array(widths, object), (x.ndim, 2))
    except ValueError:
        raise ShapeError(f"widths {widths} give no pair for each axis of shape {x.shape}") from None
    pairs = [[rules.integer(width, "widths", least=0) for width in row] for row in rows]
    result = builder.new((n + sum(pair) for n, pair in zip(x.shape, pairs, strict=True)), x.dtype)
    box = [range(-before, n + after) for n, (before, after) in zip(x.shape, pairs, strict=True)]
    builder.store(formulas.pad(x, View.of(x.shape).select(box), fill), result)
    return result


@builtin(_plan_pad, "elementwise")
def pad(
    x: Input,
    widths: int | Sequence[int] | Sequence[Sequence[int]],
    value: complex = 0,
    *,
    out: Buffer | None = None,
) -> Buffer:
    """`x` with `value` around it.

    `widths` is `(before, after)` for each axis, one such pair for all, or one integer.
    """

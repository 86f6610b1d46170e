"""Kernels that rearrange elements, bit for bit."""

from collections.abc import Sequence
from typing import Any

from wgrt.core.buffer import Buffer
from wgrt.core.builtin import Input, builtin
from wgrt.errors import ShapeError
from wgrt.ops import rules
from wgrt.ops.layout.strided import gathered, strides_of
from wgrt.planning.builder import Builder
from wgrt.planning.tensor import Tensor
from wgrt.spec import reshaped


def _plan_transpose(builder: Builder, x: Tensor, axes: Any) -> Tensor:
    order = tuple(reversed(range(x.ndim))) if axes is None else rules.axes_of(axes, x.shape)
    if len(order) != x.ndim:
        raise ShapeError(f"axes {axes} must name each of the {x.ndim} axes of shape {x.shape}")
    strides = strides_of(x.shape)
    shape = tuple(x.shape[axis] for axis in order)
    return gathered(builder, x, 0, shape, (strides[axis] for axis in order))


@builtin(_plan_transpose, "layout/tiles", "layout/blocks", "layout/gather", "layout/copy")
def transpose(x: Input, axes: Sequence[int] | None = None, *, out: Buffer | None = None) -> Buffer:
    """A copy of `x` whose axis `i` is the axis `axes[i]` of `x`. By default they are reversed."""


def _plan_reshape(builder: Builder, x: Tensor, shape: Any) -> Tensor:
    return x.reshape(*reshaped(x.shape, shape))


@builtin(_plan_reshape, "move_bytes")
def reshape(x: Input, shape: int | Sequence[int], *, out: Buffer | None = None) -> Buffer:
    """A copy of `x` in `shape`, where one length may be -1. `Buffer.reshape` gives a view."""

"""The cross product, as a formula over views whose three elements are rotated."""

from typing import Any

from wgrt.core.buffer import Buffer
from wgrt.core.builtin import Input, builtin
from wgrt.dtypes import accumulator_of
from wgrt.errors import ShapeError
from wgrt.ops import rules
from wgrt.ops.elementwise import table  # noqa: F401 (it fills OPERATIONS)
from wgrt.ops.elementwise.rows import NUMBERS, apply
from wgrt.planning import fusion
from wgrt.planning.builder import Builder
from wgrt.planning.casts import cast
from wgrt.planning.formulas import Formula, view_of
from wgrt.planning.tensor import Tensor
from wgrt.planning.views import Axis, View
from wgrt.spec import Shape

_TWICE = Axis(2, 0, range(2))


def _vectors_last(x: Tensor, axis: Any) -> View:
    own = rules.axis_of(axis, x.shape)
    return View.of(x.shape).transpose([*(n for n in range(x.ndim) if n != own), own])


def _rotated(x: Tensor, axis: Any, turns: int, others: Shape) -> Formula:
    """Element `(i + turns) % 3` of each vector at i, with the other axes broadcast to `others`."""
    *outer, vector = _vectors_last(x, axis).broadcast((*others, 3)).axes
    at = rules.axis_of(axis, (*others, 3))
    twice = View((*outer[:at], _TWICE, vector, *outer[at:]))
    box = [*map(range, others[:at]), range(turns, turns + 3), *map(range, others[at:])]
    return view_of(view_of(x, twice), View.of((*others[:at], 6, *others[at:])).select(box))


def _plan_cross(builder: Builder, a: Tensor, b: Tensor, axis: Any) -> Tensor:
    dtype, shapes = rules.numpy_dtype(a, b), f"shapes {a.shape} and {b.shape}"
    rules.require_kind(dtype, "x1 and x2", NUMBERS)
    first, second = (_vectors_last(each, axis).shape for each in (a, b))
    if (first[-1], second[-1]) != (3, 3):
        raise ShapeError(f"{shapes} must both have 3 elements on axis {axis}")
    try:
        others = rules.broadcast_shape(first[:-1], second[:-1])
    except ShapeError:
        raise ShapeError(f"{shapes} do not broadcast on the axes other than {axis}") from None
    at = rules.axis_of(axis, (*others, 3))
    shape = (*others[:at], 3, *others[at:])
    if 0 in shape:
        return builder.new(shape, dtype)

    def product(*turns: int) -> Tensor:
        factors = (_rotated(x, axis, own, others) for x, own in zip((a, b), turns, strict=True))
        wide = (cast(each, accumulator_of(dtype)) for each in factors)
        return builder.evaluate(apply("mul", *wide), shape)

    since = builder.mark()
    result = builder.evaluate(cast(apply("sub", product(1, 2), product(2, 1)), dtype), shape)
    fusion.fuse_call(builder, since, result)
    return result


@builtin(_plan_cross, "elementwise", inputs=2, listed=False)
def cross(a: Input, b: Input, axis: int = -1, *, out: Buffer | None = None) -> Buffer:
    """`xp.linalg.cross`."""

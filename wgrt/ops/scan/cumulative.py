"""Running sums and products, and the differences that undo a running sum."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from wgrt.core.buffer import Buffer
from wgrt.core.builtin import Builtin, Input, Operand, builtin
from wgrt.dtypes import BOOL, DType
from wgrt.errors import ShapeError
from wgrt.ops import rules
from wgrt.ops.elementwise.rows import apply, as_formulas, renamed
from wgrt.ops.reduction import totals
from wgrt.ops.reduction.passes import Combination
from wgrt.ops.scan.passes import SHADERS, scan
from wgrt.planning.builder import Builder
from wgrt.planning.formulas import Formula, pad, scalar, tensor_of, view_of
from wgrt.planning.operations import Output
from wgrt.planning.tensor import Tensor
from wgrt.planning.views import View
from wgrt.spec import Shape


def _along(shape: Shape, axis: int, positions: range) -> View:
    return View.of(shape).select(
        [positions if n == axis else range(own) for n, own in enumerate(shape)]
    )


def _plan_running(
    total: Callable[..., Tensor],
    builder: Builder,
    x: Tensor,
    axis: Any,
    dtype: Any,
    include_initial: Any,
) -> Tensor:
    shape = x.shape if x.ndim and axis is not None else (x.size,)
    axis = 0 if axis is None else rules.axis_of(axis, shape)
    exclusive = rules.flag(include_initial, "include_initial")
    # No total includes the last element of an exclusive scan, so that may be padding.
    view = _along(shape, axis, range(shape[axis] + exclusive))

    def fold(values: Formula, rule: Combination, finish: Formula) -> Tensor:
        if not x.size:
            builder.fill(
                output := Output(builder.new(view.shape, finish.dtype), finish), rule.identity
            )
            return tensor_of(output.place)
        if exclusive:
            values = view_of(values, view)
        elif rule.adds_floats:
            # Adding a positive zero would change a leading negative one.
            rule = rule._replace(identity=scalar(np.negative(rule.identity.value), values.dtype))
        return scan(builder, values, view.shape, axis, rule, exclusive=exclusive, finish=finish)

    return total(builder, fold, x, totals.total_dtype(x, dtype))


def _running(
    x: Input, axis: Any = None, dtype: Any = None, include_initial: bool = False, *, out: Any = None
) -> Buffer:
    """For a scan. Without an axis it is of flattened `x`."""


def _kernel(name: str, total: Callable[..., Tensor]) -> Builtin[..., Buffer]:
    declare = builtin(partial(_plan_running, total), *SHADERS, listed=False)
    return declare(renamed(_running, name, f"`xp.{name}`."))


cumulative_sum = _kernel("cumulative_sum", totals.add_up)
cumulative_prod = _kernel("cumulative_prod", totals.multiply_up)


def _joined(pieces: dict[str, Any], axis: int, dtype: DType) -> tuple[Formula, Shape]:
    """Tensors end to end along `axis`. A number or a 0-d tensor fills one position of it."""
    shape = pieces["x"].shape
    before, after = shape[:axis], shape[axis + 1 :]
    shapes = [getattr(each, "shape", ()) or (*before, 1, *after) for each in pieces.values()]
    for name, own in zip(pieces, shapes, strict=True):
        if (len(own), own[:axis], own[axis + 1 :]) != (len(shape), before, after):
            raise ShapeError(
                f"{name} has shape {own} and x {shape}; they may differ only on axis {axis}"
            )
    start, length = 0, sum(own[axis] for own in shapes)
    formulas: list[Formula] = []
    for piece, own in zip(pieces.values(), shapes, strict=True):
        (values,) = as_formulas([piece], own, dtype)
        view = _along(own, axis, range(-start, length - start))
        if own[axis] or not length:
            formulas.append(pad(values, view, formulas[-1]) if formulas else view_of(values, view))
        start += own[axis]
    return formulas[-1], (*before, length, *after)


def _plan_diff(builder: Builder, x: Tensor, prepend: Any, append: Any, axis: Any, n: Any) -> Tensor:
    axis, n = rules.axis_of(axis, x.shape), rules.integer(n, "n", least=0)
    given = {"prepend": prepend, "x": x, "append": append}
    pieces = {name: each for name, each in given.items() if each is not None}
    dtype = rules.numpy_dtype(*pieces.values())
    values, shape = _joined(pieces, axis, dtype)
    last_shape = _along(shape, axis, range(n, shape[axis])).shape
    if not n or 0 in last_shape:
        return builder.evaluate(values, last_shape)
    for _ in range(n):
        later, earlier = (_along(shape, axis, range(at, at + shape[axis] - 1)) for at in (1, 0))
        steps = view_of(values, later), view_of(values, earlier)
        shape = later.shape
        values = result = builder.evaluate(
            apply("not_equal" if dtype == BOOL else "sub", *steps), shape
        )
    return result


@builtin(_plan_diff, "elementwise", inputs=3, listed=False)
def diff(
    x: Input,
    prepend: Operand | None = None,
    append: Operand | None = None,
    axis: int = -1,
    n: int = 1,
    *,
    out: Buffer | None = None,
) -> Buffer:
    """`xp.diff`."""

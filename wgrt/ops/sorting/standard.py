"""Stable sorts along an axis, for `wgrt.xp`."""

from typing import Any

from wgrt.core.buffer import Buffer
from wgrt.core.builtin import Input, builtin
from wgrt.dtypes import I64
from wgrt.errors import ShapeError
from wgrt.ops import rules
from wgrt.ops.sorting import pruning
from wgrt.ops.sorting.counting import sort_values
from wgrt.ops.sorting.rows import sort_both, sort_places
from wgrt.planning.builder import Builder
from wgrt.planning.casts import cast
from wgrt.planning.formulas import view_of
from wgrt.planning.tensor import Tensor
from wgrt.planning.views import View

_SHADERS = (
    "sort/sort_tiles",
    "sort/merge_tiles",
    "sort/sort_alone",
    "sort/merge_alone",
    "sort/digits",
)


class _Lines:
    """The lines of a tensor along one axis, or all of it for None, laid out as rows and back."""

    def __init__(self, builder: Builder, x: Tensor, axis: Any) -> None:
        self._builder = builder
        self._shape = (x.size,) if axis is None else x.shape
        self._axis = 0 if axis is None else rules.axis_of(axis, x.shape)
        self._outer, self.length, self._inner = rules.split_at(self._shape, self._axis)
        self.shape = self._outer * self._inner, self.length
        self.rows = self._swap_axes(x.reshape(self._outer, self.length, self._inner))

    def from_rows(self, rows: Tensor) -> Tensor:
        """The rows may have become shorter."""
        length, axis = rows.shape[1], self._axis
        lines = self._swap_axes(rows.reshape(self._outer, self._inner, length))
        return lines.reshape(*self._shape[:axis], length, *self._shape[axis + 1 :])

    def _swap_axes(self, x: Tensor) -> Tensor:
        if 1 in x.shape[1:] or not x.size:
            return x
        return self._builder.evaluate(view_of(x, View.of(x.shape).transpose((0, 2, 1))), [x.size])


def _plan_sort(builder: Builder, x: Tensor, axis: Any, descending: Any) -> Tensor:
    descending, lines = rules.flag(descending, "descending"), _Lines(builder, x, axis)
    return lines.from_rows(sort_values(builder, lines.rows, lines.shape, descending))


@builtin(_plan_sort, *_SHADERS, listed=False)
def sort(
    x: Input, axis: int | None = -1, descending: bool = False, *, out: Buffer | None = None
) -> Buffer:
    """`xp.sort`."""


def _plan_argsort(builder: Builder, x: Tensor, axis: Any, descending: Any) -> Tensor:
    descending, lines = rules.flag(descending, "descending"), _Lines(builder, x, axis)
    return lines.from_rows(sort_places(builder, lines.rows, lines.shape, I64, descending))


@builtin(_plan_argsort, *_SHADERS, listed=False)
def argsort(
    x: Input, axis: int | None = -1, descending: bool = False, *, out: Buffer | None = None
) -> Buffer:
    """`xp.argsort`."""


def _plan_top_k(builder: Builder, x: Tensor, k: Any, axis: Any, mode: Any) -> tuple[Tensor, Tensor]:
    descending = rules.one_of(mode, "mode", ("largest", "smallest")) == "largest"
    k, lines = rules.integer(k, "k", least=0), _Lines(builder, x, axis)
    if k > lines.length:
        where = "" if axis is None else f"axis {axis} of "
        raise ShapeError(f"k is {k}, and {where}shape {x.shape} has only {lines.length} elements")
    if pruning.pays(builder.target, x, lines.length, k):
        values, places = pruning.best_of_rows(builder, lines.rows, lines.shape, k, descending)
    else:
        values, places = sort_both(builder, lines.rows, lines.shape, k, descending)
        places = builder.evaluate(cast(places, I64), places.shape)
    return lines.from_rows(values), lines.from_rows(places)


@builtin(_plan_top_k, "sort/pick", *_SHADERS, listed=False)
def top_k(
    x: Input,
    k: int,
    axis: int | None = -1,
    mode: str = "largest",
    *,
    out: tuple[Buffer, Buffer] | None = None,
) -> tuple[Buffer, Buffer]:
    """`xp.top_k`."""

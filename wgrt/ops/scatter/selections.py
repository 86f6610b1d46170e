"""What arrays of indices pick from a view, and the formulas that find it."""

import math
from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

from wgrt.dtypes import BOOL, U32
from wgrt.ops.indexing import positions_in
from wgrt.planning import costs, views
from wgrt.planning.builder import Builder
from wgrt.planning.formulas import Apply, Code, Formula, broadcast, scalar, select
from wgrt.planning.tensor import Tensor
from wgrt.planning.views import View
from wgrt.spec import Shape

# A length and a stride for each. Plain tuples make the quickest key for a plan.
Axes: TypeAlias = tuple[tuple[int, int], ...]

_MOVE = Code("{0} + {1} * {2}")
_QUOTIENT, _REMAINDER = Code("{0} / {1}"), Code("{0} % {1}")
_IS_STILL_INSIDE = Code("{0} & u32({1} < {2})")


class Selection(NamedTuple):
    """A view of some memory. In the result, the indices' axes take the place of the `picked`."""

    offset: int
    before: Axes
    # For each array of indices, the axes that it counts along in row order. A mask has several.
    picked: tuple[Axes, ...]
    after: Axes

    @property
    def view(self) -> View:
        return view_along(sum(self.picked, self.before) + self.after, self.offset)

    def shape_for(self, indices: Shape) -> Shape:
        return (*lengths_of(self.before), *indices, *lengths_of(self.after))


def view_along(axes: Axes, offset: int = 0) -> View:
    return View(tuple([views.axis(*each) for each in axes]), offset)


def axes_of(view: View) -> Axes:
    return tuple([(length, stride) for length, stride, _ in view.axes])


def lengths_of(axes: Axes) -> Shape:
    return tuple([length for length, _ in axes])


def size_of(axes: Axes) -> int:
    return math.prod(lengths_of(axes))


def narrowed(memory: Tensor, selection: Selection) -> tuple[Tensor, Selection]:
    """On only as much memory as the selection spans, which is not empty."""
    span = selection.view.span()
    part = memory.part(span.start, len(span))
    return part, selection._replace(offset=selection.offset - span.start)


def positions_of(picked: Sequence[Axes], indices: Sequence[Tensor], shape: Shape) -> list[Formula]:
    pairs = zip(picked, indices, strict=True)
    return [positions_in(broadcast(each, shape), size_of(axes)) for axes, each in pairs]


def combine(
    picked: Sequence[Axes], positions: Sequence[Formula], first: int, missing: int
) -> Formula:
    """`first` plus each position times its strides, or `missing` if any is out of range.

    Each is tested alone, since an excess on one axis would pass for a step along another.
    """
    total: Formula = scalar(first, U32)
    is_inside: Formula = scalar(True, BOOL)
    for axes, position in zip(picked, positions, strict=True):
        is_inside = Apply(_IS_STILL_INSIDE, (is_inside, position, _word(size_of(axes))), BOOL)
        outermost, *others = view_along(axes).simplify().axes
        for length, stride, _ in reversed(others):
            own = Apply(_REMAINDER, (position, _word(length)), U32)
            total = Apply(_MOVE, (total, own, _word(stride)), U32)
            position = Apply(_QUOTIENT, (position, _word(length)), U32)
        total = Apply(_MOVE, (total, position, _word(outermost.stride)), U32)
    return select(is_inside, total, _word(missing))


def _word(number: int) -> Formula:
    return scalar(number % 2**32, U32)


def fitting(builder: Builder, formula: Formula, size: int, other_bindings: int) -> Formula:
    """`formula`, computed beforehand if a shader with work of its own could not take it."""
    target = builder.target
    has_room = costs.fits_bindings(target, [formula], other_bindings)
    if has_room and costs.fits_beside(target, [formula], U32):
        return formula
    return builder.evaluate(formula, [size])

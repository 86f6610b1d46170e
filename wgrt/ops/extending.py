"""Kernels that continue an array past its edges: `xp.tile`, `xp.roll` and `xp.pad`."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from wgrt.core.buffer import Buffer
from wgrt.core.builtin import Input, builtin
from wgrt.dtypes import BOOL, U32, bits_of
from wgrt.errors import ShapeError
from wgrt.ops import rules
from wgrt.ops.assignment import as_assigned
from wgrt.ops.elementwise.rows import apply
from wgrt.planning import formulas, splitting
from wgrt.planning.builder import Builder
from wgrt.planning.formulas import Apply, Code, Formula, Index, Table, scalar, select, view_of
from wgrt.planning.tensor import Tensor
from wgrt.planning.views import Axis, View, axis
from wgrt.spec import Shape

PAD_MODES = ("constant", "edge", "reflect", "symmetric", "wrap")
_ENTRY = Code("entry_{0}({1})")
# Each axis that is rolled doubles the loads of a formula.
_MOST_ROLLED_AT_ONCE = 2


def _plan_tile(builder: Builder, x: Tensor, repetitions: Shape) -> Tensor:
    rank = max(x.ndim, len(repetitions))
    shape, counts = ((1,) * (rank - len(each)) + each for each in (x.shape, repetitions))
    result = builder.new((n * count for n, count in zip(shape, counts, strict=True)), x.dtype)
    pairs = zip(counts, View.of(shape).axes, strict=True)
    axes = tuple(each for count, own in pairs for each in (axis(count, 0), own))
    if result.size:
        builder.store(view_of(x, View(axes)), result)
    return result


@builtin(_plan_tile, "elementwise", listed=False)
def tile(x: Input, repetitions: Shape, *, out: Buffer | None = None) -> Buffer:
    """`x` repeated along each axis."""


def _plan_roll(builder: Builder, x: Tensor, shifts: Sequence[int], axes: Any) -> Tensor:
    shape, axes = ((x.size,), (0,)) if axes is None else (x.shape, axes)
    try:
        pairs = range(*rules.broadcast_shape((len(shifts),), (len(axes),)))
    except ShapeError:
        raise ShapeError(f"shift {shifts} and axis {axes} differ in length") from None
    totals = [0] * len(shape)
    for n in pairs:
        totals[rules.axis_of(axes[n % len(axes)], shape)] += shifts[n % len(shifts)]
    rolled = [n for n, total in enumerate(totals) if x.size and total % shape[n]]
    values: Formula = x
    for done, n in enumerate(rolled):
        if done and done % _MOST_ROLLED_AT_ONCE == 0:
            values = builder.evaluate(values, shape)
        length, shift = shape[n], totals[n] % shape[n]
        moved, wrapped = (
            View.of(shape).select(
                [range(first, first + length) if m == n else range(k) for m, k in enumerate(shape)]
            )
            for first in (-shift, length - shift)
        )
        values = formulas.pad(values, moved, view_of(values, wrapped))
    return builder.evaluate(values, x.shape)


@builtin(_plan_roll, "elementwise", listed=False)
def roll(
    x: Input, shifts: Sequence[int], axes: Sequence[int] | None, *, out: Buffer | None = None
) -> Buffer:
    """`x` moved along `axes`, or flattened for None. What leaves one end enters at the other."""


class _Fold(NamedTuple):
    """Takes the positions along a padded axis to those that they are copies of."""

    mode: str
    length: int
    before: int
    after: int

    @property
    def period(self) -> int:
        if self.mode == "wrap":
            return self.length
        return 2 * self.length - (2 if self.mode == "reflect" else 0)

    @property
    def _mirror(self) -> int:
        """A position in the second half of a period is a copy of this less that position."""
        return 2 * self.length - (2 if self.mode == "reflect" else 1)

    def formula(self, outer: int, inner: int) -> Formula:
        """For each index of a result with that many elements before the axis, and after it."""
        count = self.before + self.length + self.after
        along = View((axis(outer, 0), axis(count, 1), axis(inner, 0))).simplify()
        if count == self.length:
            return Index((along,))
        if self.mode == "edge":
            before = scalar(self.before, U32)
            inside = apply("sub", apply("maximum", Index((along,)), before), before)
            return apply("minimum", inside, scalar(self.length - 1, U32))
        # Views divide by multiplying, which is far quicker than `%`.
        periods = View((axis(count // self.period + 1, 0), axis(self.period, 1)))
        place = Index((along, periods) if count > self.period else (along,))
        # They do so only under 2**31, so the shift comes afterwards.
        lead, period = scalar(self.before % self.period, U32), scalar(self.period, U32)
        shifted = apply("sub", place, lead)
        phase = select(apply("less", place, lead), apply("add", shifted, period), shifted)
        if self.mode == "wrap":
            return phase
        return apply("minimum", phase, apply("sub", scalar(self._mirror, U32), phase))

    def sources(self, positions: range) -> range:
        """The least range that holds all that `positions` are copies of."""
        first, last = positions[0] - self.before, positions[-1] - self.before
        if self.mode == "edge":
            found = [min(max(at, 0), self.length - 1) for at in (first, last)]
        else:
            # Between their own ends, only the next copies of the axis's ends can be extreme.
            turns = (first + (end - first) % self.period for end in (0, self.length - 1))
            phases = [at % self.period for at in (first, last, *turns) if at <= last]
            found = [min(phase, self._mirror - phase) for phase in phases]
        return range(min(found), max(found) + 1)


def _blocks(
    builder: Builder, x: Tensor, folds: Sequence[_Fold], box: list[range]
) -> Iterator[tuple[list[range], Table]]:
    """Cuts `box` into runs of the result, each with a part of `x` that can be bound."""
    sources = [fold.sources(positions) for fold, positions in zip(folds, box, strict=True)]
    span = View.of(tuple(fold.length for fold in folds)).select(sources).span()
    first = span.start - span.start % builder.target.alignment
    part = x.part(first, span.stop - first)
    outermost = next((n for n, positions in enumerate(box) if len(positions) > 1), None)
    if splitting.can_bind(builder.target, x):
        yield box, Table(x)
    elif outermost is None or splitting.can_bind(builder.target, part):
        yield box, Table(part, first)
    else:
        positions = box[outermost]
        for half in (positions[: len(positions) // 2], positions[len(positions) // 2 :]):
            yield from _blocks(builder, x, folds, [*box[:outermost], half, *box[outermost + 1 :]])


def _pad_with_copies(builder: Builder, x: Tensor, folds: Sequence[_Fold], result: Tensor) -> None:
    """One gather, whatever the widths."""
    shape = tuple(fold.before + fold.length + fold.after for fold in folds)
    address: Formula = scalar(0, U32)
    for n, fold in enumerate(folds):
        outer, _, inner = rules.split_at(shape, n)
        position = fold.formula(outer, inner)
        rows = apply("mul", address, scalar(fold.length, U32))
        address = apply("add", rows, position) if n else position
    bits = bits_of(x.dtype.itemsize)
    for box, table in _blocks(builder, x.reinterpret(bits), folds, list(map(range, shape))):
        run = View.of(shape).select(box)
        place = result.reinterpret(bits).part(run.offset, run.size)
        builder.store(Apply(_ENTRY, (table, view_of(address, run)), bits), place)


def _folds_of(shape: Shape, widths: Sequence[tuple[int, int]], mode: str) -> list[_Fold]:
    """Neighbouring axes that are not padded make one."""
    folds: list[_Fold] = []
    for n, (length, (before, after)) in enumerate(zip(shape, widths, strict=True)):
        if before or after:
            folds.append(_Fold(mode if length > 1 else "edge", length, before, after))
        elif n and not any(widths[n - 1]):
            folds[-1] = _Fold("edge", folds[-1].length * length, 0, 0)
        else:
            folds.append(_Fold("edge", length, 0, 0))
    return folds


def _with_constants(
    x: Tensor, shape: Shape, widths: Sequence[tuple[int, int]], values: Sequence[tuple[Any, Any]]
) -> Formula:
    box = [range(-before, n + after) for n, (before, after) in zip(x.shape, widths, strict=True)]
    view = View.of(x.shape).select(box)
    sides = [(n, side) for n, pair in enumerate(widths) for side in (0, 1) if pair[side]]
    fills = [values[n][side] for n, side in sides]
    # By their text, which tells 0.0 from -0.0.
    if len({fill if isinstance(fill, Tensor) else repr(fill) for fill in fills}) == 1:
        return formulas.pad(x, view, as_assigned(fills[0], shape, x.dtype))
    padded = view_of(x, view) if x.size else scalar(0, x.dtype)
    # As in NumPy, a later axis has the corners.
    for (n, side), fill in zip(sides, fills, strict=True):
        outer, length, inner = rules.split_at(shape, n)
        border = range(length - widths[n][1], length) if side else range(widths[n][0])
        mask = View((axis(outer, 0), Axis(length, 0, border), axis(inner, 0))).simplify()
        padded = select(Index((mask,), BOOL), as_assigned(fill, shape, x.dtype), padded)
    return padded


def _plan_pad(builder: Builder, x: Tensor, values: Any, widths: Any, mode: Any) -> Tensor:
    if not any(map(any, widths)):
        return x
    for n, pair in enumerate(widths):
        if mode != "constant" and any(pair) and not x.shape[n]:
            raise ShapeError(f"axis {n} of shape {x.shape} is empty, so it has no {mode!r} values")
    result = builder.new((n + sum(pair) for n, pair in zip(x.shape, widths, strict=True)), x.dtype)
    if result.size and mode == "constant":
        builder.store(_with_constants(x, result.shape, widths, values), result)
    elif result.size:
        _pad_with_copies(builder, x, _folds_of(x.shape, widths, mode), result)
    return result


@builtin(_plan_pad, "elementwise", inputs=2, listed=False)
def pad(
    x: Input,
    values: Sequence[tuple[Any, Any]],
    widths: Sequence[tuple[int, int]],
    mode: str,
    *,
    out: Buffer | None = None,
) -> Buffer:
    """`widths` has a pair for each axis. So has `values`, of numbers or of 0-d arrays."""

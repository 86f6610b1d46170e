"""Views: slices, transposes, flips, broadcasts and padding, as maps from one index to another."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from wgrt.spec import Shape, ceil_div


class Axis(NamedTuple):
    length: int
    stride: int
    # The mask: positions outside it are padding, and have no address.
    inside: range

    @property
    def is_masked(self) -> bool:
        return len(self.inside) < self.length


def axis(length: int, stride: int) -> Axis:
    return Axis(length, stride, range(length))


@lru_cache(256)
def _contiguous_axes(shape: Shape) -> tuple[Axis, ...]:
    return tuple(axis(length, math.prod(shape[index + 1 :])) for index, length in enumerate(shape))


@dataclass(frozen=True, slots=True)
class View:
    """Gives each position the address `offset + sum(position * stride)`.

    An index counts positions in row order, so a view needs no reshaping to be read in any shape.
    """

    axes: tuple[Axis, ...]
    offset: int = 0
    # An array's view is in the key of every call on it, and ranges are slow to hash.
    _hash: int = field(default=0, init=False, compare=False, repr=False)

    def __hash__(self) -> int:
        if not self._hash:
            object.__setattr__(self, "_hash", hash((self.axes, self.offset)))
        return self._hash

    @staticmethod
    def of(shape: Shape, offset: int = 0) -> "View":
        """Contiguous elements."""
        return View(_contiguous_axes(tuple(shape)), offset)

    @property
    def shape(self) -> Shape:
        return tuple([each.length for each in self.axes])

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def is_masked(self) -> bool:
        return any(each.is_masked for each in self.axes)

    @property
    def is_empty(self) -> bool:
        """Whether no position has an address."""
        return not all(each.inside for each in self.axes)

    @property
    def is_contiguous(self) -> bool:
        if self.axes and self.axes[-1].stride != 1 and self.axes[-1].length > 1:
            return False
        axes = self.simplify().axes
        return len(axes) == 1 and axes[0] == axis(self.size, 1)

    def transpose(self, order: Iterable[int]) -> "View":
        return View(tuple(self.axes[index] for index in order), self.offset)

    def select(self, box: Sequence[range]) -> "View":
        """The given positions on each axis. Those past an edge are padding."""
        axes, offset = [], self.offset
        for old, positions in zip(self.axes, box, strict=True):
            offset += positions.start * old.stride
            inside = _indexes_within(positions, old.inside)
            axes.append(Axis(len(positions), positions.step * old.stride, inside))
        return View(tuple(axes), offset)

    def broadcast(self, shape: Shape) -> "View":
        padded = (axis(1, 0),) * (len(shape) - len(self.axes)) + self.axes
        pairs = zip(padded, shape, strict=True)
        return View(tuple(own if own.length == n else axis(n, 0) for own, n in pairs), self.offset)

    def simplify(self) -> "View":
        """The same map with as few axes as possible, and at least one."""
        if self.is_empty:
            return View((Axis(self.size, 0, range(0)),))
        axes: list[Axis] = []
        for new in self.axes:
            if new.length == 1:
                continue
            if axes and axes[-1].stride == new.length * new.stride and not new.is_masked:
                length, _, inside = axes.pop()
                inside = range(inside.start * new.length, inside.stop * new.length)
                new = Axis(length * new.length, new.stride, inside)
            axes.append(new)
        return View(tuple(axes) or (axis(1, 1),), self.offset)

    def in_units(self, unit: int) -> "View | None":
        """With indexes and addresses counted in runs of `unit`, if it is made of such runs."""
        if unit == 1:
            return self
        *outer, (length, stride, inside) = self.simplify().axes
        counts = (length, inside.start, inside.stop, self.offset, *(each.stride for each in outer))
        if stride != 1 or math.gcd(*counts) % unit:
            return None
        inner = Axis(length // unit, 1, range(inside.start // unit, inside.stop // unit))
        axes = (*(each._replace(stride=each.stride // unit) for each in outer), inner)
        return View(axes, self.offset // unit)

    def span(self, indexes: range | None = None) -> range:
        """A range that holds the addresses of `indexes`, or of all."""
        indexes = range(self.size) if indexes is None else indexes
        low = high = self.offset
        first, last = indexes.start, indexes.stop - 1
        for length, stride, inside in reversed(self.axes):
            if first // length == last // length:
                start, stop = max(first % length, inside.start), min(last % length + 1, inside.stop)
                inside = range(start, stop)
            if not inside or not indexes:
                return range(0)
            low += min(inside[0] * stride, inside[-1] * stride)
            high += max(inside[0] * stride, inside[-1] * stride)
            first, last = first // length, last // length
        return range(low, high + 1)

    def through(self, inner: "View") -> "View | None":
        """One view for this and then `inner`, which takes its addresses as indexes, if one can do.

        It may have this one's axes in pieces.
        """
        inner = inner.simplify()
        if self.is_empty or inner.is_empty:
            return View((Axis(self.size, 0, range(0)),))
        units = [each.stride for each in View.of(inner.shape).axes]
        corner = self.offset + sum(each.inside.start * each.stride for each in self.axes)
        starts = [corner // unit % n for unit, n in zip(units, inner.shape, strict=True)]
        lows, highs = list(starts), list(starts)
        offset = inner.offset + sum(at * a.stride for at, a in zip(starts, inner.axes, strict=True))
        axes: list[Axis] = []
        pending, moved = list(self.axes), []
        while pending:
            length, stride, inside = pending.pop()
            if not stride or len(inside) == 1:
                axes.append(Axis(length, 0, inside))
                continue
            # Each axis must move along one of `inner`'s, with no carry into the next.
            along = next((n for n, unit in enumerate(units) if unit <= abs(stride)), 0)
            (step, rest), target = divmod(stride, units[along]), inner.axes[along]
            turn = target.length // abs(step)
            if rest or not turn or (target.is_masked and along in moved):
                return None
            if len(inside) == length > turn > 1 and length % turn == 0:
                pending += [axis(length // turn, stride * turn), axis(turn, stride)]
                continue
            moved.append(along)
            lows[along] += min(step * (len(inside) - 1), 0)
            highs[along] += max(step * (len(inside) - 1), 0)
            first = starts[along] - inside.start * step
            offset -= inside.start * step * target.stride
            allowed = _indexes_within(range(first, first + length * step, step), target.inside)
            axes.append(Axis(length, step * target.stride, _overlap(inside, allowed)))
        if min(lows) < 0 or any(at >= n for at, n in zip(highs, inner.shape, strict=True)):
            return None
        fixed = (n for n in range(len(starts)) if n not in moved)
        if any(starts[n] not in inner.axes[n].inside for n in fixed):
            return View((Axis(self.size, 0, range(0)),))
        return View(tuple(reversed(axes)), offset)


def _overlap(first: range, second: range) -> range:
    return range(max(first.start, second.start), min(first.stop, second.stop)) or range(0)


def _indexes_within(positions: range, bounds: range) -> range:
    """The indexes of the `positions` that lie in `bounds`."""
    start, step = positions.start, positions.step
    low, high = bounds.start - start, bounds.stop - start
    if step < 0:
        low, high, step = 1 - high, 1 - low, -step
    return _overlap(range(ceil_div(low, step), ceil_div(high, step)), range(len(positions)))

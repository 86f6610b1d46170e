"""Indexing, assignment and iteration."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Self

from wgrt.core import hostdata
from wgrt.core.builtin import named_for_xp
from wgrt.core.handles import layout_of, parts_of, strided_view_of
from wgrt.errors import Error
from wgrt.ops.assignment import setitem
from wgrt.ops.indexing import view_at
from wgrt.planning.views import View
from wgrt.runtime import transfers
from wgrt.runtime.layout import Layout
from wgrt.spec import Shape
from wgrt.xp import copying, keys, picking
from wgrt.xp.base import Base, are_same_elements, view_in, with_view
from wgrt.xp.operands import ArrayLike, to_array

_BOUNDS = frozenset({int, type(None)})
_MOST_PATTERNS = 1024


class _Pattern(NamedTuple):
    """The view that a basic key gives where each of its integers is 0. It counts in elements."""

    shape: Shape
    start: int
    view: View | None
    # For each integer, the length of its axis and its stride.
    axes: Sequence[tuple[int, int]]


# Array code slices far more often than it computes, and making a view costs several additions.
_patterns: dict[tuple[Any, ...], _Pattern] = {}


class Subscripts(Base):
    __slots__ = ()

    def __getitem__(self, key: Any, /) -> Self:
        """Integers, slices, `...` and None give a view, and arrays and masks a copy.

        A mask on the device blocks. An index there that is out of range reads NaN or 0.
        """
        try:
            view = self._view_at(key)
            if view is not None:
                return view
            items = keys.items_of(self, key)
            if keys.is_basic(items):
                return self._any_view_at(items)
            return picking.read("getitem", self, keys.picks_of(self, items))
        except Error as error:
            raise named_for_xp("getitem", error) from None

    def __setitem__(self, key: Any, value: ArrayLike, /) -> None:
        """Of equal indices the last wins. One on the device that is out of range is dropped.

        A mask on the device blocks, unless all that it picks get the same values.
        """
        try:
            target, items = self._view_at(key), ()
            if target is None and keys.is_basic(items := keys.items_of(self, key)):
                target = self._any_view_at(items)
            is_number = hostdata.is_number(value)
            source: Any = value if is_number else to_array(type(self), value, self, self.dtype)
            if target is None:
                picking.assign(self, items, source)
            else:
                _assign_to_view(target, source)
        except Error as error:
            raise named_for_xp("setitem", error) from None

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("a 0-d array has no length")
        return self.shape[0]

    def __iter__(self) -> Iterator[Self]:
        if not self.shape:
            raise TypeError("a 0-d array cannot be iterated over")
        return map(self.__getitem__, range(len(self)))

    def __contains__(self, value: Any, /) -> bool:
        """Whether any of `self == value` is true. It blocks."""
        matches: Any = self == value
        if matches is False:
            return False
        return bool(transfers.read("contains", *parts_of(matches.any())).result())

    def _any_view_at(self, items: Sequence[Any]) -> Self:
        view = self._view_at(items)
        return with_view(self, view_at(view_in(self), items)) if view is None else view

    def _view_at(self, key: Any) -> Self | None:
        """None unless `key` is basic, in range, and made of Python's own types."""
        items = key if type(key) is tuple else (key,)
        shape, dtype, offset, extent = self._layout
        name: list[Any] = [shape, self._view]
        integers = []
        for item in items:
            kind = type(item)
            if kind is slice:
                start, stop, step = bounds = item.start, item.stop, item.step
                if not (type(start) in _BOUNDS and type(stop) in _BOUNDS and type(step) in _BOUNDS):
                    return None
                name.append(bounds)
            elif kind is int:
                integers.append(item)
                name.append(kind)
            elif item is None or item is ...:
                name.append(item)
            else:
                return None
        pattern = _patterns.get(known_as := tuple(name))
        if pattern is None:
            if len(_patterns) >= _MOST_PATTERNS:
                _patterns.clear()
            pattern = _patterns[known_as] = _find_pattern(self, items)
        shape, first, view, axes = pattern
        if integers:
            for position, (length, stride) in zip(integers, axes, strict=True):
                if not -length <= position < length:
                    return None
                first += position % length * stride
        layout = Layout(shape, dtype, offset + first * dtype.itemsize, extent)
        return type(self)(self._engine, self._allocation, layout, view)


def _assign_to_view(target: Base, source: Any) -> None:
    if isinstance(source, Base):
        # Python follows `x[key] += y` with an assignment of the view to itself.
        if are_same_elements(source, target):
            return
        if copying.queue_plain_copy(target, source):
            return
    setitem(*picking.without_repeats(target, source))


def _find_pattern(x: Base, items: Sequence[Any]) -> _Pattern:
    whole = view_in(x)
    part = with_view(x, view_at(whole, items))
    layout = layout_of(part)
    start, axes = (layout.offset - layout_of(x).offset) // x.itemsize, []
    indexing = [item for item in items if item is not None]
    for place, item in enumerate(indexing):
        if type(item) is int:
            length, stride, _ = whole.axes[place - len(indexing) * (... in indexing[:place])]
            # An empty view stays where it is.
            axes.append((length, stride := stride if part.size else 0))
            start -= item % length * stride
    return _Pattern(layout.shape, start, strided_view_of(part), axes)

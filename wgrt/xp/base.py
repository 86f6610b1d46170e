"""What an array knows without its device: its shape, its dtype, and where its elements lie."""

import math
from typing import TypeVar

from wgrt.core.device import Device
from wgrt.core.handles import Viewed, layout_of, parts_of, strided_view_of
from wgrt.dtypes import DType
from wgrt.planning.views import View
from wgrt.runtime.layout import Layout
from wgrt.spec import Shape, as_shape


class Base(Viewed):
    """Each family of `Array`'s methods derives from this."""

    __slots__ = ()

    @property
    def shape(self) -> Shape:
        return self._layout.shape if self._view is None else self._view.shape

    @property
    def dtype(self) -> DType:
        return self._layout.dtype

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def itemsize(self) -> int:
        return self.dtype.itemsize

    @property
    def nbytes(self) -> int:
        return self.size * self.itemsize

    @property
    def device(self) -> Device:
        device: Device = self._engine.device
        return device


AnyArray = TypeVar("AnyArray", bound=Base)


def view_in(x: Base) -> View:
    """Where the elements of `x` lie, as `with_view` takes it."""
    return strided_view_of(x) or View.of(layout_of(x).shape)


def with_view(x: AnyArray, view: View) -> AnyArray:
    """An array on the memory of `x`. `view` is derived from `view_in(x)`, and has no padding."""
    engine, allocation, (_, dtype, offset, extent) = parts_of(x)
    shape = as_shape(view.shape)
    if not view.size:
        return type(x)(engine, allocation, Layout(shape, dtype, offset, extent))
    span = view.span()
    offset += span.start * dtype.itemsize
    if view.is_contiguous:
        return type(x)(engine, allocation, Layout(shape, dtype, offset, extent))
    # Only what it spans, so that views of one pattern differ in their offset alone.
    layout = Layout((len(span),), dtype, offset, extent)
    return type(x)(engine, allocation, layout, View(view.axes, view.offset - span.start))


def are_same_elements(first: Base, second: Base) -> bool:
    return parts_of(first) == parts_of(second) and strided_view_of(first) == strided_view_of(second)

"""Methods that give the same elements in another shape, order, dtype or place."""

from collections.abc import Sequence
from contextlib import nullcontext
from typing import Any, Self

import numpy.typing as npt

from wgrt.core import hostdata
from wgrt.core.device import Device
from wgrt.core.handles import parts_of
from wgrt.core.stream import Stream
from wgrt.dtypes import DType, as_dtype, is_big_endian, part_of
from wgrt.errors import ArgumentError, DTypeError
from wgrt.ops import elementwise, rules
from wgrt.ops.assignment import setitem
from wgrt.ops.elementwise import exact
from wgrt.ops.linalg import standard
from wgrt.planning.views import View
from wgrt.runtime.layout import Layout
from wgrt.spec import fill_in_shape
from wgrt.xp import placing, views
from wgrt.xp.base import AnyArray, Base, view_in, with_view
from wgrt.xp.operands import ArrayLike, naming_errors, to_array, to_operands


def _as_dtype(x: AnyArray, view: View, dtype: DType) -> AnyArray:
    """As `with_view`, for a view that counts in elements of `dtype`."""
    engine, allocation, (_, _, offset, extent) = parts_of(x)
    return with_view(type(x)(engine, allocation, Layout((), dtype, offset, extent)), view)


def _assign(x: Base, value: Any) -> None:
    setitem(x, value if hostdata.is_number(value) else to_array(type(x), value, x, x.dtype))


def convert(x: AnyArray, dtype: DType, copy: bool, device: Device | None) -> AnyArray:
    """The work of `astype`."""
    engine = placing.engine_for(device, x)
    if dtype == x.dtype and engine is parts_of(x)[0]:
        return to_array(type(x), elementwise.copy(x)) if copy else x
    if x.dtype.kind == "c" and dtype.kind not in "bc":
        raise DTypeError(f"{x.dtype} would lose its imaginary part as {dtype}; take .real")
    converted = x if dtype == x.dtype else elementwise.cast(x, dtype)
    return to_array(type(x), placing.move_to(engine, converted))


class Shaping(Base):
    __slots__ = ()

    @property
    def T(self) -> Self:
        """A view with all axes reversed, as in NumPy."""
        return views.rearranged(self, views.permute, None)

    @property
    @naming_errors
    def mT(self) -> Self:
        """A view with the last two axes swapped."""
        return views.rearranged(self, views.transpose_matrices)

    @naming_errors
    def reshape(self, *shape: int | Sequence[int], copy: bool | None = None) -> Self:
        """A view wherever NumPy gives one. One length may be -1."""
        lengths = shape[0] if len(shape) == 1 else shape
        if copy is None or not rules.flag(copy, "copy"):
            try:
                return views.rearranged(self, views.reshape, lengths)
            except views.NoViewError as error:
                if copy is not None:
                    raise ArgumentError(f"copy=False, but {error}") from None
        lengths = fill_in_shape(self.shape, lengths)
        return views.rearranged(self.copy(), views.reshape, lengths)

    @naming_errors
    def transpose(self, *axes: int | Sequence[int] | None) -> Self:
        """A view whose axis `i` is the axis `axes[i]`. By default they are reversed."""
        order = axes[0] if len(axes) == 1 else axes or None
        return views.rearranged(self, views.permute, order)

    @naming_errors
    def swapaxes(self, axis1: int, axis2: int, /) -> Self:
        """A view with two axes swapped."""
        return views.rearranged(self, views.swap_axes, axis1, axis2)

    @naming_errors
    def squeeze(self, axis: int | Sequence[int] | None = None) -> Self:
        """A view without those axes, or without all that are of length 1."""
        return views.rearranged(self, views.squeeze, axis)

    def ravel(self) -> Self:
        """The elements in row order on one axis: a view if they lie so, and else a copy."""
        return views.rearranged(self if self._view is None else self.copy(), views.reshape, -1)

    def flatten(self) -> Self:
        """`ravel`, but always a copy."""
        return self.copy().ravel()

    @naming_errors
    def view(self, dtype: npt.DTypeLike | None = None) -> Self:
        """The same bytes as `dtype`. For another size, the last axis must be contiguous."""
        new = self.dtype if dtype is None else as_dtype(dtype)
        if dtype is not None and is_big_endian(dtype):
            raise DTypeError(f"arrays are little-endian, and {dtype!r} is big-endian")
        return _as_dtype(self, views.reinterpret(view_in(self), self.dtype, new), new)

    @property
    def real(self) -> Self:
        """A view of the real parts, which can be written."""
        if self.dtype.kind != "c":
            return self
        return _as_dtype(self, views.complex_part(view_in(self), 0), part_of(self.dtype))

    @real.setter
    def real(self, value: ArrayLike) -> None:
        _assign(self.real, value)

    @property
    def imag(self) -> Self:
        """A view of the imaginary parts, which can be written. If there are none, new zeros."""
        if self.dtype.kind != "c":
            return to_array(type(self), placing.zeros_on(self._engine, self.shape, self.dtype))
        return _as_dtype(self, views.complex_part(view_in(self), 1), part_of(self.dtype))

    @imag.setter
    def imag(self, value: ArrayLike) -> None:
        if self.dtype.kind != "c":
            raise DTypeError(f"imag: {self.dtype} has no imaginary part to set")
        _assign(self.imag, value)

    def conj(self) -> Self:
        """The complex conjugate. As in NumPy, a real array gives itself."""
        return to_array(type(self), exact.conj(self)) if self.dtype.kind == "c" else self

    @naming_errors
    def dot(self, other: ArrayLike, /) -> Self:
        """NumPy's `dot`: sums over the last axis, and over `other`'s only or last but one."""
        _, operand = to_operands(type(self), (self, other))
        has_axes = self.ndim and isinstance(operand, Base) and operand.ndim
        return to_array(type(self), (standard.dot if has_axes else exact.multiply)(self, operand))

    @naming_errors
    def fill(self, value: ArrayLike, /) -> None:
        """Queues setting every element to `value`."""
        _assign(self, value)

    def copy(self) -> Self:
        """The same elements in new memory, in row order."""
        return to_array(type(self), elementwise.copy(self))

    def __copy__(self) -> Self:
        return self.copy()

    def __deepcopy__(self, memo: Any) -> Self:
        return self.copy()

    @naming_errors
    def astype(
        self, dtype: npt.DTypeLike, *, copy: bool = True, device: Device | None = None
    ) -> Self:
        """Floats truncate and saturate to integers, and integers wrap.

        Without `copy` it is this very array if nothing is to change.
        """
        return convert(self, as_dtype(dtype), rules.flag(copy, "copy"), device)

    @naming_errors
    def to_device(self, device: Device, /, *, stream: Stream | None = None) -> Self:
        """A copy on `device`, or this very array if it is there. Nothing blocks.

        The data goes through the host. `stream`, of either device, does that device's part.
        """
        if not isinstance(device, Device):
            raise ArgumentError(f"device must be a wgrt.Device, such as x.device, not {device!r}")
        if not isinstance(stream, Stream | None):
            raise ArgumentError(f"stream must be a wgrt.Stream, not {stream!r}")
        with nullcontext() if stream is None else stream.use():
            return to_array(type(self), placing.move_to(placing.engine_for(device), self))

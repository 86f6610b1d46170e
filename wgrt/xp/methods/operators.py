"""Python's operators."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np

from wgrt.core.handles import Handle
from wgrt.core.kernel import Kernel
from wgrt.errors import DTypeError, Error, named
from wgrt.ops import rules
from wgrt.ops.assignment import setitem
from wgrt.ops.elementwise import exact, transcendental
from wgrt.xp.base import AnyArray, Base
from wgrt.xp.operands import PYTHON_NUMBERS, ArrayLike, to_array

_CONVERTED = (Handle, np.ndarray, list, tuple, range)


def _operand(x: Base, other: Any, kernel: Kernel) -> Any:
    """`other` as an array or a number, or None if it is for its own class to answer."""
    if isinstance(other, int | float | complex | np.number | np.bool_):
        return other
    try:
        return to_array(type(x), other, x) if isinstance(other, _CONVERTED) else None
    except Error as error:
        raise named(kernel.name, error) from None


def forward(kernel: Kernel) -> Callable[[AnyArray, ArrayLike], AnyArray]:
    def operate(self: AnyArray, other: Any, /) -> Any:
        if type(other) is not type(self) and type(other) not in PYTHON_NUMBERS:
            other = _operand(self, other, kernel)
        return NotImplemented if other is None else kernel(self, other)

    return operate


def reflected(kernel: Kernel) -> Callable[[AnyArray, ArrayLike], AnyArray]:
    def operate(self: AnyArray, other: Any, /) -> Any:
        other = _operand(self, other, kernel)
        return NotImplemented if other is None else kernel(other, self)

    return operate


def in_place(kernel: Kernel) -> Callable[[AnyArray, ArrayLike], AnyArray]:
    def operate(self: AnyArray, other: Any, /) -> Any:
        other = _operand(self, other, kernel)
        if other is None:
            return NotImplemented
        dtype = rules.numpy_dtype(self, other)
        if dtype == self.dtype:
            return kernel(self, other, out=self)
        if not np.can_cast(dtype, self.dtype, "same_kind"):
            raise DTypeError(
                f"{kernel.name}: the result is {dtype}, which cannot be stored in place in "
                f"{self.dtype}; convert with astype first"
            )
        setitem(self, kernel(self, other))
        return self

    return operate


class Operators(Base):
    __slots__ = ()

    def __neg__(self) -> Self:
        return to_array(type(self), exact.negative(self))

    def __pos__(self) -> Self:
        return to_array(type(self), exact.positive(self))

    def __abs__(self) -> Self:
        return to_array(type(self), exact.abs(self))

    def __invert__(self) -> Self:
        return to_array(type(self), exact.bitwise_invert(self))

    __add__ = forward(exact.add)
    __radd__ = reflected(exact.add)
    __iadd__ = in_place(exact.add)
    __sub__ = forward(exact.subtract)
    __rsub__ = reflected(exact.subtract)
    __isub__ = in_place(exact.subtract)
    __mul__ = forward(exact.multiply)
    __rmul__ = reflected(exact.multiply)
    __imul__ = in_place(exact.multiply)
    __truediv__ = forward(exact.divide)
    __rtruediv__ = reflected(exact.divide)
    __itruediv__ = in_place(exact.divide)
    __floordiv__ = forward(exact.floor_divide)
    __rfloordiv__ = reflected(exact.floor_divide)
    __ifloordiv__ = in_place(exact.floor_divide)
    __mod__ = forward(exact.remainder)
    __rmod__ = reflected(exact.remainder)
    __imod__ = in_place(exact.remainder)
    __pow__ = forward(transcendental.pow)
    __rpow__ = reflected(transcendental.pow)
    __ipow__ = in_place(transcendental.pow)
    __lshift__ = forward(exact.bitwise_left_shift)
    __rlshift__ = reflected(exact.bitwise_left_shift)
    __ilshift__ = in_place(exact.bitwise_left_shift)
    __rshift__ = forward(exact.bitwise_right_shift)
    __rrshift__ = reflected(exact.bitwise_right_shift)
    __irshift__ = in_place(exact.bitwise_right_shift)
    __and__ = forward(exact.bitwise_and)
    __rand__ = reflected(exact.bitwise_and)
    __iand__ = in_place(exact.bitwise_and)
    __or__ = forward(exact.bitwise_or)
    __ror__ = reflected(exact.bitwise_or)
    __ior__ = in_place(exact.bitwise_or)
    __xor__ = forward(exact.bitwise_xor)
    __rxor__ = reflected(exact.bitwise_xor)
    __ixor__ = in_place(exact.bitwise_xor)

    __lt__ = forward(exact.less)
    __le__ = forward(exact.less_equal)
    __gt__ = forward(exact.greater)
    __ge__ = forward(exact.greater_equal)
    __eq__ = forward(exact.equal)  # type: ignore[assignment]
    __ne__ = forward(exact.not_equal)  # type: ignore[assignment]

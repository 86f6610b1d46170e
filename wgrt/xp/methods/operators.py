"""Python's operators."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, Self

import numpy as np

from wgrt.core.builtin import named_for_xp
from wgrt.core.handles import Handle, strided_view_of
from wgrt.core.kernel import Kernel
from wgrt.dtypes import DType
from wgrt.errors import DTypeError, Error, ShapeError
from wgrt.ops import rules
from wgrt.ops.assignment import setitem
from wgrt.ops.elementwise import exact, transcendental
from wgrt.ops.elementwise.standard import ROWS, describe
from wgrt.ops.linalg.standard import matmul
from wgrt.spec import Shape
from wgrt.xp.base import AnyArray, Base
from wgrt.xp.operands import PYTHON_NUMBERS, ArrayLike, to_array, to_operands
from wgrt.xp.picking import without_repeats

_OPERANDS = (Handle, np.ndarray, list, tuple, range, int, float, complex, np.number, np.bool_)


def _operand(x: Base, other: Any, kernel: Kernel) -> Any:
    """`other` as an array or a number, or None if it is for its own class to answer."""
    if type(other) is type(x) or type(other) in PYTHON_NUMBERS:
        return other
    try:
        return to_operands(type(x), (x, other))[1] if isinstance(other, _OPERANDS) else None
    except Error as error:
        raise named_for_xp(kernel.name, error) from None


def _factor(x: Base, other: Any) -> Any:
    """As `_operand`, for `@`, which takes no number."""
    operand = _operand(x, other, matmul)
    return operand if isinstance(operand, Base) else None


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
        if type(other) is not type(self) and type(other) not in PYTHON_NUMBERS:
            other = _operand(self, other, kernel)
        if other is None:
            return NotImplemented
        try:
            _update(kernel, self, other)
        except Error as error:
            raise named_for_xp(kernel.name, error) from None
        return self

    return operate


def _update(kernel: Kernel, x: Base, other: Any) -> None:
    if isinstance(other, Base) and not _broadcasts_to(other.shape, x.shape):
        raise ShapeError(
            f"in place, the second shape must broadcast to the first; got {describe([x, other])}"
        )
    if strided_view_of(x) is not None:
        x, other = without_repeats(x, other)
    if _keeps_dtype(kernel.name, x.dtype, other.dtype if isinstance(other, Base) else other):
        kernel(x, other, out=x)
    else:
        _store(kernel, x, other)


@lru_cache(256, typed=True)
def _keeps_dtype(name: str, dtype: DType, other: DType | complex) -> bool:
    return dtype.kind in ROWS[name].kinds and rules.numpy_dtype(dtype, other) == dtype


def _broadcasts_to(shape: Shape, target: Shape) -> bool:
    if shape == target:
        return True
    ends = zip(reversed(shape), reversed(target), strict=False)
    return len(shape) <= len(target) and all(length in (1, wanted) for length, wanted in ends)


def _store(kernel: Kernel, x: Base, other: Any) -> None:
    """Computes in new memory, and converts the result as NumPy's in-place operators do."""
    result = kernel(x, other)
    if result.shape != x.shape or not np.can_cast(result.dtype, x.dtype, "same_kind"):
        raise (DTypeError if result.shape == x.shape else ShapeError)(
            f"{describe([x, other])} give {describe([result])}, which cannot be stored in place "
            "in the first; assign the result to a name instead"
        )
    setitem(x, result)


class Operators(Base):
    """As in NumPy, `==` compares elements, so an array has no hash."""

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

    def __matmul__(self, other: ArrayLike, /) -> Self:
        factor = _factor(self, other)
        return NotImplemented if factor is None else to_array(type(self), matmul(self, factor))

    def __rmatmul__(self, other: ArrayLike, /) -> Self:
        factor = _factor(self, other)
        return NotImplemented if factor is None else to_array(type(self), matmul(factor, self))

    def __imatmul__(self, other: ArrayLike, /) -> Self:
        factor = _factor(self, other)
        if factor is None:
            return NotImplemented
        try:
            _store(matmul, self, factor)
        except Error as error:
            raise named_for_xp(matmul.name, error) from None
        return self

    def __divmod__(self, other: ArrayLike, /) -> tuple[Self, Self]:
        operand = _operand(self, other, exact.floor_divide)
        return NotImplemented if operand is None else (self // operand, self % operand)

    def __rdivmod__(self, other: ArrayLike, /) -> tuple[Self, Self]:
        operand = _operand(self, other, exact.floor_divide)
        return NotImplemented if operand is None else (operand // self, operand % self)

    __lt__ = forward(exact.less)
    __le__ = forward(exact.less_equal)
    __gt__ = forward(exact.greater)
    __ge__ = forward(exact.greater_equal)
    __eq__ = forward(exact.equal)  # type: ignore[assignment]
    __ne__ = forward(exact.not_equal)  # type: ignore[assignment]

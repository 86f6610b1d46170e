"""Products of vectors, matrices and tensors. Integers wrap, and float16 is summed in float32."""

from collections.abc import Sequence

from wgrt.ops.linalg import standard
from wgrt.xp import views
from wgrt.xp.array_object import Array, ArrayLike, as_array
from wgrt.xp.manipulation import as_arrays
from wgrt.xp.operands import naming_errors

__all__ = ["matmul", "matrix_transpose", "tensordot", "vecdot"]


@naming_errors
def matmul(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """`x1 @ x2`. Leading axes broadcast, and a transposed view is read where it lies."""
    return as_array(standard.matmul(*as_arrays((x1, x2))))


@naming_errors
def matrix_transpose(x: ArrayLike, /) -> Array:
    """A view with the last two axes swapped."""
    return views.rearranged(as_array(x), views.transpose_matrices)


@naming_errors
def tensordot(
    x1: ArrayLike, x2: ArrayLike, /, *, axes: int | tuple[Sequence[int], Sequence[int]] = 2
) -> Array:
    """Sums products over the last `axes` of `x1` and the first of `x2`, or over those named."""
    a, b = as_arrays((x1, x2))
    return as_array(standard.tensordot(a, b, axes=axes))


@naming_errors
def vecdot(x1: ArrayLike, x2: ArrayLike, /, *, axis: int = -1) -> Array:
    """The sum of `conj(x1) * x2` along `axis`. The other axes broadcast."""
    a, b = as_arrays((x1, x2))
    return as_array(standard.vecdot(a, b, axis))

"""Linear systems: Cholesky, and what follows from LU.

Nothing is read back, so a matrix for which NumPy raises `LinAlgError` gives NaNs. It spoils no
other matrix of its stack. Integers give float32, and float16 is factored in float32.
"""

from typing import NamedTuple

from wgrt.ops.factoring import cholesky as definite
from wgrt.ops.factoring import powers, systems
from wgrt.xp.array_object import Array, ArrayLike, as_array
from wgrt.xp.manipulation import as_arrays
from wgrt.xp.operands import naming_errors

__all__ = ["cholesky", "det", "inv", "matrix_power", "slogdet", "solve"]


class SlogdetResult(NamedTuple):
    sign: Array
    logabsdet: Array


@naming_errors
def cholesky(x: ArrayLike, /, *, upper: bool = False) -> Array:
    """The lower triangle `L` with `L @ conj(L).mT == x`, or with `upper` its conjugate transpose.

    Only that triangle of `x` is read. If it is not positive definite, the whole result is NaN.
    """
    return as_array(definite.cholesky(as_array(x), upper))


@naming_errors
def solve(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """The `x` with `x1 @ x == x2`, by LU with partial pivoting.

    `x2` is one vector, or matrices whose leading axes broadcast with those of `x1`. A matrix that
    has a zero pivot or is not finite gives NaNs, and so does a column of `x2` that is not finite.
    """
    return as_array(systems.solve(*as_arrays((x1, x2))))


@naming_errors
def inv(x: ArrayLike, /) -> Array:
    """The inverse of each matrix. One that has a zero pivot or is not finite gives NaNs."""
    return as_array(systems.inv(as_array(x)))


@naming_errors
def det(x: ArrayLike, /) -> Array:
    """The determinant of each matrix, or NaN for one that is not finite.

    No partial product overflows or underflows.
    """
    return as_array(systems.det(as_array(x)))


@naming_errors
def slogdet(x: ArrayLike, /) -> SlogdetResult:
    """Each determinant as `sign * exp(logabsdet)`. For zero they are 0 and minus infinity."""
    return SlogdetResult(*map(as_array, systems.slogdet(as_array(x))))


@naming_errors
def matrix_power(x: ArrayLike, n: int, /) -> Array:
    """Each matrix to the power `n`, or for a negative one its inverse to the power `-n`.

    For `n >= 0` integers keep their dtype, and are exact until they wrap.
    """
    return as_array(powers.matrix_power(as_array(x), n))

"""Hermitian eigenvalues, the SVD, and what follows from it.

Each takes a stack of matrices in the last two axes. A matrix with a NaN or an infinity gives NaN,
and spoils no other.
"""

from typing import Any, NamedTuple

from wgrt.core import hostdata
from wgrt.ops import rules
from wgrt.ops.factoring import spectra
from wgrt.xp.array_object import Array, ArrayLike, as_array
from wgrt.xp.operands import naming_errors

__all__ = ["eigh", "eigvalsh", "matrix_rank", "pinv", "svd", "svdvals"]


class EighResult(NamedTuple):
    eigenvalues: Array
    eigenvectors: Array


class SVDResult(NamedTuple):
    U: Array
    S: Array
    Vh: Array


@naming_errors
def eigh(x: ArrayLike, /) -> EighResult:
    """The real `eigenvalues` of Hermitian matrices, rising, and orthonormal `eigenvectors`.

    The vectors are columns, of any sign or phase. Only the lower triangle of `x` is read.
    """
    return EighResult(*map(as_array, spectra.eigh(as_array(x))))


@naming_errors
def eigvalsh(x: ArrayLike, /) -> Array:
    """The eigenvalues of `eigh`, without the work of its vectors."""
    return as_array(spectra.eigvalsh(as_array(x)))


@naming_errors
def svd(x: ArrayLike, /, *, full_matrices: bool = True) -> SVDResult:
    """`U`, `S` and `Vh`, such that `x` is `U[..., :K] * S[..., None, :] @ Vh[..., :K, :]`.

    K is the shorter side, and `S` falls. `U` and `Vh` are square, or without `full_matrices` have
    only K columns and K rows. Those are orthonormal whatever the rank.
    """
    return SVDResult(*map(as_array, spectra.svd(as_array(x), full_matrices)))


@naming_errors
def svdvals(x: ArrayLike, /) -> Array:
    """The `S` of `svd`, without the work of its vectors."""
    return as_array(spectra.svdvals(as_array(x)))


def _with_tolerance(x: ArrayLike, rtol: ArrayLike | None) -> tuple[Array, Any]:
    x = as_array(x)
    if hostdata.is_number(rtol):
        return x, rules.number(rtol, "rtol", least=0)
    return x, None if rtol is None else as_array(rtol, x)


@naming_errors
def pinv(x: ArrayLike, /, *, rtol: ArrayLike | None = None) -> Array:
    """The pseudo-inverse, in which singular values up to `rtol` times the largest count as zero.

    `rtol` broadcasts with the stack. By default it is the longer side times the dtype's `eps`.
    """
    return as_array(spectra.pinv(*_with_tolerance(x, rtol)))


@naming_errors
def matrix_rank(x: ArrayLike, /, *, rtol: ArrayLike | None = None) -> Array:
    """As int64, how many singular values are above `rtol` times the largest. See `pinv`.

    A matrix that is not finite gives -1.
    """
    return as_array(spectra.matrix_rank(*_with_tolerance(x, rtol)))

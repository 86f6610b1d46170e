"""QR, and the eigenvalues of general matrices."""

from typing import Literal, NamedTuple

from wgrt.ops.factoring import eig as general
from wgrt.ops.factoring import qr as householder
from wgrt.xp.array_object import Array, ArrayLike, as_array
from wgrt.xp.operands import naming_errors

__all__ = ["eig", "eigvals", "qr"]


class QRResult(NamedTuple):
    Q: Array
    R: Array


class EigResult(NamedTuple):
    eigenvalues: Array
    eigenvectors: Array


@naming_errors
def qr(x: ArrayLike, /, *, mode: Literal["reduced", "complete"] = "reduced") -> QRResult:
    """Q with orthonormal columns and an upper triangular R, whose product is `x`.

    For `(..., M, N)` they are `(..., M, K)` and `(..., K, N)`, where K is `min(M, N)`, or M in the
    "complete" mode. The signs are NumPy's, and `x` may have any rank. A matrix that is not finite
    gives NaN in all of its Q and in the upper triangle of its R.
    """
    return QRResult(*map(as_array, householder.qr(as_array(x), mode)))


@naming_errors
def eig(x: ArrayLike, /) -> EigResult:
    """The eigenvalues of square matrices, in no set order, and their eigenvectors as columns.

    Both are always complex. A vector has length 1, and its largest entry is real and positive.
    For a real matrix a real eigenvalue and its vector have no imaginary part, and the others come
    as neighbouring exact conjugates, the one above the real axis first. A matrix that is not finite
    or does not converge gives NaN. One of over 1,024 rows is refused, or of over 512 where it
    needs f64 that the device lacks.
    """
    return EigResult(*map(as_array, general.eig(as_array(x))))


@naming_errors
def eigvals(x: ArrayLike, /) -> Array:
    """The eigenvalues of `eig`, without the work of its vectors."""
    return as_array(general.eigvals(as_array(x)))

"""QR, and the eigenvalues of general matrices."""

from typing import Literal, NamedTuple

from wgrt.ops.factoring import qr as householder
from wgrt.xp.array_object import Array, ArrayLike, as_array
from wgrt.xp.operands import naming_errors

__all__ = ["qr"]


class QRResult(NamedTuple):
    Q: Array
    R: Array


@naming_errors
def qr(x: ArrayLike, /, *, mode: Literal["reduced", "complete"] = "reduced") -> QRResult:
    """Q with orthonormal columns and an upper triangular R, whose product is `x`.

    For `(..., M, N)` they are `(..., M, K)` and `(..., K, N)`, where K is `min(M, N)`, or M in the
    "complete" mode. The signs are NumPy's, and `x` may have any rank. A matrix that is not finite
    gives NaN in all of its Q and in the upper triangle of its R.
    """
    return QRResult(*map(as_array, householder.qr(as_array(x), mode)))

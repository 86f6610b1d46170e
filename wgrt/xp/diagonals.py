"""NumPy's `diag`, which libraries call although the standard does not have it."""

from wgrt.errors import ShapeError
from wgrt.ops import rules
from wgrt.xp.array_object import Array, ArrayLike, as_array
from wgrt.xp.creation import zeros
from wgrt.xp.linalg.products import diagonal
from wgrt.xp.operands import naming_errors

__all__ = ["diag"]


@naming_errors
def diag(v: ArrayLike, /, k: int = 0) -> Array:
    """Of a vector, a square matrix of zeros that has it `k` above the main diagonal.

    Of a matrix, a view of that diagonal.
    """
    v, k = as_array(v), rules.integer(k, "k")
    if v.ndim == 2:
        return diagonal(v, offset=k)
    if v.ndim != 1:
        raise ShapeError(f"v must be a vector or a matrix, and has shape {v.shape}")
    side = v.size + abs(k)
    matrix = zeros((side, side), dtype=v.dtype, device=v.device)
    diagonal(matrix, offset=k)[...] = v
    return matrix

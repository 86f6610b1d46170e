"""Norms. They are real; bool and integers give the default float, and f16 is summed in f32."""

import math
from typing import Any, Literal, TypeAlias

from wgrt.core import hostdata
from wgrt.errors import ArgumentError, ShapeError
from wgrt.ops import rules
from wgrt.ops.reduction import Axes, norms
from wgrt.ops.reduction.passes import without_axes
from wgrt.xp.array_object import Array, ArrayLike, as_array
from wgrt.xp.linalg.spectra import svdvals
from wgrt.xp.manipulation import moveaxis
from wgrt.xp.operands import naming_errors

__all__ = ["matrix_norm", "norm", "vector_norm"]

MatrixOrder: TypeAlias = float | Literal["fro", "nuc"] | None
_OF_SINGULAR_VALUES = {2: math.inf, -2: -math.inf, "nuc": 1}


@naming_errors
def vector_norm(
    x: ArrayLike, /, *, axis: Axes = None, keepdims: bool = False, ord: float = 2
) -> Array:
    """`sum(abs(x) ** ord) ** (1 / ord)` over `axis`, where only the result can overflow.

    An `ord` of 0 counts what is not zero, and inf and -inf give the largest and least magnitude.
    """
    return as_array(norms.vector_norm(as_array(x), axis, keepdims, ord))


def _of_matrices(x: Array, rows: int, columns: int, ord: Any) -> Array:
    order = ord if isinstance(ord, str) or hostdata.is_real(ord) else None
    if ord is None or order == "fro":
        return vector_norm(x, axis=(rows, columns))
    if order in (1, -1, math.inf, -math.inf):
        sums = vector_norm(x, axis=rows if abs(ord) == 1 else columns, keepdims=True, ord=1)
        return vector_norm(sums, axis=(rows, columns), ord=math.copysign(math.inf, ord))
    if order in _OF_SINGULAR_VALUES:
        values = svdvals(moveaxis(x, (rows, columns), (-2, -1)))
        return vector_norm(values, axis=-1, ord=_OF_SINGULAR_VALUES[ord])
    raise ArgumentError(f"ord must be 'fro', 'nuc', ±1, ±2 or ±inf for matrices, not {ord!r}")


def _matrix_norm(x: Array, axes: tuple[int, ...], keepdims: Any, ord: Any) -> Array:
    shape = without_axes(x.shape, axes, keepdims)
    return _of_matrices(x, axes[0], axes[1], ord).reshape(shape)


@naming_errors
def matrix_norm(x: ArrayLike, /, *, keepdims: bool = False, ord: MatrixOrder = "fro") -> Array:
    """The norm of each matrix in the last two axes.

    "fro" is the root of the sum of squares. 1 and -1 are the largest and least sum of a column's
    magnitudes, and inf and -inf those of a row. 2 and -2 are the largest and least singular value,
    and "nuc" is their sum.
    """
    x = as_array(x)
    if x.ndim < 2:
        raise ShapeError(f"x must have matrices in its last two axes, but has shape {x.shape}")
    return _matrix_norm(x, (x.ndim - 2, x.ndim - 1), keepdims, ord)


@naming_errors
def norm(x: ArrayLike, ord: MatrixOrder = None, axis: Axes = None, keepdims: bool = False) -> Array:
    """NumPy's: `vector_norm` over one axis, and `matrix_norm` over two.

    Without `axis` it is over all axes, of which there may be any number if `ord` is None too.
    """
    x = as_array(x)
    axes = rules.axes_of(axis, x.shape)
    if len(axes) == 1 or (axis is None and ord is None):
        return as_array(norms.vector_norm(x, axes, keepdims, 2 if ord is None else ord))
    if len(axes) != 2:
        raise ShapeError(
            f"a norm is over one axis or two, not over {len(axes)} of shape {x.shape}; "
            "vector_norm takes any number"
        )
    return _matrix_norm(x, axes, keepdims, ord)

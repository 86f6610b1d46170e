"""Reductions, running totals and differences."""

from typing import Any

import numpy.typing as npt

from wgrt.core.kernel import Kernel
from wgrt.errors import ShapeError
from wgrt.ops.reduction import Axes, standard
from wgrt.ops.scan import cumulative
from wgrt.xp.array_object import Array, ArrayLike, as_array
from wgrt.xp.operands import naming_errors, with_options

__all__ = [
    "all",
    "any",
    "cumulative_prod",
    "cumulative_sum",
    "diff",
    "max",
    "mean",
    "min",
    "prod",
    "std",
    "sum",
    "var",
]


@naming_errors
def sum(
    x: ArrayLike,
    /,
    *,
    axis: Axes = None,
    dtype: npt.DTypeLike | None = None,
    keepdims: bool = False,
) -> Array:
    """The sum over `axis`, added as a tree. Bool and integers give int64, or uint64 if unsigned."""
    return as_array(standard.sum(as_array(x), axis, keepdims, dtype))


@naming_errors
def prod(
    x: ArrayLike,
    /,
    *,
    axis: Axes = None,
    dtype: npt.DTypeLike | None = None,
    keepdims: bool = False,
) -> Array:
    """The product over `axis`, in the dtype of `sum`. Real floats overflow only at the end."""
    return as_array(standard.prod(as_array(x), axis, keepdims, dtype))


@naming_errors
def mean(x: ArrayLike, /, *, axis: Axes = None, keepdims: bool = False) -> Array:
    """The mean over `axis`. Bool and integers give float32, and an empty mean is NaN."""
    return as_array(standard.mean(as_array(x), axis, keepdims))


@naming_errors
def var(
    x: ArrayLike, /, *, axis: Axes = None, correction: float = 0.0, keepdims: bool = False
) -> Array:
    """The variance over `axis`, in two passes. It is NaN unless the count exceeds `correction`.

    Bool and integers give float32, and complex numbers the dtype of their parts.
    """
    return as_array(standard.var(as_array(x), axis, keepdims, None, correction))


@naming_errors
def std(
    x: ArrayLike, /, *, axis: Axes = None, correction: float = 0.0, keepdims: bool = False
) -> Array:
    """The square root of `var`."""
    return as_array(standard.std(as_array(x), axis, keepdims, None, correction))


@naming_errors
def max(x: ArrayLike, /, *, axis: Axes = None, keepdims: bool = False) -> Array:
    """The largest value over `axis`, which must not be empty. NaN wins."""
    return as_array(standard.max(as_array(x), axis, keepdims))


@naming_errors
def min(x: ArrayLike, /, *, axis: Axes = None, keepdims: bool = False) -> Array:
    """The least value over `axis`, which must not be empty. NaN wins."""
    return as_array(standard.min(as_array(x), axis, keepdims))


@naming_errors
def all(x: ArrayLike, /, *, axis: Axes = None, keepdims: bool = False) -> Array:
    """Whether no element over `axis` is zero."""
    return as_array(standard.all(as_array(x), axis, keepdims))


@naming_errors
def any(x: ArrayLike, /, *, axis: Axes = None, keepdims: bool = False) -> Array:
    """Whether some element over `axis` is not zero."""
    return as_array(standard.any(as_array(x), axis, keepdims))


def _running(kernel: Kernel, x: Array, axis: int | None, *params: Any) -> Array:
    if axis is None and x.ndim > 1:
        raise ShapeError(f"x has shape {x.shape}, so axis must be given")
    return as_array(kernel(x, axis, *params))


@naming_errors
def cumulative_sum(
    x: ArrayLike,
    /,
    *,
    axis: int | None = None,
    dtype: npt.DTypeLike | None = None,
    include_initial: bool = False,
) -> Array:
    """The running sums along `axis`, in the dtype of `sum`. `include_initial` puts a 0 first.

    They are added as a tree, so their error hardly grows with the length.
    """
    return _running(cumulative.cumulative_sum, as_array(x), axis, dtype, include_initial)


@naming_errors
def cumulative_prod(
    x: ArrayLike,
    /,
    *,
    axis: int | None = None,
    dtype: npt.DTypeLike | None = None,
    include_initial: bool = False,
) -> Array:
    """The running products along `axis`, each as `prod`. `include_initial` puts a 1 first."""
    return _running(cumulative.cumulative_prod, as_array(x), axis, dtype, include_initial)


@naming_errors
def diff(
    x: ArrayLike,
    /,
    n: int = 1,
    axis: int = -1,
    *,
    prepend: ArrayLike | None = None,
    append: ArrayLike | None = None,
) -> Array:
    """Each element less the one before it along `axis`, `n` times over. For bool it is `!=`.

    `prepend` and `append` are joined to `x` first, and may be numbers.
    """
    return as_array(cumulative.diff(*with_options(Array, x, prepend, append), axis, n))

"""Counting values into bins."""

import math
import operator
from typing import Any

import numpy as np

from wgrt.core import hostdata
from wgrt.core.handles import Handle, parts_of
from wgrt.dtypes import F64, I64, U8, DType, dtype_name
from wgrt.errors import ArgumentError, DTypeError, ShapeError
from wgrt.ops import rules
from wgrt.ops.scatter import binning
from wgrt.planning.builder import check_allocation
from wgrt.runtime import transfers
from wgrt.spec import as_shape
from wgrt.xp.array_object import Array, ArrayLike, as_array
from wgrt.xp.manipulation import stack
from wgrt.xp.operands import naming_errors, to_array
from wgrt.xp.unrounded import unrounded

__all__ = ["bincount", "histogram"]


def _first_handle(*values: Any) -> Handle | None:
    return next((each for each in values if isinstance(each, Handle)), None)


def _weights_for(x: Array, weights: Any) -> Array | None:
    if weights is None:
        return None
    given = as_array(unrounded(Array, weights), x)
    if given.shape != x.shape:
        raise ShapeError(f"x has shape {x.shape} and weights {given.shape}; they must be equal")
    return given


@naming_errors
def bincount(x: ArrayLike, /, weights: ArrayLike | None = None, minlength: int = 0) -> Array:
    """How often each of 0, 1, 2... is in the vector `x`, as int64, or its weights' sum as float64.

    It blocks to learn the length, unless `minlength` covers all that the dtype of `x` can hold.
    """
    least = rules.integer(minlength, "minlength", least=0)
    values: Any = unrounded(Array, x)
    if isinstance(x, list | tuple) and not values.size:
        values = values.astype(I64)
    rules.require_kind(values.dtype, "x", "biu")
    if values.ndim != 1:
        raise ShapeError(f"x must have one axis, not shape {values.shape}")
    length = max(least, _count_of_bins(values, least))
    x = as_array(values, _first_handle(weights))
    weights = _weights_for(x, weights)
    if weights is not None:
        rules.require_kind(weights.dtype, "weights", "biuf")
    return as_array(binning.bincount(x, weights, length))


def _count_of_bins(values: Any, least: int) -> int:
    kind, bits = values.dtype.kind, 8 * values.dtype.itemsize
    if not values.size or (kind != "i" and least >= (2 if kind == "b" else 2**bits)):
        return 0
    extremes: Any = values.min(), values.max()
    if isinstance(values, Array):
        extremes = transfers.read("bincount", *parts_of(stack(extremes))).result()
    lowest, highest = map(int, extremes)
    if lowest < 0:
        raise ArgumentError(f"x must not be negative, and holds {lowest}")
    return highest + 1


@naming_errors
def histogram(
    x: ArrayLike,
    /,
    bins: int | ArrayLike = 10,
    range: tuple[Any, Any] | None = None,
    density: bool | None = None,
    weights: ArrayLike | None = None,
) -> tuple[Array, Array]:
    """The count of values in each bin, or their weights' sum, and the edges: both as NumPy's.

    `bins` is the edges, or a number of equal bins over `range`, by default from the least value to
    the largest. So as not to block, it checks nothing on the device: a range there that is not
    finite gives edges of NaN and counts of 0, and edges there must not decrease.
    """
    # Python's floats stay f64, since rounding could move one into another bin.
    data = unrounded(Array, x)
    x = as_array(data, _first_handle(weights, bins))
    rules.require_kind(x.dtype, "x", "biuf")
    weights = _weights_for(x, weights)
    if isinstance(bins, str):
        raise ArgumentError(f"bins must be a number or edges; rules such as {bins!r} are not there")
    given = unrounded(Array, bins)
    edges = _checked_edges(x, given) if given.ndim else _equal_edges(x, data, given, range)
    sums = as_array(binning.histogram(x, edges, weights))
    if density:
        return sums / (edges[1:] - edges[:-1]).astype(F64) / sums.sum(), edges
    return sums, edges


def _checked_edges(x: Array, edges: Any) -> Array:
    if edges.ndim != 1:
        raise ShapeError(f"edges must have one axis, not shape {edges.shape}")
    rules.require_kind(edges.dtype, "bins", "biuf")
    if isinstance(edges, np.ndarray) and not (edges[:-1] <= edges[1:]).all():
        raise ArgumentError("the edges in bins must not decrease, nor be NaN")
    return as_array(edges, x)


def _equal_edges(x: Array, data: Any, bins: Any, limits: Any) -> Array:
    """`data` is `x` as it was given. On the host, its range is checked."""
    if bins.dtype.kind not in "iu":
        raise DTypeError(f"a number of bins must be an integer, not {dtype_name(bins.dtype)}")
    count = rules.integer(operator.index(bins), "bins", least=1)
    check_allocation(parts_of(x)[0].target, math.prod(as_shape(count + 1)) * F64.itemsize)
    dtype = U8 if x.dtype.kind == "b" else x.dtype
    if limits is None:
        limits = (data.min(), data.max()) if x.size else (0, 1)
    if not np.iterable(limits) or len(limits := list(limits)) != 2 or any(map(np.shape, limits)):
        raise ArgumentError(f"range must be a pair of numbers, not {limits!r}")
    on_host = [np.asarray(each)[()] for each in limits if not isinstance(each, Handle)]
    if not all(map(hostdata.is_real, on_host)):
        raise ArgumentError(f"range must be a pair of real numbers, not {limits!r}")
    if not all(-math.inf < each < math.inf for each in on_host):
        raise ArgumentError("the range from {} to {} is not finite".format(*limits))
    if len(on_host) == 2:
        return as_array(_edges_between(limits, count, dtype), x)
    # Beside an array, a number of Python's takes its precision.
    work = np.result_type(*(getattr(each, "dtype", each) for each in limits))
    rules.require_kind(work, "range", "biuf")
    low, high = (to_array(Array, each, x, work) for each in limits)
    return as_array(binning.bin_edges(low, high, count, dtype))


def _edges_between(limits: Any, count: int, dtype: DType) -> Any:
    limits = [U8.type(each) if isinstance(each, np.bool_) else each for each in limits]
    try:
        with np.errstate(all="ignore"):
            edges = np.histogram_bin_edges(np.empty(0, dtype), count, limits)
    except (ValueError, TypeError, OverflowError) as error:
        raise ArgumentError(f"{count} bins over the range {tuple(limits)}: {error}") from None
    if not np.isfinite(edges).all():
        raise ArgumentError(f"the range {tuple(limits)} is too wide for {dtype_name(edges.dtype)}")
    return edges

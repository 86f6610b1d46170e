"""NumPy's `median`. Libraries that do not find it in a namespace copy their arrays to the host."""

import math

from wgrt.ops import rules
from wgrt.ops.reduction import Axes
from wgrt.xp.arithmetic import isnan, where
from wgrt.xp.array_object import Array, ArrayLike, as_array
from wgrt.xp.operands import naming_errors
from wgrt.xp.sorting import sort

__all__ = ["median"]


@naming_errors
def median(x: ArrayLike, /, axis: Axes = None, *, keepdims: bool = False) -> Array:
    """The middle value over `axis`, or the mean of the middle two, in the dtype of `mean`.

    It is NaN where any value is, or there are none. It costs a sort.
    """
    x, keepdims = as_array(x), rules.flag(keepdims, "keepdims")
    axes = rules.axes_of(axis, x.shape)
    kept = [each for each in range(x.ndim) if each not in axes]
    shape, count = [x.shape[each] for each in kept], math.prod(x.shape[each] for each in axes)
    rows = sort(x.transpose(*kept, *axes).reshape(math.prod(shape), count))
    middle = rows[:, (count - 1) // 2 : count // 2 + 1].mean(axis=1)
    if count and x.dtype.kind in "fc":
        # NaNs are sorted last.
        middle = where(isnan(rows[:, -1]), rows[:, -1], middle)
    if keepdims:
        shape = [1 if each in axes else length for each, length in enumerate(x.shape)]
    return middle.reshape(shape)

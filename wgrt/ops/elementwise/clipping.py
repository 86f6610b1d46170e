"""The kernel behind `xp.clip`, whose result keeps the dtype of `x`."""

from typing import Any

import numpy as np

from wgrt.core import hostdata
from wgrt.core.buffer import Buffer
from wgrt.core.builtin import Operand, builtin
from wgrt.dtypes import DType
from wgrt.ops import rules
from wgrt.ops.elementwise import exact  # noqa: F401 (it fills ROWS)
from wgrt.ops.elementwise.rows import ORDERED, apply, as_formulas
from wgrt.ops.elementwise.standard import ROWS, explaining, require_kinds
from wgrt.planning.builder import Builder
from wgrt.planning.casts import cast
from wgrt.planning.formulas import Formula, broadcast, scalar
from wgrt.planning.tensor import Tensor
from wgrt.spec import Shape

_RANKS = {"b": 0, "i": 1, "u": 1, "f": 2, "c": 3}


def _plan(builder: Builder, x: Any, min: Any, max: Any) -> Tensor:
    bounds = {name: at for name, at in (("maximum", min), ("minimum", max)) if at is not None}
    values = [x, *bounds.values()]
    own = rules.numpy_dtype(x)
    # Only a bound of a higher kind, such as a float for integers, changes the dtype.
    has_higher = any(_RANKS[rules.numpy_dtype(at).kind] > _RANKS[own.kind] for at in values)
    dtype = rules.numpy_dtype(*values) if has_higher else own
    require_kinds("clip", values, dtype, ORDERED)
    with explaining(values):
        shape = rules.shape_of(values)
        (result,) = as_formulas([x], shape, dtype)
        for name, bound in bounds.items():
            result = ROWS[name](result, _as_bound(bound, name == "maximum", shape, dtype))
    return builder.evaluate(result, shape)


def _as_bound(bound: Any, is_lower: bool, shape: Shape, dtype: DType) -> Formula:
    """As in NumPy, an integer that every value already keeps to need not fit the dtype."""
    if dtype.kind in "iu":
        limits = np.iinfo(dtype)
        if hostdata.is_number(bound):
            bound = max(int(bound), limits.min) if is_lower else min(int(bound), limits.max)
        elif not np.can_cast(bound.dtype, dtype):
            return _saturated(broadcast(bound, shape), dtype)
    return as_formulas([bound], shape, dtype)[0]


def _saturated(integers: Formula, dtype: DType) -> Formula:
    old, new = np.iinfo(integers.dtype), np.iinfo(dtype)
    least = scalar(max(old.min, new.min), integers.dtype)
    most = scalar(min(old.max, new.max), integers.dtype)
    return cast(apply("minimum", apply("maximum", integers, least), most), dtype)


@builtin(_plan, "elementwise", inputs=3, listed=False)
def clip(
    x: Operand, min: Operand | None = None, max: Operand | None = None, *, out: Buffer | None = None
) -> Buffer:
    """`xp.clip`."""

"""How operands become formulas, for the operations that do not simply take their common dtype."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from wgrt.core.hostdata import is_number, kind_of
from wgrt.dtypes import BOOL, I8, I32, U64, as_dtype
from wgrt.errors import ArgumentError
from wgrt.ops import rules
from wgrt.ops.elementwise.rows import Common, apply, as_formulas
from wgrt.planning.casts import cast
from wgrt.planning.formulas import Formula, broadcast, scalar, select
from wgrt.planning.tensor import Tensor
from wgrt.spec import Shape


def _has_fraction(values: Sequence[Any], common: Common) -> bool:
    """Each is asked alone, since u64 and a signed dtype promote to a float."""
    return any(common(value).kind in "fc" for value in values)


def to_fractions(values: Sequence[Any], shape: Shape, common: Common) -> list[Formula]:
    dtype = common(*values) if _has_fraction(values, common) else common(0.0)
    return as_formulas(values, shape, dtype)


def to_numbers(values: Sequence[Any], shape: Shape, common: Common) -> list[Formula]:
    """As in NumPy, bool becomes the smallest integer."""
    dtype = common(*values)
    return as_formulas(values, shape, I8 if dtype == BOOL else dtype)


def to_power(values: Sequence[Any], shape: Shape, common: Common) -> list[Formula]:
    _, exponent = values
    if common(*values).kind == "i" and is_number(exponent) and exponent < 0:
        raise ArgumentError("integers have no negative integer powers; make either one a float")
    return to_numbers(values, shape, common)


def to_flags(values: Sequence[Any], shape: Shape, common: Common) -> list[Formula]:
    """Each says by itself whether it is not zero, so none has to fit another's dtype."""
    flags = [each if isinstance(each, Tensor) else bool(each) for each in values]
    return as_formulas(flags, shape, BOOL)


def to_choice(values: Sequence[Any], shape: Shape, common: Common) -> list[Formula]:
    condition, *choices = values
    are_flags = all(kind_of(each) is bool for each in choices)
    dtype = BOOL if are_flags else common(*choices)
    return to_flags([condition], shape, common) + as_formulas(choices, shape, dtype)


def to_comparable(values: Sequence[Any], shape: Shape, common: Common) -> list[Formula]:
    """NumPy's own promotion, f64 included, since a narrower one would change the answer."""
    # Integers are compared by value, whatever their dtypes.
    keeps_scalars = common is rules.numpy_dtype and _has_fraction(values, common)
    strong = (Tensor, np.generic) if keeps_scalars else Tensor
    weak = [each.dtype if isinstance(each, strong) else kind_of(each)() for each in values]
    dtype = as_dtype(np.result_type(*weak))
    if all(isinstance(each, Tensor) and each.dtype.kind in "iu" for each in values):
        if dtype.kind == "f":
            return _across_signs([broadcast(each, shape) for each in values])
    elif dtype.kind in "iu":
        limits = np.iinfo(dtype)
        # A number that no element can reach decides them all.
        beyond = [0 if isinstance(each, Tensor) else int(each) for each in values]
        if not all(limits.min <= each <= limits.max for each in beyond):
            return [scalar(sorted(beyond).index(each), I32) for each in beyond]
    return as_formulas(values, shape, dtype)


def _across_signs(operands: list[Formula]) -> list[Formula]:
    """For u64 beside a signed dtype. Where that is negative, 0 and 1 stand in for the two."""
    (signed,) = (each for each in operands if each.dtype != U64)
    is_negative = apply("less", signed, scalar(0, signed.dtype))
    return [
        select(is_negative, scalar(each is not signed, U64), cast(each, U64)) for each in operands
    ]

"""Numbers that count only as an array's values, so that one plan serves a class of them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from wgrt.core import hostdata
from wgrt.dtypes import DType
from wgrt.planning.formulas import Scalar, nodes
from wgrt.planning.operations import Operation, Store, Task

_FLOATS = frozenset({float, np.float16, np.float32, np.float64})


def class_of(value: Any) -> tuple[Any, ...] | None:
    """Equal for numbers that give the same dtypes, and fit the same. None for anything else."""
    kind = type(value)
    if kind in _FLOATS:
        return (kind,)
    if kind is int and abs(value) < 2**64:
        return kind, value < 0, max(value, ~value).bit_length()
    return None


def find_scalars(operations: list[Operation], operands: Sequence[Any]) -> dict[Scalar, int] | None:
    """None unless each operand clearly became one scalar of its own."""
    if not operands:
        return {}
    if len(operations) != 1 or not isinstance(only := operations[0], Store | Task):
        return None
    parts = (node for formula in only.formulas for node in nodes(formula))
    scalars = [node for node in parts if isinstance(node, Scalar)]
    found: dict[Scalar, int] = {}
    for place, operand in enumerate(operands):
        matches = [scalar for scalar in scalars if scalar.operand is operand]
        if len(matches) != 1 or matches[0] in found:
            return None
        found[matches[0]] = place
    return found


def as_scalar(operand: float, dtype: DType) -> Scalar:
    return Scalar(hostdata.as_scalar(operand, dtype, "the scalar"), dtype)

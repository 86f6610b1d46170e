"""Cases for the rounded functions of real numbers. `arithmetic.py` has those of `wgrt.ops`."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from wgrt.checks import accuracy
from wgrt.checks.case import Call, Case, Expected
from wgrt.dtypes import F16, F32, F64, FLOATS, DType
from wgrt.ops.elementwise import transcendental  # noqa: F401 (it registers the kernels)
from wgrt.spec import Array

_SIZES = [0, 1e-30, 1e-4, 0.5, 1, 1.0001, 2, 3, 11, 88.7, 89.4, 355, 709.7, 710.4, 1e5, 1e22, 1e38]
_EDGES = np.array([*_SIZES, *np.negative(_SIZES), np.inf, -np.inf, np.nan])
_IN_OPS = {"sqrt", "exp", "log", "tanh", "sigmoid", "gelu"}
# Between them, these reach each series and each reduction of f64.
_USUAL_IN_F64 = {"log10", "tan", "acos", "sinh", "pow"}
# f16 only wraps f32.
_IN_F16 = {"expm1", "sin", "pow"}


def _inputs(name: str, dtype: DType) -> list[Array]:
    """Values across the range where it bends, and each edge or pair of edges."""
    function = accuracy.FUNCTIONS[name]
    usual = np.random.default_rng(0).uniform(function.low, function.high, (function.operands, 259))
    edges = np.meshgrid(*[_EDGES] * function.operands)
    with np.errstate(over="ignore"):
        return [np.append(*pair).astype(dtype) for pair in zip(usual, edges, strict=True)]


def _cases_of(name: str) -> Iterator[Case]:
    for dtype in FLOATS if name in _IN_F16 else (F32, F64):
        yield Case(
            f"_{name}",
            _inputs(name, dtype),
            reference=partial(accuracy.expect, name),
            needs_one_variant=True,
            is_extra=dtype == F16 or (dtype == F64 and name not in _USUAL_IN_F64),
        )


def _power_of_number(x: Array, exponent: float) -> Expected:
    return accuracy.expect("pow", x, np.full_like(x, exponent))


CASES = [
    *(case for name in accuracy.FUNCTIONS if name not in _IN_OPS for case in _cases_of(name)),
    *(
        Case(
            "_pow",
            [*_inputs("sin", F32), exponent],
            reference=_power_of_number,
            needs_one_variant=True,
            is_extra=exponent != 0.5,
        )
        for exponent in (0.5, 3, 4)
    ),
]
WORKLOADS: list[Call] = []

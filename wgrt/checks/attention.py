"""Cases for `attention`, and for the tanh form of `gelu`."""

from dataclasses import replace
from decimal import Context, Decimal, localcontext
from typing import Any

import numpy as np

from wgrt.checks.case import Call, Case, Expected, Random, rounding, widen
from wgrt.dtypes import F16, F32, F64, FLOATS, DType, accumulator_of
from wgrt.spec import Array, Shape

# In units of epsilon times the result.
GELU_TANH_ERRORS = {F16: 0.501, F32: 6, F64: 3}


def attended(
    q: Array, k: Array, v: Array, mask: Array | None = None, causal: bool = False
) -> Expected:
    dtype = np.result_type(q, k, v)
    q, k, v = widen(q), widen(k).mT, widen(v)
    scale = 1 / np.sqrt(max(q.shape[-1], 1))
    biases = np.zeros((q.shape[-2], k.shape[-1]))
    if mask is not None:
        biases = biases + (np.where(mask, 0, -np.inf) if mask.dtype == bool else mask)
    if causal:
        biases = np.where(np.tri(*biases.shape[-2:], dtype=bool), biases, -np.inf)
    is_seen = biases != -np.inf
    scores = np.where(is_seen, q @ k * scale + biases, -np.inf)
    peaks = scores.max(-1, keepdims=True, initial=-np.inf)
    weights = np.exp(scores - peaks)
    weights = np.where(peaks == -np.inf, 0, weights / weights.sum(-1, keepdims=True))
    finite = np.where(np.isfinite(v), v, 0)
    values = weights @ finite
    for special in (np.nan, np.inf, -np.inf):
        is_special = np.isnan(v) if np.isnan(special) else v == special
        values = np.where(is_seen @ is_special, values + special, values)
    # The exponential turns a score's absolute error into a relative one.
    sizes = np.where(weights > 0, np.abs(q) @ np.abs(k) * scale + np.abs(biases), 0)
    spread = 8 + 2 * sizes.max(-1, keepdims=True, initial=0)
    error = rounding(weights @ np.abs(finite) * spread, accumulator_of(dtype), 1 + (dtype == F64))
    return Expected(values, dtype, error + rounding(values, dtype, 0.5))


def case(*inputs: Any, **params: Any) -> Case:
    return Case("attention", inputs, params, reference=attended)


def operands(
    batch: Shape, queries: int, keys: int, depth: int, width: int, dtype: str = "f32"
) -> list[Random]:
    shapes = (queries, depth), (keys, depth), (keys, width)
    return [Random((*batch, *shape), dtype, -2, 2) for shape in shapes]


def with_special_values(queries: int, keys: int, dtype: DType = F32) -> Case:
    """Most of its cache is hidden and NaN. One query sees nothing, and two see a bad key."""
    generator = np.random.default_rng(0)
    q, k, v = (each.values(generator).astype(dtype) for each in operands((2,), queries, keys, 8, 8))
    mask = generator.random((queries, keys)) < 0.8
    unused = np.r_[5, keys // 4 : keys - 9]
    k[:, unused], v[:, unused], v[1, 5] = np.nan, np.nan, np.inf
    mask[:, [*unused, 7, -2]], mask[1] = False, False
    k[0, 7], v[1, -2, 3], mask[2, 7], mask[3, -2] = np.nan, np.nan, True, True
    return case(q, k, v, mask)


def gelu_tanh(x: Array, approximate: str) -> Expected:
    def exactly(value: Decimal) -> float:
        slope = (8 / Decimal("3.14159265358979323846264338327950288")).sqrt()
        return float(value / (1 + (-slope * (value + Decimal("0.044715") * value**3)).exp()))

    with localcontext(Context(prec=30, traps=[])):
        values = np.array([exactly(Decimal(each)) for each in x.tolist()])
    return Expected(values, x.dtype, rounding(values, x.dtype, GELU_TANH_ERRORS[x.dtype]))


def _gelu_case(dtype: DType) -> Case:
    edges = [0, 1e-30, -1e-4, 6e4, -6e4, np.inf, -np.inf, np.nan]
    x = np.append(np.linspace(-23, 9, 251), edges).astype(dtype)
    params = {"approximate": "tanh"}
    return Case(
        "gelu", [x], params, reference=gelu_tanh, needs_one_variant=True, is_extra=dtype == F16
    )


_EXTRA = [
    case(*operands((2,), 3, 0, 4, 4)),
    case(*operands((2,), 3, 5, 0, 4)),
    case(*operands((2,), 40, 40, 32, 32, "f16"), causal=True),
]

CASES = [
    case(*operands((), 66, 67, 19, 67), Random((66, 67)), causal=True),
    with_special_values(20, 60),
    with_special_values(4, 600),
    case(*operands((2,), 3, 9, 5, 3, "f64"), causal=True),
    *(replace(each, is_extra=True) for each in _EXTRA),
    *map(_gelu_case, FLOATS),
]

WORKLOADS = [
    Call("attention", operands((12,), 512, 512, 64, 64), {"causal": True}),
    Call("attention", operands((12,), 1, 4096, 64, 64)),
]

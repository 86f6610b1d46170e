"""Scaled dot-product attention."""

import math
from functools import partial
from typing import Any

from wgrt.core.buffer import Buffer
from wgrt.core.builtin import Input, builtin
from wgrt.dtypes import BOOL, DType, accumulator_of, dtype_name
from wgrt.errors import DTypeError, ShapeError
from wgrt.ops import rules
from wgrt.ops.attention import passes
from wgrt.ops.attention.passes import Problem
from wgrt.ops.linalg.products import takes_operand
from wgrt.planning.builder import Builder
from wgrt.planning.casts import cast
from wgrt.planning.formulas import Formula, broadcast, only_views, scalar, select
from wgrt.planning.operations import Output, Zero
from wgrt.planning.target import Target
from wgrt.planning.tensor import Tensor
from wgrt.spec import Shape

_FEW_QUERIES = 8


def _plan(
    builder: Builder, q: Tensor, k: Tensor, v: Tensor, mask: Tensor | None, causal: Any
) -> Tensor:
    causal, tensors = rules.flag(causal, "causal"), {"q": q, "k": k, "v": v}
    for name, tensor in tensors.items():
        rules.require_kind(tensor.dtype, name, "f")
    batch = _batch_of(q, k, v)
    (queries, depth), (keys, width) = q.shape[-2:], v.shape[-2:]
    if mask is not None:
        _check_mask(mask, (*batch, queries, keys))
    result = builder.new((*batch, queries, width), rules.result_dtype(q, k, v))
    if not result.size or not keys:
        builder.add(Zero(result))
        return result
    dtype = accumulator_of(result.dtype)
    inputs = {name: cast(tensor, dtype) for name, tensor in tensors.items()}
    shapes = {name: tensor.shape for name, tensor in tensors.items()}
    if not depth:
        # Every product is an empty sum.
        inputs |= {"q": scalar(0, dtype), "k": scalar(0, dtype)}
        shapes |= {"q": (queries, 1), "k": (keys, 1)}
    if mask is not None:
        shapes["mask"] = (*(mask.shape[:-1] or (1,)), keys)
        inputs["mask"] = _as_biases(broadcast(mask, shapes["mask"]), dtype)
    expand = partial(passes.attend, Problem.of(shapes, causal))
    takes_head = partial(_takes_head, builder.target, queries)
    builder.task(expand, Output.to(result), inputs, takes_head, takes_view=width % 4 == 0)
    return result


def _takes_head(target: Target, queries: int, name: str, formula: Formula) -> bool:
    """Arithmetic joins only the loads that are made about once, as of a cache of int8."""
    is_read_once = name == "mask" or (name != "q" and queries <= _FEW_QUERIES)
    return (is_read_once or only_views(formula)) and takes_operand(target, name, formula)


def _batch_of(q: Tensor, k: Tensor, v: Tensor) -> Shape:
    shapes = f"q, k and v have shapes {q.shape}, {k.shape} and {v.shape}"
    if min(q.ndim, k.ndim, v.ndim) < 2 or q.shape[-1] != k.shape[-1] or k.shape[-2] != v.shape[-2]:
        raise ShapeError(f"{shapes}, and must be (..., L, D), (..., S, D) and (..., S, E)")
    try:
        return rules.broadcast_shape(q.shape[:-2], k.shape[:-2], v.shape[:-2])
    except ShapeError:
        raise ShapeError(f"{shapes}, whose leading axes do not broadcast") from None


def _check_mask(mask: Tensor, scores: Shape) -> None:
    if mask.dtype.kind not in "bf":
        raise DTypeError(
            f"mask must be bool, which keeps the keys where it is true, or floats, which are added "
            f"to the scores, not {dtype_name(mask.dtype)}; use .astype('bool')"
        )
    pairs = zip(reversed(mask.shape), reversed(scores), strict=False)
    if mask.ndim > len(scores) or any(own not in (1, length) for own, length in pairs):
        raise ShapeError(f"mask has shape {mask.shape}, and must broadcast to the scores' {scores}")


def _as_biases(mask: Formula, dtype: DType) -> Formula:
    if mask.dtype == BOOL:
        return select(mask, scalar(0, dtype), scalar(-math.inf, dtype))
    return cast(mask, dtype)


@builtin(_plan, *passes.SHADERS, inputs=4)
def attention(
    q: Input,
    k: Input,
    v: Input,
    mask: Input | None = None,
    causal: bool = False,
    *,
    out: Buffer | None = None,
) -> Buffer:
    """`softmax(q @ k.mT / sqrt(D) + mask) @ v`, without ever storing the scores.

    `(..., L, D)`, `(..., S, D)` and `(..., S, E)` give `(..., L, E)`. The leading axes broadcast.
    All are f16, f32 or f64, and promote; f16 is computed in f32.

    `mask` broadcasts to `(..., L, S)`. A bool one hides a key where it is false. A float one is
    added, and hides a key where it is -inf. `causal` also hides from query `i` the keys after `i`.
    Both count from the start, also where L is not S, so queries that follow a cache need a mask.

    Hidden keys and values never affect a result, even if they are NaN, and stretches of them are
    skipped. A query that sees no key gives zeros, and one with a score of NaN or +inf gives NaN.
    """

"""Cases for softmax and layer_norm."""

from typing import Any

import numpy as np

from wgrt.checks.case import Call, Case, Expected, Random, rounding
from wgrt.dtypes import F32, F64, FLOATS, DType, dtype_name
from wgrt.spec import Array


def _accuracy(dtype: DType) -> float:
    """What a sum promises, relative to the sum of its magnitudes."""
    return 2e-15 if dtype == F64 else 1e-6


def _softmax(x: Array, axis: int = -1) -> Expected:
    wide = x.astype(F64)
    shifted = wide - wide.max(axis, keepdims=True, initial=-np.inf)
    values = np.exp(shifted) / np.exp(shifted).sum(axis, keepdims=True)
    # The sum, two exponentials and a division; and exp magnifies the rounding of its argument.
    is_masked = np.isinf(shifted)
    relative = _accuracy(x.dtype) * (2 + np.where(is_masked, 0, np.abs(shifted)) / 4)
    allowed = np.where(is_masked, 0, relative * values + rounding(values, x.dtype, 1))
    return Expected(values, x.dtype, allowed)


def _layer_norm(
    x: Array,
    weight: Array | None = None,
    bias: Array | None = None,
    axis: int = -1,
    eps: float = 1e-5,
) -> Expected:
    dtype = np.result_type(*(each for each in (x, weight, bias) if each is not None))
    axes = tuple(range(axis % x.ndim, x.ndim))

    def mean(values: Array) -> Any:
        return values.sum(axes, keepdims=True) / np.prod(x.shape[axis:])

    # In units of a power of two near each row's largest value, so that f64 holds their squares.
    wide = x.astype(F64)
    powers = np.frexp(np.abs(wide).max(axes, keepdims=True, initial=np.sqrt(eps)))[1]
    wide, scaled_eps = np.ldexp(wide, -powers), np.ldexp(eps, -2 * powers)
    centred = wide - mean(wide)
    scale = (1 if weight is None else weight) / np.sqrt(mean(centred**2) + scaled_eps)
    values = centred * scale + (0 if bias is None else bias)
    # The mean's error, and that of the variance and the last few operations.
    error = _accuracy(dtype) * (mean(np.abs(wide)) + 2 * np.abs(centred)) * np.abs(scale)
    return Expected(values, dtype, error + rounding(values, dtype, 1))


REFERENCES: dict[str, Any] = {"softmax": _softmax, "layer_norm": _layer_norm}


def _case(kernel: str, *inputs: Any, **params: Any) -> Case:
    return Case(kernel, inputs, params, reference=REFERENCES[kernel])


def _masked(dtype: DType, length: int) -> Array:
    rows = np.linspace(-9, 9, 8 * length).reshape(8, length).astype(dtype)
    rows[0, :-1] = rows[1, 1:] = rows[2, ::2] = rows[3] = -np.inf
    rows[4, 5], rows[5, -1], rows[6], rows[7, 3] = np.nan, np.inf, np.finfo(dtype).min, 60000
    return rows


def _extreme(dtype: DType, length: int) -> Array:
    """Rows whose squares, or whose sums, overflow or vanish."""
    info, wave = np.finfo(dtype), np.sin(np.arange(length))
    powers = np.array([info.maxexp - 1, info.maxexp * 3 // 4, info.minexp * 3 // 4])
    rising = np.ldexp(wave, np.linspace(info.minexp + 30, info.maxexp - 1, length).astype(int))
    rows: Array = np.vstack([np.ldexp(wave, powers[:, None]), np.abs(wave) * info.max, rising])
    return rows.astype(dtype)


def _affine(rows: int, length: int, dtype: str = "f32") -> list[Random]:
    return [Random((rows, length), dtype), Random((length,), dtype), Random((length,), dtype)]


_ROWS = [(1, 1), (33, 8), (211, 101), (21, 1023), (9, 1024), (3, 7001), (1, 70001), (0, 4), (4, 0)]

CASES = [
    *(_case("softmax", Random(shape, "f32", -9, 9)) for shape in _ROWS),
    *(
        _case("softmax", Random(shape, "f32", -9, 9), axis=axis)
        for shape, axis in [((211, 101), 0), ((5, 33, 12), 1), ((3, 7001), 0), ((7001, 3), 0)]
    ),
    _case("softmax", Random((7001, 3), "f32", -9, 9)),
    _case("softmax", np.zeros((1, 4, 2), F32), axis=1),
    *(_case("softmax", _masked(dtype, 67)) for dtype in FLOATS),
    *(_case("softmax", _masked(F32, length)) for length in (124, 8201)),
    *(_case("layer_norm", *_affine(*shape)) for shape in _ROWS),
    *(_case("layer_norm", *_affine(5, 67, dtype_name(dtype))) for dtype in FLOATS),
    _case("layer_norm", np.array([40000, 40001, 40002, 40003], F32)),
    *(
        _case("layer_norm", _extreme(dtype, length), eps=eps)
        for dtype, length, eps in [(F32, 68, 1e-5), (F32, 70001, 0), (F64, 67, 0), (F64, 68, 1e-5)]
    ),
    _case("layer_norm", Random((4, 3, 8)), Random((3, 8)), Random((3, 8)), axis=1, eps=0.1),
    _case("layer_norm", Random((5, 8), "f16"), None, Random((8,))),
    _case("layer_norm", _masked(F32, 68)[:6], Random((68,)), Random((68,))),
]

WORKLOADS = [
    *(
        Call("softmax", [Random(shape, "f32", -9, 9)])
        for shape in [(4096, 1024), (8, 12, 128, 128), (8, 32768)]
    ),
    *(Call("layer_norm", _affine(*shape)) for shape in [(4096, 1024), (1024, 384)]),
]

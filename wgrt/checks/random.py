"""Cases for the random generator, against the same arithmetic in Python's integers."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from wgrt.checks.case import Call, Case, Expected, Random, Scenario
from wgrt.core.buffer import Buffer
from wgrt.core.kernel import Kernel
from wgrt.dtypes import F32, F64, U32, U64, as_dtype
from wgrt.ops import random as kernels
from wgrt.spec import Array

_WORD = 2**32 - 1


def philox(counter: list[Any], key: list[int]) -> Array:
    """Philox4x32-10, with the four words of each block on the last axis."""
    a, b, c, d = np.broadcast_arrays(*(np.asarray(word, U64) for word in counter))
    for turn in range(10):
        left, right = a * 0xD2511F53, c * 0xCD9E8D57
        a = right >> 32 ^ b ^ (key[0] + turn * 0x9E3779B9) & _WORD
        c = left >> 32 ^ d ^ (key[1] + turn * 0xBB67AE85) & _WORD
        b, d = right & _WORD, left & _WORD
    return np.stack([a, b, c, d], axis=-1).astype(U32)


def drawn(state: Array, count: int, dtype: Any, number: int = 1) -> Array:
    """The bits of the draw that comes `number` after `state`."""
    first, second, low, high, *key = state.tolist()
    draws = (low + (high << 32) + number) % 2**64
    blocks = (first + np.arange(count)) & _WORD
    words = philox([blocks, second, draws & _WORD, draws >> 32], key)
    bits: Array = words.ravel().view(dtype)[:count]
    return bits


def _fractions(bits: Array, dtype: Any) -> Array:
    digits = np.finfo(dtype).nmant + 1
    fractions: Array = (bits >> 8 * bits.itemsize - digits) * 2.0**-digits
    return fractions


def _random(state: Array, size: int, dtype: str) -> Expected:
    own = as_dtype(dtype)
    return Expected(_fractions(drawn(state, size, U64 if own == F64 else U32), own), own)


def _uniform(state: Array, low: Array, high: float, size: int, dtype: str) -> Expected:
    own = as_dtype(dtype)
    values = low + (high - low) * _random(state, size, dtype).values.astype(own)
    return Expected(np.where(values == high, low, values), own)


def _normal(state: Array, loc: float, scale: float, size: int, dtype: str) -> Expected:
    own, bits = as_dtype(dtype), drawn(state, size, U64)
    if own == F64:
        radial, turn = bits, _fractions(drawn(state, size, U64, 2), F64)
    else:
        radial, turn = bits.view(U32)[::2], _fractions(bits.view(U32)[1::2], F32)
    chance = (radial.astype(own) + 0.5) * 2.0 ** (-8 * own.itemsize)
    radius = scale * np.sqrt(-2 * np.log(chance.astype(F64)))
    angle = turn.astype(F64) * math.tau
    # A few units for each of log, sqrt and cos, and half a unit for each other step.
    return Expected(loc + radius * np.cos(angle), own, 8 * np.finfo(own).eps * (radius + abs(loc)))


def _integers(
    state: Array, low: Any, high: Any, size: int, dtype: str, endpoint: bool, is_narrow: bool
) -> Expected:
    low, high = low.astype(object), high.astype(object)
    count, fractions = high - low + endpoint, drawn(state, size, U64).astype(object) << 64
    if not is_narrow:
        fractions += drawn(state, size, U64, 2).astype(object)
    return Expected((low + (fractions * count >> 128)).astype(as_dtype(dtype)), as_dtype(dtype))


def _bits(state: Array, size: int) -> Expected:
    return Expected(drawn(state, size, U64), U64)


def _on_a_copy(kernel: Kernel, state: Buffer, *inputs: Any, **params: Any) -> Buffer:
    result: Buffer = kernel(state.copy(), *inputs, **params)
    return result


def _case(
    kernel: Kernel, reference: Callable[..., Expected], *inputs: Any, extra: bool, **params: Any
) -> Case:
    return Scenario(
        f"_{kernel.name}",
        [Random((6,), "u32"), *inputs],
        {"size": 5003, **params},
        reference=reference,
        steps=partial(_on_a_copy, kernel),
        needs_one_variant=True,
        is_extra=extra,
    )


def _integers_case(dtype: str, low: int, last: int, extra: bool = True) -> Case:
    bounds = (np.array([each], as_dtype(dtype)) for each in (low, last))
    options = {"dtype": dtype, "endpoint": True, "is_narrow": last - low < 2**32}
    return _case(kernels.integers, _integers, *bounds, extra=extra, **options)


CASES = [
    *(_case(kernels.random, _random, extra=n != "f32", dtype=n) for n in ("f16", "f32", "f64")),
    *(
        _case(kernels.uniform, _uniform, Random((5003,), name), 3.5, extra=True, dtype=name)
        for name in ("f32", "f64")
    ),
    *(_case(kernels.normal, _normal, 1.5, 2.0, extra=n != "f32", dtype=n) for n in ("f32", "f64")),
    _integers_case("i64", -(2**62), 2**62 + 12345, extra=False),
    _integers_case("i32", -5, 7, extra=False),
    _integers_case("int8", -128, 127),
    _integers_case("bool", 0, 1),
    _integers_case("u32", 0, 2**32 - 1),
    _integers_case("u64", 0, 2**64 - 1),
    _case(kernels.random_bits, _bits, extra=True),
]
WORKLOADS: list[Call] = []

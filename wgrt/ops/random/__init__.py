"""The kernels of `xp.random`: distributions, as formulas over random bits.

`xp.random` checks the dtypes, and the values of the parameters.
"""

import math
from collections.abc import Callable
from functools import wraps
from typing import Any

import numpy as np

from wgrt.core.buffer import Buffer
from wgrt.core.builtin import Input, Operand, builtin
from wgrt.dtypes import F32, F64, I64, U32, U64, DType, accumulator_of, as_dtype
from wgrt.errors import ShapeError
from wgrt.ops import rules
from wgrt.ops.elementwise import transcendental  # noqa: F401 (it has the row "cos")
from wgrt.ops.elementwise.rows import apply, as_formulas
from wgrt.ops.random.bits import draw
from wgrt.planning import fusion
from wgrt.planning.builder import Builder
from wgrt.planning.casts import cast
from wgrt.planning.formulas import Apply, Code, Formula, scalar, select
from wgrt.planning.tensor import Tensor
from wgrt.spec import Shape, as_shape

_SHADER = "random/philox"
_LOW_WORD, _HIGH_WORD = Code("words_of_U64({0}).x"), Code("words_of_U64({0}).y")
_TOP_53_BITS = Code("U64_from_words(shift_right_words(words_of_U64({0}), 11u))")
_COSINE_OF_TURN = Code("cosine_of_turn({0})", ("random/turns",))
_UP_TO_WORD = Code("up_to_word(words_of_U64({0}), {1})", ("random/scaling",))
_UP_TO_WORDS = Code(
    "U64_from_words(up_to_words(words_of_U64({0}), words_of_U64({1}), words_of_U64({2})))",
    ("random/scaling",),
)


def _fused(describe: Callable[..., tuple[Formula, Shape]]) -> Callable[..., Tensor]:
    """Makes a planner, whose formula is computed as the bits are drawn."""

    @wraps(describe)
    def plan(builder: Builder, **arguments: Any) -> Tensor:
        since = builder.mark()
        result = builder.evaluate(*describe(builder, **arguments))
        fusion.fuse_call(builder, since, result)
        return result

    return plan


def _shape(size: Any, **parameters: Any) -> Shape:
    """`size`, to which the parameters must broadcast, or without one their own shape."""
    own = rules.shape_of(list(parameters.values()))
    shape = own if size is None else as_shape(size)
    if rules.broadcast_shape(own, shape) != shape:
        raise ShapeError(f"{' and '.join(parameters)} have shape {own}, and size is {shape}")
    return shape


def _fraction(bits: Formula, dtype: DType) -> Formula:
    """From 0 up to 1, with as many of the top bits as `dtype` holds exactly. f16 comes as f32."""
    digits, wide = np.finfo(dtype).nmant + 1, accumulator_of(dtype)
    top = _TOP_53_BITS if dtype == F64 else Code(f"({{0}} >> {32 - digits}u)")
    return apply("mul", cast(Apply(top, (bits,), bits.dtype), wide), scalar(2.0**-digits, wide))


def _draw_fraction(builder: Builder, state: Tensor, shape: Shape, dtype: DType) -> Formula:
    return _fraction(draw(builder, state, shape, U64 if dtype == F64 else U32), dtype)


@_fused
def _plan_random(builder: Builder, state: Tensor, size: Any, dtype: Any) -> tuple[Formula, Shape]:
    dtype, shape = as_dtype(dtype), _shape(size)
    return cast(_draw_fraction(builder, state, shape, dtype), dtype), shape


@builtin(_plan_random, _SHADER, listed=False)
def random(state: Input, size: Any, dtype: Any, *, out: Buffer | None = None) -> Buffer:
    """`Generator.random`."""


@_fused
def _plan_uniform(
    builder: Builder, state: Tensor, low: Any, high: Any, size: Any, dtype: Any
) -> tuple[Formula, Shape]:
    dtype, shape = as_dtype(dtype), _shape(size, low=low, high=high)
    wide = accumulator_of(dtype)
    low, high = as_formulas([low, high], shape, dtype)
    width = apply("sub", cast(high, wide), cast(low, wide))
    offset = apply("mul", width, _draw_fraction(builder, state, shape, wide))
    value = cast(apply("add", cast(low, wide), offset), dtype)
    # Rounding can reach `high`, which a few million values in f32 would show.
    return select(apply("equal", value, high), low, value), shape


@builtin(_plan_uniform, _SHADER, inputs=3, listed=False)
def uniform(
    state: Input, low: Operand, high: Operand, size: Any, dtype: Any, *, out: Buffer | None = None
) -> Buffer:
    """`Generator.uniform`."""


def _draw_normal(builder: Builder, state: Tensor, shape: Shape, dtype: DType) -> Formula:
    """By Box and Muller's method. The radius takes more bits than a fraction, for the far tails."""
    bits = draw(builder, state, shape, U64)
    if dtype == F64:
        radial: Formula = bits
        turn = _draw_fraction(builder, state, shape, F64)
        cosine = apply("cos", apply("mul", turn, scalar(math.tau, F64)))
    else:
        radial, angular = (Apply(word, (bits,), U32) for word in (_LOW_WORD, _HIGH_WORD))
        cosine = Apply(_COSINE_OF_TURN, (_fraction(angular, F32),), F32)
    above_zero = apply("add", cast(radial, dtype), scalar(0.5, dtype))
    chance = apply("mul", above_zero, scalar(2.0 ** (-8 * dtype.itemsize), dtype))
    radius = apply("sqrt", apply("mul", apply("log", chance), scalar(-2, dtype)))
    return apply("mul", radius, cosine)


@_fused
def _plan_normal(
    builder: Builder, state: Tensor, loc: Any, scale: Any, size: Any, dtype: Any
) -> tuple[Formula, Shape]:
    dtype, shape = as_dtype(dtype), _shape(size, loc=loc, scale=scale)
    wide = accumulator_of(dtype)
    loc, scale = as_formulas([loc, scale], shape, wide)
    value = apply("add", loc, apply("mul", scale, _draw_normal(builder, state, shape, wide)))
    return cast(value, dtype), shape


@builtin(_plan_normal, _SHADER, inputs=3, listed=False)
def normal(
    state: Input, loc: Operand, scale: Operand, size: Any, dtype: Any, *, out: Buffer | None = None
) -> Buffer:
    """`Generator.normal`."""


@_fused
def _plan_integers(
    builder: Builder,
    state: Tensor,
    low: Any,
    high: Any,
    size: Any,
    dtype: Any,
    endpoint: bool,
    is_narrow: bool,
) -> tuple[Formula, Shape]:
    dtype, shape = as_dtype(dtype), _shape(size, low=low, high=high)
    low, high = as_formulas([low, high], shape, U64)
    highest = apply("sub", high, scalar(not endpoint, U64))
    # Signed, `high` may have wrapped around; unsigned, `highest` may have.
    ends = (low, high) if dtype == U64 else (cast(low, I64), cast(highest, I64))
    last = select(apply("less", *ends), apply("sub", highest, low), scalar(0, U64))
    fraction = draw(builder, state, shape, U64)
    # With 32 bits to spare, no value is likelier than another by more than one part in 2**32.
    if is_narrow:
        offset = Apply(_UP_TO_WORD, (fraction, cast(last, U32)), U32)
    else:
        offset = Apply(_UP_TO_WORDS, (fraction, draw(builder, state, shape, U64), last), U64)
    return cast(apply("add", low, cast(offset, U64)), dtype), shape


@builtin(_plan_integers, _SHADER, inputs=3, listed=False)
def integers(
    state: Input,
    low: Operand,
    high: Operand,
    size: Any,
    dtype: Any,
    endpoint: bool,
    is_narrow: bool,
    *,
    out: Buffer | None = None,
) -> Buffer:
    """`Generator.integers`, with numbers as u64. A narrow range has at most 2**32 values.

    An empty range gives `low`.
    """


def _plan_bits(builder: Builder, state: Tensor, size: int) -> Tensor:
    return draw(builder, state, (size,), U64)


@builtin(_plan_bits, _SHADER, listed=False)
def random_bits(state: Input, size: int, *, out: Buffer | None = None) -> Buffer:
    """A vector of u64."""

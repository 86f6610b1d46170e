"""Roots of unity, as formulas. The device computes them, so a run uploads no table."""

import math
from fractions import Fraction
from functools import lru_cache

import numpy as np

from wgrt.dtypes import C64, C128, F32, U32, DType, part_of
from wgrt.planning.builder import Builder
from wgrt.planning.formulas import Apply, Code, Formula, Index, scalar
from wgrt.planning.tensor import Tensor
from wgrt.planning.views import View

_QUARTER_TURN = Fraction("1.57079632679489661923132169163975144209858469968755")
# The bits of a step's head. Its product with a count of steps then fits a significand.
_HEAD_BITS = {C64: 12, C128: 22}
_TURN = {
    C64: Code(
        "turn_C64({0}, {1}, {2}, {3}, {4})",
        ("fourier/turn T=f32 C=C64 L=unroll M=fma", "math/f32_trigonometry"),
    ),
    C128: Code(
        "turn_C128({0}, {1}, {2}, {3}, {4})",
        ("fourier/turn T=F64 C=C128 L=unroll_if_quick M=step_F64", "math/f64_trigonometry"),
    ),
}
_SQUARE_MODULO = Code("square_modulo({0}, {1}, vec2({2}, {3}))", ("fourier/square",))


def turn(steps: Formula, order: int, dtype: DType) -> Formula:
    """exp(-2 pi i steps / order), for u32 `steps` under the order."""
    step, part = _QUARTER_TURN / order, part_of(dtype)
    fraction, exponent = math.frexp(step)
    head = math.ldexp(round(fraction * 2 ** _HEAD_BITS[dtype]), exponent - _HEAD_BITS[dtype])
    tail = float(step - Fraction(head))
    numbers = scalar(order, U32), scalar(4 / order, F32), scalar(head, part), scalar(tail, part)
    return Apply(_TURN[dtype], (steps, *numbers), dtype)


def _roots(order: int, dtype: DType) -> Formula:
    return turn(Index((View.of((order,)),)), order, dtype)


class Tables:
    """The roots that the launches of one task load. A table is filled before its first use."""

    def __init__(self, builder: Builder, dtype: DType) -> None:
        self._builder, self._dtype = builder, dtype
        self._filled: dict[tuple[int, int], Tensor] = {}

    def in_memory(self, order: int, count: int) -> Tensor:
        """The first `count` roots of that order."""
        if (order, count) not in self._filled:
            self._filled[order, count] = self._builder.evaluate(_roots(order, self._dtype), [count])
        return self._filled[order, count]

    def for_each_element(self, order: int, count: int) -> Formula:
        """The same for a shader that takes about one for each element that it moves.

        It computes them as it goes, which costs less than loading them, unless f64 is slow.
        """
        target = self._builder.target
        is_quick = self._dtype == C64 or (target.software and target.native_f64)
        return _roots(order, self._dtype) if is_quick else self.in_memory(order, count)


def chirp(length: int, dtype: DType) -> Formula:
    """exp(-pi i k^2 / length), for k under the length."""
    high, low = divmod(2**64 // (2 * length), 2**32)
    numbers = (scalar(each, U32) for each in (2 * length, low, high))
    steps = Apply(_SQUARE_MODULO, (Index((View.of((length,)),)), *numbers), U32)
    return turn(steps, 2 * length, dtype)


@lru_cache(256)
def roots_as_words(order: int, dtype: DType) -> list[list[int]]:
    """The few roots inside one butterfly, for a uniform."""
    values = np.array([_exact_root(k, order) for k in range(order)], dtype)
    words: list[list[int]] = values.view(U32).reshape(order, -1).tolist()
    return words


def _exact_root(k: int, order: int) -> complex:
    """To first order in what the angle loses as a float."""
    quadrant = round(4 * k / order)
    angle = _QUARTER_TURN * Fraction(quadrant * order - 4 * k, order)
    cosine, sine, lost = math.cos(angle), math.sin(angle), float(angle - Fraction(float(angle)))
    return complex(cosine - lost * sine, sine + lost * cosine) * (1, -1j, -1, 1j)[quadrant % 4]

"""The kernels of `xp.fft`. Each axis of a transform is one task."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from wgrt.core import hostdata
from wgrt.core.buffer import Buffer
from wgrt.core.builtin import Input, builtin
from wgrt.dtypes import BOOL, C64, F64, I32, U32, DType, part_of
from wgrt.errors import ArgumentError, DTypeError, ShapeError
from wgrt.ops import rules
from wgrt.ops.elementwise.rows import apply
from wgrt.ops.fourier import real
from wgrt.ops.fourier.lines import TABLES, Lines
from wgrt.ops.fourier.passes import Direction
from wgrt.ops.fourier.transforms import Transformer
from wgrt.planning.builder import Builder
from wgrt.planning.casts import cast
from wgrt.planning.formulas import Formula, Index, pad, scalar, select
from wgrt.planning.operations import Output
from wgrt.planning.tensor import Tensor
from wgrt.planning.transposing import is_scattered
from wgrt.planning.views import View
from wgrt.spec import MAX_ELEMENTS, Shape

_SHADERS = ("fourier/tiles", "fourier/registers", "fourier/sums")
# The power of the length that each norm divides a forward transform by. Its inverse has the rest.
_NORMS = {"backward": 0.0, "ortho": 0.5, "forward": 1.0}


class _Step(NamedTuple):
    """The transform of `length` points along one axis."""

    axis: int
    length: int
    direction: Direction


def _steps(
    shape: Shape, s: Any, axes: Any, norm: Any, is_inverse: bool, is_halved: bool = False
) -> list[_Step]:
    """With `is_halved`, the last of the axes holds half of a spectrum."""
    power = _NORMS["backward" if norm is None else rules.one_of(norm, "norm", tuple(_NORMS))]
    if axes is None:
        axes = range(-len(shape if s is None else s), 0)
    axes = [rules.axis_of(each, shape) for each in axes]
    lengths = [shape[each] for each in axes]
    if is_halved and axes:
        lengths[-1] = 2 * lengths[-1] - 2
    if s is not None:
        if len(s) != len(axes):
            raise ShapeError(f"s has {len(s)} lengths, and axes has {len(axes)}")
        given = [rules.integer(each, "each of s") for each in s]
        if any(n < 1 and n != -1 for n in given):
            raise ArgumentError(f"each of s must be at least 1, or -1 for all of an axis, not {s}")
        lengths = [whole if n == -1 else n for n, whole in zip(given, lengths, strict=True)]
    steps = []
    for axis, length in zip(axes, lengths, strict=True):
        if length < 1:
            raise ShapeError(f"axis {axis} of shape {shape} gives a transform of no points")
        # Any longer is refused as an array, and may be no float.
        scale = math.pow(min(length, MAX_ELEMENTS), power - 1 if is_inverse else -power)
        steps.append(_Step(axis, length, Direction(is_inverse, scale)))
    return steps


def _complex_dtype(x: Tensor) -> DType:
    return np.promote_types(rules.numpy_dtype(x, 0.0), C64)


def _add_task(
    builder: Builder, x: Tensor, step: _Step, from_real: bool = False, to_real: bool = False
) -> Tensor:
    (axis, length, direction), dtype = step, _complex_dtype(x)
    half, given = length // 2 + 1, Lines(*rules.split_at(x.shape, axis))
    shape = (*x.shape[:axis], half if from_real else length, *x.shape[axis + 1 :])
    result = builder.new(shape, part_of(dtype) if to_real else dtype)
    if not (x.size and result.size):
        builder.store(scalar(0, result.dtype), result)
        return result
    values = cast(x, part_of(dtype) if from_real else dtype)
    resized = pad(values, given.at(range(half if to_real else length)), scalar(0, values.dtype))
    method = real.to_spectrum if from_real else real.from_spectrum if to_real else Transformer.store
    expand = partial(_expand, method, dtype, direction, given.with_length(length))
    builder.task(expand, Output.to(result), {"x": resized}, _takes_head, own_bindings=TABLES)
    return result


def _takes_head(name: str, head: Formula) -> bool:
    return not is_scattered(head)


def _expand(
    method: Callable[[Transformer, Direction, Formula, Lines, Output], None],
    dtype: DType,
    direction: Direction,
    lines: Lines,
    builder: Builder,
    output: Output,
    x: Formula,
) -> None:
    method(Transformer(builder, dtype), direction, x, lines, output)


def _along_each(builder: Builder, x: Tensor, steps: list[_Step]) -> Tensor:
    for step in reversed(steps):
        x = _add_task(builder, x, step)
    return x


def _plan_fftn(
    builder: Builder, x: Tensor, s: Any, axes: Any, norm: Any, is_inverse: bool
) -> Tensor:
    if steps := _steps(x.shape, s, axes, norm, is_inverse):
        return _along_each(builder, x, steps)
    return builder.evaluate(cast(x, _complex_dtype(x)), x.shape)


@builtin(_plan_fftn, *_SHADERS, listed=False)
def fftn(
    x: Input,
    s: Shape | None = None,
    axes: Shape | None = None,
    norm: str | None = "backward",
    is_inverse: bool = False,
    *,
    out: Buffer | None = None,
) -> Buffer:
    """`xp.fft.fftn` and `ifftn`."""


def _real_step(x: Tensor, steps: list[_Step]) -> _Step:
    if not steps:
        raise ShapeError(f"a real transform needs an axis, and got none of shape {x.shape}")
    return steps[-1]


def _plan_rfftn(
    builder: Builder, x: Tensor, s: Any, axes: Any, norm: Any, is_inverse: bool
) -> Tensor:
    if x.dtype.kind == "c":
        raise DTypeError(f"x must be real, not {x.dtype}; pass x.real, or use a complex transform")
    steps = _steps(x.shape, s, axes, norm, is_inverse)
    spectra = _add_task(builder, x, _real_step(x, steps), from_real=True)
    return _along_each(builder, spectra, steps[:-1])


@builtin(_plan_rfftn, "fourier/halves", *_SHADERS, listed=False)
def rfftn(
    x: Input,
    s: Shape | None = None,
    axes: Shape | None = None,
    norm: str | None = "backward",
    is_inverse: bool = False,
    *,
    out: Buffer | None = None,
) -> Buffer:
    """`xp.fft.rfftn`, and `ihfft`, which is an inverse transform of real values."""


def _plan_irfftn(
    builder: Builder, x: Tensor, s: Any, axes: Any, norm: Any, is_inverse: bool
) -> Tensor:
    steps = _steps(x.shape, s, axes, norm, is_inverse, is_halved=True)
    last = _real_step(x, steps)
    return _add_task(builder, _along_each(builder, x, steps[:-1]), last, to_real=True)


@builtin(_plan_irfftn, "fourier/halves", *_SHADERS, listed=False)
def irfftn(
    x: Input,
    s: Shape | None = None,
    axes: Shape | None = None,
    norm: str | None = "backward",
    is_inverse: bool = True,
    *,
    out: Buffer | None = None,
) -> Buffer:
    """`xp.fft.irfftn`, and `hfft`, which is a forward transform to real values."""


def _plan_frequencies(builder: Builder, n: Any, d: Any, dtype: DType, is_halved: bool) -> Tensor:
    n, spacing = rules.integer(n, "n", least=1), float(hostdata.as_scalar(d, F64, "d"))
    if not spacing:
        raise ArgumentError("d must not be zero")
    if dtype.kind != "f":
        raise DTypeError(f"dtype must be a real float, not {dtype}")
    result = builder.new([n // 2 + 1 if is_halved else n], dtype)
    cycles: Formula = Index((View.of(result.shape),))
    if not is_halved:
        is_positive = Index((View.of(((n + 1) // 2,)).select([range(n)]),), BOOL)
        cycles = select(is_positive, cycles, apply("sub", cycles, scalar(n, U32)))
    unit = scalar(1 / (n * spacing), F64)
    builder.store(cast(apply("mul", cast(cast(cycles, I32), F64), unit), dtype), result)
    return result


@builtin(_plan_frequencies, "elementwise", inputs=0, listed=False)
def frequencies(
    n: int, d: float, dtype: DType, is_halved: bool, *, out: Buffer | None = None
) -> Buffer:
    """`xp.fft.fftfreq` and `rfftfreq`. They are computed in f64, as NumPy's are."""

"""The kernels of `xp.fft`. Each axis of a transform is one task."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from wgrt.core import hostdata
from wgrt.core.buffer import Buffer
from wgrt.core.builtin import Input, builtin
from wgrt.dtypes import BOOL, C64, F64, I32, U32, DType, part_of
from wgrt.errors import ArgumentError, DTypeError, ShapeError
from wgrt.ops import rules
from wgrt.ops.elementwise.rows import apply
from wgrt.ops.fourier import real, transforms
from wgrt.ops.fourier.lines import TABLES, Lines
from wgrt.ops.fourier.passes import Direction
from wgrt.planning.builder import Builder
from wgrt.planning.casts import cast
from wgrt.planning.formulas import Argument, Formula, Index, pad, scalar, select
from wgrt.planning.operations import Output
from wgrt.planning.tensor import Tensor
from wgrt.planning.transposing import is_scattered
from wgrt.planning.views import View
from wgrt.spec import Shape

_SHADERS = ("fourier/tiles", "fourier/registers", "fourier/sums")
# The power of the length that each norm divides a forward transform by. Its inverse has the rest.
_NORMS = {"backward": 0.0, "ortho": 0.5, "forward": 1.0}
_Method = Callable[[Builder, Any, Formula, Lines, Output], None]


def _scale(length: int, norm: Any, is_inverse: bool) -> float:
    power = _NORMS["backward" if norm is None else rules.one_of(norm, "norm", tuple(_NORMS))]
    return math.pow(length, power - 1 if is_inverse else -power)


def _axes_and_lengths(
    shape: Shape, s: Any, axes: Any, is_halved: bool = False
) -> list[tuple[int, int]]:
    """With `is_halved`, the last of the axes holds half of a spectrum."""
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
    for axis, length in zip(axes, lengths, strict=True):
        if length < 1:
            raise ShapeError(f"axis {axis} of shape {shape} gives a transform of no points")
    return list(zip(axes, lengths, strict=True))


def _complex_dtype(x: Tensor) -> DType:
    return np.promote_types(rules.numpy_dtype(x, 0.0), C64)


def _resized(x: Tensor, axis: int, length: int, dtype: DType) -> Formula:
    """Cut short along `axis`, or padded with zeros."""
    view = Lines(*rules.split_at(x.shape, axis)).at(range(length))
    return pad(cast(x, dtype), view, scalar(0, dtype))


def _new_like(builder: Builder, x: Tensor, axis: int, length: int, dtype: DType) -> Tensor:
    return builder.new((*x.shape[:axis], length, *x.shape[axis + 1 :]), dtype)


def _add_task(
    builder: Builder, method: _Method, setting: Any, x: Formula, lines: Lines, output: Output
) -> None:
    builder.task(
        partial(_expand, method, setting, lines),
        output,
        {"x": x},
        lambda name, head: not is_scattered(head),
        own_bindings=TABLES,
    )


def _expand(
    method: _Method, setting: Any, lines: Lines, builder: Builder, output: Output, x: Formula
) -> None:
    method(builder, setting, x, lines, output)


def _lines(x: Tensor, axis: int, length: int) -> Lines:
    return Lines(*rules.split_at(x.shape, axis)).with_length(length)


def _along_each(
    builder: Builder, x: Tensor, steps: list[tuple[int, int]], norm: Any, is_inverse: bool
) -> Tensor:
    dtype = _complex_dtype(x)
    for axis, length in reversed(steps):
        direction = Direction(is_inverse, _scale(length, norm, is_inverse))
        result = _new_like(builder, x, axis, length, dtype)
        values, lines = _resized(x, axis, length, dtype), _lines(x, axis, length)
        _add_task(builder, transforms.transform, direction, values, lines, Output.to(result))
        x = result
    return x


def _plan_fftn(
    builder: Builder, x: Tensor, s: Any, axes: Any, norm: Any, is_inverse: bool
) -> Tensor:
    if steps := _axes_and_lengths(x.shape, s, axes):
        return _along_each(builder, x, steps, norm, is_inverse)
    _scale(1, norm, is_inverse)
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


def _real_steps(x: Tensor, s: Any, axes: Any, is_halved: bool) -> list[tuple[int, int]]:
    if steps := _axes_and_lengths(x.shape, s, axes, is_halved):
        return steps
    raise ShapeError(f"a real transform needs an axis, and got none of shape {x.shape}")


def _plan_rfftn(
    builder: Builder, x: Tensor, s: Any, axes: Any, norm: Any, is_inverse: bool
) -> Tensor:
    if x.dtype.kind == "c":
        raise DTypeError(f"x must be real, not {x.dtype}; use fft, or x.real")
    (*others, (axis, length)), dtype = _real_steps(x, s, axes, False), _complex_dtype(x)
    result = _new_like(builder, x, axis, length // 2 + 1, dtype)
    output = Output(
        result, transforms.conjugate(Argument(dtype)) if is_inverse else Argument(dtype)
    )
    values, scale = _resized(x, axis, length, part_of(dtype)), _scale(length, norm, is_inverse)
    _add_task(builder, real.to_spectrum, scale, values, _lines(x, axis, length), output)
    return _along_each(builder, result, others, norm, is_inverse)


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
    (*others, (axis, length)), dtype = _real_steps(x, s, axes, True), _complex_dtype(x)
    spectra = _along_each(builder, x, others, norm, is_inverse)
    result = _new_like(builder, spectra, axis, length, part_of(dtype))
    values, scale = (
        _resized(spectra, axis, length // 2 + 1, dtype),
        _scale(length, norm, is_inverse),
    )
    values = values if is_inverse else transforms.conjugate(values)
    lines = _lines(spectra, axis, length)
    _add_task(builder, real.from_spectrum, scale, values, lines, Output.to(result))
    return result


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

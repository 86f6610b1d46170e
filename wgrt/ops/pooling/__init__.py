"""The largest and the mean of each window of an image."""

from collections.abc import Sequence
from typing import Any, Literal

from wgrt.core.buffer import Buffer
from wgrt.core.builtin import Input, builtin
from wgrt.dtypes import U32, DType, accumulator_of
from wgrt.errors import ArgumentError, ShapeError
from wgrt.ops import rules, sliding
from wgrt.ops.elementwise.rows import OPERATIONS
from wgrt.ops.pooling.passes import SHADERS, Sweep, pool
from wgrt.ops.reduction.passes import extreme, summing
from wgrt.planning.builder import Builder
from wgrt.planning.casts import cast
from wgrt.planning.formulas import Apply, Argument, Code, Formula, Index, scalar
from wgrt.planning.tensor import Tensor
from wgrt.planning.views import View, axis
from wgrt.spec import Shape

# How many of the {1} positions from {0} lie from {2} and before {3}.
_OVERLAP = Code("min({0} + {1}, {3}) - max({0}, {2})")


def _plan_max_pool2d(builder: Builder, x: Tensor, **arguments: Any) -> Tensor:
    rules.require_kind(x.dtype, "x", "fiu")
    sweeps, _ = _sweeps(x, **arguments)
    return pool(builder, x, x.shape[:2], sweeps, extreme(x.dtype, largest=True), Argument(x.dtype))


def _plan_avg_pool2d(
    builder: Builder, x: Tensor, count_include_pad: Any, **arguments: Any
) -> Tensor:
    rules.require_kind(x.dtype, "x", "f")
    sweeps, padded = _sweeps(x, dilation=1, **arguments)
    if rules.flag(count_include_pad, "count_include_pad"):
        counted = [range(length) for length in padded]
    else:
        counted = [range(each.slide.before, each.slide.before + each.length) for each in sweeps]
    dtype = accumulator_of(x.dtype)
    divisors = _divisors(x.shape[0] * x.shape[1], sweeps, counted, dtype)
    mean = cast(OPERATIONS["div"](Argument(dtype), divisors), x.dtype)
    return pool(builder, cast(x, dtype), x.shape[:2], sweeps, summing(dtype), mean)


def _sweeps(
    x: Tensor, kernel_size: Any, stride: Any, padding: Any, dilation: Any, ceil_mode: Any
) -> tuple[list[Sweep], Shape]:
    """Checks a call. Gives how the window goes down and across, and the size with the padding."""
    sliding.require_images(x)
    size, taps = x.shape[2:], sliding.integers(kernel_size, "kernel_size", 1)
    rounds_up = rules.flag(ceil_mode, "ceil_mode")
    stride = kernel_size if stride is None else stride
    slides, spans, padded = sliding.geometry(size, taps, stride, padding, dilation)
    if 0 in size:
        raise ShapeError(f"x of shape {x.shape} has no pixels to pool")
    sweeps = []
    for length, count, slide, span, extent in zip(size, taps, slides, spans, padded, strict=True):
        if max(slide.before, extent - length - slide.before) >= span:
            raise ArgumentError(
                f"padding {padding} must be less than the window of {spans[0]}x{spans[1]} pixels"
            )
        outputs = (extent - span) // slide.stride + 1
        # The window that hangs over the end must still start on the image, or before it.
        hangs_over = (extent - span) % slide.stride != 0
        if rounds_up and hangs_over and outputs * slide.stride < slide.before + length:
            outputs += 1
        if outputs < 1:
            raise ShapeError(
                f"the window spans {spans[0]}x{spans[1]} pixels, and x of shape {x.shape} has "
                f"only {padded[0]}x{padded[1]} with its padding"
            )
        sweeps.append(Sweep(length, outputs, count, slide))
    return sweeps, padded


def _divisors(
    planes: int, sweeps: Sequence[Sweep], counted: Sequence[range], dtype: DType
) -> Formula:
    """How many taps of each window lie in the `counted` rows and columns of the padded image."""
    down, across = sweeps
    if all(
        own.start == 0 and (sweep.outputs - 1) * sweep.slide.stride + sweep.taps <= own.stop
        for sweep, own in zip(sweeps, counted, strict=True)
    ):
        return scalar(float(down.taps * across.taps), dtype)

    def overlap(sweep: Sweep, own: range, strides: tuple[int, int]) -> Formula:
        starts = View((axis(planes, 0), *map(axis, (down.outputs, across.outputs), strides)))
        bounds = (scalar(each, U32) for each in (sweep.taps, own.start, own.stop))
        return cast(Apply(_OVERLAP, (Index((starts,)), *bounds), U32), dtype)

    rows = overlap(down, counted[0], (down.slide.stride, 0))
    return OPERATIONS["mul"](rows, overlap(across, counted[1], (0, across.slide.stride)))


@builtin(_plan_max_pool2d, *SHADERS)
def max_pool2d(
    x: Input,
    kernel_size: int | Sequence[int],
    stride: int | Sequence[int] | None = None,
    padding: int | Sequence[int] | Literal["same", "valid"] = 0,
    dilation: int | Sequence[int] = 1,
    ceil_mode: bool = False,
    *,
    out: Buffer | None = None,
) -> Buffer:
    """The largest element of each window of `x`, which is `(N, C, H, W)`. NaN wins.

    `x` holds floats or integers. `kernel_size`, `stride` and `dilation` are an integer or `(rows,
    columns)`, and the stride is by default the kernel's size. `padding` is given as for `conv2d`
    and must be less than the window. It holds `-inf`, or the least integer. With `ceil_mode` a
    last window may hang over the end, if it starts before the image ends.
    """


@builtin(_plan_avg_pool2d, *SHADERS)
def avg_pool2d(
    x: Input,
    kernel_size: int | Sequence[int],
    stride: int | Sequence[int] | None = None,
    padding: int | Sequence[int] | Literal["same", "valid"] = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    *,
    out: Buffer | None = None,
) -> Buffer:
    """The mean of each window of `x`, which is `(N, C, H, W)`.

    `x` is f16, f32 or f64; f16 is summed in f32. The windows are those of `max_pool2d`. Padding
    counts as zeros, or without `count_include_pad` not at all. What hangs over the end with
    `ceil_mode` never counts. A `kernel_size` of `x.shape[2:]` gives the mean of each channel.
    """

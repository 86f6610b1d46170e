"""Two-dimensional convolution: its arguments, and its blocks past the binding limit."""

import math
from collections.abc import Sequence
from typing import Any, Literal

from wgrt.core.buffer import Buffer
from wgrt.core.builtin import Input, builtin
from wgrt.dtypes import DType
from wgrt.errors import ArgumentError, LimitError, ShapeError
from wgrt.ops import blocks, products, rules
from wgrt.ops.convolution.methods import SHADERS, Axis, Convolution, convolve
from wgrt.planning.builder import Builder
from wgrt.planning.tensor import Tensor
from wgrt.spec import ceil_div

# Coordinates are u32, and those in the padding must not wrap all the way round.
_MAX_EXTENT = 2**31


def _plan_conv2d(
    builder: Builder,
    x: Tensor,
    w: Tensor,
    bias: Tensor | None,
    stride: Any,
    padding: Any,
    dilation: Any,
    groups: Any,
) -> Tensor:
    groups = rules.integer(groups, "groups", 1)
    _check_operands(x, w, bias, groups)
    strides, dilations = _integers(stride, "stride", 1), _integers(dilation, "dilation", 1)
    spans = [(taps - 1) * apart + 1 for taps, apart in zip(w.shape[2:], dilations, strict=True)]
    pads = _pads(padding, x.shape[2:], spans, strides)
    padded = tuple(x.shape[2 + axis] + pads[axis] + pads[2 + axis] for axis in (0, 1))
    if max(*padded, *strides, *dilations) >= _MAX_EXTENT:
        raise LimitError(
            f"the padded size {padded}, stride {stride} and dilation {dilation} must be under 2**31"
        )
    if padded[0] < spans[0] or padded[1] < spans[1]:
        raise ShapeError(
            f"w of shape {w.shape} spans {spans[0]}x{spans[1]} pixels, and x of shape {x.shape} "
            f"has only {padded[0]}x{padded[1]} with its padding"
        )
    size = [(padded[axis] - spans[axis]) // strides[axis] + 1 for axis in (0, 1)]
    dtype = rules.result_dtype(*(tensor for tensor in (x, w, bias) if tensor is not None))
    images, filters = x.shape[0], w.shape[0] // groups
    result = builder.new((images, w.shape[0], *size), dtype)
    convolution = Convolution(
        x.reshape(images, groups, w.shape[1], *x.shape[2:]),
        w.reshape(groups, filters, *w.shape[1:]),
        None if bias is None else bias.reshape(groups, filters),
        Axis(strides[0], dilations[0], pads[0]),
        Axis(strides[1], dilations[1], pads[1]),
        products.accumulator_of(dtype),
    )
    if result.size:
        _convolve_in_blocks(builder, convolution, result.reshape(images, groups, filters, *size))
    return result


def _check_operands(x: Tensor, w: Tensor, bias: Tensor | None, groups: int) -> None:
    for name, tensor in (("x", x), ("w", w), ("bias", bias)):
        if tensor is not None:
            rules.require_float(tensor, name)
    if x.ndim != 4:
        raise ShapeError(f"x must be (images, channels, height, width), not {x.shape}")
    if w.ndim != 4 or 0 in w.shape[2:]:
        raise ShapeError(f"w must be (filters, channels, height, width) with taps, not {w.shape}")
    if x.shape[1] != w.shape[1] * groups:
        raise ShapeError(
            f"x of shape {x.shape} has {x.shape[1]} channels, and w of shape {w.shape} with "
            f"groups={groups} takes {w.shape[1] * groups}"
        )
    if w.shape[0] % groups:
        raise ShapeError(f"the {w.shape[0]} filters of w do not divide into {groups} groups")
    if bias is not None and bias.shape != w.shape[:1]:
        raise ShapeError(f"bias must have shape {w.shape[:1]}, one per filter, not {bias.shape}")


def _integers(value: Any, name: str, least: int, counts: Sequence[int] = (2,)) -> list[int]:
    values = value if isinstance(value, tuple | list) else (value, value)
    if len(values) not in counts:
        wanted = " or ".join(map(str, counts))
        raise ArgumentError(f"{name} must be an integer or {wanted} of them, not {value!r}")
    return [rules.integer(each, name, least) for each in values]


def _pads(
    padding: Any, size: Sequence[int], spans: Sequence[int], strides: Sequence[int]
) -> list[int]:
    """Top, left, bottom and right."""
    if not isinstance(padding, str):
        pads = _integers(padding, "padding", 0, (2, 4))
        return pads * (4 // len(pads))
    if rules.one_of(padding, "padding", ["same", "valid"]) == "valid":
        return [0] * 4
    totals = [
        max((ceil_div(length, stride) - 1) * stride + span - length, 0)
        for length, span, stride in zip(size, spans, strides, strict=True)
    ]
    return [total // 2 for total in totals] + [total - total // 2 for total in totals]


def _convolve_in_blocks(builder: Builder, whole: Convolution, y: Tensor) -> None:
    x, w, bias, down, across, accumulator = whole
    y_axes = ("images", "groups", "filters", "rows", "columns")
    w_axes = ("groups", "filters", "channels", "taps_y", "taps_x")
    lengths = dict(zip(y_axes + w_axes[2:], y.shape + w.shape[2:], strict=True))
    # Cuts that copy nothing come first, and then strips of rows.
    outer = {"images": 1, "groups": 1, "rows": 8, "columns": 512}
    summed = {"channels": 512, "taps_y": 512, "taps_x": 512}

    def needs(block: blocks.Lengths) -> list[blocks.Need]:
        def nbytes(*names: str) -> int:
            return math.prod(block[name] for name in names) * accumulator.itemsize

        height = min(down.extent(block["rows"], block["taps_y"]), x.shape[3])
        width = min(across.extent(block["columns"], block["taps_x"]), x.shape[4])
        slices = ceil_div(math.prod(block[name] for name in summed), products.MAX_DEPTH)
        return [
            blocks.Need(nbytes(*w_axes), {"groups": 1, "filters": 512, **summed}),
            blocks.Need(nbytes("images", "groups", "channels") * height * width, outer | summed),
            blocks.Need(nbytes(*y_axes) * max(slices, 1), outer | {"filters": 512}),
        ]

    def compute(block: blocks.Block, dtype: DType) -> Tensor:
        rows, block_down = down.cut(x.shape[3], block["rows"], block["taps_y"])
        columns, block_across = across.cut(x.shape[4], block["columns"], block["taps_x"])
        x_ranges = [block["images"], block["groups"], block["channels"], rows, columns]
        w_ranges = [block[name] for name in w_axes]
        is_first = not any(block[name].start for name in summed)
        part = builder.new((len(block[name]) for name in y_axes), dtype)
        convolution = Convolution(
            blocks.cut(builder, x, x_ranges),
            blocks.cut(builder, w, w_ranges),
            blocks.cut(builder, bias, w_ranges[:2]) if bias is not None and is_first else None,
            block_down,
            block_across,
            accumulator,
        )
        convolve(builder, convolution, part)
        return part

    steps = blocks.block_lengths(builder.target, lengths, needs) if x.size else lengths
    # Pixels that no output reads are not among the needs, so they may have to be cut off.
    if steps == lengths and x.nbytes <= blocks.largest_binding(builder.target):
        convolve(builder, whole, y)
    else:
        blocks.compute_in_blocks(builder, y, lengths, steps, accumulator, compute)


@builtin(_plan_conv2d, *SHADERS, inputs=3)
def conv2d(
    x: Input,
    w: Input,
    bias: Input | None = None,
    stride: int | Sequence[int] = 1,
    padding: int | Sequence[int] | Literal["same", "valid"] = 0,
    dilation: int | Sequence[int] = 1,
    groups: int = 1,
    *,
    out: Buffer | None = None,
) -> Buffer:
    """Slides the filters `w` over the images `x`, unflipped, as neural networks do.

    `x` is `(N, C, H, W)`, `w` is `(F, C / groups, KH, KW)` and `bias` is `(F,)`. The result is
    `(N, F, OH, OW)`. They are f16, f32 or f64 and promote; f16 is summed in f32.

    `stride` and `dilation` are an integer or `(rows, columns)`. `padding` adds zeros. It is an
    integer, `(rows, columns)`, `(top, left, bottom, right)`, `"valid"` for none, or `"same"` for
    `OH = ceil(H / stride)`, with an odd row or column of padding last. In a traced pipeline,
    elementwise kernels on the result join its last dispatch, unless the result is near the
    device's binding limit.
    """

"""Two-dimensional convolution: as a matrix product, or by sliding windows."""

import math
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from wgrt.core.buffer import Buffer
from wgrt.core.builtin import Input, builtin
from wgrt.errors import ArgumentError, LimitError, ShapeError
from wgrt.ops import blocks, products, rules
from wgrt.planning.builder import Builder
from wgrt.planning.operations import Zero
from wgrt.planning.tensor import WGSL_TYPE, Formula, Tensor, broadcast, converted
from wgrt.spec import DType, ceil_div

__all__ = ["conv2d"]

# Coordinates are u32, and those in the padding must not wrap all the way round.
_MAX_EXTENT = 2**31


class _Axis(NamedTuple):
    """How the kernel moves along the rows or the columns."""

    stride: int
    dilation: int
    # The padding before the first pixel.
    before: int

    def extent(self, outputs: int, taps: int) -> int:
        return (outputs - 1) * self.stride + (taps - 1) * self.dilation + 1

    def cut(self, length: int, outputs: range, taps: range) -> tuple[range, "_Axis"]:
        """The pixels that some outputs read with some taps, and how the kernel moves on them."""
        first = outputs.start * self.stride + taps.start * self.dilation - self.before
        pixels = range(max(first, 0), min(first + self.extent(len(outputs), len(taps)), length))
        return pixels, self._replace(before=pixels.start - first)


class _Convolution(NamedTuple):
    x: Tensor  # (images, groups, channels, height, width)
    w: Tensor  # (groups, filters, channels, taps down, taps across)
    bias: Tensor | None  # (groups, filters)
    down: _Axis
    across: _Axis
    accumulator: DType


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
    convolution = _Convolution(
        x.reshape(images, groups, w.shape[1], *x.shape[2:]),
        w.reshape(groups, filters, *w.shape[1:]),
        None if bias is None else bias.reshape(groups, filters),
        _Axis(strides[0], dilations[0], pads[0]),
        _Axis(strides[1], dilations[1], pads[1]),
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


def _convolve_in_blocks(builder: Builder, whole: _Convolution, y: Tensor) -> None:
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
        convolution = _Convolution(
            blocks.cut(builder, x, x_ranges),
            blocks.cut(builder, w, w_ranges),
            blocks.cut(builder, bias, w_ranges[:2]) if bias is not None and is_first else None,
            block_down,
            block_across,
            accumulator,
        )
        _convolve(builder, convolution, part)
        return part

    steps = blocks.block_lengths(builder, lengths, needs) if x.size else lengths
    if steps == lengths:
        _convolve(builder, whole, y)
    else:
        blocks.compute_in_blocks(builder, y, lengths, steps, accumulator, compute)


def _convolve(builder: Builder, convolution: _Convolution, y: Tensor) -> None:
    x, w, bias, down, across, accumulator = convolution
    biases: Formula | None = None
    if bias is not None:
        biases = broadcast(bias.reshape(*bias.shape, 1, 1), y.shape)
    if not x.size:
        if biases is None:
            builder.add(Zero(y))
        else:
            builder.store(converted(biases, y.dtype), y)
        return
    images, groups, filters, out_height, out_width = y.shape
    depth, pixels = math.prod(w.shape[2:]), out_height * out_width
    geometry = {
        "height": x.shape[3],
        "width": x.shape[4],
        "out_width": out_width,
        "taps_y": w.shape[3],
        "taps_x": w.shape[4],
        "stride_y": down.stride,
        "stride_x": across.stride,
        "dilation_y": down.dilation,
        "dilation_x": across.dilation,
        "top": down.before,
        "left": across.before,
    }
    is_pointwise = w.shape[3:] == (1, 1) and x.shape[3:] == y.shape[3:]
    is_pointwise &= all((axis.stride, axis.before) == (1, 0) for axis in (down, across))
    methods = ["product"]
    if not is_pointwise and depth <= products.MAX_DEPTH and pixels >= 32:
        methods.insert(0 if filters < (48 if builder.target.software else 16) else 1, "windows")
    if builder.choose("conv2d", [images * groups, filters, depth, pixels], methods) == "windows":
        _slide_windows(builder, convolution, y, geometry)
        return
    plane = math.prod(x.shape[2:])
    axes = [(images, 0, groups * plane), (groups, filters, plane)]
    patches = None if is_pointwise else geometry
    product = products.Product(w, x, filters, depth, pixels, axes, accumulator, biases, patches)
    products.multiply(builder, product, y)


def _slide_windows(
    builder: Builder, convolution: _Convolution, y: Tensor, geometry: dict[str, int]
) -> None:
    x, w, bias, _, across, accumulator = convolution
    images, groups, filters, out_height, out_width = y.shape
    is_software, is_64_bit = builder.target.software, accumulator.itemsize == 8
    shares_taps = w.shape[4] in (3, 5, 7) and across.dilation == 1 and across.stride <= 2
    taps, stride = (w.shape[4], across.stride) if shares_taps and not is_64_bit else (1, 1)
    own_filters = 1 if filters == 1 or is_64_bit else 4 if filters <= 4 else 8
    pixels = 8 if is_software and not is_64_bit else 4
    threads = 16 if is_software else 64
    inputs = {"x": x, "w": w} | ({} if bias is None else {"bias": bias})
    kind = WGSL_TYPE[accumulator]
    biased = "sum" if bias is None else f"add_{kind}(sum, load_bias(at))"
    runs = out_height * ceil_div(out_width, pixels)
    builder.launch(
        "conv2d/windows",
        grid=(ceil_div(runs, threads), ceil_div(filters, own_filters), images * groups),
        work=y.size * math.prod(w.shape[2:]),
        inputs={name: converted(tensor, accumulator) for name, tensor in inputs.items()},
        params={
            **geometry,
            "out_height": out_height,
            "groups": groups,
            "filters": filters,
            "channels": x.shape[2],
        },
        constants={
            "THREADS": threads,
            "FILTERS": own_filters,
            "PIXELS": pixels,
            "TAPS": taps,
            "STRIDE": stride,
        },
        types={"T": accumulator},
        definitions=products.run_storer("y", out_width % 4 == 0)
        + f"fn biased(sum: {kind}, at: u32) -> {kind} {{ return {biased}; }}",
        **products.final_output(builder.target, "y", y, accumulator),
    )


@builtin(_plan_conv2d, "conv2d/windows", "conv2d/patches", *products.SHADERS, inputs=3)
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
    elementwise kernels on the result join its last dispatch.
    """

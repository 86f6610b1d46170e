"""Plans a convolution that can be bound whole: as a matrix product, or by sliding windows."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

from wgrt.dtypes import DType
from wgrt.ops import products, tilings
from wgrt.planning.builder import Builder
from wgrt.planning.operations import Zero
from wgrt.planning.target import Target
from wgrt.planning.tensor import WGSL_TYPE, Formula, Tensor, as_divisor, broadcast, converted
from wgrt.spec import ceil_div, round_up

SHADERS = ("conv2d/windows", "conv2d/depthwise", "conv2d/held", "conv2d/patches", *products.SHADERS)
# For each number of taps across, the stretches that "held" keeps: about 64 weights' worth.
_HELD_LINES = {3: 24, 5: 12, 7: 8}


class Axis(NamedTuple):
    """How the kernel moves along the rows or the columns."""

    stride: int
    dilation: int
    # The padding before the first pixel.
    before: int

    def extent(self, outputs: int, taps: int) -> int:
        return (outputs - 1) * self.stride + (taps - 1) * self.dilation + 1

    def cut(self, length: int, outputs: range, taps: range) -> tuple[range, "Axis"]:
        """The pixels that some outputs read with some taps, and how the kernel moves on them."""
        first = outputs.start * self.stride + taps.start * self.dilation - self.before
        pixels = range(max(first, 0), min(first + self.extent(len(outputs), len(taps)), length))
        return pixels, self._replace(before=pixels.start - first)


class Convolution(NamedTuple):
    x: Tensor  # (images, groups, channels, height, width)
    w: Tensor  # (groups, filters, channels, taps down, taps across)
    bias: Tensor | None  # (groups, filters)
    down: Axis
    across: Axis
    accumulator: DType

    @property
    def depth(self) -> int:
        return math.prod(self.w.shape[2:])

    @property
    def geometry(self) -> dict[str, int]:
        return {
            "height": self.x.shape[3],
            "width": self.x.shape[4],
            "taps_y": self.w.shape[3],
            "taps_x": self.w.shape[4],
            "stride_y": self.down.stride,
            "stride_x": self.across.stride,
            "dilation_y": self.down.dilation,
            "dilation_x": self.across.dilation,
            "top": self.down.before,
            "left": self.across.before,
        }

    @property
    def shares_taps(self) -> bool:
        """Whether neighbouring outputs read much the same pixels, and the taps can be unrolled."""
        is_dense = self.across.dilation == 1 and self.across.stride <= 2
        return is_dense and self.w.shape[4] in _HELD_LINES and self.accumulator.itemsize == 4

    @property
    def is_one_square(self) -> bool:
        """Whether each filter is one dense square, which overlaps itself from row to row."""
        channels, taps_y, taps_x = self.w.shape[2:]
        is_dense = self.down.dilation == 1 and self.down.stride <= 2
        return self.shares_taps and is_dense and (channels, taps_y) == (1, taps_x)

    def is_matrix(self, y: Tensor) -> bool:
        """Whether the image is its own patches: under one tap, or under one place of the kernel."""
        size, taps, axes = self.x.shape[3:], self.w.shape[3:], (self.down, self.across)
        is_plain = all(axis == Axis(stride=1, dilation=1, before=0) for axis in axes)
        return is_plain and (taps, y.shape[3:]) in (((1, 1), size), (size, (1, 1)))


class _Sliding(NamedTuple):
    shader: str
    constants: Mapping[str, int | bool]
    # The filters of one workgroup.
    filters: int
    # The output rows of one invocation.
    band_rows: int = 1


def convolve(builder: Builder, convolution: Convolution, y: Tensor) -> None:
    """Fills `y`, which is (images, groups, filters, height, width)."""
    x, w, bias, _, _, accumulator = convolution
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
    depth, pixels = convolution.depth, out_height * out_width
    methods = _methods(builder.target, convolution, y)
    tunable = y.size * depth > tilings.TUNED_WORK or "depthwise" in methods
    method = builder.choose(
        "conv2d", [images * groups, filters, depth, pixels], [*methods], tunable
    )
    if sliding := methods[method]:
        _slide(builder, convolution, y, sliding)
        return
    plane = math.prod(x.shape[2:])
    axes = [(images, 0, groups * plane), (groups, filters, plane)]
    patches = None if convolution.is_matrix(y) else _patches(convolution, out_width)
    product = products.Product(w, x, filters, depth, pixels, axes, accumulator, biases, patches)
    products.multiply(builder, product, y)


def _patches(convolution: Convolution, out_width: int) -> dict[str, Any]:
    params = {**convolution.geometry, "out_width": out_width}
    return params | {name: as_divisor(params[name]) for name in ("out_width", "taps_y", "taps_x")}


def _methods(target: Target, convolution: Convolution, y: Tensor) -> dict[str, _Sliding | None]:
    """Those that can run, the default first."""
    _, groups, filters, out_height, out_width = y.shape
    depth, work, product = convolution.depth, y.size * convolution.depth, {"product": None}
    if convolution.is_matrix(y) or depth > products.MAX_DEPTH or out_height * out_width < 32:
        return {**product}
    windows = {"windows": _windows(target, convolution, filters)}
    if filters < 4 and convolution.is_one_square:
        depthwise = _depthwise(target, y)
        if depthwise.band_rows > 2:
            return {"depthwise": depthwise, **windows}
    if filters < 8:
        return {**windows}
    has_few_filters = filters < (48 if target.software else 16)
    methods = {**windows, **product} if has_few_filters else {**product, **windows}
    can_hold = tilings.has_scalar_loads(target) and target.native_i64 and convolution.shares_taps
    if not can_hold or filters < 12:
        return methods
    held = _held(convolution, filters)
    if groups * filters * _padded_depth(convolution, held) * 4 > target.max_binding:
        return methods
    is_large = work >= tilings.HELD_WORK
    return {"held": held, **methods} if is_large else {**methods, "held": held}


def _windows(target: Target, convolution: Convolution, filters: int) -> _Sliding:
    is_64_bit = convolution.accumulator.itemsize == 8
    own = 1 if filters == 1 or is_64_bit else 4 if filters <= 4 else 8
    constants = {
        "THREADS": 16 if target.software else 64,
        "PIXELS": 8 if target.software and not is_64_bit else 4,
        "FILTERS": own,
    }
    return _Sliding("windows", constants, own)


def _depthwise(target: Target, y: Tensor) -> _Sliding:
    out_height, out_width = y.shape[3:]
    threads, pixels, longest = (8, 8, 32) if target.software else (64, 4, 8)
    # Short bands load more, but a plane must still fill a workgroup.
    bands = max(ceil_div(out_height, longest), threads // ceil_div(out_width, pixels))
    constants = {"THREADS": threads, "PIXELS": pixels}
    return _Sliding("depthwise", constants, 1, ceil_div(out_height, bands))


def _held(convolution: Convolution, filters: int) -> _Sliding:
    taps = convolution.w.shape[4]
    all_lines = convolution.depth // taps
    lines = min(_HELD_LINES[taps], round_up(all_lines, 12))
    group_filters, carrying = tilings.carried_rows(filters, carries=all_lines > lines)
    return _Sliding("held", {"THREADS": 8, "PIXELS": 8, "LINES": lines, **carrying}, group_filters)


def _padded_depth(convolution: Convolution, held: _Sliding) -> int:
    return round_up(convolution.depth, held.constants["LINES"] * convolution.w.shape[4])


def _slide(builder: Builder, convolution: Convolution, y: Tensor, sliding: _Sliding) -> None:
    x, w, bias, _, across, accumulator = convolution
    images, groups, filters, out_height, out_width = y.shape
    taps, stride = (w.shape[4], across.stride) if convolution.shares_taps else (1, 1)
    depth = convolution.depth
    if sliding.shader == "held":
        depth = _padded_depth(convolution, sliding)
        w = products.padded(builder, w, convolution.depth, depth, accumulator)
    inputs = {"x": x, "w": w} | ({} if bias is None else {"bias": bias})
    kind = WGSL_TYPE[accumulator]
    biased = "sum" if bias is None else f"add_{kind}(sum, load_bias(at))"
    bands = ceil_div(out_height, sliding.band_rows)
    runs = bands * ceil_div(out_width, sliding.constants["PIXELS"])
    across_image = ceil_div(runs, sliding.constants["THREADS"])
    builder.launch(
        f"conv2d/{sliding.shader}",
        grid=(across_image, ceil_div(filters, sliding.filters), images * groups),
        work=y.size * depth,
        inputs={name: converted(tensor, accumulator) for name, tensor in inputs.items()},
        params={
            **convolution.geometry,
            "out_height": out_height,
            "out_width": out_width,
            "groups": groups,
            "filters": filters,
            "group_filters": sliding.filters,
            "band_rows": sliding.band_rows,
            "channels": x.shape[2],
            "depth": depth,
        },
        constants={**sliding.constants, "TAPS": taps, "STRIDE": stride},
        types={"T": accumulator},
        definitions=products.run_storer("y", out_width % 4 == 0)
        + f"fn biased(sum: {kind}, at: u32) -> {kind} {{ return {biased}; }}",
        **products.final_output(builder.target, "y", y, accumulator),
    )

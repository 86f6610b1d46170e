"""Plans a convolution that can be bound whole: as a matrix product, or by sliding windows."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

from wgrt.dtypes import DType
from wgrt.ops.elementwise.rows import apply
from wgrt.ops.linalg import products, tilings
from wgrt.ops.sliding import Slide
from wgrt.planning import splitting
from wgrt.planning.builder import Builder
from wgrt.planning.casts import cast
from wgrt.planning.formulas import Argument, Formula, leaves, only_views, view_of
from wgrt.planning.operations import Output
from wgrt.planning.target import Target
from wgrt.planning.tensor import Tensor
from wgrt.planning.views import View
from wgrt.spec import Shape, ceil_div, round_up

SHADERS = (
    *(f"conv2d/{name}" for name in ("windows", "depthwise", "held", "lanes", "patches")),
    *products.SHADERS,
)
# For each number of taps across, the stretches that "held" keeps: about 64 weights' worth.
_HELD_LINES = {3: 24, 5: 12, 7: 8}
# 48 would run 5% faster, and take a third longer to compile.
_DEEP_LINES = 32
_MOST_HELD_BYTES = 2**30
# Under this many multiply-adds, what "lanes" saves does not repay a shader for one kernel's shape.
_LANES_WORK = 2**22
# Each lane stores to a plane of its own. In a shallower sum, that loses more than "lanes" gains.
_LANES_DEPTH = 128
# Widening a weight as it is loaded takes a GPU an instruction for about every six pixels. From
# this many pixels, that is well over the cost of a trip through memory.
_MANY_PIXELS = 4096


class Convolution(NamedTuple):
    x: Shape  # (images, groups, channels, height, width)
    w: Shape  # (groups, filters, channels, taps down, taps across)
    y: Shape  # (images, groups, filters, height, width)
    down: Slide
    across: Slide
    accumulator: DType

    @property
    def depth(self) -> int:
        return math.prod(self.w[2:])

    @property
    def work(self) -> int:
        return math.prod(self.y) * self.depth

    @property
    def is_large(self) -> bool:
        """Whether a longer compile, or a dispatch that prepares an operand, can be repaid."""
        return self.work >= tilings.HELD_WORK

    @property
    def geometry(self) -> dict[str, int]:
        return {
            "height": self.x[3],
            "width": self.x[4],
            "out_height": self.y[3],
            "out_width": self.y[4],
            "taps_y": self.w[3],
            "taps_x": self.w[4],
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
        return is_dense and self.w[4] in _HELD_LINES and self.accumulator.itemsize == 4

    @property
    def is_one_square(self) -> bool:
        """Whether each filter is one dense square, which overlaps itself from row to row."""
        channels, taps_y, taps_x = self.w[2:]
        is_dense = self.down.dilation == 1 and self.down.stride <= 2
        return self.shares_taps and is_dense and (channels, taps_y) == (1, taps_x)

    @property
    def is_matrix(self) -> bool:
        """Whether the image is its own patches: under one tap, or under one place of the kernel."""
        size, taps, axes = self.x[3:], self.w[3:], (self.down, self.across)
        is_plain = all(axis == Slide(stride=1, dilation=1, before=0) for axis in axes)
        return is_plain and (taps, self.y[3:]) in (((1, 1), size), (size, (1, 1)))


class _Sliding(NamedTuple):
    shader: str
    constants: Mapping[str, int | bool]
    # The filters of one workgroup.
    filters: int
    # The output rows of one invocation.
    band_rows: int = 1

    def workgroups(self, height: int, width: int) -> int:
        """For one plane of the output."""
        bands = ceil_div(height, self.band_rows)
        if self.shader == "lanes":
            return bands * ceil_div(width, self.constants["SIDE"])
        runs = bands * ceil_div(width, self.constants["PIXELS"])
        return ceil_div(runs, self.constants["THREADS"])

    def pixels_made(self, height: int, width: int) -> int:
        """For one plane of the output, with those that lie past its edges."""
        if self.shader == "lanes":
            in_row = self.constants["SIDE"]
        else:
            in_row = self.constants["THREADS"] * self.constants["PIXELS"]
        return self.workgroups(height, width) * self.band_rows * in_row


def convolve(
    builder: Builder,
    convolution: Convolution,
    y: Output,
    x: Formula,
    w: Formula,
    bias: Formula | None,
) -> None:
    (images, groups, filters, out_height, out_width), dtype = convolution.y, convolution.accumulator
    depth, pixels = convolution.depth, out_height * out_width
    methods = _methods(builder.target, convolution, w.dtype)
    tunable = convolution.work > tilings.TUNED_WORK or "depthwise" in methods
    method = builder.choose(
        "conv2d", [images * groups, filters, depth, pixels], [*methods], tunable
    )
    sliding = methods[method]
    if _is_worth_copying(convolution, x, w, slides=sliding is not None):
        w = builder.evaluate(cast(w, dtype), convolution.w)
    if sliding:
        # Narrow elements that are stored one by one take atomics.
        shares_words = sliding.shader == "lanes" and y.place.dtype.itemsize < 4
        slide = _slide_then_finish if shares_words or sliding.constants.get("CARRIES") else _slide
        slide(builder, convolution, sliding, y, {"x": x, "w": w, "bias": bias})
        return
    if bias is not None:
        biases = view_of(bias, View.of((groups, filters, 1, 1)).broadcast(convolution.y))
        y = y.after(cast(apply("add", Argument(dtype), cast(biases, dtype)), y.dtype))
    plane = math.prod(convolution.x[2:])
    axes = [(images, 0, groups * plane), (groups, filters, plane)]
    patches = None if convolution.is_matrix else convolution.geometry
    product = products.Product(w, x, filters, depth, pixels, axes, dtype, patches=patches)
    products.multiply(builder, product, y)


def _is_worth_copying(convolution: Convolution, x: Formula, w: Formula, slides: bool) -> bool:
    """Whether finding and widening the weights once is faster than doing so at every load."""
    images, *_, height, width = convolution.y
    in_order = [leaf.dtype.itemsize for leaf in leaves(w) if isinstance(leaf, Tensor)]
    is_narrow = bool(in_order) and max(in_order) < x.dtype.itemsize
    if isinstance(w, Tensor) or (is_narrow and not slides):
        return is_narrow and convolution.is_large and images * height * width >= _MANY_PIXELS
    # In a sliding window, one load of a weight serves few multiply-adds.
    return convolution.is_large or (slides and not only_views(w))


def _methods(target: Target, convolution: Convolution, w: DType) -> dict[str, _Sliding | None]:
    """Those that can run, the default first."""
    others = _methods_by_pixels(target, convolution, w)
    lanes = _lanes(target, convolution)
    if lanes is None:
        return others
    is_best = _lanes_are_faster(convolution, lanes, others.get("held"))
    return {"lanes": lanes, **others} if is_best else {**others, "lanes": lanes}


def _lanes_are_faster(convolution: Convolution, lanes: _Sliding, held: _Sliding | None) -> bool:
    """They do much more in a turn than the small shaders, but only a little more than "held"."""
    *_, filters, height, width = convolution.y
    made = lanes.pixels_made(height, width) * round_up(filters, lanes.filters)
    if not convolution.is_large:
        return convolution.work >= _LANES_WORK and made < 2 * filters * height * width
    # A large layer that "held" cannot slide over has the matrix product's "held".
    if held is None or convolution.depth < _LANES_DEPTH:
        return False
    return made <= 1.2 * filters * held.pixels_made(height, width)


def _methods_by_pixels(
    target: Target, convolution: Convolution, w: DType
) -> dict[str, _Sliding | None]:
    """Those whose neighbouring invocations take neighbouring pixels, the best first."""
    _, groups, filters, out_height, out_width = convolution.y
    depth, product = convolution.depth, {"product": None}
    if convolution.is_matrix or depth > products.MAX_DEPTH or out_height * out_width < 32:
        return {**product}
    windows = {"windows": _windows(target, convolution, filters)}
    if filters < 4 and convolution.is_one_square:
        depthwise = _depthwise(target, convolution)
        if depthwise.band_rows > 2:
            fits = _depthwise_fits(target, convolution, w)
            return (
                {"depthwise": depthwise, **windows} if fits else {**windows, "depthwise": depthwise}
            )
    if filters < 8:
        return {**windows}
    has_few_filters = filters < (48 if target.software else 16)
    methods = {**windows, **product} if has_few_filters else {**product, **windows}
    can_hold = tilings.has_scalar_loads(target) and target.native_i64 and convolution.shares_taps
    if not can_hold or filters < 12:
        return methods
    held = _held(convolution, filters)
    weight_bytes = groups * filters * _padded_depth(convolution, held) * 4
    if weight_bytes > min(splitting.capacity(target), _MOST_HELD_BYTES):
        return methods
    return {"held": held, **methods} if convolution.is_large else {**methods, "held": held}


def _windows(target: Target, convolution: Convolution, filters: int) -> _Sliding:
    is_64_bit = convolution.accumulator.itemsize == 8
    own = 1 if filters == 1 or is_64_bit else 4 if filters <= 4 else 8
    constants = {
        "THREADS": 16 if target.software else 64,
        "PIXELS": 8 if target.software and not is_64_bit else 4,
        "FILTERS": own,
    }
    return _Sliding("windows", constants, own)


def _depthwise(target: Target, convolution: Convolution) -> _Sliding:
    out_height, out_width = convolution.y[3:]
    threads, pixels, longest = (8, 8, 32) if target.software else (64, 4, 8)
    # Short bands load more, but a plane must still fill a workgroup.
    bands = max(ceil_div(out_height, longest), threads // ceil_div(out_width, pixels))
    constants = {"THREADS": threads, "PIXELS": pixels}
    return _Sliding("depthwise", constants, 1, ceil_div(out_height, bands))


def _depthwise_fits(target: Target, convolution: Convolution, w: DType) -> bool:
    """Whether a GPU has the registers for its window, and for weights that must be converted."""
    if target.software or tilings.has_many_registers(target):
        return True
    taps = convolution.w[4]
    window = taps * (3 * convolution.across.stride + taps)
    return window + (0 if w == convolution.accumulator else taps * taps) <= 70


def _held(convolution: Convolution, filters: int) -> _Sliding:
    taps = convolution.w[4]
    all_lines = convolution.depth // taps
    lines = min(_HELD_LINES[taps], round_up(all_lines, 12))
    if taps == 3 and convolution.across.stride == 1 and all_lines % _DEEP_LINES == 0:
        # Most of a network's work is here. Carrying less often repays the longer compile.
        lines = _DEEP_LINES
    # A network's 3x3 layers of every width share one shader. With a stride they are few, so there
    # a quick compile is worth more than many filters to a load.
    most = tilings.MOST_HELD_ROWS // convolution.across.stride if taps == 3 else None
    group_filters, carrying = tilings.carried_rows(filters, all_lines > lines, most)
    return _Sliding("held", {"THREADS": 8, "PIXELS": 8, "LINES": lines, **carrying}, group_filters)


def _lanes(target: Target, convolution: Convolution) -> _Sliding | None:
    """On lavapipe 26, for a kernel that gives each turn enough multiply-adds."""
    (_, filters, channels, taps_y, taps_x), (height, width) = convolution.w, convolution.y[3:]
    lanes, down, stride = 8, convolution.down, convolution.across.stride
    has_lanes = target.simd_lanes == lanes and "subgroup" in target.features
    is_pointwise = (taps_y, taps_x) == (1, 1) and channels % 4 == 0
    if (
        not (has_lanes and tilings.has_scalar_loads(target))
        or not (convolution.shares_taps or (is_pointwise and convolution.accumulator.itemsize == 4))
        or convolution.is_matrix
        or filters < lanes
        or convolution.depth > products.MAX_DEPTH
    ):
        return None
    is_square = (taps_y, taps_x, down.stride, down.dilation) == (3, 3, stride, 1)
    # Networks' images are multiples of one or the other.
    side = min((7, 8), key=lambda side: round_up(height, side) * round_up(width, side))
    constants = {
        "LANES": lanes,
        "SIDE": side,
        "CHANNELS": 4 if is_pointwise else 1,
        "TAPS_Y": taps_y if is_square else 1,
        "TAPS_X": taps_x,
        "TAKES_ALL_ROWS": is_square or taps_y == 1,
    }
    return _Sliding("lanes", constants, 2 * lanes, side)


def _padded_depth(convolution: Convolution, held: _Sliding) -> int:
    return round_up(convolution.depth, held.constants["LINES"] * convolution.w[4])


def _slide_then_finish(
    builder: Builder,
    convolution: Convolution,
    sliding: _Sliding,
    y: Output,
    inputs: dict[str, Any],
) -> None:
    """Leaves the tail and ragged rows to a second pass, so that a large shader has one form.

    Each form takes a second or more to compile, and after a deep sum the pass costs little.
    """
    *outer, out_width = convolution.y
    padded, dtype = (*outer, round_up(out_width, 4)), convolution.accumulator
    is_plain = padded == convolution.y and y.tail == Argument(dtype)
    if is_plain or math.prod(padded) * dtype.itemsize > splitting.capacity(builder.target):
        _slide(builder, convolution, sliding, y, inputs)
        return
    sums = builder.new(padded, dtype)
    _slide(builder, convolution._replace(y=padded), sliding, Output.to(sums), inputs)
    results = view_of(sums, View.of(padded).select([range(length) for length in convolution.y]))
    builder.fill(y, cast(results, y.dtype))


def _slide(
    builder: Builder,
    convolution: Convolution,
    sliding: _Sliding,
    y: Output,
    inputs: dict[str, Any],
) -> None:
    (images, groups, filters, out_height, out_width), dtype = convolution.y, convolution.accumulator
    taps, stride = (
        (convolution.w[4], convolution.across.stride) if convolution.shares_taps else (1, 1)
    )
    depth = convolution.depth
    if sliding.shader == "held":
        shape, depth = (groups * filters, depth), _padded_depth(convolution, sliding)
        inputs["w"] = products.pad_rows(builder, inputs["w"], shape, depth, dtype)
    across_image = sliding.workgroups(out_height, out_width)
    builder.launch(
        f"conv2d/{sliding.shader}",
        grid=(across_image, ceil_div(filters, sliding.filters), images * groups),
        work=y.place.size * depth,
        inputs={name: cast(each, dtype) for name, each in inputs.items() if each is not None},
        outputs={"y": y},
        params={
            **convolution.geometry,
            "groups": groups,
            "filters": filters,
            "group_filters": sliding.filters,
            "band_rows": sliding.band_rows,
            "channels": convolution.x[2],
            "depth": depth,
        },
        constants={
            **sliding.constants,
            "TAPS": taps,
            "STRIDE": stride,
            "HAS_BIAS": inputs["bias"] is not None,
            "IN_QUADS_y": out_width % 4 == 0,
        },
        types={"T": dtype},
    )

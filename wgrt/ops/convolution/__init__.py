"""Two-dimensional convolution: its arguments, and its blocks past the binding limit."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any, Literal

from wgrt.core.buffer import Buffer
from wgrt.core.builtin import Input, builtin
from wgrt.dtypes import accumulator_of
from wgrt.errors import ShapeError
from wgrt.ops import rules, sliding
from wgrt.ops.convolution.methods import SHADERS, Convolution, convolve
from wgrt.ops.elementwise.rows import OPERATIONS, as_formulas
from wgrt.ops.linalg import products
from wgrt.planning import splitting
from wgrt.planning.builder import Builder
from wgrt.planning.formulas import Formula, only_views
from wgrt.planning.operations import Output
from wgrt.planning.splitting import Block, Footprint, Lengths, Part, Scratch, Sum
from wgrt.planning.target import Target
from wgrt.planning.tensor import Tensor
from wgrt.spec import ceil_div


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
    slides, spans, padded = sliding.geometry(x.shape[2:], w.shape[2:], stride, padding, dilation)
    down, across = slides
    if padded[0] < spans[0] or padded[1] < spans[1]:
        raise ShapeError(
            f"w of shape {w.shape} spans {spans[0]}x{spans[1]} pixels, and x of shape {x.shape} "
            f"has only {padded[0]}x{padded[1]} with its padding"
        )
    size = [(padded[axis] - spans[axis]) // slides[axis].stride + 1 for axis in (0, 1)]
    dtype = rules.result_dtype(*(tensor for tensor in (x, w, bias) if tensor is not None))
    images, filters = x.shape[0], w.shape[0] // groups
    result = builder.new((images, w.shape[0], *size), dtype)
    if not x.size:
        biases = 0 if bias is None else bias.reshape(bias.size, 1, 1)
        builder.store(as_formulas([biases], result.shape, dtype)[0], result)
        return result
    shapes = Convolution(
        (images, groups, w.shape[1], *x.shape[2:]),
        (groups, filters, *w.shape[1:]),
        (images, groups, filters, *size),
        down,
        across,
        accumulator_of(dtype),
    )
    inputs = {"x": x, "w": w} | ({} if bias is None else {"bias": bias})
    expand = partial(_convolve_in_blocks, shapes)
    builder.task(expand, Output.to(result), inputs, partial(_takes_operand, builder.target))
    return result


def _takes_operand(target: Target, name: str, formula: Formula) -> bool:
    """Weights may be any short formula, such as int8 times scales. Pixels are loaded too often."""
    return (name == "w" or only_views(formula)) and products.takes_operand(target, name, formula)


def _check_operands(x: Tensor, w: Tensor, bias: Tensor | None, groups: int) -> None:
    for name, tensor in (("x", x), ("w", w), ("bias", bias)):
        if tensor is not None:
            rules.require_kind(tensor.dtype, name, "f")
    sliding.require_images(x)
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


def _convolve_in_blocks(
    whole: Convolution, builder: Builder, output: Output, **inputs: Formula
) -> None:
    y_axes = ("images", "groups", "filters", "rows", "columns")
    w_axes = ("groups", "filters", "channels", "taps_y", "taps_x")
    summed, itemsize = w_axes[2:], whole.accumulator.itemsize
    lengths = dict(zip(y_axes + summed, whole.y + whole.w[2:], strict=True))
    if whole.is_large and not isinstance(inputs["x"], Tensor):
        # Each pixel is loaded many times, so finding it once is faster.
        inputs["x"] = builder.evaluate(inputs["x"], whole.x)

    def pixels(block: Block) -> list[range]:
        rows = whole.down.reach(block["rows"], block["taps_y"])
        columns = whole.across.reach(block["columns"], block["taps_x"])
        return [block["images"], block["groups"], block["channels"], rows, columns]

    def slices(steps: Lengths) -> int:
        count = ceil_div(math.prod(steps[name] for name in summed), products.MAX_DEPTH)
        return count * math.prod(steps[name] for name in y_axes) * itemsize

    def compute(block: Block, y: Output, x: Part, w: Part, bias: Part | None = None) -> None:
        *_, rows, columns = pixels(block)
        down = whole.down._replace(before=x.box[3].start - rows.start)
        across = whole.across._replace(before=x.box[4].start - columns.start)
        y_shape = tuple(len(block[name]) for name in y_axes)
        own = Convolution(x.shape, w.shape, y_shape, down, across, whole.accumulator)
        is_first = not any(block[name].start for name in summed)
        convolve(builder, own, y, x.formula, w.formula, bias.formula if bias and is_first else None)

    footprints = {
        "w": Footprint(whole.w, w_axes, itemsize=itemsize),
        # Cuts that copy nothing come first, and then strips of rows.
        "x": Footprint(whole.x, ("images", "groups", "rows", "columns", *summed), pixels, itemsize),
        "bias": Footprint(whole.w[:2], w_axes[:2]),
    }
    splitting.split(
        builder,
        compute,
        lengths,
        (output, Footprint(whole.y, y_axes)),
        {
            name: (inputs[name], footprint)
            for name, footprint in footprints.items()
            if name in inputs
        },
        summed=Sum(summed, whole.accumulator, OPERATIONS["add"]),
        scratch=[Scratch(("images", "groups", "rows", "columns", "filters", *summed), slices)],
        least={"rows": 8, **dict.fromkeys(("columns", "filters", *summed), 512)},
    )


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
    views and casts of the operands join its loads, as do short formulas for `w`, such as
    `q.astype("f32") * scales`. Elementwise kernels on the result join its last dispatch.
    """

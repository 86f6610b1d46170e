"""Lists the positions of the elements that are not zero, in two calls.

The first marks them, a bit for each, and counts the marks. The host reads that count, which is the
length of the second's result.
"""

import math
from functools import partial
from typing import Any

from wgrt.core.buffer import Buffer
from wgrt.core.builtin import Input, builtin
from wgrt.dtypes import BOOL, I64, U32, DType
from wgrt.ops.elementwise.rows import OPERATIONS
from wgrt.ops.reduction.passes import summing, takes_head
from wgrt.ops.scan.passes import SHADERS, scan
from wgrt.planning import splitting
from wgrt.planning.builder import Builder
from wgrt.planning.casts import cast
from wgrt.planning.formulas import Apply, Argument, Code, Formula, nodes, scalar
from wgrt.planning.operations import Output, Zero
from wgrt.planning.splitting import Block, Footprint, Part, Sum
from wgrt.planning.tensor import Tensor
from wgrt.spec import Shape, ceil_div

_THREADS = 64


def mark(builder: Builder, values: Formula, size: int) -> tuple[Tensor, Tensor]:
    """A bit for each of `values`, in words, and how many are set up to the end of each word."""
    bits = builder.new([ceil_div(size, 32)], U32)
    builder.task(partial(_pack, size), Output.to(bits), {"flags": cast(values, BOOL)}, takes_head)
    counts = Apply(Code("countOneBits({0})"), (bits,), U32)
    return bits, scan(builder, counts, bits.shape, 0, summing(U32))


def _pack(size: int, builder: Builder, output: Output, flags: Formula) -> None:
    def compute(block: Block, y: Output, flags: Part) -> None:
        builder.launch(
            "scan/marks",
            grid=(ceil_div(len(block["words"]), _THREADS), 1, 1),
            work=2 * flags.shape[0] * len(nodes(flags.formula)),
            inputs={"flags": flags.formula},
            outputs={"y": y},
            params={"count": flags.shape[0]},
            constants={"THREADS": _THREADS},
        )

    def box(block: Block) -> list[range]:
        return [range(32 * block["words"].start, 32 * block["words"].stop)]

    words = output.place.size
    inputs = {"flags": (flags, Footprint((size,), ["words"], box))}
    y = output, Footprint((words,), ["words"])
    splitting.split(builder, compute, {"words": words}, y, inputs)


def positions(builder: Builder, bits: Tensor, ends: Tensor, count: int, dtype: DType) -> Tensor:
    """Those of the elements that `mark` marked, in order. `count` is the last of `ends`."""
    result = builder.new([count], dtype)
    output = Output(result, cast(Argument(U32), dtype))
    builder.task(partial(_list, bits.size), output, {"bits": bits, "ends": ends})
    return result


def _list(words: int, builder: Builder, output: Output, bits: Formula, ends: Formula) -> None:
    # Neighbours that share a word store side by side, as a GPU wants.
    variants = ["words", "quads"] if builder.target.software else ["quads", "words"]
    width = 32 if builder.choose("positions", [words], variants) == "words" else 4

    def compute(block: Block, y: Output, bits: Part, ends: Part) -> None:
        own, entries = block["words"], block["entries"]
        # Only the device knows which entries come of these words. The blocks are added up.
        if is_partial := len(own) < words:
            assert isinstance(y.place, Tensor)
            builder.add(Zero(y.place))
        builder.launch(
            "scan/positions",
            grid=(ceil_div(32 * len(own), width * _THREADS), 1, 1),
            work=64 * len(own) * len(nodes(y.tail)),
            inputs={"bits": bits.formula, "ends": ends.formula},
            outputs={"y": y},
            params={
                "words": len(own),
                "first_word": own.start,
                "first": entries.start,
                "count": len(entries),
            },
            constants={"THREADS": _THREADS, "BITS": width},
            is_partial=is_partial,
        )

    count, each_word = output.place.size, Footprint((words,), ["words"])
    splitting.split(
        builder,
        compute,
        {"entries": count, "words": words},
        (output, Footprint((count,), ["entries"])),
        {"bits": (bits, each_word), "ends": (ends, each_word)},
        summed=Sum(["words"], U32, OPERATIONS["add"]),
    )


@builtin(lambda builder, x: mark(builder, x, x.size), "scan/marks", *SHADERS, listed=False)
def mark_nonzero(x: Input, *, out: Any = None) -> tuple[Buffer, Buffer]:
    """`mark` of flattened `x`."""


@builtin(positions, "scan/positions", inputs=2, listed=False)
def marked_positions(
    bits: Input, ends: Input, count: int, dtype: DType, *, out: Buffer | None = None
) -> Buffer:
    """`positions`, as a kernel."""


def _plan_indices(
    builder: Builder, bits: Tensor, ends: Tensor, count: int, shape: Shape
) -> tuple[Tensor, ...]:
    if len(shape) == 1:
        return (positions(builder, bits, ends, count, I64),)
    flat, code = positions(builder, bits, ends, count, U32), Code("I64_from_u32({0} / {1} % {2})")

    def along(axis: int) -> Formula:
        stride = math.prod(shape[axis + 1 :])
        return Apply(code, (flat, scalar(stride, U32), scalar(shape[axis], U32)), I64)

    return tuple(builder.evaluate(along(axis), [count]) for axis in range(len(shape)))


@builtin(_plan_indices, "scan/positions", inputs=2, listed=False)
def nonzero(
    bits: Input, ends: Input, count: int, shape: Shape, *, out: Any = None
) -> tuple[Buffer, ...]:
    """For each axis of `shape`, the indices of the marked elements."""

"""Draws random bits from a generator's state, which lives on the device.

The state is six u32: Philox's counter and then its key. The counter's last two words count the
draws. So a pipeline that runs again draws anew, and no result depends on how the work is divided.
"""

from functools import partial

from wgrt.dtypes import U32, U64, DType
from wgrt.errors import ArgumentError
from wgrt.ops.elementwise.rows import apply
from wgrt.planning.builder import Builder
from wgrt.planning.formulas import Formula, scalar
from wgrt.planning.operations import Output
from wgrt.planning.splitting import Block, Footprint, split
from wgrt.planning.tensor import Tensor
from wgrt.spec import Shape, ceil_div

STATE_WORDS = 6


def draw(builder: Builder, state: Tensor, shape: Shape, dtype: DType) -> Tensor:
    """New bits, as u32 or u64."""
    if (state.shape, state.dtype) != ((STATE_WORDS,), U32):
        raise ArgumentError(f"{state!r} is not the state of a generator")
    # Before the draw, since a write between it and its reader would keep the two from fusing.
    draws = state.part(2, 2).reinterpret(U64)
    builder.store(apply("add", draws, scalar(1, U64)), draws)
    bits = builder.new(shape, dtype)
    builder.task(partial(_in_blocks, dtype), Output.to(bits), {"state": state})
    return bits


def _in_blocks(dtype: DType, builder: Builder, output: Output, state: Formula) -> None:
    threads, run = 64, 16 if builder.target.software else 1

    def elements(block: Block) -> list[range]:
        return [range(4 * block["quads"].start, 4 * block["quads"].stop)]

    def compute(block: Block, y: Output) -> None:
        quads = block["quads"]
        builder.launch(
            "random/philox",
            grid=(ceil_div(len(quads), threads * run), 1, 1),
            work=20 * dtype.itemsize * len(quads),
            inputs={"state": state},
            outputs={"y": y},
            params={"quads": len(quads), "first": quads.start},
            constants={"THREADS": threads, "RUN": run, "IS_WIDE": dtype == U64},
            types={"T": dtype, "W": U64},
        )

    size = output.place.size
    footprint = Footprint((size,), ["quads"], elements)
    split(builder, compute, {"quads": ceil_div(size, 4)}, (output, footprint), {})

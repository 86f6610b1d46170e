"""For shaders that write rows by quads, which packed pixels allow only at a multiple of four."""

from collections.abc import Callable

from wgrt.planning.builder import Builder
from wgrt.planning.formulas import Argument, Index, Strided, nodes, view_of
from wgrt.planning.operations import Output
from wgrt.planning.pixels import is_packed
from wgrt.planning.tensor import Tensor
from wgrt.planning.views import View
from wgrt.spec import round_up


def _needs_padding(output: Output, width: int) -> bool:
    return width % 4 != 0 and is_packed(output.place.dtype)


def padded_bytes(output: Output, height: int, width: int) -> int:
    """The most that `write_rows` takes for an image of its own."""
    itemsize = max(output.dtype.itemsize, output.place.dtype.itemsize)
    return height * round_up(width, 4) * itemsize * _needs_padding(output, width)


def write_rows(
    builder: Builder, output: Output, height: int, width: int, launch: Callable[[Output, int], None]
) -> None:
    """Calls `launch` with where to write and its pitch: `output`, or a wider image to crop."""
    if not _needs_padding(output, width):
        return launch(output, width)
    # What the tail reads at a pixel's index has to wait for the crop.
    waits = any(isinstance(node, Tensor | Strided | Index) for node in nodes(output.tail))
    tail = Argument(output.dtype) if waits else output.tail
    wide = builder.new((height, round_up(width, 4)), tail.dtype)
    launch(Output(wide, tail), wide.shape[1])
    cropped = view_of(wide, View.of(wide.shape).select([range(height), range(width)]))
    return builder.fill(output if waits else Output.to(output.place), cropped)

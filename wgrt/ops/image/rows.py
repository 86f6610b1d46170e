"""For shaders that write rows by quads, which packed pixels allow only at a multiple of four.

Where `is_general`, every width is treated as one that is no such multiple.
"""

from collections.abc import Callable

from wgrt.planning.builder import Builder
from wgrt.planning.formulas import Argument, Index, Strided, nodes
from wgrt.planning.operations import Output
from wgrt.planning.pixels import is_packed
from wgrt.planning.tensor import Tensor
from wgrt.spec import ceil_div, round_up

_THREADS = 64


def _needs_padding(output: Output, width: int, is_general: bool) -> bool:
    return (is_general or width % 4 != 0) and is_packed(output.place.dtype)


def padded_bytes(output: Output, height: int, width: int, is_general: bool = False) -> int:
    """The most that `write_rows` takes for an image of its own."""
    itemsize = max(output.dtype.itemsize, output.place.dtype.itemsize)
    return height * round_up(width, 4) * itemsize * _needs_padding(output, width, is_general)


def write_rows(
    builder: Builder,
    output: Output,
    height: int,
    width: int,
    launch: Callable[[Output, int, bool], None],
    is_general: bool = False,
) -> None:
    """Calls `launch` with where to write: `output`, or a wider image to crop.

    It also gets the pitch, and whether rows may start inside a quad.
    """
    if not _needs_padding(output, width, is_general):
        return launch(output, width, is_general or width % 4 != 0)
    # What the tail reads at a pixel's index has to wait for the crop.
    waits = any(isinstance(node, Tensor | Strided | Index) for node in nodes(output.tail))
    tail = Argument(output.dtype) if waits else output.tail
    pitch = round_up(width, 4)
    wide = builder.new((height, pitch), tail.dtype)
    launch(Output(wide, tail), pitch, False)
    cropped = output if waits else Output.to(output.place)
    quads, run = ceil_div(height * width, 4), 16 if builder.target.software else 1
    return builder.launch(
        "image/crop",
        grid=(ceil_div(quads, _THREADS * run), 1, 1),
        work=height * width * 12 * len(nodes(cropped.tail)),
        inputs={"x": wide},
        outputs={"y": cropped},
        params={"quads": quads, "width": width, "gap": pitch - width, "last": wide.size - 1},
        constants={"THREADS": _THREADS, "RUN": run, "ANY_SIZE": True},
    )

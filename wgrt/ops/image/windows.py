"""What the filters of neighbourhoods share: cutting images into tiles, and launching on one."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from wgrt.errors import LimitError
from wgrt.ops import rules
from wgrt.ops.image.formats import has_alpha, has_colour, has_floats
from wgrt.ops.image.rows import padded_bytes, write_rows
from wgrt.planning import splitting
from wgrt.planning.builder import Builder
from wgrt.planning.formulas import nodes
from wgrt.planning.operations import Output
from wgrt.planning.pixels import channels_of, sample_of
from wgrt.planning.splitting import Block, Footprint, Lengths, Part, Scratch
from wgrt.planning.tensor import Tensor
from wgrt.spec import Shape, ceil_div, round_up

# The furthest that `window/held` reaches, in rows or columns.
MOST_HELD = 2
_THREADS = 64
# What a filter keeps between its passes, for one tile.
_SCRATCH_BYTES = 64 * 2**20
# The widest such tile. Its rows are cut no shorter than its halo is worth, so this bounds it too.
_MOST_SCRATCH_QUADS = 2**13


class Tile(NamedTuple):
    """Pixels with all the neighbours that their results need, and where those results go."""

    # (images, height, width)
    x: Tensor
    # Where x starts in the whole image: (row, column).
    corner: tuple[int, int]
    # Those of x that have results. The columns start on a quad.
    rows: range
    columns: range
    y: Output
    pitch: int
    is_ragged: bool
    # Whether its shaders must serve every size.
    is_general: bool

    def through_memory(self, builder: Builder) -> "tuple[Tile, Tile]":
        """As two passes. The first has results for all of x, in rows widened to whole quads."""
        images, height, width = self.x.shape
        pitch = round_up(width, 4)
        between = builder.new((images, height, pitch), self.x.dtype)
        whole = self._replace(rows=range(height), columns=range(pitch))
        first = whole._replace(y=Output.to(between), pitch=pitch, is_ragged=False)
        return first, self._replace(x=between)


def radius_argument(radius: Any, most: int) -> int:
    checked = rules.integer(radius, "radius", least=0)
    if checked > most:
        raise LimitError(f"radius {checked:,} is past the limit of {most:,}")
    return checked


def for_each_tile(
    builder: Builder,
    shape: Shape,
    reach: tuple[int, int],
    output: Output,
    x: Tensor,
    run: Callable[[Tile], None],
    *,
    is_general: bool,
    scratch_bytes: Callable[[int], int] = lambda quads: 0,
) -> None:
    """Calls `run` for `x`, whose `shape` is (images, height, width), whole or in tiles.

    A result depends on pixels up to `reach` (rows, columns) away. `scratch_bytes` is the largest
    tensor that `run` makes, for each row of a tile that is so many quads wide.
    """
    count, height, width = shape
    # Whole quads of rows start on a word, and so are quick to copy.
    above, beside = (round_up(each, 4) for each in reach)

    def written(block: Block) -> list[range]:
        quads = block["quads"]
        return [block["images"], block["rows"], range(4 * quads.start, 4 * quads.stop)]

    def read(block: Block) -> list[range]:
        images, rows, columns = written(block)
        rows = range(rows.start - above, rows.stop + above)
        return [images, rows, range(columns.start - beside, columns.stop + beside)]

    def compute(block: Block, y: Output, x: Part) -> None:
        _, rows, columns = results.ranges(block)
        top, left = x.box[1].start, x.box[2].start
        own = (
            range(rows.start - top, rows.stop - top),
            range(columns.start - left, columns.stop - left),
        )

        pixels = x.in_memory(builder)

        def run_into(y: Output, pitch: int, is_ragged: bool) -> None:
            run(Tile(pixels.reshape(*x.shape), (top, left), *own, y, pitch, is_ragged, is_general))

        write_rows(builder, y, x.shape[0] * len(rows), len(columns), run_into, is_general)

    def largest_tensor(steps: Lengths) -> int:
        images, rows, columns = source.longest_box(steps)
        between = images * rows * scratch_bytes(ceil_div(columns, 4))
        return max(between, padded_bytes(output, images * steps["rows"], 4 * steps["quads"], True))

    axes = ("images", "rows", "quads")
    results, source = Footprint(shape, axes, written), Footprint(shape, axes, read)
    quads, most = ceil_div(width, 4), {}
    if row_bytes := scratch_bytes(min(quads, _MOST_SCRATCH_QUADS)):
        fitting = min(_SCRATCH_BYTES, builder.target.memory_limit // 8) // row_bytes
        most = {
            "images": min(max(fitting // height, 1), count),
            "rows": min(round_up(max(fitting, 4 * above, 1), 4), height),
            "quads": min(quads, _MOST_SCRATCH_QUADS),
        }
    splitting.split(
        builder,
        compute,
        {"images": count, "rows": height, "quads": quads},
        (output, results),
        {"x": (x, source)},
        scratch=[Scratch(axes, largest_tensor)],
        # Most of a tile should be its own, and not its neighbours'.
        least={"rows": 4 * above, "quads": beside},
        most=most,
    )


def launch(
    builder: Builder,
    shader: str,
    tile: Tile,
    *,
    work: float,
    rows: int = 1,
    params: Mapping[str, Any] = {},
    constants: Mapping[str, int | bool] = {},
    **fields: Any,
) -> None:
    """Runs a shader that imports `window/tile`. `work` is for one result."""
    (images, height, width), pixel = tile.x.shape, tile.x.dtype
    across, down = ceil_div(len(tile.columns), 4), ceil_div(len(tile.rows), rows)
    invocations = images * down * across
    builder.launch(
        f"window/{shader}",
        grid=(ceil_div(invocations, _THREADS), 1, 1),
        work=invocations * 4 * rows * (work + 8 * len(nodes(tile.y.tail))),
        params={
            "width": width,
            "height": height,
            "first_row": tile.rows.start,
            "stop_row": tile.rows.stop,
            "first_quad": tile.columns.start // 4,
            "stop_column": tile.columns.stop,
            "pitch": tile.pitch,
            "rows": rows,
            "invocations": invocations,
            "across": across,
            "down": down,
            **params,
        },
        constants={
            "THREADS": _THREADS,
            "ALIGNED": width % 4 == 0 and not tile.is_general,
            "ANY_SIZE": tile.is_general,
            "RAGGED": tile.is_ragged,
            "CHANNELS": channels_of(pixel),
            "BITS": 8 * sample_of(pixel).itemsize,
            "HAS_COLOUR": has_colour(pixel),
            "HAS_ALPHA": has_alpha(pixel),
            "HAS_FLOATS": has_floats(pixel),
            **constants,
        },
        **{"inputs": {"x": tile.x}, "outputs": {"y": tile.y}, **fields},
    )


def launch_held(
    builder: Builder, shader: str, tile: Tile, reach: tuple[int, int], **fields: Any
) -> None:
    """As `launch`, for one that imports `window/held`."""
    # Tall strips load less of their neighbours' rows, and short ones keep a GPU's cores busy.
    tallest = 32 if builder.target.software else 4
    rows = ceil_div(len(tile.rows), ceil_div(len(tile.rows), tallest))
    constants = {"REACH": reach[0], "LEFT": reach[1], "RIGHT": reach[1]}
    launch(builder, shader, tile, rows=rows, constants=constants, **fields)

"""Separable filters of any length, in two passes through f32 sums.

Where the taps of one workgroup would span more than a binding, they are split among launches that
add up. Tall images go in bands of rows, which bounds the memory that the sums take.
"""

from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wgrt.dtypes import F32
from wgrt.ops.image.formats import Format, rows_of
from wgrt.ops.image.launch import blend, crop, image_launch, usable_binding, with_whole_quads
from wgrt.plan import Grid
from wgrt.planning.builder import Builder
from wgrt.planning.target import Target
from wgrt.planning.tensor import Tensor
from wgrt.spec import ceil_div, round_up

BLOCK = 8
THREADS = 64
# Taps per turn of the shader's loop.
TURN = 4
# Adding up long filters in pieces also keeps their rounding error under half a 16-bit level.
_USUAL_TAPS, _MOST_TAPS = 256, 16_384
_BAND_BYTES = 64 * 2**20


@dataclass(frozen=True)
class Filter:
    """The weights of one axis, for blocks of `BLOCK` results.

    `weights` is (blocks, taps, BLOCK), and `starts` has the position of each block's first tap.
    With `advance`, one entry serves all blocks, each starting that much after the one before.
    Positions past an edge repeat it.
    """

    results: int
    starts: NDArray[np.int64]
    weights: NDArray[np.float32]
    advance: int = 0

    @classmethod
    def sliding(cls, results: int, weights: NDArray[np.float64]) -> "Filter":
        """The same centred `weights` at every position."""
        block = np.zeros((1, len(weights) + BLOCK - 1, BLOCK), np.float32)
        for index in range(BLOCK):
            block[0, index : index + len(weights), index] = weights
        return cls(results, np.array([-(len(weights) // 2)]), block, BLOCK)

    @property
    def taps(self) -> int:
        return int(self.weights.shape[1])

    @property
    def entry_size(self) -> int:
        """The words that a block takes in `table`."""
        return 4 + round_up(self.taps, TURN) * BLOCK

    def start(self, block: int) -> int:
        return int(self.starts[0] + block * self.advance if self.advance else self.starts[block])

    def part(self, first: int, count: int) -> "Filter":
        """For `count` results from `first`, which begins a block."""
        if self.advance:
            return replace(self, results=count, starts=self.starts + first // BLOCK * self.advance)
        blocks = slice(first // BLOCK, ceil_div(first + count, BLOCK))
        return Filter(count, self.starts[blocks], self.weights[blocks])

    def pieces(self, taps: int) -> list["Filter"]:
        """Filters of at most `taps` that add up to this one."""
        return [
            replace(self, starts=self.starts + first, weights=self.weights[:, first : first + taps])
            for first in range(0, self.taps, taps)
        ]

    def table(self) -> NDArray[np.uint32]:
        table = np.zeros((len(self.starts), self.entry_size), np.uint32)
        table[:, 0] = self.starts.astype(np.uint32)
        table[:, 4 : 4 + self.taps * BLOCK] = self.weights.reshape(len(table), -1).view(np.uint32)
        return table


def band_rows(target: Target, width: int, channels: int) -> int:
    """How many rows of f32 sums to hold at a time."""
    budget = min(_BAND_BYTES, 4 * target.max_binding, target.memory_limit // 8)
    return max(budget // (width * channels * 4) // BLOCK, 1) * BLOCK


def filtered(
    builder: Builder, image: Tensor, down: Filter, across: Filter, share: float | None = None
) -> Tensor:
    """`image` through both filters or, with `share`, that much of the way there in colour."""
    width, channels = image.shape[1], Format.of(image).channels
    result = builder.new((down.results, across.results, *image.shape[2:]), image.dtype)
    # Three channels are padded, so that a pixel is one vector.
    held = Format(4 if channels == 3 else channels, F32)
    is_direct = share is None and across.taps <= _taps_per_launch(builder.target, held, across)
    widest = width if is_direct else max(width, across.results)
    band = band_rows(builder.target, widest, held.channels)
    run_pass = partial(_pass, builder, has_floats=image.dtype == F32)
    for top in range(0, down.results, band):
        rows = min(band, down.results - top)
        columns = builder.new((ceil_div(rows, BLOCK), width * BLOCK, held.channels), F32)
        run_pass(image, columns, down.part(top, rows), lines=width, is_down=True)
        part = rows_of(result, top, rows)
        if is_direct:
            wide = with_whole_quads(builder, part)
            run_pass(columns, wide, across, lines=rows, is_last=True)
            crop(builder, wide, part)
            continue
        sums = builder.new((rows, round_up(across.results, 4), channels), F32)
        run_pass(columns, sums, across, lines=rows)
        if share is None:
            crop(builder, sums, part, is_weighted=True)
        else:
            blend(builder, rows_of(image, top, rows), sums, part, share)
    return result


def _taps_per_launch(target: Target, source: Format, filter: Filter, stride: int = BLOCK) -> int:
    pixel = source.nbytes
    room = usable_binding(target) // 2
    fitting = min((room - THREADS * pixel) // (stride * pixel), room // (4 * BLOCK))
    return max(min(fitting, max(_USUAL_TAPS, filter.taps // 32), _MOST_TAPS), 1)


class _Walk(NamedTuple):
    """Where a pass finds its lines, and puts its results. Strides are in pixels."""

    is_down: int
    lines: int
    length: int
    # In the source: from a tap to the next, and from `BLOCK` lines to the next.
    tap_stride: int
    group_stride: int
    # In the result.
    line_stride: int
    block_stride: int
    # How many lines a workgroup takes.
    lanes: int = THREADS

    def narrowed(self, room: int, source_bytes: int, result_bytes: int) -> "_Walk":
        """With as many lanes as lie within `room` bytes, given the bytes of a pixel."""
        lanes = self.lanes
        while lanes > 1 and (
            lanes * self.line_stride * result_bytes > room
            or (lanes - 1) // BLOCK * self.group_stride * source_bytes > room
        ):
            lanes //= 2
        return self._replace(lanes=lanes)

    def reach(self, filter: Filter, first: Grid, stop: Grid) -> dict[str, tuple[int, int]]:
        block_axis, line_axis = self.is_down, 1 - self.is_down
        low_block, high_block = first[block_axis], stop[block_axis] - 1
        low, high = first[line_axis] * self.lanes, min(stop[line_axis] * self.lanes, self.lines) - 1

        def read(line: int, position: int) -> int:
            position = min(max(position, 0), self.length - 1)
            return line // BLOCK * self.group_stride + line % BLOCK + position * self.tap_stride

        entries = (0, 1) if filter.advance else (low_block, high_block + 1)
        return {
            "x": (
                read(low, filter.start(low_block)),
                read(high, filter.start(high_block) + filter.taps - 1) + 1,
            ),
            "y": (
                low * self.line_stride + low_block * self.block_stride,
                high * self.line_stride + high_block * self.block_stride + BLOCK,
            ),
            "table": (entries[0] * filter.entry_size, entries[1] * filter.entry_size),
        }


def _pass(
    builder: Builder,
    source: Tensor,
    result: Tensor,
    filter: Filter,
    *,
    lines: int,
    has_floats: bool,
    is_down: bool = False,
    is_last: bool = False,
) -> None:
    """Down an image into blocks of sums, or across those into rows."""
    target, format, pitch = builder.target, Format.of(source), result.shape[1]
    height, width = source.shape[:2]
    if is_down:
        walk = _Walk(1, lines, height, width, BLOCK, line_stride=BLOCK, block_stride=pitch)
    else:
        walk = _Walk(0, lines, width // BLOCK, BLOCK, width, line_stride=pitch, block_stride=BLOCK)
    # Fusion may yet widen the result's pixels to four channels.
    walk = walk.narrowed(usable_binding(target) // 2, format.nbytes, 4 * result.dtype.itemsize)
    groups, blocks = ceil_div(lines, walk.lanes), ceil_div(filter.results, BLOCK)
    is_ragged = pitch % 4 != 0
    pieces = filter.pieces(_taps_per_launch(target, format, filter, walk.tap_stride))
    for index, piece in enumerate(pieces):
        launch = image_launch(
            "resample",
            source,
            result,
            grid=(groups, blocks, 1) if is_down else (blocks, groups, 1),
            work=lines * blocks * (piece.taps + 4) * BLOCK * format.channels,
            inputs={"table": builder.constant(piece.table())},
            params={
                **walk._asdict(),
                # The sums of a last block are written whole, so that none is left unset.
                "results": blocks * BLOCK if is_down else filter.results,
                "taps": piece.taps,
                "advance": piece.advance,
                "entry_stride": 0 if piece.advance else piece.entry_size // 4,
            },
            constants={
                "THREADS": THREADS,
                "TURN": TURN,
                "HAS_FLOATS": has_floats,
                "IS_FIRST": is_down,
                "IS_LAST": is_last,
                "RAGGED": is_ragged,
            },
            accumulates=index > 0,
            reads_singly=True,
            is_unaligned=is_ragged,
            pixel_reach=partial(walk.reach, piece),
        )
        builder.add(launch)

"""Separable filters of any length, in two passes through f32 sums.

Where the taps of one workgroup would span more than a binding, they are split among launches that
add up. Tall images go in bands of rows, which bounds the memory that the sums take.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from wgrt.ops.image.formats import Format, rows_of
from wgrt.ops.image.launch import blend, crop, image_launch, usable_binding, with_whole_quads
from wgrt.plan import Grid
from wgrt.planning.builder import Builder
from wgrt.planning.target import Target
from wgrt.planning.tensor import Tensor
from wgrt.spec import F32, ceil_div, round_up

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
        table = np.zeros((len(self.starts), 4 + round_up(self.taps, TURN) * BLOCK), np.uint32)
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
    band = band_rows(builder.target, max(width, across.results), channels)
    for top in range(0, down.results, band):
        rows = min(band, down.results - top)
        # Three channels are padded, so that a pixel is one vector.
        columns = builder.new(
            (ceil_div(rows, BLOCK), width * BLOCK, channels + (channels == 3)), F32
        )
        _pass(builder, image, columns, down.part(top, rows), lines=width, is_down=True)
        part = rows_of(result, top, rows)
        if share is None and across.taps <= _taps_per_launch(builder.target, columns, across):
            wide = with_whole_quads(builder, part)
            _pass(builder, columns, wide, across, lines=rows, is_last=True)
            crop(builder, wide, part)
            continue
        sums = builder.new((rows, round_up(across.results, 4), channels), F32)
        _pass(builder, columns, sums, across, lines=rows)
        if share is None:
            crop(builder, sums, part, is_weighted=True)
        else:
            blend(builder, rows_of(image, top, rows), sums, part, share)
    return result


def _taps_per_launch(target: Target, source: Tensor, filter: Filter, stride: int = BLOCK) -> int:
    pixel = Format.of(source).nbytes
    room = usable_binding(target) // 2
    fitting = min((room - THREADS * pixel) // (stride * pixel), room // (4 * BLOCK))
    return max(min(fitting, max(_USUAL_TAPS, filter.taps // 32), _MOST_TAPS), 1)


def _pass(
    builder: Builder,
    source: Tensor,
    result: Tensor,
    filter: Filter,
    *,
    lines: int,
    is_down: bool = False,
    is_last: bool = False,
) -> None:
    """Down an image into blocks of sums, or across those into rows."""
    target, pitch = builder.target, result.shape[1]
    if is_down:
        length, tap_stride, group_stride = source.shape[0], source.shape[1], BLOCK
        line_stride, block_stride = BLOCK, pitch
    else:
        length, tap_stride, group_stride = source.shape[1] // BLOCK, BLOCK, source.shape[1]
        line_stride, block_stride = pitch, BLOCK
    room = usable_binding(target) // 2
    # Fusion may yet widen the result's pixels.
    widest = 4 * result.dtype.itemsize
    lanes = THREADS
    while lanes > 1 and (
        lanes * line_stride * widest > room
        or (lanes - 1) // BLOCK * group_stride * Format.of(source).nbytes > room
    ):
        lanes //= 2
    groups, blocks = ceil_div(lines, lanes), ceil_div(filter.results, BLOCK)
    # The sums of a last block are written whole, so that none is left unset.
    results = blocks * BLOCK if is_down else filter.results
    is_ragged = pitch % 4 != 0

    for index, piece in enumerate(
        filter.pieces(_taps_per_launch(target, source, filter, tap_stride))
    ):
        table = builder.constant(piece.table())
        entry = 0 if piece.advance else table.shape[1] // 4

        def reach(
            first: Grid,
            stop: Grid,
            piece: Filter = piece,
            entry: int = entry,
            entry_size: int = table.shape[1],
        ) -> dict[str, tuple[int, int]]:
            low_block, high_block = first[is_down], stop[is_down] - 1
            low, high = first[not is_down] * lanes, min(stop[not is_down] * lanes, lines) - 1

            def read(line: int, position: int) -> int:
                position = min(max(position, 0), length - 1)
                return line // BLOCK * group_stride + line % BLOCK + position * tap_stride

            return {
                "x": (
                    read(low, piece.start(low_block)),
                    read(high, piece.start(high_block) + piece.taps - 1) + 1,
                ),
                "y": (
                    low * line_stride + low_block * block_stride,
                    high * line_stride + high_block * block_stride + BLOCK,
                ),
                "table": (4 * low_block * entry, 4 * (high_block + 1) * entry or entry_size),
            }

        launch = image_launch(
            "resample",
            source,
            result,
            grid=(groups, blocks, 1) if is_down else (blocks, groups, 1),
            work=lines * blocks * (piece.taps + 4) * BLOCK * Format.of(source).channels,
            inputs={"table": table},
            params={
                "is_down": int(is_down),
                "lanes": lanes,
                "lines": lines,
                "length": length,
                "results": results,
                "taps": piece.taps,
                "advance": piece.advance,
                "entry_stride": entry,
                "tap_stride": tap_stride,
                "group_stride": group_stride,
                "line_stride": line_stride,
                "block_stride": block_stride,
            },
            constants={
                "THREADS": THREADS,
                "TURN": TURN,
                "IS_FIRST": is_down,
                "IS_LAST": is_last,
                "RAGGED": is_ragged,
            },
            accumulates=index > 0,
            reads_singly=True,
            is_unaligned=is_ragged,
            pixel_reach=reach,
        )
        builder.add(launch)

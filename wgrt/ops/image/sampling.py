"""Launches `image/warp`, which reads its source wherever a homography says.

No box of the source serves a block of the result: a turned band needs nearly every row. So a source
past the binding limit is read in tiles. Each tile is launched over only the part of a block that
shows it, and fills in the pixels whose first tap it owns.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

from wgrt.ops.image.formats import has_alpha, has_floats
from wgrt.ops.image.homography import Box, Homography
from wgrt.planning import splitting
from wgrt.planning.builder import Builder
from wgrt.planning.formulas import view_of
from wgrt.planning.operations import Output, Zero
from wgrt.planning.pixels import channels_of, is_packed, peak_of
from wgrt.planning.splitting import Block, Footprint, Lengths, Part, Scratch
from wgrt.planning.target import Target
from wgrt.planning.tensor import Tensor
from wgrt.planning.views import View
from wgrt.spec import Shape, ceil_div, round_up

# How many pixels each filter reads along an axis.
TAPS = {"bilinear": 2, "bicubic": 4, "nearest": 1}
# The pixels of a workgroup's patch, as the shader has them.
_PATCH_WIDTH, _PATCH_HEIGHT = 32, 8
# Bands of rows need no copy, but each may meet every block, where a square meets only a few. So a
# band must be large enough to repay a launch, which costs as much as this many pixels, for each.
_LAUNCH_PIXELS, _FEW_BANDS = 2**16, 8


class Sampling(NamedTuple):
    homography: Homography
    filter: str
    linear: bool


class _Tile(NamedTuple):
    """Its `pixels` are (images, rows, columns): those that it owns, and what filters reach."""

    pixels: Tensor
    own: Box


def expand(sampling: Sampling, builder: Builder, output: Output, x: Tensor) -> None:
    source, result = sampling.homography.source, sampling.homography.result
    count = x.size // math.prod(source)
    lengths = {"images": count, "rows": result[0], "columns": result[1]}
    footprint = Footprint((count, *result), list(lengths))
    x = x.reshape(count, *source)
    if math.prod(source) > splitting.longest_run(builder.target, x):
        return _Tiling(builder, sampling, x).fill(lengths, output, footprint)

    def compute(block: Block, y: Output, x: Part) -> None:
        assert isinstance(x.formula, Tensor)
        box = Box(block["rows"], block["columns"])
        tile = _Tile(x.formula.reshape(*x.shape), Box(*map(range, source)))
        _launch(builder, sampling, tile, y, box, box, merges=False)

    whole_images = Footprint(x.shape, ["images", None, None])
    return splitting.split(builder, compute, lengths, (output, footprint), {"x": (x, whole_images)})


class _Tiling:
    def __init__(self, builder: Builder, sampling: Sampling, x: Tensor) -> None:
        self._builder, self._sampling, self._x = builder, sampling, x
        self._taps = TAPS[sampling.filter]
        self._steps = _tile_size(builder.target, x, self._taps - 1)
        # Blocks share them, so that none is copied twice.
        self._tiles: dict[tuple[int, Box], _Tile] = {}

    def fill(self, lengths: Lengths, output: Output, footprint: Footprint) -> None:
        def padded(steps: Lengths) -> int:
            return steps["rows"] * round_up(steps["columns"], 4) * self._x.dtype.itemsize

        most = {"images": 1}
        if self._steps[1] < self._x.shape[2]:
            most["columns"] = min(lengths["columns"], round_up(self._steps[1], 4))
        scratch = [Scratch(["rows", "columns"], padded)]
        splitting.split(
            self._builder, self._merge, lengths, (output, footprint), {}, scratch=scratch, most=most
        )

    def _merge(self, block: Block, y: Output) -> None:
        """The tail waits for all tiles. Rows are padded, so that no quad lies in two."""
        builder, rows, columns = self._builder, block["rows"], block["columns"]
        padded = Box(rows, range(columns.start, columns.start + round_up(len(columns), 4)))
        merged = builder.new(map(len, padded), self._x.dtype)
        builder.add(Zero(merged))
        source = Box(*map(range, self._x.shape[1:]))
        for own, shown in self._shown_tiles(source, Box(rows, columns)):
            tile = self._tile(block["images"].start, own)
            _launch(builder, self._sampling, tile, Output.to(merged), padded, shown, merges=True)
        unpadded = View.of(merged.shape).select([range(len(rows)), range(len(columns))])
        builder.fill(y, view_of(merged, unpadded))

    def _shown_tiles(self, part: Box, block: Box) -> Iterator[tuple[Box, Box]]:
        """Each tile in `part` that `block` shows, and where. Halving passes over the others."""
        shown = self._sampling.homography.showing(part, self._taps / 2 + 1, block)
        if shown is None:
            return
        counts = [ceil_div(len(side), step) for side, step in zip(part, self._steps, strict=True)]
        if max(counts) == 1:
            yield part, shown
            return
        axis = counts.index(max(counts))
        middle = counts[axis] // 2 * self._steps[axis]
        for half in (part[axis][:middle], part[axis][middle:]):
            yield from self._shown_tiles(part._replace(**{part._fields[axis]: half}), shown)

    def _tile(self, image: int, own: Box) -> _Tile:
        if (image, own) not in self._tiles:
            reach = [
                range(side.start, min(side.stop + self._taps - 1, length))
                for side, length in zip(own, self._x.shape[1:], strict=True)
            ]
            view = View.of(self._x.shape).select([range(image, image + 1), *reach])
            pixels = view_of(self._x, view)
            if not isinstance(pixels, Tensor) or pixels.offset % self._builder.target.alignment:
                pixels = self._builder.evaluate(pixels, view.shape)
            self._tiles[image, own] = _Tile(pixels.reshape(*view.shape), own)
        return self._tiles[image, own]


def _tile_size(target: Target, x: Tensor, overlap: int) -> Shape:
    """The rows and columns that a tile owns. It can be bound with `overlap` more of each."""
    (_, height, width), room = x.shape, splitting.longest_run(target, x)
    rows = room // width - overlap
    if rows * max(room // _LAUNCH_PIXELS, _FEW_BANDS) >= height:
        # Then every band starts where a binding may.
        unit = target.alignment // math.gcd(target.alignment, width * x.dtype.itemsize)
        return rows // unit * unit or rows, width
    side = max(math.isqrt(room), overlap + 1)
    columns = min(max(side, room // (height + overlap)), width + overlap)
    return max(room // columns - overlap, 1), columns - overlap


def _launch(
    builder: Builder,
    sampling: Sampling,
    tile: _Tile,
    y: Output,
    block: Box,
    shown: Box,
    merges: bool,
) -> None:
    """`y` is `block` of the result, of which only `shown` is computed."""
    x, taps = tile.pixels, TAPS[sampling.filter]
    images, tile_height, tile_width = x.shape
    left = (shown.columns.start - block.columns.start) // 4 * 4
    right = shown.columns.stop - block.columns.start
    top, rows = shown.rows.start - block.rows.start, len(shown.rows)
    run = 8 if builder.target.software else 1
    loads = taps**2 if sampling.homography.in_whole_pixels is None else 1
    work = 60 + loads * channels_of(x.dtype) * (12 if sampling.linear else 3)
    builder.launch(
        "image/warp",
        grid=(ceil_div(right - left, _PATCH_WIDTH), ceil_div(rows, _PATCH_HEIGHT * run), images),
        work=images * rows * (right - left) * work,
        inputs={"x": x, "old": y.place} if merges else {"x": x},
        outputs={"y": y},
        is_partial=merges,
        params={
            **sampling.homography.params,
            "width": len(block.columns),
            "height": len(block.rows),
            "corner": (block.columns.start, block.rows.start),
            "first": (left, top),
            "stop": (right, top + rows),
            "source_size": sampling.homography.source[::-1],
            "tile_corner": (tile.own.columns.start, tile.own.rows.start),
            "tile_size": (len(tile.own.columns), len(tile.own.rows)),
            "pitch": tile_width,
            "image_stride": tile_height * tile_width,
            "last": x.size - 1,
        },
        constants={
            "RUN": run,
            "MIXES": taps > 1,
            "TAPS": max(taps, 2),
            "CUBIC": sampling.filter == "bicubic",
            "PACKED": is_packed(x.dtype),
            "HAS_ALPHA": has_alpha(x.dtype),
            "HAS_FLOATS": has_floats(x.dtype),
            "LINEAR": sampling.linear,
            "PEAK": int(peak_of(x.dtype)),
            "MERGES": merges,
            "ANY_SIZE": True,
        },
    )

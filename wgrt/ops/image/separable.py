"""Separable filters of any length, in two passes through f32 sums.

Batches go in groups and tall images in bands of rows, which bounds the memory that the sums take.
The variant "general" runs the same shaders for every size and filter, and "two_pass" saves what
work it can.
"""

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wgrt.dtypes import BOOL, F32, accumulator_of
from wgrt.ops.image import light
from wgrt.ops.image.formats import add_pixels, blend, has_alpha, has_floats, inner_step, last_step
from wgrt.ops.image.rows import padded_bytes, write_rows
from wgrt.planning import splitting
from wgrt.planning.builder import Builder
from wgrt.planning.formulas import Argument, Formula, scalar, view_of
from wgrt.planning.operations import Output
from wgrt.planning.pixels import channels_of, peak_of, pixel_dtype
from wgrt.planning.splitting import Block, Footprint, Lengths, Part, Scratch, Sum
from wgrt.planning.target import Target
from wgrt.planning.tensor import Tensor
from wgrt.planning.views import View
from wgrt.spec import Shape, ceil_div, round_up

BLOCK = 8
THREADS = 64
# Taps per turn of the shader's loop.
TURN = 4
# Adding up long filters in runs keeps their rounding error under half a 16-bit level.
_RUN = 256
# For one launch.
_MOST_TAPS = 16_384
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
    def sliding(
        cls, results: int, weights: NDArray[np.float64], step: int = 1, centre: int = 0
    ) -> "Filter":
        """The same `weights` around every `step`th position from `centre`."""
        block = np.zeros((1, len(weights) + (BLOCK - 1) * step, BLOCK), np.float32)
        for index in range(BLOCK):
            block[0, index * step : index * step + len(weights), index] = weights
        return cls(results, np.array([centre - len(weights) // 2]), block, BLOCK * step)

    @classmethod
    def listed(cls, firsts: NDArray[np.int64], weights: NDArray[np.float64]) -> "Filter":
        """Each result has a row of `weights`, for the positions from its own of `firsts`."""
        starts = firsts[::BLOCK]
        result, tap = np.nonzero(weights)
        places = firsts[result] + tap - starts[result // BLOCK]
        dense = np.zeros((len(starts), places.max() + 1, BLOCK), np.float32)
        dense[result // BLOCK, places, result % BLOCK] = weights[result, tap]
        return cls(len(firsts), starts, dense)

    @property
    def taps(self) -> int:
        return int(self.weights.shape[1])

    @property
    def blocks(self) -> int:
        return ceil_div(self.results, BLOCK)

    @property
    def is_identity(self) -> bool:
        return self.advance == self.taps == BLOCK

    @property
    def only_picks(self) -> bool:
        """Whether each result is one pixel."""
        return bool((np.count_nonzero(self.weights, axis=1) <= 1).all())

    def part(self, blocks: range, taps: range | None = None, origin: int = 0) -> "Filter":
        """For some blocks and taps, with positions counted from `origin`."""
        taps = range(self.taps) if taps is None else taps
        own = slice(None) if self.advance else slice(blocks.start, blocks.stop)
        starts = self.starts[own] + blocks.start * self.advance + taps.start - origin
        results = min(blocks.stop * BLOCK, self.results) - blocks.start * BLOCK
        return Filter(results, starts, self.weights[own, taps.start : taps.stop], self.advance)

    @cached_property
    def longest_step(self) -> int:
        """From the start of one block to the next."""
        return self.advance or int(np.diff(self.starts).max(initial=0))

    def reach(self, block: Block) -> range:
        """Holds the positions that `block` reads. It is as long wherever the block is."""
        first = int(self.part(block["blocks"], block["taps"]).starts[0])
        return range(
            first, first + (len(block["blocks"]) - 1) * self.longest_step + len(block["taps"])
        )

    def table(self) -> NDArray[np.uint32]:
        table = np.zeros((len(self.starts), _entry_size(self.taps)), np.uint32)
        table[:, 0] = self.starts.astype(np.uint32)
        table[:, 4 : 4 + self.taps * BLOCK] = self.weights.reshape(len(table), -1).view(np.uint32)
        return table


def _entry_size(taps: int) -> int:
    """The words that a block takes in a filter's table."""
    return 4 + round_up(taps, TURN) * BLOCK


class Mix(NamedTuple):
    """What happens around a filter."""

    # Whether it takes linear light.
    linear: bool = False
    # If given, the result's colour is only that much of the way from the image's to the filter's.
    share: float | None = None

    def start(self, x: Tensor) -> Formula:
        return light.decode(x, peak_of(x.dtype)) if self.linear else x

    def finish(self, x: Tensor) -> Formula:
        """From what the filter gives to a pixel."""
        colour: Formula = Argument(accumulator_of(x.dtype))
        if self.share is not None:
            colour = blend(x.dtype, self.start(x), colour, scalar(self.share, F32))
        if self.linear:
            colour = light.encode(colour, peak_of(x.dtype))
        return last_step(colour, x.dtype)


class _Form(NamedTuple):
    """What both passes of one filter share."""

    is_general: bool
    has_floats: bool
    # Then colour is not weighted by alpha, which floats would not come back from exactly.
    is_copy: bool


def choose(builder: Builder, family: str, sizes: Sequence[int], variants: Sequence[str]) -> str:
    """One of `variants`, or "general". Offering that too has the table of cases check it."""
    if not builder.may_specialize():
        return "general"
    return builder.choose(family, sizes, [*variants, "general"])


def filter_pixels(
    builder: Builder,
    variant: str,
    shape: Shape,
    down: Filter,
    across: Filter,
    mix: Mix,
    output: Output,
    x: Tensor,
) -> None:
    """`x`, whose `shape` is (images, height, width), through both filters."""
    if variant == "copy":
        builder.fill(output, x)
    else:
        form = {"is_general": variant == "general", "is_finite": not has_floats(x.dtype)}
        run(builder, shape, down, across, output.after(mix.finish(x)), mix.start(x), **form)


def run(
    builder: Builder,
    shape: Shape,
    down: Filter,
    across: Filter,
    output: Output,
    x: Formula,
    *,
    is_finite: bool,
    is_general: bool = False,
) -> None:
    """As `filter_pixels`, for an output that takes unrounded pixels."""
    form = _Form(is_general, not is_finite, down.only_picks and across.only_picks)
    (count, height, width), channels = shape, channels_of(x.dtype)
    if has_alpha(x.dtype):
        arguments = Argument(output.dtype), scalar(form.is_copy, BOOL)
        output = output.after(inner_step("select(unweighted({0}), {0}, {1} != 0u)", *arguments))
    # Three channels are padded, so that a pixel is one vector.
    held = pixel_dtype(4 if channels == 3 else channels, F32)
    # The sums of pieces are alive together.
    widest = width if max(down.taps, across.taps) <= _MOST_TAPS else 4 * max(width, across.results)
    band = _band(builder.target, widest * held.itemsize * BLOCK)
    group = max(band // down.blocks, 1)
    for image, first in itertools.product(range(0, count, group), range(0, down.blocks, band)):
        own = down.part(range(first, min(first + band, down.blocks)))
        images = min(group, count - image)
        sums = builder.new((images, own.blocks, width, BLOCK), held)
        source = view_of(x, View.of((images * height * width,), image * height * width))
        _run_down(builder, form, own, source, (images, height, width), sums)
        start = (image * down.results + first * BLOCK) * across.results
        rows = View.of((images * own.results * across.results,), start)
        _run_across(builder, form, across, sums, own.results, output.part(rows))


def _band(target: Target, block_bytes: int) -> int:
    """How many blocks of rows go together. Round numbers can be bound at any width, uncopied."""
    blocks = max(min(_BAND_BYTES, target.memory_limit // 8) // block_bytes, 1)
    unit = target.alignment // BLOCK
    return blocks // unit * unit or blocks


def _run_down(
    builder: Builder, form: _Form, filter: Filter, x: Formula, shape: Shape, sums: Tensor
) -> None:
    """Each block's results for a column lie together, so that the next pass reads them together."""

    def compute(block: Block, y: Output, x: Part) -> None:
        _, length, lines = x.shape
        walk = _Walk(
            True, lines, length, lines, BLOCK, line_stride=BLOCK, block_stride=lines * BLOCK
        )
        own = filter.part(block["blocks"], block["taps"], x.box[1].start)
        _launch(builder, form, own, walk, x, y, is_ragged=False)

    axes = ("images", "blocks", "lines")
    footprint = Footprint(
        shape, (*axes, "taps"), lambda b: [b["images"], filter.reach(b), b["lines"]]
    )
    output = Output.to(sums), Footprint(sums.shape, (*axes, None))
    _split(builder, compute, filter, shape[2], output, (x, footprint))


def _run_across(
    builder: Builder, form: _Form, filter: Filter, sums: Tensor, rows: int, output: Output
) -> None:
    """Here "lines" counts groups of `BLOCK` rows."""

    def read(block: Block) -> list[range]:
        # Whole rows are contiguous, which is worth more than the few pixels that they add.
        is_whole = filter.advance and len(block["blocks"]) == filter.blocks
        columns = range(sums.shape[2]) if is_whole else filter.reach(block)
        return [block["images"], block["lines"], columns, range(BLOCK)]

    def written(block: Block) -> list[range]:
        groups = block["lines"], block["blocks"]
        return [block["images"], *(range(each.start * BLOCK, each.stop * BLOCK) for each in groups)]

    def compute(block: Block, y: Output, x: Part) -> None:
        (images, height, width), length = map(len, footprint.ranges(block)), x.shape[2]
        own = filter.part(block["blocks"], block["taps"], x.box[2].start)

        def launch(y: Output, pitch: int, is_ragged: bool) -> None:
            walk = _Walk(False, height, length, BLOCK, length * BLOCK, pitch, BLOCK)
            _launch(builder, form, own, walk, x, y, is_ragged)

        write_rows(builder, y, images * height, width, launch, form.is_general)

    def padded(steps: Lengths) -> int:
        images, height, width = footprint.longest_box(steps)
        return padded_bytes(output, images * height, width, form.is_general)

    axes = ("images", "lines", "blocks")
    footprint = Footprint((sums.shape[0], rows, filter.results), axes, written)
    x = sums, Footprint(sums.shape, (*axes, "taps"), read)
    _split(builder, compute, filter, sums.shape[1], (output, footprint), x, Scratch(axes, padded))


def _split(
    builder: Builder,
    compute: Callable[..., None],
    filter: Filter,
    lines: int,
    output: tuple[Output, Footprint],
    x: tuple[Formula, Footprint],
    *scratch: Scratch,
) -> None:
    def table_bytes(steps: Lengths) -> int:
        return 4 * _entry_size(steps["taps"]) * (1 if filter.advance else steps["blocks"])

    splitting.split(
        builder,
        compute,
        {"images": x[1].shape[0], "lines": lines, "blocks": filter.blocks, "taps": filter.taps},
        output,
        {"x": x},
        summed=Sum(["taps"], output[0].dtype, add_pixels),
        scratch=[Scratch(("blocks", "taps"), table_bytes), *scratch],
        least={"blocks": 8},
        most={"taps": min(filter.taps, _MOST_TAPS)},
    )


class _Walk(NamedTuple):
    """Where a pass finds its lines, and puts its results. Strides are in pixels."""

    is_down: bool
    lines: int
    length: int
    # In the source: from a tap to the next, and from `BLOCK` lines to the next.
    tap_stride: int
    group_stride: int
    # In the result.
    line_stride: int
    block_stride: int


def _launch(
    builder: Builder,
    form: _Form,
    filter: Filter,
    walk: _Walk,
    x: Part,
    y: Output,
    is_ragged: bool,
) -> None:
    groups, blocks = ceil_div(walk.lines, THREADS), filter.blocks
    images, pixel = x.shape[0], x.formula.dtype
    builder.launch(
        "image/resample",
        grid=(groups, blocks, images) if walk.is_down else (blocks, groups, images),
        work=images * walk.lines * blocks * (filter.taps + 4) * BLOCK * channels_of(pixel),
        inputs={"x": x.formula, "table": builder.constant(filter.table())},
        outputs={"y": y},
        params={
            **walk._asdict(),
            # The sums of a last block are written whole, so that none is left unset.
            "results": blocks * BLOCK if walk.is_down else filter.results,
            "source_size": math.prod(x.shape[1:]),
            "result_size": y.place.size // images,
            "taps": filter.taps,
            "advance": filter.advance,
            "is_copy": form.is_copy,
            "entry_stride": 0 if filter.advance else _entry_size(filter.taps) // 4,
        },
        constants={
            "THREADS": THREADS,
            "TURN": TURN,
            "HAS_FLOATS": form.has_floats,
            "RUN": _RUN,
            "IN_RUNS": form.is_general or filter.taps > _RUN,
            "MAY_COPY": form.is_general or form.is_copy,
            "WEIGHS_BY_ALPHA": walk.is_down and has_alpha(pixel),
            "RAGGED": is_ragged,
        },
    )

"""Plans `to_yuv`.

A task has one result, so one pass writes all planes into one tensor, with room for whole strips.
Each is then copied out of it, which also crops it.
"""

import math
from functools import partial
from typing import Any

from wgrt.ops import rules
from wgrt.ops.image.formats import has_colour, has_floats, pixels_of
from wgrt.ops.image.yuv.coding import (
    AXES,
    STRIP,
    SUBSAMPLINGS,
    THREADS,
    Coding,
    Subsampling,
)
from wgrt.planning import splitting
from wgrt.planning.builder import Builder
from wgrt.planning.formulas import view_of
from wgrt.planning.operations import Output, place_in
from wgrt.planning.pixels import peak_of, pixel_dtype
from wgrt.planning.splitting import Block, Footprint, Part
from wgrt.planning.tensor import Tensor
from wgrt.planning.views import View
from wgrt.spec import Shape, ceil_div, round_up


def plan(
    builder: Builder,
    image: Tensor,
    matrix: Any,
    full_range: Any,
    bits: Any,
    subsampling: Any,
    interleaved: Any,
) -> tuple[Tensor, ...]:
    pixels = pixels_of(image)
    coding = Coding.of(matrix, full_range, bits, rules.flag(interleaved, "interleaved"))
    spacing = SUBSAMPLINGS[rules.one_of(subsampling, "subsampling", tuple(SUBSAMPLINGS))]
    count, rows, strips = spacing.lengths(pixels.shape).values()
    roomy = _plane_shapes((count, rows * spacing.down, strips * STRIP), coding, spacing)
    starts = [0]
    for shape in roomy:
        starts.append(round_up(starts[-1] + math.prod(shape), builder.target.alignment))
    joined = builder.new([starts.pop()], coding.sample)
    places = list(zip(starts, roomy, strict=True))
    if pixels.size:
        expand = partial(_expand, pixels.shape, coding, spacing, places)
        builder.task(expand, Output.to(joined), {"x": pixels}, takes_tail=False, own_bindings=2)
    planes = []
    for (start, room), shape in zip(
        places, _plane_shapes(pixels.shape, coding, spacing), strict=True
    ):
        samples = view_of(joined.part(start, *room), View.of(room).select([*map(range, shape)]))
        if image.ndim < 4:
            shape = shape[1:3] if shape[3] == 1 else shape[1:]
        planes.append(builder.evaluate(samples, shape))
    return tuple(planes)


def _plane_shapes(shape: Shape, coding: Coding, spacing: Subsampling) -> list[Shape]:
    """Each is (images, height, width, channels)."""
    chroma = spacing.chroma_shape(shape)
    return [(*shape, 1), *([(*chroma, 2)] if coding.interleaved else [(*chroma, 1)] * 2)]


def _expand(
    shape: Shape,
    coding: Coding,
    spacing: Subsampling,
    places: list[tuple[int, Shape]],
    builder: Builder,
    output: Output,
    x: Tensor,
) -> None:
    joined = output.place
    assert isinstance(joined, Tensor)
    luma, *chroma = (
        joined.part(start, *room)
        .reinterpret(pixel_dtype(room[3], coding.sample))
        .reshape(*room[:3])
        for start, room in places
    )

    def with_halo(block: Block) -> list[range]:
        images, rows, columns = spacing.luma_box(block)
        # A whole quad to the left keeps rows aligned.
        return [images, rows, range(columns.start - 4 * (spacing.across - 1), columns.stop)]

    def compute(block: Block, y: Output, x: Part) -> None:
        view = View.of(chroma[0].shape).select(spacing.chroma_box(block))
        parts = [place_in(plane, view) for plane in chroma]
        # Parts of rows are not contiguous, and a shader writes only what is.
        written = [
            part if isinstance(part, Tensor) else builder.new([part.size], part.dtype)
            for part in parts
        ]
        _launch(builder, coding, spacing, block, x, [y, *map(Output.to, written)])
        for own, part in zip(written, parts, strict=True):
            if own is not part:
                builder.store(own, part)

    # Where a block's luma fits as if it had chroma's channels, its chroma fits too.
    footprint = Footprint(luma.shape, AXES, spacing.luma_box, chroma[0].dtype.itemsize)
    splitting.split(
        builder,
        compute,
        spacing.lengths(shape),
        (Output.to(luma), footprint),
        {"x": (x, Footprint(shape, AXES, with_halo))},
    )


def _launch(
    builder: Builder,
    coding: Coding,
    spacing: Subsampling,
    block: Block,
    x: Part,
    planes: list[Output],
) -> None:
    (images, height, width), pixel = x.shape, x.formula.dtype
    strips, chroma_height = len(block["strips"]), len(block["rows"])
    red, blue, luma = coding.red, coding.blue, coding.luma_span / peak_of(pixel)
    # The shader's sums of pixels are not divided by their weights.
    chroma = coding.chroma_span / (2 * peak_of(pixel) * spacing.down * spacing.across**2)
    builder.launch(
        "image/to_yuv",
        grid=(ceil_div(strips, THREADS), chroma_height, images),
        work=planes[0].place.size * 24,
        inputs={"x": x.in_memory(builder)},
        outputs=dict(zip("yuv", planes, strict=False)),
        params={
            "width": width,
            "height": height,
            "columns_before": block["strips"].start * STRIP - x.box[2].start,
            "strips": strips,
            "chroma_height": chroma_height,
            "black": coding.black,
            "neutral": coding.neutral,
            "most": coding.most,
            "step": coding.step,
            "to_y": (luma * red, luma, luma * blue),
            "to_u": (-chroma * red / (1 - blue), 0, chroma),
            "to_v": (chroma, 0, -chroma * blue / (1 - red)),
        },
        constants={
            "THREADS": THREADS,
            "HALF_WIDTH": spacing.across == 2,
            "HALF_HEIGHT": spacing.down == 2,
            "INTERLEAVED": coding.interleaved,
            "HAS_COLOUR": has_colour(pixel),
            "HAS_FLOATS": has_floats(pixel),
            "ALIGNED": width % 4 == 0,
        },
    )

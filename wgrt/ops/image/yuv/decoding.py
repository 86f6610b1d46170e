"""Plans `from_yuv`."""

from functools import partial
from typing import Any

from wgrt.dtypes import U8, U16, dtype_name
from wgrt.errors import DTypeError, ShapeError
from wgrt.ops.image.formats import check_size, pixels_of
from wgrt.ops.image.rows import padded_bytes, write_rows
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
from wgrt.planning.formulas import nodes
from wgrt.planning.operations import Output
from wgrt.planning.pixels import peak_of, pixel_dtype
from wgrt.planning.splitting import Block, Footprint, Lengths, Part, Scratch
from wgrt.planning.tensor import Tensor
from wgrt.spec import Shape, ceil_div


def plan(
    builder: Builder,
    y: Tensor,
    u: Tensor,
    v: Tensor | None,
    matrix: Any,
    full_range: Any,
    bits: Any,
) -> Tensor:
    coding = Coding.of(matrix, full_range, bits, interleaved=v is None)
    planes = {"y": y, "u": u} if v is None else {"y": y, "u": u, "v": v}
    _check_dtypes(planes, coding)
    sides = _sides_of(y)
    check_size("a frame", *sides[-2:])
    subsampling = _subsampling_of(y, u, v)
    result = builder.new((*sides, 3), coding.sample)
    place = pixels_of(result)
    inputs = {
        name: plane.reinterpret(pixel_dtype(2 if plane is u and v is None else 1, coding.sample))
        for name, plane in planes.items()
    }
    builder.task(partial(_expand, place.shape, coding, subsampling), Output.to(place), inputs)
    return result


def _check_dtypes(planes: dict[str, Tensor], coding: Coding) -> None:
    dtype = planes["y"].dtype
    for name, plane in planes.items():
        if plane.dtype not in (U8, U16):
            raise DTypeError(f"{name} must be u8 or u16, not {dtype_name(plane.dtype)}")
        if plane.dtype != dtype:
            raise DTypeError(f"y is {dtype_name(dtype)}, and {name} is {dtype_name(plane.dtype)}")
    if dtype != coding.sample:
        hint = "; say how many bits they hold, as in bits=10" if dtype == U16 else ""
        raise DTypeError(
            f"planes of {coding.bits} bits must be {dtype_name(coding.sample)}, "
            f"not {dtype_name(dtype)}{hint}"
        )


def _sides_of(y: Tensor) -> Shape:
    """Its shape without an axis of channels."""
    sides = y.shape[:-1] if y.ndim > 2 and y.shape[-1] == 1 else y.shape
    if len(sides) not in (2, 3):
        raise ShapeError(f"y must be (H, W), (N, H, W) or (N, H, W, 1), not {y.shape}")
    return sides


def _subsampling_of(y: Tensor, u: Tensor, v: Tensor | None) -> Subsampling:
    if v is not None and u.shape != v.shape:
        raise ShapeError(f"u and v must have one shape, not {u.shape} and {v.shape}")
    *batch, height, width = sides = _sides_of(y)
    channels = (2,) if v is None else y.shape[len(sides) :]
    shapes = {
        name: (*batch, *each.chroma_shape((1, height, width))[1:], *channels)
        for name, each in SUBSAMPLINGS.items()
    }
    for name, shape in shapes.items():
        if u.shape == shape:
            return SUBSAMPLINGS[name]
    choices = " or ".join(f"{shape} for {':'.join(name)}" for name, shape in shapes.items())
    subject = "without v, u holds both and" if v is None else "u and v"
    raise ShapeError(f"y is {y.shape}, so {subject} must be {choices}, not {u.shape}")


def _expand(
    shape: Shape,
    coding: Coding,
    subsampling: Subsampling,
    builder: Builder,
    output: Output,
    y: Tensor,
    **chroma: Tensor,
) -> None:
    def with_halo(block: Block) -> list[range]:
        images, rows, columns = subsampling.chroma_box(block)
        # A whole quad to the right keeps rows aligned.
        down, across = subsampling.down - 1, 4 * (subsampling.across - 1)
        rows = range(rows.start - down, rows.stop + down)
        return [images, rows, range(columns.start, columns.stop + across)]

    def padded(steps: Lengths) -> int:
        images, height, width = pixels.longest_box(steps)
        return padded_bytes(output, images * height, width)

    def compute(block: Block, rgb: Output, **planes: Part) -> None:
        images, height, width = planes["y"].shape
        rows_above = block["rows"].start - planes["u"].box[1].start
        launch = partial(_launch, builder, coding, subsampling, planes, rows_above)
        write_rows(builder, rgb, images * height, width, launch)

    pixels = Footprint(shape, AXES, subsampling.luma_box)
    around = Footprint(subsampling.chroma_shape(shape), AXES, with_halo)
    splitting.split(
        builder,
        compute,
        subsampling.lengths(shape),
        (output, pixels),
        {"y": (y, pixels), **{name: (plane, around) for name, plane in chroma.items()}},
        scratch=[Scratch(AXES, padded)],
    )


def _launch(
    builder: Builder,
    coding: Coding,
    subsampling: Subsampling,
    planes: dict[str, Part],
    rows_above: int,
    rgb: Output,
    pitch: int,
    is_ragged: bool,
) -> None:
    assert not is_ragged, "pixels of three samples are packed, so their rows are padded"
    (images, height, width), (_, chroma_height, chroma_width) = planes["y"].shape, planes["u"].shape
    bands = height // 2 + 1 if subsampling.down == 2 else height
    peak, green = peak_of(rgb.dtype) / coding.step, 1 - coding.red - coding.blue
    red, blue = (2 * (1 - share) * peak / coding.chroma_span for share in (coding.red, coding.blue))
    builder.launch(
        "image/from_yuv",
        grid=(ceil_div(width, STRIP * THREADS), bands, images),
        work=rgb.place.size * (16 + 8 * len(nodes(rgb.tail))),
        inputs={name: plane.in_memory(builder) for name, plane in planes.items()},
        outputs={"rgb": rgb},
        params={
            "width": width,
            "height": height,
            "chroma_width": chroma_width,
            "chroma_height": chroma_height,
            "rows_above": rows_above,
            "pitch": pitch,
            "black": coding.black * coding.step,
            "neutral": coding.neutral * coding.step,
            "per_y": peak / coding.luma_span,
            "per_u": (0, -blue * coding.blue / green, blue),
            "per_v": (red, -red * coding.red / green, 0),
        },
        constants={
            "THREADS": THREADS,
            "HALF_WIDTH": subsampling.across == 2,
            "HALF_HEIGHT": subsampling.down == 2,
            "INTERLEAVED": coding.interleaved,
            "ALIGNED": width % 4 == chroma_width % 4 == 0,
        },
    )

"""Plans `grayscale` and `lut`, the filters of single pixels."""

import os
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

from wgrt.dtypes import F32, U8, DType, accumulator_of, dtype_name
from wgrt.errors import ArgumentError, DTypeError, LimitError, ShapeError
from wgrt.lut.contents import MAX_CUBE_SIDE, MAX_CURVE_ROWS
from wgrt.ops import rules
from wgrt.ops.image.formats import (
    add_pixels,
    has_alpha,
    has_floats,
    in_colour,
    last_step,
    new_image,
    pixels_of,
)
from wgrt.ops.image.tables import COLOUR, PackedLut, Stage
from wgrt.planning import splitting
from wgrt.planning.builder import Builder
from wgrt.planning.casts import cast
from wgrt.planning.formulas import Apply, Code, Formula, Table, scalar
from wgrt.planning.operations import Output
from wgrt.planning.pixels import channels_of, peak_of, pixel_dtype, sample_of
from wgrt.planning.splitting import Block, Footprint, Part, Sum
from wgrt.planning.tensor import Tensor

_FILES = ("image/colour",)


def plan_grayscale(builder: Builder, image: Tensor, keep_channels: Any) -> Tensor:
    pixels, keeps = pixels_of(image), rules.flag(keep_channels, "keep_channels")
    channels = channels_of(pixels.dtype)
    if channels < 3:
        return image
    result = new_image(builder, image, channels=channels if keeps else channels - 2)
    place = pixels_of(result)
    builder.store(last_step(luma(pixels, image.dtype), place.dtype), place)
    return result


def luma(colour: Formula, sample: DType) -> Formula:
    """As a grey colour with the same alpha."""
    code = Code(f"vec4(vec3(luma_{dtype_name(sample)}({{0}})), {{0}}.a)", _FILES, is_inner=True)
    return Apply(code, (colour,), accumulator_of(colour.dtype))


def plan_lut(
    builder: Builder, image: Tensor, table: Any, strength: Any, interpolation: Any
) -> Tensor:
    pixels = pixels_of(image)
    strength = rules.number(strength, "strength")
    rules.one_of(interpolation, "interpolation", ("tetrahedral", "trilinear"))
    stages, coarse = (
        table if isinstance(table, PackedLut) else PackedLut((_array_stage(builder, table),))
    )
    target = builder.target
    # A greater strength would magnify the coarse table's error too much.
    is_fine_enough = image.dtype == U8 and abs(strength) <= 2
    if coarse and is_fine_enough and splitting.can_bind(target, coarse.entries):
        layouts = ["edges", "corners"] if target.software else ["corners", "edges"]
        # Not by the image's size, or a slider that changes it could call for another shader.
        if builder.choose("lut", [channels_of(pixels.dtype)], layouts) == "edges":
            stages = (*stages[:-1], coarse)
    result = new_image(builder, image, channels=4 if has_alpha(pixels.dtype) else 3)
    grade = _Grade(stages, strength, interpolation)
    if all(splitting.can_bind(target, stage.entries) for stage in stages):
        builder.store(grade.formula(pixels, _whole_table), pixels_of(result))
    else:
        tables = {f"table{index}": stage.entries for index, stage in enumerate(stages)}
        expand = partial(_grade_in_blocks, grade)
        builder.task(expand, Output.to(pixels_of(result)), {"x": pixels, **tables})
    return result


class _Grade(NamedTuple):
    stages: Sequence[Stage]
    strength: float
    interpolation: str

    def formula(self, pixels: Formula, look_up: Callable[..., Formula]) -> Formula:
        """`look_up` takes a stage, and what `Stage.look_up` does but for the table."""
        pixel, peak = pixels.dtype, peak_of(pixels.dtype)
        graded = pixel_dtype(4 if has_alpha(pixel) else 3, sample_of(pixel))
        colour = pixels = in_colour(pixels)
        for index, stage in enumerate(self.stages):
            colour = stage.decode(
                look_up(stage, colour, 1.0 if index else peak, self.interpolation)
            )
        function = "graded_floats" if has_floats(pixel) else "graded"
        code = Code(f"{function}({{0}}, {{1}}, {{2}}, {peak})", _FILES)
        return Apply(code, (pixels, colour, scalar(self.strength, F32)), graded)


def _whole_table(stage: Stage, colour: Formula, peak: float, interpolation: str) -> Formula:
    return stage.look_up(colour, peak, interpolation, Table(stage.entries))


def _array_stage(builder: Builder, table: Any) -> Stage:
    if isinstance(table, str | os.PathLike):
        raise ArgumentError(f"table is a path; read it with wgrt.Lut.load({str(table)!r})")
    if not isinstance(table, Tensor):
        raise ArgumentError(
            f"table must be a wgrt.Lut, a buffer or a NumPy array, not {type(table).__name__}"
        )
    side = table.shape[0] if table.ndim else 0
    if side < 2 or table.shape not in ((side, 3), (side, side, side, 3)):
        raise ShapeError(
            f"table must be (N, N, N, 3) or (N, 3) with N of 2 or more, not {table.shape}"
        )
    if table.dtype.kind != "f":
        raise DTypeError(
            f"table must hold floats, with white at 1.0, not {dtype_name(table.dtype)}"
        )
    limit = MAX_CURVE_ROWS if table.ndim == 2 else MAX_CUBE_SIDE
    if side > limit:
        raise LimitError(f"a table of shape {table.shape} is past the limit of N = {limit:,}")
    if table.dtype != F32:
        table = builder.evaluate(cast(table, F32), table.shape)
    return Stage("curve" if table.ndim == 2 else "floats", table)


def _grade_in_blocks(
    grade: _Grade, builder: Builder, output: Output, x: Tensor, **tables: Tensor
) -> None:
    """For tables past the binding limit: an interpolation is a sum, so parts of it add up."""
    pairs = zip(grade.stages, tables.values(), strict=True)
    grade = grade._replace(stages=[stage._replace(entries=entries) for stage, entries in pairs])

    def compute(block: Block, y: Output, x: Part) -> None:
        builder.fill(y, grade.formula(x.formula, partial(_table_in_parts, builder, y.place.size)))

    footprint = Footprint((x.size,), ["pixels"], itemsize=COLOUR.itemsize)
    splitting.split(
        builder, compute, {"pixels": x.size}, (output, footprint), {"x": (x, footprint)}
    )


def _table_in_parts(
    builder: Builder, count: int, stage: Stage, colour: Formula, peak: float, interpolation: str
) -> Formula:
    sums, size = builder.new([count], COLOUR), stage.entries.size

    def compute(block: Block, y: Output, colour: Part, table: Part) -> None:
        assert isinstance(table.formula, Tensor)
        part = Table(table.formula, table.box[0].start)
        builder.fill(y, stage.look_up(colour.formula, peak, interpolation, part))

    footprint = Footprint((count,), ["pixels"])
    splitting.split(
        builder,
        compute,
        {"pixels": count, "entries": size},
        (Output.to(sums), footprint),
        {"colour": (colour, footprint), "table": (stage.entries, Footprint((size,), ["entries"]))},
        summed=Sum(["entries"], COLOUR, add_pixels),
    )
    return sums

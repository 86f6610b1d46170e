"""Plans `grayscale` and `lut`, the filters of single pixels."""

import os
from collections.abc import Sequence
from typing import Any

from wgrt.dtypes import F32, U8, dtype_name
from wgrt.errors import ArgumentError, DTypeError, LimitError, ShapeError
from wgrt.lut.contents import MAX_CUBE_SIDE, MAX_CURVE_ROWS
from wgrt.ops import rules
from wgrt.ops.image.formats import Format, check_image
from wgrt.ops.image.launch import Step, blend, flat_launch, placed
from wgrt.ops.image.separable import band_rows
from wgrt.ops.image.tables import PackedLut, Stage
from wgrt.planning.builder import Builder
from wgrt.planning.target import Target
from wgrt.planning.tensor import Tensor, converted
from wgrt.planning.windows import padded
from wgrt.spec import Shape, round_up
from wgrt.wgsl import loader

# Rec. 601 in multiples of 2^-16, for which f32 sums of 8-bit samples are exact, as Pillow's are.
_LUMA_8 = "dot(pixel.rgb, vec3(19595.0, 38470.0, 7471.0) / 65536.0)"
# Written so that a grey pixel keeps its value exactly.
_LUMA = "pixel.g + 0.299 * (pixel.r - pixel.g) + 0.114 * (pixel.b - pixel.g)"
# At full strength an infinite sample has the table's edge alone, and 0 * infinity would be NaN.
_FINITE_OWN = """select(own, vec3(0.0), vec3(params.strength_S == 1.0)
    & ((bitcast<vec3u>(own) & vec3(~F32_SIGN | opaque_zero())) == vec3(F32_INFINITY)))"""


def plan_grayscale(builder: Builder, image: Tensor, keep_channels: Any) -> Tensor:
    format = check_image(image)
    channels = (
        format.channels if rules.flag(keep_channels, "keep_channels") else format.channels - 2
    )
    if format.channels < 3:
        return image
    luma = _LUMA_8 if image.dtype == U8 else _LUMA
    if image.dtype == F32:
        # Its differences would make NaN of an infinite green.
        luma = f"select(dot(pixel.rgb, vec3(0.299, 0.587, 0.114)), {luma}, is_finite_f32(pixel.g))"
    code = f"fn step_S(pixel: vec4f) -> vec4f {{ return vec4(vec3({luma}), pixel.a); }}"
    return _pointwise(builder, image, Step(code, channels, work=4))


def plan_lut(
    builder: Builder, image: Tensor, table: Any, strength: Any, interpolation: Any
) -> Tensor:
    format = check_image(image)
    strength = rules.number(strength, "strength")
    rules.one_of(interpolation, "interpolation", ("tetrahedral", "trilinear"))
    stages, coarse = (
        table if isinstance(table, PackedLut) else PackedLut((_array_stage(builder, table),))
    )
    target = builder.target
    # A greater strength would magnify the coarse table's error too much.
    if coarse and image.dtype == U8 and abs(strength) <= 2 and _fits(coarse, target):
        layouts = ["edges", "corners"] if target.software else ["corners", "edges"]
        if builder.choose("lut", [image.size], layouts) == "edges":
            stages = (*stages[:-1], coarse)
    channels = 4 if format.has_alpha else 3
    if not all(_fits(stage, target) for stage in stages):
        result = builder.new(_shape(image, channels), image.dtype)
        _look_up_in_parts(builder, image, result, stages, strength, interpolation)
        return result

    code, colour, params, tables = "", "own", {"strength_S": strength}, {}
    for index, stage in enumerate(stages):
        name = {"S": f"{index}_S"}
        code += loader.with_types(stage.code(interpolation), name)
        stage_params = stage.params(1.0 if index else format.peak)
        params |= {loader.with_types(key, name): value for key, value in stage_params.items()}
        tables[f"table_{index}_S"] = stage.entries
        colour = f"look_up_{index}_S({colour})"
    kept = _FINITE_OWN if image.dtype == F32 else "own"
    code += (
        "fn step_S(pixel: vec4f) -> vec4f {\n"
        f"  let own = pixel.{'rgb' if format.channels > 2 else 'rrr'};\n"
        f"  let kept = (1.0 - params.strength_S) * {kept};\n"
        f"  return vec4(fma(vec3(params.strength_S * PEAK), {colour}, kept), pixel.a);\n}}"
    )
    return _pointwise(builder, image, Step(code, channels, 40 * len(stages), params, tables))


def _fits(stage: Stage, target: Target) -> bool:
    return padded(stage.entries).nbytes <= target.max_binding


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
        table = builder.evaluate(converted(table, F32), table.shape)
    return Stage("curve" if table.ndim == 2 else "floats", table)


def _shape(image: Tensor, channels: int) -> Shape:
    return image.shape[:2] if channels == 1 else (*image.shape[:2], channels)


def _pointwise(builder: Builder, image: Tensor, step: Step) -> Tensor:
    result = builder.new(_shape(image, step.channels), image.dtype)
    pixels = image.shape[0] * image.shape[1]
    launch = flat_launch(
        builder.target,
        "pixels",
        image,
        image,
        pixels=pixels,
        constants={"PITCHED": False, "WEIGHTED": False},
        is_pointwise=True,
    )
    builder.add(launch.followed_by([step], result, pixels))
    return result


def _look_up_in_parts(
    builder: Builder,
    image: Tensor,
    result: Tensor,
    stages: Sequence[Stage],
    strength: float,
    interpolation: str,
) -> None:
    """For tables past the binding limit: an interpolation is a sum, so parts of it add up."""
    format, channels = Format.of(image), Format.of(result).channels
    pixels = image.shape[0] * image.shape[1]
    band = 512 * band_rows(builder.target, 512, 3)
    for first in range(0, pixels, band):
        count = min(band, pixels - first)
        own = colours = image.part(first * format.channels, 1, count, format.channels)
        for index, stage in enumerate(stages):
            peak = 1.0 if index else format.peak
            colours = _summed_parts(builder, colours, stage, peak, interpolation)
        part = result.part(first * channels, 1, count, channels)
        blend(builder, own, colours, part, strength, format.peak)


def _summed_parts(
    builder: Builder, colours: Tensor, stage: Stage, peak: float, interpolation: str
) -> Tensor:
    target, entries = builder.target, stage.entries
    sums = builder.new((1, round_up(colours.shape[1], 4), 3), F32)
    size = target.max_binding // target.alignment * target.alignment // entries.dtype.itemsize
    for first in range(0, entries.size, size):
        count = min(size, entries.size - first)
        params = (stage if first == 0 else stage._replace(offset=0.0)).params(peak)
        launch = flat_launch(
            target,
            "table_part",
            colours,
            sums,
            pixels=colours.shape[1],
            inputs={"table_part": entries.part(first, count)},
            params={placed(name, "part"): value for name, value in params.items()}
            | {"first": first, "count": count},
            definitions=placed(stage.code(interpolation, in_parts=True), "part"),
            accumulates=first > 0,
        )
        builder.add(launch)
    return sums

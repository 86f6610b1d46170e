"""Plans `convert` and `adjust`."""

from typing import Any

from wgrt.dtypes import F32, DType, accumulator_of, as_dtype, dtype_name
from wgrt.errors import DTypeError
from wgrt.ops import rules
from wgrt.ops.image import light
from wgrt.ops.image.colour import luma
from wgrt.ops.image.formats import blend, has_colour, inner_step, last_step, pixels_of
from wgrt.planning.builder import Builder
from wgrt.planning.formulas import Apply, Code, Formula, scalar
from wgrt.planning.pixels import SAMPLES, peak_of
from wgrt.planning.tensor import Tensor

# Within these, no step overflows f32.
MAX_STOPS, MAX_FACTOR = 32, 1000


def plan_convert(builder: Builder, image: Tensor, dtype: Any) -> Tensor:
    pixels, sample = pixels_of(image), as_dtype(dtype)
    if sample not in SAMPLES:
        raise DTypeError(f"dtype must be u8, u16 or f32, not {dtype_name(sample)}")
    if sample == image.dtype:
        return image
    result = builder.new(image.shape, sample)
    place = pixels_of(result)
    builder.store(last_step(rescaled(pixels, place.dtype), place.dtype), place)
    return result


def rescaled(pixels: Formula, like: DType) -> Formula:
    """With the white of the pixels `like`, unrounded. On the scale of integers, NaN is 0."""
    old, new = peak_of(pixels.dtype), peak_of(like)
    if old == new:
        return pixels
    expression = f"{{0}} * {new / old}"
    if new == 1:
        expression = f"floats_from_levels({{0}}, {old})"
    elif old == 1:
        expression = f"without_nans({{0}}) * {new}"
    code = Code(f"fenced_pixel({expression})", ("image/colour",), is_inner=True)
    return Apply(code, (pixels,), accumulator_of(pixels.dtype))


def plan_adjust(
    builder: Builder, image: Tensor, exposure: Any, contrast: Any, saturation: Any, linear: Any
) -> Tensor:
    pixels = pixels_of(image)
    gain = 2 ** rules.number(exposure, "exposure", -MAX_STOPS, MAX_STOPS)
    contrast = rules.number(contrast, "contrast", -MAX_FACTOR, MAX_FACTOR)
    saturation = rules.number(saturation, "saturation", -MAX_FACTOR, MAX_FACTOR)
    pixel, peak = pixels.dtype, peak_of(pixels.dtype)
    colour: Formula = pixels
    if rules.flag(linear, "linear"):
        colour, gain = light.encode(_scale(light.decode(colour, peak), gain, 0), peak), 1
    colour = _scale(colour, gain * contrast, (1 - contrast) * peak / 2)
    if has_colour(pixel):
        colour = blend(pixel, colour, luma(colour, image.dtype), scalar(1 - saturation, F32))
    result = builder.new(image.shape, image.dtype)
    builder.store(last_step(colour, pixel), pixels_of(result))
    return result


def _scale(colour: Formula, factor: float, offset: float) -> Formula:
    expression = "vec4(fma({0}.rgb, vec3({1}), vec3({2})), {0}.a)"
    return inner_step(expression, colour, scalar(factor, F32), scalar(offset, F32))

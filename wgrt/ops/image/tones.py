"""Plans `convert` and `adjust`."""

from typing import Any

from wgrt.dtypes import F32, DType, as_dtype, dtype_name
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
    builder.store(Apply(rescaling(pixels.dtype, place.dtype), (pixels,), place.dtype), place)
    return result


def rescaling(old: DType, new: DType) -> Code:
    """Between pixels whose whites differ. On the scale of integers, NaN is 0."""
    if peak_of(new) == 1:
        return Code(f"floats_from_levels({{0}}, {peak_of(old)})", ("image/colour",))
    if peak_of(old) == 1:
        return Code(f"without_nans({{0}}) * {peak_of(new)}", ("image/colour",))
    return Code(f"{{0}} * {peak_of(new) / peak_of(old)}")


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

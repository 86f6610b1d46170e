"""Plans `composite`. The overlay is a padded view, so it fuses and splits as any formula does."""

from typing import Any

from wgrt.dtypes import BOOL, F32, DType, accumulator_of
from wgrt.errors import ArgumentError, ShapeError
from wgrt.ops import rules
from wgrt.ops.image import light
from wgrt.ops.image.formats import (
    blend,
    has_alpha,
    has_colour,
    has_floats,
    in_colour,
    inner_step,
    last_step,
    new_image,
    pixels_of,
)
from wgrt.ops.image.tones import rescaling
from wgrt.planning.builder import Builder
from wgrt.planning.formulas import Apply, Code, Formula, Index, scalar, select, view_of
from wgrt.planning.pixels import channels_of, peak_of
from wgrt.planning.tensor import Tensor
from wgrt.planning.views import View
from wgrt.spec import Shape


def plan_composite(
    builder: Builder, base: Tensor, overlay: Tensor, position: Any, opacity: Any, linear: Any
) -> Tensor:
    under, over = pixels_of(base, "base"), pixels_of(overlay, "overlay")
    if over.shape[0] not in (1, under.shape[0]):
        raise ShapeError(
            f"overlay must be one image, or one for each of base's {under.shape[0]}, "
            f"not {over.shape[0]}"
        )
    view = _placed(over.shape, under.shape, position)
    opacity, linear = rules.number(opacity, "opacity", 0, 1), rules.flag(linear, "linear")
    gains_colour = has_colour(over.dtype) and not has_colour(under.dtype)
    result = new_image(
        builder, base, channels=channels_of(under.dtype) + 2 if gains_colour else None
    )
    place, below = pixels_of(result), in_colour(under) if gains_colour else under
    if view.is_empty:
        builder.store(last_step(below, place.dtype), place)
        return result
    above, share = view_of(over, view), _coverage(over, view, opacity)
    if overlay.dtype != base.dtype:
        code = rescaling(over.dtype, under.dtype)._replace(is_inner=True)
        above = inner_step("fenced_pixel({0})", Apply(code, (above,), accumulator_of(over.dtype)))
    if has_colour(place.dtype):
        above = in_colour(above)
    builder.store(_source_over(below, above, share, place.dtype, linear), place)
    return result


def _placed(overlay: Shape, base: Shape, position: Any) -> View:
    """Gives each pixel of the base the overlay's pixel that lies on it."""
    if not isinstance(position, tuple | list) or len(position) != 2:
        raise ArgumentError(f"position must be (row, column), not {position!r}")
    row = rules.integer(position[0], "the row in position")
    column = rules.integer(position[1], "the column in position")
    count, height, width = base
    box = [range(count), range(-row, height - row), range(-column, width - column)]
    return View.of(overlay).broadcast((count, *overlay[1:])).select(box)


def _coverage(overlay: Tensor, view: View, opacity: float) -> Formula:
    """How much of each pixel the overlay covers, from 0 to 1."""
    share: Formula = scalar(opacity, F32)
    if has_alpha(overlay.dtype):
        share = _share("{0} * {1}", _alpha(view_of(overlay, view), overlay.dtype), share)
    if view.is_masked:
        share = select(Index((view.simplify(),), BOOL), share, scalar(0, F32))
    return share


def _alpha(pixels: Formula, pixel: DType) -> Formula:
    """From 0 to 1, on an image of `pixel`."""
    if has_floats(pixel):
        return _share("saturate(without_nans({0}).a)", pixels)
    return _share(f"{{0}}.a * {1 / peak_of(pixel)}", pixels)


def _share(expression: str, *arguments: Formula) -> Formula:
    """Fenced, or a compiler would regroup the products differently in a fused shader."""
    code = Code(f"fenced_f32({expression})", ("image/colour",), is_inner=True)
    return Apply(code, arguments, F32)


def _source_over(
    below: Formula, above: Formula, share: Formula, pixel: DType, linear: bool
) -> Formula:
    peak, colour = peak_of(pixel), below
    if linear:
        colour, above = light.decode(below, peak), light.decode(above, peak)
    if has_alpha(pixel):
        colour_share = _share("colour_share({0}, {1})", share, _alpha(below, pixel))
        colour = blend(pixel, colour, above, colour_share)
        colour = inner_step(
            f"vec4({{0}}.rgb, fma({{1}}, {peak} - {{0}}.a, {{0}}.a))", colour, share
        )
    else:
        colour = blend(pixel, colour, above, share)
    if linear:
        colour = light.encode(colour, peak)
    # What is not covered keeps its bits, even through linear light or under a clear NaN.
    return Apply(Code("select({0}, {1}, {2} == 0.0)"), (colour, below, share), pixel)

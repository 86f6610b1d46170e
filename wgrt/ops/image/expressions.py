"""Plans a call of a `pixelwise` kernel: a formula, or a task if it reads neighbours."""

from collections.abc import Collection, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

from wgrt.dtypes import F32, DType
from wgrt.language.neighbours import PixelSnippet
from wgrt.language.snippets import declared_in
from wgrt.ops.image import light, windows
from wgrt.ops.image.colour import luma
from wgrt.ops.image.formats import has_alpha, has_colour, has_floats, last_step, pixels_of
from wgrt.ops.image.windows import Tile
from wgrt.planning import costs
from wgrt.planning.builder import Builder
from wgrt.planning.formulas import Apply, Argument, Code, Formula, Index, Scalar, scalar
from wgrt.planning.operations import Output
from wgrt.planning.pixels import peak_of, pixel_dtype
from wgrt.planning.tensor import Tensor
from wgrt.planning.views import View, axis
from wgrt.spec import Shape

# A pixel and all its neighbours then fit in the least binding that WebGPU allows.
MAX_RADIUS = 1024
_RGBA = pixel_dtype(4, F32)
# In operators: finding and unpacking one neighbour, and all the calls of `at` in one shader. FXC
# takes about two seconds for that many.
_LOAD_SIZE, _MOST_IN_CALLS = 32, 1600
_FILES = ("image/colour",)
# From the second argument of the expression's step, which is (column, row, width, height).
_GEOMETRY = {"xy": "{1}.xy", "size": "{1}.zw", "uv": "({1}.xy + 0.5) / {1}.zw"}


class Call(NamedTuple):
    snippet: PixelSnippet
    radius: int
    # One scalar for a number, and more for a vector.
    params: Mapping[str, Sequence[Scalar]]
    linear: bool


def names_for(params: Collection[str], definitions: str) -> tuple[str, ...]:
    """The values of an expression. A user's own names hide those of the geometry."""
    taken = {*params, *declared_in(definitions)}
    return "p", *(name for name in _GEOMETRY if name not in taken), *params


def plan(builder: Builder, image: Tensor, call: Call) -> Tensor:
    pixels = pixels_of(image)
    result = builder.new(image.shape, image.dtype)
    # Fused into a filter, a loop would share an invocation's 65,535 turns among hundreds of pixels.
    if call.snippet.calls or (call.snippet.has_loop and builder.target.cuts_long_loops):
        builder.task(
            partial(_filter, call, pixels.shape), Output.to(pixels_of(result)), {"x": pixels}
        )
    elif pixels.size:
        rgba = _as_rgba(pixels, call.linear)
        is_placed = not call.snippet.used_names.isdisjoint(_geometry_names(call))
        value = _evaluate(call, rgba, _places(pixels.shape) if is_placed else rgba)
        builder.store(_from_rgba(value, pixels.dtype, call.linear), pixels_of(result))
    return result


def _geometry_names(call: Call) -> list[str]:
    return [name for name in call.snippet.names if name in _GEOMETRY and name not in call.params]


def _step(expression: str, *arguments: Formula) -> Formula:
    return Apply(Code(expression, _FILES, is_inner=True), arguments, _RGBA)


def _as_rgba(pixels: Formula, linear: bool) -> Formula:
    pixel = pixels.dtype
    value = "{0}" if has_floats(pixel) else f"floats_from_levels({{0}}, {peak_of(pixel)})"
    rgba = _step(value, pixels)
    if linear:
        rgba = light.decode(rgba, 1.0)
    colour, alpha = "rgb" if has_colour(pixel) else "rrr", "{0}.a" if has_alpha(pixel) else "1.0"
    # Fenced, so that the user's arithmetic is compiled alike in whichever shader it lands.
    return _step(f"fenced_pixel(vec4({{0}}.{colour}, {alpha}))", rgba)


def _from_rgba(rgba: Formula, pixel: DType, linear: bool) -> Formula:
    if linear:
        rgba = light.encode(rgba, 1.0)
    if not has_colour(pixel):
        rgba = luma(rgba, F32)
    if not has_floats(pixel):
        # Clamped first, since a large value times the peak could overflow.
        rgba = _step(f"saturate(without_nans({{0}})) * {peak_of(pixel)}", rgba)
    return last_step(rgba, pixel)


def _places(shape: Shape) -> Formula:
    """Each pixel's (column, row, width, height)."""
    count, height, width = shape
    column, row = (
        Index((View((axis(count, 0), axis(height, down), axis(width, across))).simplify(),))
        for down, across in ((0, 1), (1, 0))
    )
    sides = scalar(width, F32), scalar(height, F32)
    return _step("vec4(f32(i32({0})), f32(i32({1})), {2}, {3})", column, row, *sides)


def _evaluate(call: Call, rgba: Formula, place: Formula) -> Formula:
    arguments = [rgba, place]
    values = {"p": "{0}"} | {name: _GEOMETRY[name] for name in _geometry_names(call)}
    vectors = {name: "vec4f" if name == "p" else "vec2f" for name in values}
    for name, scalars in call.params.items():
        values[name] = ", ".join(f"{{{len(arguments) + n}}}" for n in range(len(scalars)))
        arguments += scalars
        if len(scalars) > 1:
            vectors[name] = f"vec{len(scalars)}f"
            values[name] = f"{vectors[name]}({values[name]})"
    function, text = call.snippet.function("f32", "vec4f", vectors)
    code = Code(
        f"fenced_pixel({function}({', '.join(values.values())}))",
        is_inner=True,
        definitions=text,
        has_loops=call.snippet.has_loop,
        loops_follow_data=call.snippet.loops_follow_data,
    )
    return Apply(code, tuple(arguments), _RGBA)


def _filter(call: Call, shape: Shape, builder: Builder, output: Output, x: Tensor) -> None:
    snippet, (_, height, width) = call.snippet, shape
    value = _evaluate(call, Argument(_RGBA), Argument(_RGBA, 1))
    rgba = _as_rgba(Argument(x.dtype), call.linear)
    own_size, rgba_size = (costs.size(builder.target, each) for each in (value, rgba))
    # With neighbours in registers, the expression is compiled for each pixel of a quad.
    can_hold = (
        snippet.has_literal_offsets
        and not snippet.has_loop
        and max(snippet.reach) <= windows.MOST_HELD
        and own_size + snippet.calls * rgba_size <= costs.MOST_UNROLLED
    )
    is_general = not builder.may_specialize()
    variants = ["held", "loaded"] if can_hold else ["loaded"]
    is_held = builder.choose("pixelwise", [], variants, tunable=False) == "held"
    call_size = rgba_size + (0 if is_held else _LOAD_SIZE)
    # A pass of its own then converts each pixel once, and not again for every neighbour.
    may_decode_often = call.linear and snippet.has_loop and snippet.calls > 0
    converts_first = may_decode_often or snippet.calls * call_size > _MOST_IN_CALLS
    if converts_first:
        rgba, call_size = Argument(_RGBA), _LOAD_SIZE

    def launch(tile: Tile) -> None:
        if converts_first:
            tile = tile._replace(x=builder.evaluate(_as_rgba(tile.x, call.linear), tile.x.shape))
        fields: dict[str, Any] = {
            "work": own_size + snippet.calls * call_size,
            "params": {"radius": call.radius, "corner": (*tile.corner[::-1], width, height)},
            "functions": {"as_rgba": rgba, "user_expression": value},
        }
        if is_held:
            windows.launch_held(builder, "expression_held", tile, snippet.reach, **fields)
        else:
            windows.launch(builder, "expression_loaded", tile, **fields)

    windows.for_each_tile(
        builder,
        shape,
        snippet.reach,
        output.after(_from_rgba(Argument(_RGBA), x.dtype, call.linear)),
        x,
        launch,
        is_general=is_general,
        scratch_bytes=lambda quads: 4 * quads * _RGBA.itemsize if converts_first else 0,
    )

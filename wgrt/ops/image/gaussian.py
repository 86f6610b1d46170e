"""Plans `blur` and `sharpen`: one pass for small radii, or else `separable` or `reduced`."""

import math
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from wgrt.dtypes import DType
from wgrt.errors import LimitError
from wgrt.ops import rules
from wgrt.ops.image import reduced, separable
from wgrt.ops.image.formats import has_alpha, has_colour, has_floats, pixels_of
from wgrt.ops.image.rows import padded_bytes, write_rows
from wgrt.ops.image.separable import Mix
from wgrt.planning import splitting
from wgrt.planning.builder import Builder
from wgrt.planning.formulas import nodes
from wgrt.planning.operations import Output
from wgrt.planning.pixels import channels_of, peak_of
from wgrt.planning.splitting import Block, Footprint, Lengths, Part, Scratch
from wgrt.planning.target import Target
from wgrt.planning.tensor import Tensor
from wgrt.spec import Shape, ceil_div, round_up

MAX_RADIUS = 2048
# The one-pass shaders are unrolled, so each radius is rounded up to one of these.
_RADIUS_CLASSES = (3, 6, 9)
_TILE_WIDTH, _TILE_ROWS = 16, 64
_CACHE_LINE = 64
# From this width, a software driver's strips are worth a larger shader.
_WIDE = 960


class _Filter(NamedTuple):
    variant: str
    weights: NDArray[np.float64]
    # The class that the weights' own radius falls in.
    radius: int
    mix: Mix


class _Workgroup(NamedTuple):
    """It writes `rows` rows, in each of which `threads` invocations take `quads` quads each."""

    threads: int
    quads: int
    rows: int


def plan_blur(builder: Builder, image: Tensor, sigma: Any, radius: Any, linear: Any) -> Tensor:
    pixels_of(image)
    return _plan(builder, image, sigma, radius, Mix(rules.flag(linear, "linear")))


def plan_sharpen(builder: Builder, image: Tensor, amount: Any, sigma: Any, linear: Any) -> Tensor:
    pixels_of(image)
    mix = Mix(rules.flag(linear, "linear"), -rules.number(amount, "amount"))
    return _plan(builder, image, sigma, None, mix)


def _weights(sigma: float, radius: Any) -> NDArray[np.float64]:
    cause = f"sigma {sigma:g} needs a radius that" if radius is None else f"radius {radius}"
    radius = math.ceil(3 * sigma) if radius is None else rules.integer(radius, "radius", least=0)
    if radius > MAX_RADIUS:
        raise LimitError(f"{cause} is past the limit of {MAX_RADIUS:,}")
    # Further out, a weight is below 1e-31.
    radius = min(radius, int(12 * sigma))
    if radius == 0:
        return np.ones(1)
    weights = np.exp(-0.5 * (np.arange(-radius, radius + 1) / sigma) ** 2)
    normalized: NDArray[np.float64] = weights / weights.sum()
    return normalized


def _plan(builder: Builder, image: Tensor, sigma: Any, radius: Any, mix: Mix) -> Tensor:
    sigma, pixels = rules.number(sigma, "sigma", least=0), pixels_of(image)
    expand = partial(_filter, pixels.shape, sigma, _weights(sigma, radius), mix)
    # Also for a sigma of 0, so that the same steps fuse wherever a slider stands.
    result = builder.new(image.shape, image.dtype)
    builder.task(expand, Output.to(pixels_of(result)), {"x": pixels}, own_bindings=2)
    return result


def _filter(
    shape: Shape,
    sigma: float,
    weights: NDArray[np.float64],
    mix: Mix,
    builder: Builder,
    output: Output,
    x: Tensor,
) -> None:
    target, (_, height, width) = builder.target, shape
    # FXC takes five seconds or more for the widest.
    classes = _RADIUS_CLASSES[:-1] if target.may_use_fxc else _RADIUS_CLASSES
    radius = next((size for size in classes if size >= len(weights) // 2), None)
    # A block is whole rows, of which most should be its own and not its neighbours'.
    fitting_rows = splitting.longest_run(target, x, output.tail) // round_up(width, 4)
    grid = reduced.coarse_grid(sigma, len(weights) // 2, shape, x.dtype, mix)
    variants = ["two_pass"]
    if len(weights) == 1:
        variants = ["copy"]
    elif grid is not None:
        variants.insert(0, "reduced")
    elif radius is not None and fitting_rows >= min(8 * radius, height):
        variants.insert(0, "strip")
        tile_bytes = _TILE_WIDTH * _TILE_ROWS * 4 * channels_of(x.dtype)
        if target.fits_workgroup(_TILE_WIDTH // 4 * _TILE_ROWS, shared_bytes=tile_bytes):
            variants.insert(1 if target.software else 0, "tile")
    sizes = [x.size, x.dtype.itemsize, len(weights)]
    variant = separable.choose(builder, "gaussian", sizes, variants)
    if grid is not None and variant == "reduced":
        reduced.run(builder, grid, shape, output.after(mix.finish(x)), mix.start(x))
    elif radius is not None and variant in ("strip", "tile"):
        _in_one_pass(builder, _Filter(variant, weights, radius, mix), shape, output, x)
    else:
        down, across = (separable.Filter.sliding(length, weights) for length in shape[1:])
        separable.filter_pixels(builder, variant, shape, down, across, mix, output, x)


def _in_one_pass(
    builder: Builder, filter: _Filter, shape: Shape, output: Output, x: Tensor
) -> None:
    count, height, width = shape
    # Whole quads of rows start on a word, and so are quick to copy.
    halo = round_up(filter.radius, 4)

    def with_halo(block: Block) -> list[range]:
        rows = range(block["rows"].start - halo, block["rows"].stop + halo)
        return [block["images"], rows, range(width)]

    def padded(steps: Lengths) -> int:
        return padded_bytes(output, steps["images"] * steps["rows"], width)

    def compute(block: Block, y: Output, x: Part) -> None:
        rows = range(block["rows"].start - x.box[1].start, block["rows"].stop - x.box[1].start)
        launch = partial(_launch, builder, filter, x, rows)
        write_rows(builder, y, x.shape[0] * len(rows), width, launch)

    axes = ("images", "rows")
    splitting.split(
        builder,
        compute,
        {"images": count, "rows": height},
        (output, Footprint(shape, (*axes, None))),
        {"x": (x, Footprint(shape, axes, with_halo))},
        scratch=[Scratch(axes, padded)],
    )


def _strip(target: Target, filter: _Filter, shape: Shape, pixel: DType) -> _Workgroup:
    """Tall strips repeat less of their neighbours' work, and short ones keep more cores busy."""
    (images, height, width), threads, quads, rows = shape, 64, 1, 32
    if target.software:
        # A wider strip shares more loads, and takes longer to compile.
        is_light = pixel.itemsize < 4 and not (filter.mix.linear or target.may_use_fxc)
        quads = 1 if filter.radius > 6 else 4 if is_light and width >= _WIDE else 2
        threads = min(32 // quads, 16)
        rows = min(max(images * height * ceil_div(width, 4 * quads * threads) // 24, rows), 540)
    strips = ceil_div(height, rows)
    return _Workgroup(threads, quads, ceil_div(height, strips))


def _launch(
    builder: Builder,
    filter: _Filter,
    x: Part,
    own_rows: range,
    y: Output,
    pitch: int,
    is_ragged: bool,
) -> None:
    variant, weights, radius, (linear, share) = filter
    (images, height, width), pixel = x.shape, x.formula.dtype
    threads, quads, rows = _Workgroup(_TILE_WIDTH // 4, 1, _TILE_ROWS - 2 * radius)
    if variant == "strip":
        threads, quads, rows = _strip(builder.target, filter, (images, len(own_rows), width), pixel)
    outwards = np.zeros(round_up(radius + 1, 4))
    outwards[: len(weights) // 2 + 1] = weights[len(weights) // 2 :]
    sample_work = (4 * radius + 8) * (4 if linear else 1)
    builder.launch(
        f"image/gaussian_{variant}",
        grid=(ceil_div(width, 4 * quads * threads), ceil_div(len(own_rows), rows), images),
        work=y.place.size * (channels_of(pixel) * sample_work + 8 * len(nodes(y.tail))),
        inputs={"x": x.formula},
        outputs={"y": y},
        params={
            "weights": outwards.reshape(-1, 4),
            "radius": len(weights) // 2,
            "width": width,
            "height": height,
            "pitch": pitch,
            "rows": rows,
            "first_row": own_rows.start,
            "stop_row": own_rows.stop,
            "share": share or 0.0,
        },
        constants={
            "THREADS": threads,
            "RADIUS": radius,
            "QUADS": quads,
            "PREFETCHES": builder.target.software,
            "PER_LINE": max(_CACHE_LINE // (4 * quads * pixel.itemsize), 1),
            "HAS_COLOUR": has_colour(pixel),
            "LINEAR": linear,
            "PEAK": int(peak_of(pixel)),
            "SHARPEN": share is not None,
            "HAS_ALPHA": has_alpha(pixel),
            "HAS_FLOATS": has_floats(pixel),
            "ALIGNED": width % 4 == 0,
            "RAGGED": is_ragged,
        },
    )

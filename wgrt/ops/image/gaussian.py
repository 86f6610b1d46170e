"""Plans `blur` and `sharpen`: one pass for small radii, and `separable` for the rest."""

import math
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from wgrt.errors import LimitError
from wgrt.ops import rules
from wgrt.ops.image import separable
from wgrt.ops.image.formats import has_alpha, has_floats, pixels_of
from wgrt.ops.image.rows import padded_bytes, write_rows
from wgrt.planning import splitting
from wgrt.planning.builder import Builder
from wgrt.planning.formulas import nodes
from wgrt.planning.operations import Output
from wgrt.planning.pixels import channels_of
from wgrt.planning.splitting import Block, Footprint, Part, Scratch
from wgrt.planning.target import Target
from wgrt.planning.tensor import Tensor
from wgrt.spec import Shape, ceil_div, round_up

MAX_RADIUS = 2048
# The one-pass shaders are unrolled, so each radius is rounded up to one of these.
_RADIUS_CLASSES = (3, 6, 9)
_TILE_WIDTH, _TILE_ROWS = 16, 64


class _Filter(NamedTuple):
    variant: str
    weights: NDArray[np.float64]
    # The class that the weights' own radius falls in.
    radius: int
    share: float | None


class _Workgroup(NamedTuple):
    """It writes `rows` rows, in each of which `threads` invocations take `quads` quads each."""

    threads: int
    quads: int
    rows: int


def plan_blur(builder: Builder, image: Tensor, sigma: Any, radius: Any) -> Tensor:
    pixels_of(image)
    return _plan(builder, image, _weights(sigma, radius), None)


def plan_sharpen(builder: Builder, image: Tensor, amount: Any, sigma: Any) -> Tensor:
    pixels_of(image)
    return _plan(builder, image, _weights(sigma, None), -rules.number(amount, "amount"))


def _weights(sigma: Any, radius: Any) -> NDArray[np.float64]:
    sigma = rules.number(sigma, "sigma", least=0)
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


def _plan(
    builder: Builder, image: Tensor, weights: NDArray[np.float64], share: float | None
) -> Tensor:
    """The blur or, with `share`, that much of the way from the image to it."""
    # Also for a sigma of 0, so that the same steps fuse wherever a slider stands.
    result = builder.new(image.shape, image.dtype)
    expand = partial(_filter, image.shape[:2], weights, share)
    builder.task(expand, Output.to(pixels_of(result)), {"x": pixels_of(image)}, own_bindings=2)
    return result


def _filter(
    shape: Shape,
    weights: NDArray[np.float64],
    share: float | None,
    builder: Builder,
    output: Output,
    x: Tensor,
) -> None:
    target, (height, width) = builder.target, shape
    # FXC takes five seconds or more for the widest.
    classes = _RADIUS_CLASSES[:-1] if target.may_use_fxc else _RADIUS_CLASSES
    radius = next((size for size in classes if size >= len(weights) // 2), None)
    # A block is whole rows, of which most should be its own and not its neighbours'.
    fitting_rows = splitting.longest_run(target, x, output.tail) // round_up(width, 4)
    variants = ["two_pass"]
    if len(weights) == 1:
        variants = ["copy"]
    elif radius is not None and fitting_rows >= min(8 * radius, height):
        variants.insert(0, "strip")
        tile_bytes = _TILE_WIDTH * _TILE_ROWS * 4 * channels_of(x.dtype)
        if target.fits_workgroup(_TILE_WIDTH // 4 * _TILE_ROWS, shared_bytes=tile_bytes):
            variants.insert(1 if target.software else 0, "tile")
    sizes = [height * width, x.dtype.itemsize, len(weights)]
    variant = separable.choose(builder, "gaussian", sizes, variants)
    if radius is None or variant not in ("strip", "tile"):
        down, across = (separable.Filter.sliding(length, weights) for length in shape)
        separable.run(builder, variant, shape, down, across, share, output, x)
        return
    # Whole quads of rows start on a word, and so are quick to copy.
    halo = round_up(radius, 4)

    def with_halo(block: Block) -> list[range]:
        return [range(block["rows"].start - halo, block["rows"].stop + halo), range(width)]

    def compute(block: Block, y: Output, x: Part) -> None:
        rows = range(block["rows"].start - x.box[0].start, block["rows"].stop - x.box[0].start)
        launch = partial(_one_pass, builder, _Filter(variant, weights, radius, share), x, rows)
        write_rows(builder, y, len(rows), width, launch)

    splitting.split(
        builder,
        compute,
        {"rows": height},
        (output, Footprint(shape, ("rows", None))),
        {"x": (x, Footprint(shape, ["rows"], with_halo))},
        scratch=[Scratch(["rows"], lambda steps: padded_bytes(output, steps["rows"], width))],
    )


def _strip(target: Target, height: int, width: int, radius: int) -> _Workgroup:
    """Tall strips repeat less of their neighbours' work, and short ones keep more cores busy."""
    threads, quads, rows = 64, 1, 32
    if target.software:
        # A wider strip shares more loads. At 3 that gains little, and at 9 it compiles too slowly.
        threads, quads = 16, 2 if radius == 6 else 1
        rows = min(max(height * ceil_div(width, 4 * quads * threads) // 32, rows), 288)
    strips = ceil_div(height, rows)
    return _Workgroup(threads, quads, ceil_div(height, strips))


def _one_pass(
    builder: Builder,
    filter: _Filter,
    x: Part,
    own_rows: range,
    y: Output,
    pitch: int,
    is_ragged: bool,
) -> None:
    (variant, weights, radius, share), (height, width), pixel = filter, x.shape, x.formula.dtype
    threads, quads, rows = _Workgroup(_TILE_WIDTH // 4, 1, _TILE_ROWS - 2 * radius)
    if variant == "strip":
        threads, quads, rows = _strip(builder.target, len(own_rows), width, radius)
    outwards = np.zeros(round_up(radius + 1, 4))
    outwards[: len(weights) // 2 + 1] = weights[len(weights) // 2 :]
    builder.launch(
        f"image/gaussian_{variant}",
        grid=(ceil_div(width, 4 * quads * threads), ceil_div(len(own_rows), rows), 1),
        work=len(own_rows)
        * width
        * (channels_of(pixel) * (4 * radius + 8) + 8 * len(nodes(y.tail))),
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
            "HAS_COLOUR": channels_of(pixel) > 2,
            "SHARPEN": share is not None,
            "HAS_ALPHA": has_alpha(pixel),
            "HAS_FLOATS": has_floats(pixel),
            "ALIGNED": width % 4 == 0,
            "RAGGED": is_ragged,
        },
    )

"""Plans `blur` and `sharpen`: one pass for small radii, and `separable` for the rest."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from wgrt.errors import LimitError
from wgrt.ops import rules
from wgrt.ops.image import separable
from wgrt.ops.image.formats import Format, check_image
from wgrt.ops.image.launch import crop, image_launch, usable_binding, with_whole_quads
from wgrt.plan import Grid
from wgrt.planning.builder import Builder
from wgrt.planning.target import Target
from wgrt.planning.tensor import Tensor
from wgrt.spec import ceil_div, round_up

MAX_RADIUS = 2048
# The one-pass shaders are unrolled, so each radius is rounded up to one of these.
_RADIUS_CLASSES = (3, 6, 9)
_TILE_WIDTH, _TILE_ROWS = 16, 64


class _Workgroup(NamedTuple):
    """It writes `rows` rows, in each of which `threads` invocations take `quads` quads each."""

    threads: int
    quads: int
    rows: int


def plan_blur(builder: Builder, image: Tensor, sigma: Any, radius: Any) -> Tensor:
    check_image(image)
    return _filtered(builder, image, _weights(sigma, radius), None)


def plan_sharpen(builder: Builder, image: Tensor, amount: Any, sigma: Any) -> Tensor:
    check_image(image)
    return _filtered(builder, image, _weights(sigma, None), -rules.number(amount, "amount"))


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


def _filtered(
    builder: Builder, image: Tensor, weights: NDArray[np.float64], share: float | None
) -> Tensor:
    """The blur or, with `share`, that much of the way from the image to it."""
    if len(weights) == 1 or not image.size:
        return image
    target, (height, width) = builder.target, image.shape[:2]
    # FXC takes five seconds or more for the widest.
    classes = _RADIUS_CLASSES[:-1] if target.may_use_fxc else _RADIUS_CLASSES
    radius = next((size for size in classes if size >= len(weights) // 2), None)
    variants = []
    # Fusion may yet widen the result's pixels.
    fitting_rows = usable_binding(target) // (round_up(width, 4) * 4 * image.dtype.itemsize)
    if radius is not None:
        if fitting_rows >= min(4 * radius, height + 2 * radius):
            variants.append("strip")
        has_tile = target.fits_workgroup(4, 32, shared_bytes=_TILE_WIDTH * _TILE_ROWS * 16)
        if has_tile and fitting_rows >= min(_TILE_ROWS, height):
            variants.insert(len(variants) if target.software else 0, "tile")
    sizes = [height * width, Format.of(image).nbytes, len(weights)]
    variant = builder.choose("gaussian", sizes, [*variants, "two_pass"])
    if radius is None or variant == "two_pass":
        down, across = (separable.Filter.sliding(length, weights) for length in (height, width))
        return separable.filtered(builder, image, down, across, share)
    if variant == "tile":
        workgroup = _Workgroup(_TILE_WIDTH // 4, 1, _TILE_ROWS - 2 * radius)
    else:
        workgroup = _strip(target, height, width, radius, fitting_rows - 2 * radius)
    return _one_pass(builder, variant, image, weights, share, radius, workgroup)


def _strip(target: Target, height: int, width: int, radius: int, fitting_rows: int) -> _Workgroup:
    """Tall strips repeat less of their neighbours' work, and short ones keep more cores busy."""
    threads, quads, rows = 64, 1, 32
    if target.software:
        # A wider strip shares more loads. At 3 that gains little, and at 9 it compiles too slowly.
        threads, quads = 16, 2 if radius == 6 else 1
        rows = min(max(height * ceil_div(width, 4 * quads * threads) // 32, rows), 288)
    strips = ceil_div(height, min(rows, fitting_rows))
    return _Workgroup(threads, quads, ceil_div(height, strips))


def _one_pass(
    builder: Builder,
    variant: str,
    image: Tensor,
    weights: NDArray[np.float64],
    share: float | None,
    radius: int,
    workgroup: _Workgroup,
) -> Tensor:
    threads, quads, rows = workgroup
    height, width = image.shape[:2]
    result = builder.new(image.shape, image.dtype)
    wide = with_whole_quads(builder, result)
    pitch = wide.shape[1]
    outwards = np.zeros(round_up(radius + 1, 4), np.float32)
    outwards[: len(weights) // 2 + 1] = weights[len(weights) // 2 :]

    def reach(first: Grid, stop: Grid) -> dict[str, tuple[int, int]]:
        top, bottom = first[1] * rows, stop[1] * rows
        return {
            "x": ((top - radius) * width, (bottom + radius) * width),
            "y": (top * pitch, bottom * pitch),
        }

    launch = image_launch(
        f"gaussian_{variant}",
        image,
        wide,
        grid=(ceil_div(width, 4 * quads * threads), ceil_div(height, rows), 1),
        work=image.size * (4 * radius + 8),
        params={
            "weights": outwards.reshape(-1, 4),
            "radius": len(weights) // 2,
            "width": width,
            "height": height,
            "pitch": pitch,
            "rows": rows,
            "share": share or 0.0,
        },
        constants={
            "THREADS": threads,
            "RADIUS": radius,
            "QUADS": quads,
            "SHARPEN": share is not None,
            "ALIGNED": width % 4 == 0,
            "RAGGED": pitch % 4 != 0,
        },
        is_unaligned=pitch % 4 != 0,
        pixel_reach=reach,
    )
    builder.add(launch)
    crop(builder, wide, result)
    return result

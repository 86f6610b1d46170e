"""Plans `median`, `erode` and `dilate`, which pick one sample of a square in each channel."""

from collections.abc import Callable
from functools import partial
from typing import Any

from wgrt.dtypes import U32, DType
from wgrt.ops import rules
from wgrt.ops.image import separable, windows
from wgrt.ops.image.formats import pixels_of
from wgrt.ops.image.windows import Tile
from wgrt.planning.builder import Builder
from wgrt.planning.operations import Output
from wgrt.planning.pixels import channels_of
from wgrt.planning.tensor import Tensor
from wgrt.spec import Shape, ceil_div

MAX_EXTREME_RADIUS = 1024
# The squares of a quad then span the 32 pixels of a word of a bit plane.
MAX_MEDIAN_RADIUS = 14
# The selection is unrolled, so each radius is rounded up to one of these.
_MEDIAN_CLASSES = (3, 4, 6, 8, 11, MAX_MEDIAN_RADIUS)
# Past this, widening a smaller square takes fewer loads than the two passes would.
_MOST_DENSE = 16
_DOWN_ROWS = 4


def plan_median(builder: Builder, image: Tensor, radius: Any, linear: Any) -> Tensor:
    return _plan(builder, _median, image, radius, MAX_MEDIAN_RADIUS, linear)


def plan_erode(builder: Builder, image: Tensor, radius: Any, linear: Any) -> Tensor:
    return _plan(builder, partial(_extreme, 0), image, radius, MAX_EXTREME_RADIUS, linear)


def plan_dilate(builder: Builder, image: Tensor, radius: Any, linear: Any) -> Tensor:
    return _plan(builder, partial(_extreme, ~0), image, radius, MAX_EXTREME_RADIUS, linear)


def _plan(
    builder: Builder,
    expand: Callable[..., None],
    image: Tensor,
    radius: Any,
    most: int,
    linear: Any,
) -> Tensor:
    pixels, radius = pixels_of(image), windows.radius_argument(radius, most)
    # sRGB's curve keeps the order, so the same sample is picked either way.
    rules.flag(linear, "linear")
    result = builder.new(image.shape, image.dtype)
    builder.task(partial(expand, pixels.shape, radius), Output.to(pixels_of(result)), {"x": pixels})
    return result


def _choose(builder: Builder, family: str, radius: int, x: Tensor) -> str:
    special = "copy" if radius == 0 else "held" if radius <= windows.MOST_HELD else "passes"
    return separable.choose(builder, family, [x.size, x.dtype.itemsize, radius], [special])


def _extreme(
    reversal: int, shape: Shape, radius: int, builder: Builder, output: Output, x: Tensor
) -> None:
    variant, reach = _choose(builder, "extreme", radius, x), (radius, radius)
    for_each_tile = partial(
        windows.for_each_tile, builder, shape, reach, output, x, is_general=variant == "general"
    )
    if variant == "copy":
        builder.fill(output, x)
    elif variant == "held":
        work, params = channels_of(x.dtype) * 20 * radius, {"reversal": reversal}
        launch = partial(windows.launch_held, builder, "extreme_held")
        for_each_tile(partial(launch, reach=reach, work=work, params=params))
    else:
        # No square need be larger than the image.
        run = partial(_extreme_in_passes, builder, reversal, min(radius, max(shape[1:])))
        for_each_tile(run, scratch_bytes=lambda quads: 4 * quads * x.dtype.itemsize)


def _extreme_in_passes(builder: Builder, reversal: int, radius: int, tile: Tile) -> None:
    """Across and down, and then passes that each make the square about three times as wide."""
    steps: list[int] = []
    while radius > _MOST_DENSE and not tile.is_general:
        steps.insert(0, (2 * radius + 1) // 12 * 4)
        radius -= steps[0]

    def launch(shader: str, tile: Tile, taps: int, rows: int = 1, **params: int) -> None:
        windows.launch(
            builder,
            shader,
            tile,
            work=channels_of(tile.x.dtype) * 4 * taps,
            rows=rows,
            params={"reversal": reversal, **params},
            constants={"ROWS": rows},
        )

    passes = [
        partial(launch, "extreme_across", taps=radius + 4, radius=radius),
        partial(launch, "extreme_down", taps=radius + 4, rows=_DOWN_ROWS, radius=radius),
        *(partial(launch, "extreme_spread", taps=9, step=step) for step in steps),
    ]
    for run in passes[:-1]:
        first, tile = tile.through_memory(builder)
        run(first)
    passes[-1](tile)


def _median(shape: Shape, radius: int, builder: Builder, output: Output, x: Tensor) -> None:
    variant, reach = _choose(builder, "median", radius, x), (radius, radius)
    for_each_tile = partial(
        windows.for_each_tile, builder, shape, reach, output, x, is_general=variant == "general"
    )
    if variant == "copy":
        builder.fill(output, x)
    elif variant == "held":
        shader, work = f"median{2 * radius + 1}", channels_of(x.dtype) * 30 * radius**2
        for_each_tile(partial(windows.launch_held, builder, shader, reach=reach, work=work))
    else:
        for_each_tile(
            partial(_median_by_planes, builder, radius),
            scratch_bytes=lambda quads: 4 * _planes(x.dtype) * _words(quads, radius),
        )


def _planes(pixel: DType) -> int:
    return 8 * pixel.itemsize


def _word_shift(radius: int) -> int:
    """A word of a plane serves `2 ** shift` quads, whose squares must fit in its 32 pixels."""
    return next(shift for shift in (2, 1, 0) if (4 << shift) + 2 * radius <= 32)


def _words(quads: int, radius: int) -> int:
    return ceil_div(quads, 1 << _word_shift(radius))


def _median_by_planes(builder: Builder, radius: int, tile: Tile) -> None:
    images, height, _ = tile.x.shape
    words, count = _words(ceil_div(len(tile.columns), 4), radius), _planes(tile.x.dtype)
    planes = builder.new((images, height, count, words), U32)
    params = {"radius": radius, "words": words, "word_shift": _word_shift(radius)}
    left = tile.columns.start
    windows.launch(
        builder,
        "median_planes",
        tile._replace(rows=range(height), columns=range(left, left + 4 * words)),
        work=count * 32,
        params=params,
        outputs={"planes": Output.to(planes)},
    )
    least = MAX_MEDIAN_RADIUS if tile.is_general else radius
    reach = next(each for each in _MEDIAN_CLASSES if each >= least)
    windows.launch(
        builder,
        "median_select",
        tile,
        work=count * (2 * reach + 1) * 5,
        params=params,
        constants={"REACH": reach},
        inputs={"planes": planes},
    )

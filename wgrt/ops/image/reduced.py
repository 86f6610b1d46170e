"""A wide Gaussian blur of an 8-bit image, in a time that does not grow with its width.

The image is shrunk onto a coarse grid, blurred there and enlarged again. Shrinking and enlarging
use a quadratic B-spline, which blurs a little itself, so the grid's own Gaussian is that much
narrower. No weight is negative, so nothing rings.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wgrt.dtypes import U8, DType
from wgrt.ops.image import separable
from wgrt.ops.image.formats import MAX_SIDE, has_alpha
from wgrt.ops.image.separable import Filter, Mix
from wgrt.planning.builder import Builder
from wgrt.planning.formulas import Formula
from wgrt.planning.operations import Output
from wgrt.planning.pixels import sample_of
from wgrt.spec import Shape, ceil_div

# With so many points to a sigma, no 8-bit image is off by more than `MOST_ERROR` of a level. Nearly
# all of that comes of smoothing the step where the exact filter ends, so it falls as they grow.
_POINTS_PER_SIGMA, MOST_ERROR = 4.5, 0.4
# The points that lie before the image. The first has only the repeated edge under it, as has the
# last, so that repeating them on the grid is exact.
_MARGIN = 2
# Below this many pixels times taps, the exact filter takes no longer than four more dispatches.
_LEAST_WORK = 2**21
_STEEPEST_ENCODING = 12.92


class Grid(NamedTuple):
    """Points that are `step` pixels apart, and the weights that blur them."""

    step: int
    weights: NDArray[np.float64]

    def filters(self, length: int) -> tuple[Filter, Filter, Filter]:
        """Those that shrink, blur and enlarge an axis."""
        step, reach = self.step, 3 * self.step // 2
        points = ceil_div(length - 1, step) + 2 * _MARGIN + 1
        spline = _spline(np.arange(-reach, reach + 1) / step) / step
        places = np.arange(length) / step + _MARGIN
        firsts = np.floor(places - 0.5).astype(np.int64)
        return (
            Filter.sliding(points, spline, step, centre=-_MARGIN * step),
            Filter.sliding(points, self.weights),
            Filter.listed(firsts, _spline((firsts - places)[:, None] + np.arange(3))),
        )


def _spline(x: NDArray[np.float64]) -> NDArray[np.float64]:
    far = np.abs(x)
    pieces: NDArray[np.float64] = np.select(
        [far < 0.5, far < 1.5], [0.75 - far**2, 0.5 * (1.5 - far) ** 2]
    )
    return pieces


def coarse_grid(sigma: float, radius: int, shape: Shape, pixel: DType, mix: Mix) -> Grid | None:
    """None where a grid would not be accurate enough, or would gain nothing."""
    # A faint blur's colour is less accurate, which sharpening would show on an opaque pixel.
    shows_faint_colour = mix.share is not None and has_alpha(pixel)
    if sample_of(pixel) != U8 or radius < 3 * sigma or shows_faint_colour:
        return None
    magnification = max(abs(mix.share or 1), 1) * (_STEEPEST_ENCODING if mix.linear else 1)
    # Colour is a quotient of two blurs.
    magnification *= 2 if has_alpha(pixel) else 1
    step = int(sigma / (_POINTS_PER_SIGMA * magnification))
    # Not by the number of images, so that a batch gives what each would alone.
    _, height, width = shape
    if step < 2 or height * width * radius * 2 < _LEAST_WORK or max(height, width) > MAX_SIDE:
        return None
    reach = ceil_div(radius, step)
    distances = np.abs(np.arange(-reach, reach + 1)) * step
    share_inside = np.clip((radius + 0.5 - distances) / step + 0.5, 0, 1)
    weights = np.exp(-0.5 * distances**2 / (sigma**2 - step**2 / 2)) * share_inside
    return Grid(step, weights / weights.sum())


def run(builder: Builder, grid: Grid, shape: Shape, output: Output, x: Formula) -> None:
    """As `separable.run`."""
    count, height, width = shape
    *on_grid, enlarging = zip(grid.filters(height), grid.filters(width), strict=True)
    for down, across in on_grid:
        points = builder.new((count, down.results, across.results), output.dtype)
        separable.run(builder, shape, down, across, Output.to(points), x, is_finite=True)
        shape, x = points.shape, points
    separable.run(builder, shape, *enlarging, output, x, is_finite=True)

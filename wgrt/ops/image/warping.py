"""`warp` and `rotate`."""

import math
from functools import partial
from typing import Any, Literal, TypeAlias

import numpy.typing as npt

from wgrt.core.buffer import Buffer
from wgrt.core.builtin import Input, builtin
from wgrt.ops import rules
from wgrt.ops.image import sampling
from wgrt.ops.image.formats import check_sides, check_size, new_image, pixels_of, size_argument
from wgrt.ops.image.homography import Homography, Matrix, matrix_argument
from wgrt.planning.builder import Builder
from wgrt.planning.operations import Output, Zero
from wgrt.planning.tensor import Tensor
from wgrt.spec import Shape

Filter: TypeAlias = Literal["bilinear", "bicubic", "nearest"]


def _plan_warp(
    builder: Builder, image: Tensor, matrix: Any, size: Any, filter: Any, linear: Any
) -> Tensor:
    old = pixels_of(image).shape[1:]
    new = old if size is None else size_argument(size)
    return _plan(builder, image, matrix_argument(matrix), new, filter, linear)


def _plan_rotate(
    builder: Builder, image: Tensor, degrees: Any, expand: Any, filter: Any, linear: Any
) -> Tensor:
    old = pixels_of(image).shape[1:]
    degrees = rules.number(degrees, "degrees") % 360
    # Rounded, so that quarter turns are exact.
    cos, sin = (round(function(math.radians(degrees)), 15) for function in (math.cos, math.sin))
    is_quarter_turn, new = degrees % 90 == 0, old
    if rules.flag(expand, "expand"):
        new = (old[::-1] if sin else old) if is_quarter_turn else _expanded_size(old, cos, sin)
    (old_y, old_x), (new_y, new_x) = ([(side - 1) / 2 for side in size] for size in (old, new))
    if is_quarter_turn and sin and (old[0] - new[1]) % 2:
        # From an odd side to an even one, it moves by half a pixel to stay sharp.
        old_y, old_x = old_y + 0.5, old_x + 0.5
    matrix: Matrix = [
        [cos, sin, new_x - cos * old_x - sin * old_y],
        [-sin, cos, new_y + sin * old_x - cos * old_y],
        [0, 0, 1],
    ]
    return _plan(builder, image, matrix, new, filter, linear)


def _expanded_size(size: Shape, cos: float, sin: float) -> Shape:
    """The pixels of the image's own grid that it touches, once turned about its centre."""
    height, width = size

    def length(across: float, down: float, centre: float) -> int:
        # The order of the sums decides a corner that lies on the grid, and this one is Pillow's.
        start = centre - (across * width / 2 + down * height / 2)
        corners = [across * x + down * y + start for x in (0, width) for y in (0, height)]
        return math.ceil(max(corners)) - math.floor(min(corners))

    return length(sin, cos, height / 2), length(cos, -sin, width / 2)


def _plan(
    builder: Builder, image: Tensor, matrix: Matrix, size: Shape, filter: Any, linear: Any
) -> Tensor:
    pixels = pixels_of(image)
    filter = rules.one_of(filter, "filter", list(sampling.TAPS))
    linear = rules.flag(linear, "linear") and filter != "nearest"
    check_sides(*size, *pixels.shape[1:])
    check_size("a result", *size)
    # Also where there are no pixels, so that a singular matrix is always refused.
    old, new = ((max(height, 1), max(width, 1)) for height, width in (pixels.shape[1:], size))
    homography = Homography.undoing(matrix, old, new)
    result = new_image(builder, image, size=size)
    if image.size:
        how = sampling.Sampling(homography, filter, linear)
        builder.task(partial(sampling.expand, how), Output.to(pixels_of(result)), {"x": pixels})
    else:
        builder.add(Zero(result))
    return result


@builtin(_plan_warp, "image/warp", inputs=2, convert={"matrix": matrix_argument})
def warp(
    image: Input,
    matrix: npt.ArrayLike,
    size: tuple[int, int] | None = None,
    *,
    filter: Filter = "bilinear",
    linear: bool = False,
    out: Buffer | None = None,
) -> Buffer:
    """The image through a 2x3 or 3x3 `matrix` from its (x, y) to the result's, as in OpenCV.

    `size` is (height, width), and by default the image's. Outside the image, and behind a horizon,
    all is black, or transparent with alpha. Colour is weighted by alpha. Shrinking is not
    antialiased, so `resize` first to shrink by much. A side may be up to 1,048,576 pixels.
    """


@builtin(_plan_rotate, "image/warp")
def rotate(
    image: Input,
    degrees: float,
    expand: bool = False,
    *,
    filter: Filter = "bilinear",
    linear: bool = False,
    out: Buffer | None = None,
) -> Buffer:
    """The image turned anticlockwise about its centre. Multiples of 90 degrees are exact.

    With `expand` the result grows to hold all of it, and has Pillow's size. The corners are black,
    or transparent with alpha. Otherwise it is as `warp`.
    """

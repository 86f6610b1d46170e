"""Image filters.

An image is `(H, W)` or `(H, W, C)` with 1 to 4 channels (L, LA, RGB, RGBA; straight alpha), in u8,
u16 or f32, and a batch is `(N, H, W, C)`. Integer results are rounded and clamped. In f32 white is
1, and nothing is clamped. With `linear=True` a kernel decodes sRGB first, and encodes it after.
"""

from typing import Literal

import numpy.typing as npt

from wgrt.core.buffer import Buffer
from wgrt.core.builtin import Input, builtin
from wgrt.lut import Lut
from wgrt.ops.image import colour, compositing, gaussian, scaling, tables, tones

_GAUSSIAN = ("image/gaussian_tile", "image/gaussian_strip", "image/resample", "image/crop")


@builtin(gaussian.plan_blur, *_GAUSSIAN)
def blur(
    image: Input,
    sigma: float = 1.5,
    radius: int | None = None,
    *,
    linear: bool = False,
    out: Buffer | None = None,
) -> Buffer:
    """A Gaussian blur of an `(H, W)`, `(H, W, 1 to 4)` or `(N, H, W, 1 to 4)` u8, u16 or f32 image.

    `radius` is `ceil(3 * sigma)` by default, and at most 2,048. Edge pixels are repeated, and
    colour is weighted by alpha. With `linear`, sRGB is decoded first and encoded after. A wide blur
    of a u8 image is made on a coarser grid, and stays within a level of the exact one.
    """


@builtin(gaussian.plan_sharpen, *_GAUSSIAN)
def sharpen(
    image: Input,
    amount: float = 0.5,
    sigma: float = 1.0,
    *,
    linear: bool = False,
    out: Buffer | None = None,
) -> Buffer:
    """An unsharp mask: `image + amount * (image - blur(image, sigma))`. Alpha is kept."""


@builtin(colour.plan_grayscale, "elementwise", "image/colour")
def grayscale(image: Input, keep_channels: bool = False, *, out: Buffer | None = None) -> Buffer:
    """Rec. 601 luma. RGB gives `(H, W)` and RGBA `(H, W, 2)`, unless `keep_channels` is set.

    A batch keeps its axis of channels. A grey image is copied as it is.
    """


@builtin(colour.plan_lut, "elementwise", "image/curve", "image/cube", inputs=2, convert=tables.pack)
def lut(
    image: Input,
    table: Lut | Input,
    strength: float = 1.0,
    interpolation: Literal["tetrahedral", "trilinear"] = "tetrahedral",
    *,
    out: Buffer | None = None,
) -> Buffer:
    """Maps colours through a table, and goes `strength` of the way to them. Alpha is kept.

    `table` is a `wgrt.Lut`, or floats: `(N, N, N, 3)` indexed `[r, g, b]`, or `(N, 3)`. A `Lut` is
    faster: it is uploaded once, with its cube packed to within 5e-7, or for a u8 image to within
    a sixth of a level. Colours outside the table's domain take its edge. A grey image is read as
    RGB, and so gives 3 channels, or 4 with alpha.
    """


@builtin(scaling.plan_resize, "image/resample", "image/crop")
def resize(
    image: Input,
    size: tuple[int, int],
    filter: Literal["lanczos", "bicubic", "bilinear", "box", "nearest"] = "lanczos",
    fit: bool = False,
    *,
    linear: bool = False,
    out: Buffer | None = None,
) -> Buffer:
    """The image at `size`, which is `(height, width)`, with Pillow's filters and geometry.

    Shrinking is antialiased, and colour is weighted by alpha. A side may be up to 1,048,576 pixels.
    With `fit` the image keeps its shape, and shrinks only as far as it must to fit inside `size`.
    """


@builtin(tones.plan_convert, "elementwise", "image/colour")
def convert(image: Input, dtype: npt.DTypeLike, *, out: Buffer | None = None) -> Buffer:
    """The image in u8, u16 or f32, scaled so that white stays white: 255, 65535 or 1.0.

    As an integer, NaN is 0.
    """


@builtin(tones.plan_adjust, "elementwise", "image/colour")
def adjust(
    image: Input,
    exposure: float = 0.0,
    contrast: float = 1.0,
    saturation: float = 1.0,
    *,
    linear: bool = False,
    out: Buffer | None = None,
) -> Buffer:
    """Exposure, contrast and saturation, in that order and rounded once. Alpha is kept.

    Colour is multiplied by `2 ** exposure`; with `linear`, its light is, as in a camera. Then its
    distance from half of white is multiplied by `contrast`, and that from its own Rec. 601 luma by
    `saturation`.
    """


@builtin(compositing.plan_composite, "elementwise", "image/colour", inputs=2)
def composite(
    base: Input,
    overlay: Input,
    position: tuple[int, int] = (0, 0),
    opacity: float = 1.0,
    *,
    linear: bool = False,
    out: Buffer | None = None,
) -> Buffer:
    """Lays `overlay` over `base`, with its top left corner at `position`, which is (row, column).

    The overlay may have any size, channels and dtype, and may hang over any edge. A batch takes one
    overlay, or one for each image. The result is like `base`, but in colour if the overlay is.
    """

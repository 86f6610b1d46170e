"""Image filters.

An image is `(H, W)` or `(H, W, C)` with 1 to 4 channels (L, LA, RGB, RGBA; straight alpha), in u8,
u16 or f32. Integer results are rounded and clamped. In f32 white is 1, and nothing is clamped.
"""

from typing import Literal

from wgrt.core.buffer import Buffer
from wgrt.core.builtin import Input, builtin
from wgrt.lut import Lut
from wgrt.ops.image import colour, gaussian, scaling, tables

_GAUSSIAN = ("image/gaussian_tile", "image/gaussian_strip", "image/resample", "image/crop")


@builtin(gaussian.plan_blur, *_GAUSSIAN)
def blur(
    image: Input, sigma: float = 1.5, radius: int | None = None, *, out: Buffer | None = None
) -> Buffer:
    """A Gaussian blur of an `(H, W)` or `(H, W, 1 to 4)` image in u8, u16 or f32.

    `radius` is `ceil(3 * sigma)` by default, and at most 2,048. Edge pixels are repeated, and
    colour is weighted by alpha. A NaN or an infinity may spread a few pixels past the radius.
    """


@builtin(gaussian.plan_sharpen, *_GAUSSIAN)
def sharpen(
    image: Input, amount: float = 0.5, sigma: float = 1.0, *, out: Buffer | None = None
) -> Buffer:
    """An unsharp mask: `image + amount * (image - blur(image, sigma))`. Alpha is kept."""


@builtin(colour.plan_grayscale, "elementwise", "image/colour")
def grayscale(image: Input, keep_channels: bool = False, *, out: Buffer | None = None) -> Buffer:
    """Rec. 601 luma. RGB gives `(H, W)` and RGBA `(H, W, 2)`, unless `keep_channels` is set.

    A grey image is copied as it is.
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
    filter: Literal["lanczos", "bicubic", "bilinear", "box"] = "lanczos",
    *,
    out: Buffer | None = None,
) -> Buffer:
    """The image at `size`, which is `(height, width)`, with Pillow's filters and geometry.

    Shrinking is antialiased, and colour is weighted by alpha. A side may be up to 1,048,576 pixels.
    """

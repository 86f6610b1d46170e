"""Which tensors are images, and what their pixels hold."""

from typing import Any

from wgrt.dtypes import F32, DType, accumulator_of, dtype_name
from wgrt.errors import ArgumentError, DTypeError, LimitError, ShapeError
from wgrt.ops import rules
from wgrt.planning.builder import Builder
from wgrt.planning.formulas import Apply, Code, Formula
from wgrt.planning.pixels import SAMPLES, channels_of, pixel_dtype, sample_of
from wgrt.planning.tensor import Tensor
from wgrt.spec import Shape

MAX_PIXELS = 400_000_000
# For a warp's positions, and for weights that the host works out at 60 bytes a pixel of a side.
MAX_SIDE = 2**20


def pixels_of(image: Tensor, name: str = "image") -> Tensor:
    """`image` as (images, height, width) pixels. It is refused if it is no image or batch."""
    channels = image.shape[-1] if image.ndim > 2 else 1
    if image.ndim not in (2, 3, 4) or not 1 <= channels <= 4:
        hint = ""
        if image.ndim in (3, 4) and 1 <= image.shape[-3] <= 4:
            hint = "; transpose it to put the channels last"
        elif image.ndim == 3:
            hint = "; a batch of grey images is (N, H, W, 1)"
        raise ShapeError(
            f"{name} must be (H, W), (H, W, C) or (N, H, W, C) with 1 to 4 channels, "
            f"not {image.shape}{hint}"
        )
    if image.dtype not in SAMPLES:
        hint = "; use .astype('f32')" if image.dtype.kind == "f" else ""
        raise DTypeError(f"{name} must be u8, u16 or f32, not {dtype_name(image.dtype)}{hint}")
    shape = image.shape[:3] if image.ndim == 4 else (1, *image.shape[:2])
    check_size("an image", *shape[1:])
    return Tensor(image.slot, image.offset, shape, pixel_dtype(channels, image.dtype))


def new_image(
    builder: Builder, like: Tensor, *, size: Shape | None = None, channels: int | None = None
) -> Tensor:
    """Like `like`, but for its (height, width) or channels. One image made grey is (H, W)."""
    batch = like.shape[:1] if like.ndim == 4 else ()
    last = like.shape[len(batch) + 2 :]
    if channels is not None:
        last = (channels,) if batch or channels > 1 else ()
    return builder.new((*batch, *(size or pixels_of(like).shape[1:]), *last), like.dtype)


def has_alpha(pixel: DType) -> bool:
    return channels_of(pixel) % 2 == 0


def has_colour(pixel: DType) -> bool:
    return channels_of(pixel) > 2


def has_floats(pixel: DType) -> bool:
    return sample_of(pixel) == F32


def in_colour(pixels: Formula) -> Formula:
    """With a grey sample as red, green and blue."""
    if has_colour(pixels.dtype):
        return pixels
    colour = pixel_dtype(channels_of(pixels.dtype) + 2, F32)
    return Apply(Code("{0}.rrra", is_inner=True), (pixels,), colour)


def inner_step(expression: str, pixels: Formula, *others: Formula) -> Formula:
    """A step of a kernel that is not its last, so that its pixels stay unrounded."""
    return Apply(Code(expression, is_inner=True), (pixels, *others), accumulator_of(pixels.dtype))


def last_step(colour: Formula, pixel: DType) -> Formula:
    """`colour` as a kernel's result, which is rounded and clamped."""
    return Apply(Code("{0}"), (colour,), pixel)


def blend(pixel: DType, colour: Formula, other: Formula, share: Formula) -> Formula:
    """`share` of the way from one colour to another, in an image of `pixel`. Alpha is kept."""
    function = "blended_floats" if has_floats(pixel) else "blended"
    return inner_step(f"{function}({{0}}, {{1}}, {{2}})", colour, other, share)


def add_pixels(a: Formula, b: Formula) -> Formula:
    return Apply(Code("{0} + {1}"), (a, b), a.dtype)


def size_argument(size: Any) -> Shape:
    if not isinstance(size, tuple | list) or len(size) != 2:
        raise ArgumentError(f"size must be (height, width), not {size!r}")
    height = rules.integer(size[0], "the height in size", least=0)
    return height, rules.integer(size[1], "the width in size", least=0)


def check_size(name: str, height: int, width: int) -> None:
    if height * width > MAX_PIXELS:
        raise LimitError(
            f"{name} of {height:,} x {width:,} pixels is past the limit of "
            f"{MAX_PIXELS // 10**6} megapixels"
        )


def check_sides(*sides: int) -> None:
    if max(sides) > MAX_SIDE:
        raise LimitError(f"a side of {max(sides):,} pixels is past the limit of {MAX_SIDE:,}")

"""Which tensors are images, and what their pixels hold."""

from wgrt.dtypes import F32, DType, dtype_name
from wgrt.errors import DTypeError, LimitError, ShapeError
from wgrt.planning.formulas import Apply, Code, Formula
from wgrt.planning.pixels import SAMPLES, channels_of, pixel_dtype, sample_of
from wgrt.planning.tensor import Tensor

MAX_PIXELS = 400_000_000


def pixels_of(image: Tensor) -> Tensor:
    """`image` as (height, width) pixels. It is refused if it is no image."""
    channels = image.shape[2] if image.ndim == 3 else 1
    if image.ndim not in (2, 3) or not 1 <= channels <= 4:
        is_planar = image.ndim == 3 and 1 <= image.shape[0] <= 4
        hint = "; transpose it to put the channels last" if is_planar else ""
        raise ShapeError(
            f"image must be (H, W) or (H, W, C) with 1 to 4 channels, not {image.shape}{hint}"
        )
    if image.dtype not in SAMPLES:
        hint = "; use .astype('f32')" if image.dtype.kind == "f" else ""
        raise DTypeError(f"image must be u8, u16 or f32, not {dtype_name(image.dtype)}{hint}")
    check_size("an image", *image.shape[:2])
    return Tensor(image.slot, image.offset, image.shape[:2], pixel_dtype(channels, image.dtype))


def has_alpha(pixel: DType) -> bool:
    return channels_of(pixel) % 2 == 0


def has_floats(pixel: DType) -> bool:
    return sample_of(pixel) == F32


def add_pixels(a: Formula, b: Formula) -> Formula:
    return Apply(Code("{0} + {1}"), (a, b), a.dtype)


def check_size(name: str, height: int, width: int) -> None:
    if height * width > MAX_PIXELS:
        raise LimitError(
            f"{name} of {height:,} x {width:,} pixels is past the limit of "
            f"{MAX_PIXELS // 10**6} megapixels"
        )

"""How pixels lie in memory, and which tensors are images."""

from typing import NamedTuple, Self

from wgrt.dtypes import F32, U8, U16, U32, DType, dtype_name
from wgrt.errors import DTypeError, LimitError, ShapeError
from wgrt.planning.tensor import Tensor

MAX_PIXELS = 400_000_000


class Format(NamedTuple):
    channels: int
    dtype: DType

    @classmethod
    def of(cls, image: Tensor) -> Self:
        return cls(image.shape[2] if image.ndim == 3 else 1, image.dtype)

    @property
    def nbytes(self) -> int:
        return self.channels * self.dtype.itemsize

    @property
    def is_packed(self) -> bool:
        """Whether neighbouring pixels share words."""
        return self.nbytes % 4 != 0

    @property
    def has_alpha(self) -> bool:
        return self.channels % 2 == 0

    @property
    def peak(self) -> float:
        return 1.0 if self.dtype == F32 else float(256**self.dtype.itemsize - 1)

    @property
    def elements(self) -> int:
        """How many elements of `bound` make a pixel."""
        return self.channels if self.is_packed else self.nbytes // 4

    def bound(self, image: Tensor) -> Tensor:
        """`image` as shaders get it: as words where it can be, since those move four at a time."""
        if self.is_packed:
            return image
        return Tensor(image.slot, image.offset, (image.nbytes // 4,), U32)


def check_image(image: Tensor) -> Format:
    if image.ndim not in (2, 3) or not 1 <= Format.of(image).channels <= 4:
        is_planar = image.ndim == 3 and 1 <= image.shape[0] <= 4
        hint = "; transpose it to put the channels last" if is_planar else ""
        raise ShapeError(
            f"image must be (H, W) or (H, W, C) with 1 to 4 channels, not {image.shape}{hint}"
        )
    if image.dtype not in (U8, U16, F32):
        hint = "; use .astype('f32')" if image.dtype.kind == "f" else ""
        raise DTypeError(f"image must be u8, u16 or f32, not {dtype_name(image.dtype)}{hint}")
    check_size("an image", *image.shape[:2])
    return Format.of(image)


def check_size(name: str, height: int, width: int) -> None:
    if height * width > MAX_PIXELS:
        raise LimitError(
            f"{name} of {height:,} x {width:,} pixels is past the limit of "
            f"{MAX_PIXELS // 10**6} megapixels"
        )


def rows_of(image: Tensor, top: int, count: int) -> Tensor:
    return image.part(top * (image.size // image.shape[0]), count, *image.shape[1:])

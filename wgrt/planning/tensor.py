"""A tensor: what a buffer is to a planner."""

import math
from dataclasses import dataclass

from wgrt.dtypes import DType, dtype_name
from wgrt.plan import Region
from wgrt.spec import Shape


@dataclass(frozen=True, slots=True)
class Tensor:
    """Contiguous elements, `offset` bytes into a slot."""

    slot: int
    offset: int
    shape: Shape
    dtype: DType

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        return self.size * self.dtype.itemsize

    @property
    def region(self) -> Region:
        return Region(self.slot, self.offset, self.offset + self.nbytes)

    def reshape(self, *shape: int) -> "Tensor":
        assert math.prod(shape) == self.size
        return Tensor(self.slot, self.offset, shape, self.dtype)

    def part(self, first: int, *shape: int) -> "Tensor":
        """The elements from `first`, in `shape`."""
        return Tensor(self.slot, self.offset + first * self.dtype.itemsize, shape, self.dtype)

    def reinterpret(self, dtype: DType) -> "Tensor":
        """Its bytes as a row of whole `dtype` elements."""
        return Tensor(self.slot, self.offset, (self.nbytes // dtype.itemsize,), dtype)

    def __repr__(self) -> str:
        return f"{dtype_name(self.dtype)} {self.shape}"

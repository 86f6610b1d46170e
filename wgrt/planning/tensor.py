"""A tensor: what a buffer is to a planner."""

import math
from dataclasses import dataclass, field

from wgrt.dtypes import DType, dtype_name
from wgrt.plan import Region
from wgrt.spec import Shape


# Planning makes millions of these. They never change, but a frozen class is far slower to make.
@dataclass(slots=True, init=False)
class Tensor:
    """Contiguous elements, `offset` bytes into a slot."""

    slot: int
    offset: int
    shape: Shape
    dtype: DType
    size: int = field(init=False, compare=False)
    nbytes: int = field(init=False, compare=False)

    def __init__(self, slot: int, offset: int, shape: Shape, dtype: DType) -> None:
        self.slot, self.offset, self.shape, self.dtype = slot, offset, shape, dtype
        self.size = math.prod(shape)
        self.nbytes = self.size * dtype.itemsize

    def __hash__(self) -> int:
        return hash((self.slot, self.offset))

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def region(self) -> Region:
        return Region(self.slot, self.offset, self.offset + self.nbytes)

    def in_slot(self, slot: int, start: int = 0) -> "Tensor":
        """Where it lies if its own slot is moved to `start` in another."""
        return Tensor(slot, start + self.offset, self.shape, self.dtype)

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

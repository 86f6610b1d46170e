"""Where a buffer lies in its allocation."""

import math
from typing import NamedTuple

from wgrt.dtypes import DType
from wgrt.plan import Region
from wgrt.planning.tensor import Tensor
from wgrt.spec import Shape


class Layout(NamedTuple):
    """The elements start `offset` bytes into an allocation that is `extent` bytes long."""

    shape: Shape
    dtype: DType
    offset: int
    extent: int

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize

    def region(self, slot: int) -> Region:
        return Region(slot, self.offset, self.offset + self.nbytes)

    def tensor(self, slot: int) -> Tensor:
        return Tensor(slot, self.offset, self.shape, self.dtype)

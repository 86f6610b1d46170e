"""Methods that give the same elements in another shape, order or dtype."""

from typing import Any, Self

import numpy.typing as npt

from wgrt.ops import elementwise
from wgrt.planning.views import View
from wgrt.spec import fill_in_shape
from wgrt.xp.base import Base, view_in, with_view
from wgrt.xp.operands import to_array


class Shaping(Base):
    __slots__ = ()

    @property
    def T(self) -> Self:
        """A view with the axes reversed."""
        return with_view(self, view_in(self).transpose(reversed(range(self.ndim))))

    def copy(self) -> Self:
        """The same elements in new memory, in row order."""
        return to_array(type(self), elementwise.copy(self))

    def astype(self, dtype: npt.DTypeLike) -> Self:
        """A new array. Floats truncate and saturate to integers, and integers wrap."""
        return to_array(type(self), elementwise.cast(self, dtype))

    def reshape(self, *shape: Any) -> Self:
        """A view where that can be done. One length may be -1."""
        lengths = fill_in_shape(self.shape, shape[0] if len(shape) == 1 else shape)
        return with_view(self if self._view is None else self.copy(), View.of(lengths))

"""Methods that give the same elements in another shape, order, dtype or place."""

from collections.abc import Sequence
from typing import Self

import numpy.typing as npt

from wgrt.core.device import Device
from wgrt.dtypes import as_dtype
from wgrt.errors import ArgumentError
from wgrt.ops import elementwise, rules
from wgrt.planning.views import View
from wgrt.spec import fill_in_shape
from wgrt.xp import placing, views
from wgrt.xp.base import Base, view_in, with_view
from wgrt.xp.operands import naming_errors, to_array


class Shaping(Base):
    __slots__ = ()

    @property
    def T(self) -> Self:
        """A view with all axes reversed, as in NumPy."""
        return with_view(self, views.permute(view_in(self), None))

    @property
    @naming_errors
    def mT(self) -> Self:
        """A view with the last two axes swapped."""
        return with_view(self, views.transpose_matrices(view_in(self)))

    @naming_errors
    def reshape(self, *shape: int | Sequence[int], copy: bool | None = None) -> Self:
        """A view wherever NumPy gives one. One length may be -1."""
        lengths = fill_in_shape(self.shape, shape[0] if len(shape) == 1 else shape)
        if copy is not None and rules.flag(copy, "copy"):
            return with_view(self.copy(), View.of(lengths))
        view = View.of(lengths) if self._view is None else views.in_shape(self._view, lengths)
        if view is not None:
            return with_view(self, view)
        if copy is not None:
            raise ArgumentError(
                f"copy=False, but this view of shape {self.shape} must be copied to have {lengths}"
            )
        return with_view(self.copy(), View.of(lengths))

    def copy(self) -> Self:
        """The same elements in new memory, in row order."""
        return to_array(type(self), elementwise.copy(self))

    @naming_errors
    def astype(
        self, dtype: npt.DTypeLike, *, copy: bool = True, device: Device | None = None
    ) -> Self:
        """Floats truncate and saturate to integers, and integers wrap.

        Without `copy` it is this very array if nothing is to change.
        """
        dtype, engine = as_dtype(dtype), placing.engine_for(device, self)
        if dtype == self.dtype and engine is self._engine:
            return self.copy() if rules.flag(copy, "copy") else self
        converted = self if dtype == self.dtype else elementwise.cast(self, dtype)
        return to_array(type(self), placing.move_to(engine, converted))

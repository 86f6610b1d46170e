"""Methods that reduce, accumulate, sort and search. They take their arguments as NumPy's do."""

from typing import Any, Self, TypeAlias

import numpy.typing as npt

from wgrt.core.handles import Handle
from wgrt.core.kernel import Kernel
from wgrt.ops.reduction import Axes, standard
from wgrt.ops.scan import cumulative
from wgrt.xp.base import AnyArray, Base
from wgrt.xp.compaction import nonzero_indices
from wgrt.xp.operands import to_array

Out: TypeAlias = Handle | None
Wanted: TypeAlias = npt.DTypeLike | None


def _run(kernel: Kernel, x: AnyArray, out: Out, *params: Any) -> AnyArray:
    return to_array(type(x), kernel(x, *params, out=out))


class Statistics(Base):
    __slots__ = ()

    def sum(
        self, axis: Axes = None, dtype: Wanted = None, out: Out = None, keepdims: bool = False
    ) -> Self:
        """As `xp.sum`."""
        return _run(standard.sum, self, out, axis, keepdims, dtype)

    def prod(
        self, axis: Axes = None, dtype: Wanted = None, out: Out = None, keepdims: bool = False
    ) -> Self:
        """As `xp.prod`."""
        return _run(standard.prod, self, out, axis, keepdims, dtype)

    def mean(
        self, axis: Axes = None, dtype: Wanted = None, out: Out = None, keepdims: bool = False
    ) -> Self:
        """As `xp.mean`, computed in `dtype` if that is given."""
        return _run(standard.mean, self, out, axis, keepdims, dtype)

    def var(
        self,
        axis: Axes = None,
        dtype: Wanted = None,
        out: Out = None,
        ddof: float = 0,
        keepdims: bool = False,
    ) -> Self:
        """As `xp.var`, with `ddof` for its correction."""
        return _run(standard.var, self, out, axis, keepdims, dtype, ddof)

    def std(
        self,
        axis: Axes = None,
        dtype: Wanted = None,
        out: Out = None,
        ddof: float = 0,
        keepdims: bool = False,
    ) -> Self:
        """As `xp.std`, with `ddof` for its correction."""
        return _run(standard.std, self, out, axis, keepdims, dtype, ddof)

    def max(self, axis: Axes = None, out: Out = None, keepdims: bool = False) -> Self:
        """As `xp.max`."""
        return _run(standard.max, self, out, axis, keepdims)

    def min(self, axis: Axes = None, out: Out = None, keepdims: bool = False) -> Self:
        """As `xp.min`."""
        return _run(standard.min, self, out, axis, keepdims)

    def argmax(self, axis: int | None = None, out: Out = None, *, keepdims: bool = False) -> Self:
        """As `xp.argmax`."""
        return _run(standard.argmax, self, out, axis, keepdims)

    def argmin(self, axis: int | None = None, out: Out = None, *, keepdims: bool = False) -> Self:
        """As `xp.argmin`."""
        return _run(standard.argmin, self, out, axis, keepdims)

    def all(self, axis: Axes = None, out: Out = None, keepdims: bool = False) -> Self:
        """As `xp.all`."""
        return _run(standard.all, self, out, axis, keepdims)

    def any(self, axis: Axes = None, out: Out = None, keepdims: bool = False) -> Self:
        """As `xp.any`."""
        return _run(standard.any, self, out, axis, keepdims)

    def cumsum(self, axis: int | None = None, dtype: Wanted = None, out: Out = None) -> Self:
        """As `xp.cumulative_sum`. Without an axis it is of the flattened array."""
        return _run(cumulative.cumulative_sum, self, out, axis, dtype)

    def cumprod(self, axis: int | None = None, dtype: Wanted = None, out: Out = None) -> Self:
        """As `xp.cumulative_prod`. Without an axis it is of the flattened array."""
        return _run(cumulative.cumulative_prod, self, out, axis, dtype)

    def nonzero(self) -> tuple[Self, ...]:
        """As `xp.nonzero`. It blocks."""
        return nonzero_indices("nonzero", self)

"""Methods that reduce, accumulate, sort and search. They take their arguments as NumPy's do."""

import functools
from collections.abc import Callable
from typing import Any, Self, TypeAlias

import numpy.typing as npt

from wgrt.core.handles import Handle
from wgrt.core.kernel import Kernel
from wgrt.errors import ArgumentError
from wgrt.ops import rules
from wgrt.ops.elementwise import clipping, exact
from wgrt.ops.elementwise.decimals import round_to_decimals
from wgrt.ops.reduction import Axes, standard
from wgrt.ops.scan import cumulative
from wgrt.ops.sorting import standard as sorting
from wgrt.xp.base import AnyArray, Base
from wgrt.xp.compaction import nonzero_indices
from wgrt.xp.operands import ArrayLike, Result, Signature, naming_errors, to_array, with_options

Out: TypeAlias = Handle | None
Wanted: TypeAlias = npt.DTypeLike | None

# NumPy's reductions pass these keywords on to the methods, which lack them.
_INSTEAD_OF = {
    "where": "select with x[mask], or fill the rest with xp.where(mask, x, value)",
    "initial": "combine the result with that value",
    "mean": "leave it out",
}


def _reduction(method: Callable[Signature, Result]) -> Callable[Signature, Result]:
    """Says what to write in place of the keywords that it lacks."""

    @functools.wraps(method)
    def call(*arguments: Signature.args, **keywords: Signature.kwargs) -> Result:
        for keyword in keywords:
            if keyword in _INSTEAD_OF:
                raise ArgumentError(
                    f"{method.__name__}: {keyword}= is not supported for an xp.Array; "
                    f"{_INSTEAD_OF[keyword]}"
                )
        return method(*arguments, **keywords)

    return call


def _run(kernel: Kernel, x: AnyArray, out: Out, *params: Any) -> AnyArray:
    return to_array(type(x), kernel(x, *params, out=out))


def _check_sort(kind: str | None, order: None) -> None:
    if kind is not None:
        rules.one_of(kind, "kind", ("quicksort", "mergesort", "heapsort", "stable"))
    if order is not None:
        raise ArgumentError(f"order must be None, since no dtype has fields, and is {order!r}")


class Statistics(Base):
    __slots__ = ()

    @_reduction
    def sum(
        self, axis: Axes = None, dtype: Wanted = None, out: Out = None, keepdims: bool = False
    ) -> Self:
        """As `xp.sum`."""
        return _run(standard.sum, self, out, axis, keepdims, dtype)

    @_reduction
    def prod(
        self, axis: Axes = None, dtype: Wanted = None, out: Out = None, keepdims: bool = False
    ) -> Self:
        """As `xp.prod`."""
        return _run(standard.prod, self, out, axis, keepdims, dtype)

    @_reduction
    def mean(
        self, axis: Axes = None, dtype: Wanted = None, out: Out = None, keepdims: bool = False
    ) -> Self:
        """As `xp.mean`, computed in `dtype` if that is given."""
        return _run(standard.mean, self, out, axis, keepdims, dtype)

    @_reduction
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

    @_reduction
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

    @_reduction
    def max(self, axis: Axes = None, out: Out = None, keepdims: bool = False) -> Self:
        """As `xp.max`."""
        return _run(standard.max, self, out, axis, keepdims)

    @_reduction
    def min(self, axis: Axes = None, out: Out = None, keepdims: bool = False) -> Self:
        """As `xp.min`."""
        return _run(standard.min, self, out, axis, keepdims)

    def argmax(self, axis: int | None = None, out: Out = None, *, keepdims: bool = False) -> Self:
        """As `xp.argmax`."""
        return _run(standard.argmax, self, out, axis, keepdims)

    def argmin(self, axis: int | None = None, out: Out = None, *, keepdims: bool = False) -> Self:
        """As `xp.argmin`."""
        return _run(standard.argmin, self, out, axis, keepdims)

    @_reduction
    def all(self, axis: Axes = None, out: Out = None, keepdims: bool = False) -> Self:
        """As `xp.all`."""
        return _run(standard.all, self, out, axis, keepdims)

    @_reduction
    def any(self, axis: Axes = None, out: Out = None, keepdims: bool = False) -> Self:
        """As `xp.any`."""
        return _run(standard.any, self, out, axis, keepdims)

    @naming_errors
    def cumsum(self, axis: int | None = None, dtype: Wanted = None, out: Out = None) -> Self:
        """As `xp.cumulative_sum`. Without an axis it is of the flattened array."""
        return _run(cumulative.cumulative_sum, self, out, axis, dtype)

    @naming_errors
    def cumprod(self, axis: int | None = None, dtype: Wanted = None, out: Out = None) -> Self:
        """As `xp.cumulative_prod`. Without an axis it is of the flattened array."""
        return _run(cumulative.cumulative_prod, self, out, axis, dtype)

    def nonzero(self) -> tuple[Self, ...]:
        """As `xp.nonzero`. It blocks."""
        return nonzero_indices("nonzero", self)

    @naming_errors
    def clip(
        self, min: ArrayLike | None = None, max: ArrayLike | None = None, out: Out = None
    ) -> Self:
        """As `xp.clip`."""
        _, *bounds = with_options(type(self), self, min, max)
        return _run(clipping.clip, self, out, *bounds)

    @naming_errors
    def round(self, decimals: int = 0, out: Out = None) -> Self:
        """To `decimals` places after the point, or before it if negative. Ties go to even."""
        if rules.integer(decimals, "decimals"):
            return _run(round_to_decimals, self, out, decimals)
        return _run(exact.round, self, out)

    @naming_errors
    def argsort(
        self,
        axis: int | None = -1,
        kind: str | None = None,
        order: None = None,
        *,
        stable: bool | None = None,
    ) -> Self:
        """As `xp.argsort`, which is stable whatever is asked for."""
        _check_sort(kind, order)
        return _run(sorting.argsort, self, None, axis)

    @naming_errors
    def sort(
        self,
        axis: int = -1,
        kind: str | None = None,
        order: None = None,
        *,
        stable: bool | None = None,
    ) -> None:
        """As `xp.sort`, but in place."""
        _check_sort(kind, order)
        _run(sorting.sort, self, self, rules.axis_of(axis, self.shape))

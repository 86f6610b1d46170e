"""The frequencies of a transform's terms, and their order."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import numpy.typing as npt

from wgrt.core.device import Device
from wgrt.core.handles import Handle
from wgrt.dtypes import F64, as_dtype
from wgrt.errors import ShapeError
from wgrt.ops import extending, rules
from wgrt.ops.defaults import DEFAULT_FLOAT
from wgrt.ops.fourier import standard as fourier
from wgrt.xp import placing
from wgrt.xp.array_object import Array, ArrayLike, as_array
from wgrt.xp.fft.transforms import as_integers
from wgrt.xp.operands import naming_errors


def _frequencies(n: int, d: Any, dtype: Any, device: Device | None, *, is_halved: bool) -> Array:
    engine = placing.engine_for(device, d)
    dtype = DEFAULT_FLOAT if dtype is None else as_dtype(dtype)
    if isinstance(d, np.ndarray):
        d = placing.upload_to(engine, d, None)
    if not isinstance(d, Handle):
        return as_array(placing.run_on(engine, fourier.frequencies, n, d, dtype, is_halved))
    # As in `d=t[1] - t[0]`, which need not be read back.
    spacing = as_array(placing.move_to(engine, d))
    if spacing.ndim:
        raise ShapeError(f"d must be a number or a 0-d array, but has shape {spacing.shape}")
    rules.require_kind(spacing.dtype, "d", "iuf")
    rules.require_kind(dtype, "dtype", "f")
    return (_frequencies(n, 1.0, F64, engine.device, is_halved=is_halved) / spacing).astype(dtype)


@naming_errors
def fftfreq(
    n: int,
    /,
    *,
    d: float | Array = 1.0,
    dtype: npt.DTypeLike | None = None,
    device: Device | None = None,
) -> Array:
    """The frequency of each term of `fft`, in cycles per unit, for `n` samples `d` apart."""
    return _frequencies(n, d, dtype, device, is_halved=False)


@naming_errors
def rfftfreq(
    n: int,
    /,
    *,
    d: float | Array = 1.0,
    dtype: npt.DTypeLike | None = None,
    device: Device | None = None,
) -> Array:
    """As `fftfreq`, for the `n // 2 + 1` terms of `rfft`."""
    return _frequencies(n, d, dtype, device, is_halved=True)


def _rolled_halfway(x: Array, axes: Any, sign: int) -> Array:
    given = as_integers(axes, "axes")
    rolled = tuple(range(x.ndim)) if given is None else given
    shifts = tuple(sign * (x.shape[rules.axis_of(each, x.shape)] // 2) for each in rolled)
    return as_array(extending.roll(x, shifts, rolled))


@naming_errors
def fftshift(x: ArrayLike, /, *, axes: int | Sequence[int] | None = None) -> Array:
    """A copy with the zero frequency in the middle of each of `axes`, by default all."""
    return _rolled_halfway(as_array(x), axes, 1)


@naming_errors
def ifftshift(x: ArrayLike, /, *, axes: int | Sequence[int] | None = None) -> Array:
    """The inverse of `fftshift`, from which it differs at odd lengths."""
    return _rolled_halfway(as_array(x), axes, -1)

"""Discrete Fourier transforms, at any length and along any axes.

`n` and `s` cut the input short or pad it with zeros. `norm` says which direction is divided by the
length: "backward" (or None), "forward", or with "ortho" both, by its root. Results have the input's
precision. Integers and bool get that of the default float, and float16 single precision.
"""

from collections.abc import Sequence
from typing import Any, Literal, TypeAlias

import numpy as np

from wgrt.core.kernel import Kernel
from wgrt.ops import rules
from wgrt.ops.fourier import standard as fourier
from wgrt.xp.array_object import Array, ArrayLike, as_array
from wgrt.xp.operands import naming_errors

Norm: TypeAlias = Literal["backward", "ortho", "forward"] | None


def as_integers(values: Any, name: str) -> tuple[int, ...] | None:
    """One integer or several."""
    if values is None:
        return None
    if not np.iterable(values):
        return (rules.integer(values, name),)
    return tuple(rules.integer(each, f"each of {name}") for each in values)


def _along_axis(
    kernel: Kernel, x: ArrayLike, n: Any, axis: Any, norm: Norm, *, is_inverse: bool
) -> Array:
    lengths = None if n is None else (rules.integer(n, "n", least=1),)
    return as_array(kernel(as_array(x), lengths, (rules.integer(axis, "axis"),), norm, is_inverse))


def _along_axes(
    kernel: Kernel, x: ArrayLike, s: Any, axes: Any, norm: Norm, *, is_inverse: bool
) -> Array:
    return as_array(
        kernel(as_array(x), as_integers(s, "s"), as_integers(axes, "axes"), norm, is_inverse)
    )


@naming_errors
def fft(x: ArrayLike, /, *, n: int | None = None, axis: int = -1, norm: Norm = "backward") -> Array:
    """The transform of `n` points along `axis`."""
    return _along_axis(fourier.fftn, x, n, axis, norm, is_inverse=False)


@naming_errors
def ifft(
    x: ArrayLike, /, *, n: int | None = None, axis: int = -1, norm: Norm = "backward"
) -> Array:
    """The inverse of `fft`."""
    return _along_axis(fourier.fftn, x, n, axis, norm, is_inverse=True)


@naming_errors
def rfft(
    x: ArrayLike, /, *, n: int | None = None, axis: int = -1, norm: Norm = "backward"
) -> Array:
    """The `n // 2 + 1` terms of a real array's transform whose frequencies are not negative."""
    return _along_axis(fourier.rfftn, x, n, axis, norm, is_inverse=False)


@naming_errors
def irfft(
    x: ArrayLike, /, *, n: int | None = None, axis: int = -1, norm: Norm = "backward"
) -> Array:
    """The inverse of `rfft`: `n` real values, by default `2 * (m - 1)` for `m` terms.

    Only `n` can say that the length was odd.
    """
    return _along_axis(fourier.irfftn, x, n, axis, norm, is_inverse=True)


@naming_errors
def hfft(
    x: ArrayLike, /, *, n: int | None = None, axis: int = -1, norm: Norm = "backward"
) -> Array:
    """The `n` real terms of the transform of a Hermitian signal, given its first half.

    By default `n` is `2 * (m - 1)` for `m` values.
    """
    return _along_axis(fourier.irfftn, x, n, axis, norm, is_inverse=False)


@naming_errors
def ihfft(
    x: ArrayLike, /, *, n: int | None = None, axis: int = -1, norm: Norm = "backward"
) -> Array:
    """The inverse of `hfft`: the first `n // 2 + 1` values of a Hermitian signal."""
    return _along_axis(fourier.rfftn, x, n, axis, norm, is_inverse=True)


@naming_errors
def fftn(
    x: ArrayLike,
    /,
    *,
    s: Sequence[int] | None = None,
    axes: Sequence[int] | None = None,
    norm: Norm = "backward",
) -> Array:
    """The transform along each of `axes`: by default all, or the last `len(s)`.

    `s` has their lengths, in which -1 stands for the default.
    """
    return _along_axes(fourier.fftn, x, s, axes, norm, is_inverse=False)


@naming_errors
def ifftn(
    x: ArrayLike,
    /,
    *,
    s: Sequence[int] | None = None,
    axes: Sequence[int] | None = None,
    norm: Norm = "backward",
) -> Array:
    """The inverse of `fftn`."""
    return _along_axes(fourier.fftn, x, s, axes, norm, is_inverse=True)


@naming_errors
def rfftn(
    x: ArrayLike,
    /,
    *,
    s: Sequence[int] | None = None,
    axes: Sequence[int] | None = None,
    norm: Norm = "backward",
) -> Array:
    """`rfft` along the last of `axes`, and `fft` along the others."""
    return _along_axes(fourier.rfftn, x, s, axes, norm, is_inverse=False)


@naming_errors
def irfftn(
    x: ArrayLike,
    /,
    *,
    s: Sequence[int] | None = None,
    axes: Sequence[int] | None = None,
    norm: Norm = "backward",
) -> Array:
    """The inverse of `rfftn`. `s` has the lengths of the result.

    A last length of -1 uses all `m` terms, and so is `2 * (m - 1)`. NumPy takes it for `m`.
    """
    return _along_axes(fourier.irfftn, x, s, axes, norm, is_inverse=True)


@naming_errors
def fft2(
    x: ArrayLike,
    /,
    s: Sequence[int] | None = None,
    axes: Sequence[int] | None = (-2, -1),
    norm: Norm = "backward",
) -> Array:
    """`fftn`, by default of the last two axes."""
    return _along_axes(fourier.fftn, x, s, axes, norm, is_inverse=False)


@naming_errors
def ifft2(
    x: ArrayLike,
    /,
    s: Sequence[int] | None = None,
    axes: Sequence[int] | None = (-2, -1),
    norm: Norm = "backward",
) -> Array:
    """`ifftn`, by default of the last two axes."""
    return _along_axes(fourier.fftn, x, s, axes, norm, is_inverse=True)


@naming_errors
def rfft2(
    x: ArrayLike,
    /,
    s: Sequence[int] | None = None,
    axes: Sequence[int] | None = (-2, -1),
    norm: Norm = "backward",
) -> Array:
    """`rfftn`, by default of the last two axes."""
    return _along_axes(fourier.rfftn, x, s, axes, norm, is_inverse=False)


@naming_errors
def irfft2(
    x: ArrayLike,
    /,
    s: Sequence[int] | None = None,
    axes: Sequence[int] | None = (-2, -1),
    norm: Norm = "backward",
) -> Array:
    """`irfftn`, by default of the last two axes."""
    return _along_axes(fourier.irfftn, x, s, axes, norm, is_inverse=True)

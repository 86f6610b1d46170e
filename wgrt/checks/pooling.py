"""Cases for the pooling kernels."""

import math
from typing import Any

import numpy as np

from wgrt.checks.case import Call, Case, Expected, Random, rounding
from wgrt.checks.linalg import summed
from wgrt.dtypes import F32, F64
from wgrt.spec import Array, Shape


def _windows(
    x: Array,
    padded_with: Any,
    beyond: Any,
    kernel_size: Any,
    stride: Any = None,
    padding: Any = 0,
    dilation: Any = 1,
    ceil_mode: bool = False,
) -> Array:
    """With two more axes, for the taps. `beyond` is what hangs over the end of the padding."""
    stride = np.resize(kernel_size if stride is None else stride, 2)
    dilation, size = np.resize(dilation, 2), np.array(x.shape[2:])
    span = (np.resize(kernel_size, 2) - 1) * dilation + 1
    if padding == "same":
        total = np.maximum((size - 1) // stride * stride + span - size, 0)
        padding = [*total // 2, *(total + 1) // 2]
    before, after = np.resize(0 if padding == "valid" else padding, 4).reshape(2, 2)
    count = (before + size + after - span + (stride - 1) * ceil_mode) // stride + 1
    count -= (count - 1) * stride >= before + size
    x = np.pad(x, [(0, 0), (0, 0), *zip(before, after, strict=True)], constant_values=padded_with)
    x = np.pad(x, [(0, 0), (0, 0), (0, stride[0]), (0, stride[1])], constant_values=beyond)
    windows = np.lib.stride_tricks.sliding_window_view(x, tuple(span), (2, 3))
    windows = windows[:, :, :: stride[0], :: stride[1], :: dilation[0], :: dilation[1]]
    return windows[:, :, : count[0], : count[1]]


def max_pooled(x: Array, **params: Any) -> Expected:
    least = -np.inf if x.dtype.kind == "f" else x.dtype.type(np.iinfo(x.dtype).min)
    return Expected(_windows(x, least, least, **params).max((4, 5)), x.dtype)


def avg_pooled(x: Array, count_include_pad: bool = True, **params: Any) -> Expected:
    counts = _windows(np.ones(x.shape), count_include_pad, 0, **params).sum((4, 5))
    means, magnitudes = (
        _windows(each.astype(F64), 0, 0, **params).sum((4, 5)) / counts for each in (x, np.abs(x))
    )
    taps = math.prod(map(int, np.resize(params["kernel_size"], 2)))
    # WGSL's quotients may be off by 2.5 units.
    quotients = rounding(means, F64 if x.dtype == F64 else F32, 2.5)
    return Expected(means, x.dtype, summed(means, magnitudes, taps, x.dtype).allowed + quotients)


def _max(x: Shape | Array, dtype: str = "f32", is_extra: bool = False, **params: Any) -> Case:
    inputs = [Random(x, dtype) if isinstance(x, tuple) else x]
    return Case("max_pool2d", inputs, params, reference=max_pooled, is_extra=is_extra)


def _avg(x: Shape | Array, dtype: str = "f32", is_extra: bool = False, **params: Any) -> Case:
    inputs = [Random(x, dtype) if isinstance(x, tuple) else x]
    return Case("avg_pool2d", inputs, params, reference=avg_pooled, is_extra=is_extra)


def _with_special_values() -> Array:
    """All else is negative, so that padding with zeros would show."""
    image = -np.arange(1, 193, dtype=F32).reshape(1, 2, 6, 16)
    image[0, 0, :2, :2], image[0, 0, 3, 7], image[0, 1, 2, 15] = -np.inf, np.nan, np.inf
    return image


CASES = [
    _max(_with_special_values(), kernel_size=3, stride=2, padding=1),
    _max((2, 3, 9, 11), "int8", kernel_size=(2, 4), padding=1, dilation=(3, 2), ceil_mode=True),
    _avg((1, 2, 9, 13), "f16", kernel_size=3, stride=2, padding="same", count_include_pad=False),
    # In several passes, and past a small binding's size.
    _avg((1, 1, 73, 75), kernel_size=(5, 67), stride=(3, 1), padding=(2, 30), ceil_mode=True),
    _avg((1, 2, 7, 6), "f64", kernel_size=3, stride=2, padding=1, ceil_mode=True),
    _avg(_with_special_values(), is_extra=True, kernel_size=2),
    _avg((2, 3, 7, 7), is_extra=True, kernel_size=7),
    _avg((0, 3, 7, 7), is_extra=True, kernel_size=3, padding=1, count_include_pad=False),
    _max((1, 2, 8, 12), "u8", is_extra=True, kernel_size=5, stride=1, padding="same"),
    *(_max((1, 2, 5, 6), dtype, is_extra=True, kernel_size=2) for dtype in ("i64", "f64")),
]
WORKLOADS: list[Call] = []

"""Cases for `conv2d`."""

from typing import Any

import numpy as np

from wgrt.checks.case import Call, Case, Expected, Random
from wgrt.checks.linalg import summed
from wgrt.dtypes import F32, F64
from wgrt.spec import Array, Shape


def convolution(
    x: Array,
    w: Array,
    bias: Array | None = None,
    stride: Any = 1,
    padding: Any = 0,
    dilation: Any = 1,
    groups: int = 1,
) -> Expected:
    dtype = np.result_type(x, w, w if bias is None else bias)
    stride, dilation, size = np.resize(stride, 2), np.resize(dilation, 2), np.array(x.shape[2:])
    span = (np.array(w.shape[2:]) - 1) * dilation + 1
    if padding == "same":
        total = np.maximum((size - 1) // stride * stride + span - size, 0)
        padding = [*total // 2, *(total + 1) // 2]
    top, left, bottom, right = np.resize(0 if padding == "valid" else padding, 4)
    padded = np.pad(x.astype(F64), [(0, 0), (0, 0), (top, bottom), (left, right)])
    windows = np.lib.stride_tricks.sliding_window_view(padded, tuple(span), (2, 3))
    windows = windows[:, :, :: stride[0], :: stride[1], :: dilation[0], :: dilation[1]]
    windows = windows.reshape(len(x), groups, w.shape[1], *windows.shape[2:])
    filters = w.astype(F64).reshape(groups, len(w) // groups, *w.shape[1:])
    offsets = np.zeros(len(w)) if bias is None else bias.astype(F64)

    def correlated(windows: Array, filters: Array, offsets: Array) -> Any:
        sums = np.einsum("ngcyxij,gfcij->ngfyx", windows, filters)
        return sums.reshape(len(x), len(w), *sums.shape[3:]) + offsets[:, None, None]

    magnitudes = correlated(np.abs(windows), np.abs(filters), np.abs(offsets))
    terms = int(np.prod(w.shape[1:])) + 1
    return summed(correlated(windows, filters, offsets), magnitudes, terms, dtype)


def _random(x: Shape, w: Shape, dtype: str = "f32", bias: bool = True, **params: Any) -> Case:
    inputs = [Random(x, dtype), Random(w, dtype), *([Random(w[:1], dtype)] if bias else [])]
    return Case("conv2d", inputs, params, reference=convolution)


def _with_infinite_corners() -> Array:
    image = np.ones((1, 1, 7, 7), F32)
    image[..., 0, 0] = image[..., 2, -1] = np.inf
    return image


CASES = [
    Case(
        "conv2d",
        [np.arange(16, dtype=F32).reshape(1, 1, 4, 4), np.ones((1, 1, 3, 3), F32)],
        {"stride": 2, "padding": "same"},
        reference=lambda *_, **__: Expected(np.array([[[[45, 39], [66, 50]]]]), F32),
    ),
    Case(
        "conv2d",
        [_with_infinite_corners(), np.ones((1, 1, 3, 3), F32), np.zeros(1, F32)],
        {"padding": 1},
        reference=convolution,
    ),
    # Empty.
    _random((0, 2, 5, 5), (3, 2, 3, 3)),
    _random((1, 2, 5, 5), (0, 2, 3, 3)),
    _random((1, 0, 5, 5), (3, 0, 3, 3)),
    _random((1, 2, 0, 5), (3, 2, 1, 1), bias=False, padding=1),
    # Many filters, and few.
    _random((2, 12, 9, 12), (52, 12, 3, 3), bias=False, padding=1),
    _random((1, 3, 35, 23), (13, 3, 7, 7), stride=2, padding=(3, 1, 2, 0)),
    _random(
        (2, 6, 11, 13), (16, 3, 2, 4), stride=(1, 3), dilation=(2, 3), padding="same", groups=2
    ),
    # Pointwise, and almost.
    _random((2, 24, 6, 8), (20, 12, 1, 1), groups=2),
    _random((2, 5, 21, 19), (3, 5, 1, 1), stride=2, padding=(0, 4)),
    # Depthwise.
    _random((2, 5, 19, 13), (5, 1, 3, 3), padding="same", groups=5),
    _random((1, 2, 75, 15), (4, 1, 5, 5), stride=2, padding=2, groups=2),
    # One output pixel, of a sum that is split.
    _random((1, 200, 7, 7), (3, 200, 7, 7), padding="valid"),
    _random((1, 200, 7, 7), (3, 200, 7, 7), stride=3, padding=1),
    # An image, a row and a kernel that are each past a small binding's size.
    _random((1, 3, 81, 71), (3, 3, 2, 2), padding=1),
    _random((1, 1, 2, 5503), (1, 1, 3, 3), padding=1),
    _random((1, 1, 1, 9003), (1, 1, 1, 9001)),
    _random((1, 1, 75, 75), (1, 1, 3, 3), stride=50),
    *(_random((1, 2, 9, 7), (8, 2, 3, 3), dtype, padding=1) for dtype in ("f16", "f64")),
    Case(
        "conv2d",
        [Random((1, 2, 3, 3), "f16"), Random((3, 2, 3, 3)), Random((3,), "f16")],
        reference=convolution,
    ),
]

WORKLOADS = [
    Call("conv2d", [Random(x), Random(w)], {"padding": "same", "groups": x[1] // w[1]})
    for x, w in [
        ((1, 64, 56, 56), (64, 64, 3, 3)),
        ((1, 256, 14, 14), (256, 256, 3, 3)),
        ((1, 16, 256, 256), (16, 16, 3, 3)),
        ((1, 128, 56, 56), (128, 1, 3, 3)),
    ]
]

"""Pixels as dtypes, so that filters of single pixels are formulas and fuse as any others do.

A pixel is carried as (red, green, blue, alpha) or (grey, 0, 0, alpha), from 0 to its peak.
"""

import numpy as np

from wgrt.dtypes import F32, TRAITS, U8, U16, DType, Traits, dtype_name
from wgrt.planning.formulas import Apply, Code, Formula, Index, Strided, in_units, rewrite, view_of
from wgrt.planning.tensor import Tensor
from wgrt.planning.views import View, axis

SAMPLES = (U8, U16, F32)
_PIXELS = {
    (count, sample): np.dtype([("samples", sample, (count,))])
    for count in (1, 2, 3, 4)
    for sample in SAMPLES
}
_LAYOUTS = {dtype: layout for layout, dtype in _PIXELS.items()}


def pixel_dtype(channels: int, sample: DType) -> DType:
    return _PIXELS[channels, sample]


def is_pixel(dtype: DType) -> bool:
    return dtype.kind == "V"


def channels_of(pixel: DType) -> int:
    return _LAYOUTS[pixel][0]


def sample_of(pixel: DType) -> DType:
    return _LAYOUTS[pixel][1]


def peak_of(pixel: DType) -> float:
    return 1.0 if sample_of(pixel) == F32 else float(np.iinfo(sample_of(pixel)).max)


def is_packed(pixel: DType) -> bool:
    """Whether neighbours share words."""
    return pixel.itemsize % 4 != 0


for _pixel, (_count, _sample) in _LAYOUTS.items():
    _settle = "fenced_pixel({})" if _sample == F32 else f"rounded_pixel({{}}, {peak_of(_pixel)})"
    _name = f"{_count} x {dtype_name(_sample)}"
    TRAITS[_pixel] = Traits(_name, "vec4f", pixel_dtype(_count, F32), _settle, "", "")


def as_pixels(samples: Formula, size: int, channels: int) -> Formula | None:
    """A formula of `size` samples as one of pixels, if its dtype and size allow."""
    if samples.dtype not in SAMPLES or size % channels:
        return None
    if (whole := _whole_pixels(samples, channels)) is not None:
        return whole
    lanes = _lanes(channels)
    parts = ["0.0"] * 4
    for channel, lane in enumerate(lanes):
        parts[lane] = f"{{{channel}}}" if samples.dtype == F32 else f"f32(i32({{{channel}}}))"
    arguments = tuple(_channel(samples, size, channels, channel) for channel in range(channels))
    code = Code(f"vec4({', '.join(parts)})", is_cast=True)
    return Apply(code, arguments, pixel_dtype(channels, samples.dtype))


def as_samples(pixels: Tensor | Strided) -> Tensor | Strided:
    channels, sample = _LAYOUTS[pixels.dtype]
    if isinstance(pixels, Tensor):
        return pixels.reinterpret(sample)
    (view,) = pixels.views
    axes = (*(axis(n, stride * channels) for n, stride, _ in view.axes), axis(channels, 1))
    return Strided(
        pixels.tensor.reinterpret(sample), (View(axes, view.offset * channels).simplify(),)
    )


def _lanes(channels: int) -> list[int]:
    return [0, 3] if channels == 2 else list(range(channels))


def _whole_pixels(samples: Formula, channels: int) -> Formula | None:
    if isinstance(samples, Tensor | Strided) and samples.dtype in SAMPLES:
        return in_units(samples, pixel_dtype(channels, samples.dtype))
    return None


def _channel(samples: Formula, size: int, channels: int, channel: int) -> Formula:
    every_pixel = View((axis(size // channels, channels),), channel)
    lane = f"[{_lanes(channels)[channel]}]"

    def change(node: Formula) -> Formula | None:
        if (pixels := _whole_pixels(node, channels)) is not None:
            code = Code(("{0}" if node.dtype == F32 else "integers({0})") + lane, is_cast=True)
            return Apply(code, (pixels,), node.dtype)
        return view_of(node, every_pixel) if isinstance(node, Tensor | Strided | Index) else None

    return rewrite(samples, change)

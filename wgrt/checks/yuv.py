"""Cases of `from_yuv` and `to_yuv`, with references in float64 from ITU-T H.273."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from wgrt.checks.case import Call, Case, Expected, Random
from wgrt.checks.pictures import EPSILON, case, noise, peak_of
from wgrt.core import registry
from wgrt.core.buffer import Buffer
from wgrt.spec import Array

_LUMAS = {
    "bt601": (0.299, 0.587, 0.114),
    "bt709": (0.2126, 0.7152, 0.0722),
    "bt2020": (0.2627, 0.6780, 0.0593),
}
_SPACINGS = {"420": (2, 2), "422": (1, 2), "444": (1, 1)}
# Of a result's peak. Its three terms add up to under 2.4 peaks, and each is rounded at most five
# times: its factor, its filter or product, and the sums.
_ERROR = 12 * EPSILON


def _levels(matrix: str, full_range: bool, bits: int) -> tuple[Array, Array]:
    """Y, U and V are `weights @ rgb + zeros`, where white is 1."""
    luma, (red, _, blue) = np.array(_LUMAS[matrix]), np.eye(3)
    rows = [luma, (blue - luma) / (2 - 2 * luma[2]), (red - luma) / (2 - 2 * luma[0])]
    unit = 2 ** (bits - 8)
    spans = np.full(3, 2**bits - 1) if full_range else np.array([219, 224, 224]) * unit
    return spans[:, None] * np.array(rows), np.array([0 if full_range else 16, 128, 128]) * unit


def _step(bits: int, interleaved: bool) -> int:
    return 1 << (-bits % 8) if interleaved else 1


def _at(samples: Array, positions: Array, axis: int) -> Array:
    """Interpolated linearly, with the edges repeated."""
    below = np.floor(positions).astype(int)
    share = np.expand_dims(positions - below, tuple(range(1, samples.ndim - axis)))
    low, high = (samples.take(each, axis, mode="clip") for each in (below, below + 1))
    values: Array = low + share * (high - low)
    return values


def from_yuv(
    y: Array,
    u: Array,
    v: Array | None = None,
    matrix: str = "bt709",
    full_range: bool = False,
    bits: int = 8,
) -> Expected:
    luma = y[..., 0] if y.ndim == 4 else y
    chroma = u if v is None else np.concatenate([u, v], -1) if y.ndim == 4 else np.stack([u, v], -1)
    chroma, down, (height, width) = chroma.astype(np.float64), luma.ndim - 2, luma.shape[-2:]
    if chroma.shape[down] < height:
        chroma = _at(chroma, (np.arange(height) - 0.5) / 2, down)
    if chroma.shape[down + 1] < width:
        chroma = _at(chroma, np.arange(width) / 2, down + 1)
    levels = np.concatenate([luma[..., None], chroma], -1) / _step(bits, v is None)
    (weights, zeros), peak = _levels(matrix, full_range, bits), peak_of(y)
    colours = np.clip((levels - zeros) @ np.linalg.inv(weights).T, 0, 1)
    return Expected(colours * peak, y.dtype, 0.5 + _ERROR * peak)


def planes_of(
    image: Array,
    matrix: str = "bt709",
    full_range: bool = False,
    bits: int = 8,
    subsampling: str = "420",
    interleaved: bool = False,
) -> list[Expected]:
    """What `to_yuv` gives."""
    batch = image if image.ndim == 4 else np.atleast_3d(image)[None]
    colours = batch[..., [0, 1, 2] if batch.shape[-1] > 2 else [0, 0, 0]].astype(np.float64)
    weights, zeros = _levels(matrix, full_range, bits)
    levels = np.clip(np.nan_to_num(colours / peak_of(image)), 0, 1) @ weights.T + zeros
    chroma, (down, across) = levels[..., 1:], _SPACINGS[subsampling]
    if down == 2:
        chroma = _at(chroma, np.arange(0, batch.shape[1], 2) + 0.5, 1)
    if across == 2:
        columns = np.arange(0, batch.shape[2], 2)
        chroma = (_at(chroma, columns - 0.5, 2) + _at(chroma, columns + 0.5, 2)) / 2
    planes = [levels[..., :1], *([chroma] if interleaved else np.split(chroma, 2, -1))]
    if image.ndim < 4:
        planes = [plane[0, ..., 0] if plane.shape[-1] == 1 else plane[0] for plane in planes]
    most, step, dtype = 2**bits - 1, _step(bits, interleaved), np.dtype("u1" if bits == 8 else "u2")
    allowed = (0.5 + _ERROR * most) * step
    return [Expected(np.minimum(plane, most) * step, dtype, allowed) for plane in planes]


def _joined_planes(image: Array, **params: Any) -> Expected:
    planes = planes_of(image, **params)
    samples = np.concatenate([plane.values.ravel() for plane in planes])
    return Expected(samples, planes[0].dtype, planes[0].allowed)


class _PlanesCase(Case):
    """A case has one result, so the planes are laid end to end."""

    def run(self, inputs: Sequence[Any], out: Buffer | None = None) -> Buffer:
        planes = [
            plane.reshape(-1) for plane in registry.builtins[self.kernel](*inputs, **self.params)
        ]
        joined: Buffer = registry.builtins["concatenate"](planes, out=out)
        return joined


def _decoded(
    *sides: int, subsampling: str = "420", interleaved: bool = False, **params: Any
) -> Case:
    """All levels occur, so most colours are out of gamut in some channel."""
    (*batch, height, width), (down, across) = sides, _SPACINGS[subsampling]
    bits, chroma = params.get("bits", 8), (*batch, -(-height // down), -(-width // across))
    shapes = [sides, (*chroma, 2)] if interleaved else [sides, chroma, chroma]
    most = (2**bits - 1) * _step(bits, interleaved)
    planes = (Random(shape, "u8" if bits == 8 else "u16", 0, most) for shape in shapes)
    return case(from_yuv, *planes, **params)


def _encoded(image: Random | Array, **params: Any) -> Case:
    return _PlanesCase("to_yuv", [image], params, reference=_joined_planes)


_SPECIAL = np.random.default_rng(2).choice(
    np.array([np.nan, np.inf, -np.inf, -0.5, 0, 0.3, 0.6, 1, 7], np.float32), (6, 10, 4)
)

CASES = [
    _decoded(134, 136),
    _decoded(2, 8, matrix="bt601", full_range=True),
    _decoded(3, 67, 45, matrix="bt2020"),
    _decoded(5, 4110),
    _decoded(1, 1),
    _decoded(0, 6),
    _decoded(3, 4112, bits=10, interleaved=True, full_range=True),
    _decoded(2, 9, 14, interleaved=True),
    _decoded(70, 72, subsampling="422", bits=10, matrix="bt2020"),
    _decoded(66, 67, subsampling="444", bits=16, full_range=True),
    _encoded(noise("u8", 134, 136, 3)),
    _encoded(noise("u8", 2, 12, 3), matrix="bt601", full_range=True),
    _encoded(noise("u8", 3, 67, 45, 3), matrix="bt2020"),
    _encoded(noise("u8", 3, 4109, 3)),
    _encoded(noise("u8", 1, 1, 3)),
    _encoded(noise("u8", 0, 6, 3)),
    _encoded(noise("u16", 70, 72, 3), bits=10, interleaved=True, full_range=True),
    _encoded(noise("u8", 90, 131), subsampling="444", interleaved=True),
    _encoded(_SPECIAL, subsampling="422", bits=16),
]
WORKLOADS: list[Call] = []

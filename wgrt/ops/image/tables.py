"""Colour tables in the forms that shaders read, and the WGSL that reads them."""

import math
from typing import Any, Literal, NamedTuple

import numpy as np

from wgrt.core.arguments import Table
from wgrt.dtypes import I64
from wgrt.lut import Lut
from wgrt.lut.contents import UNIT_DOMAIN, Domain, Rgb
from wgrt.spec import Array
from wgrt.weakmap import WeakKeyMap
from wgrt.wgsl import loader

_CORNER_UNIT = 2.0**-20
# Edges are off by at most this span / 2,046: a sixth of an 8-bit level.
_MAX_EDGE_SPAN, _MAX_EDGE_SIDE = 1.3, 65


class Stage(NamedTuple):
    """A curve or a cube, in one of these layouts.

    - "curve" is (N, 3) and "floats" is (N, N, N, 3), in f32.
    - "corners" takes one load for a corner instead of three, and keeps the six decimals that .cube
      files have. It also fits 256^3 corners in a binding of 128 MiB.
    - "edges" takes one load for two corners, and is only fine enough for 8-bit images.
    """

    layout: Literal["curve", "floats", "corners", "edges"]
    # A `Table`, which has become a tensor by the time of planning.
    entries: Any
    domain: Domain = UNIT_DOMAIN
    # An entry stands for `offset + unit * entry`.
    offset: float = 0.0
    unit: Rgb = (1.0, 1.0, 1.0)

    def params(self, peak: float) -> dict[str, Any]:
        """For colours that go from 0 to `peak`."""
        side = self.entries.shape[0]
        low, high = np.array(self.domain) * peak
        return {
            "side_S": side,
            "low_S": _vector(low),
            "scale_S": _vector((side - 1) / (high - low)),
            "unit_S": _vector(self.unit),
            "offset_S": self.offset,
        }

    def code(self, interpolation: str, in_parts: bool = False) -> str:
        """Defines `look_up_S`. With `in_parts`, entries outside the bound part count as zero."""
        kind, load = "f32", "load_table_S({})"
        if self.entries.dtype == I64:
            kind, load = "vec2u", f"words_of_I64({load})"
        value = load.format("at")
        if in_parts:
            inside = load.format("min(at - params.first, params.count - 1u)")
            value = f"select({kind}(), {inside}, at - params.first < params.count)"
        reader = f"fn sample_S(at: u32) -> {kind} {{ return {value}; }}\n"
        if self.layout == "curve":
            return reader + _shader("curve")
        method = f"const TETRAHEDRAL_S = {str(interpolation == 'tetrahedral').lower()};"
        return reader + method + _shader(f"cube_{self.layout}") + _shader("cube")


class PackedLut(NamedTuple):
    """What a `Lut` argument becomes."""

    stages: tuple[Stage, ...]
    # The last stage again, as "edges", if it can be.
    coarse: Stage | None = None


_converted: WeakKeyMap[Lut, PackedLut] = WeakKeyMap()


def packed(value: Any) -> Any:
    """A `Lut` as tables that each device uploads once. Anything else is left as it is."""
    if not isinstance(value, Lut):
        return value
    if value not in _converted:
        stages, coarse = [], None
        if value.curve is not None:
            stages.append(Stage("curve", Table(value.curve), value.curve_domain))
        if value.cube is not None:
            stages.append(_corners(value.cube, value.cube_domain))
            coarse = _edges(value.cube, value.cube_domain)
        _converted.setdefault(value, PackedLut(tuple(stages), coarse))
    return _converted[value]


def _corners(cube: Array, domain: Domain) -> Stage:
    least, most = float(cube.min()), float(cube.max())
    if least < -2 or most > 2 or most - least > 2 - 4 * _CORNER_UNIT:
        return Stage("floats", Table(cube), domain)
    zero = math.floor(least / _CORNER_UNIT)
    entries = np.empty(cube.shape[:3], I64)
    # A plane at a time, since the temporaries of a whole 256^3 cube would take a gigabyte.
    for plane, corners in zip(entries, cube, strict=True):
        counts = np.rint(corners * (1 / _CORNER_UNIT)).astype(I64) - zero
        plane[...] = counts[..., 0] | counts[..., 1] << 21 | counts[..., 2] << 42
    unit = (_CORNER_UNIT, _CORNER_UNIT, _CORNER_UNIT)
    return Stage("corners", Table(entries), domain, zero * _CORNER_UNIT, unit)


def _edges(cube: Array, domain: Domain) -> Stage | None:
    least = min(float(cube.min()), 0.0)
    span = max(float(cube.max()), 1.0) - least
    if span > _MAX_EDGE_SPAN or len(cube) > _MAX_EDGE_SIDE:
        return None
    unit = (span / 2047, span / 2047, span / 1023)
    counts = np.rint((cube - least) / np.array(unit, np.float32)).astype(np.uint32)
    corners = counts[..., 0] | counts[..., 1] << 11 | counts[..., 2] << 22
    ends = np.empty((*corners.shape, 3, 2), np.uint32)
    for axis in range(3):
        ends[..., axis, 0], ends[..., axis, 1] = corners, np.roll(corners, -1, axis)
    return Stage("edges", Table(ends.view(I64)), domain, least, unit)


def _vector(values: Any) -> Array:
    largest = np.finfo(np.float32).max
    vector: Array = np.clip([*values, 0], -largest, largest).astype(np.float32)
    return vector


def _shader(name: str) -> str:
    return loader.without_comments(loader.read(f"image/{name}"))

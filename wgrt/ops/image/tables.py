"""Colour tables in the forms that shaders read, and the formulas that look colours up."""

import math
from typing import Any, Literal, NamedTuple

import numpy as np

from wgrt.core import arguments
from wgrt.dtypes import F32, I64, U32
from wgrt.lut import Lut
from wgrt.lut.contents import UNIT_DOMAIN, Domain, Rgb
from wgrt.planning.formulas import Apply, Code, Formula, Scalar, Table, scalar
from wgrt.planning.pixels import pixel_dtype
from wgrt.spec import Array
from wgrt.weakmap import WeakKeyMap

COLOUR = pixel_dtype(3, F32)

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
    # A `Constant`, which has become a tensor by the time of planning.
    entries: Any
    domain: Domain = UNIT_DOMAIN
    # An entry stands for `offset + unit * entry`.
    offset: float = 0.0
    unit: Rgb = (1.0, 1.0, 1.0)

    def look_up(self, colour: Formula, peak: float, interpolation: str, table: Table) -> Formula:
        """The entries at `colour`, which goes from 0 to `peak`, as they are stored."""
        side = self.entries.shape[0]
        low, high = np.array(self.domain) * peak
        files = (f"image/cube_{self.layout} S={{1}}", "image/cube S={1}")
        code = Code(f"{interpolation}_{{1}}({{0}}, {{2}}, {{3}}, {{4}})", files)
        if self.layout == "curve":
            code = Code("linear_{1}({0}, {2}, {3}, {4})", ("image/curve S={1}",))
        arguments = (scalar(side, U32), _vector(low), _vector((side - 1) / (high - low)))
        return Apply(code._replace(is_inner=True), (colour, table, *arguments), COLOUR)

    def decode(self, entries: Formula) -> Formula:
        if self.layout in ("curve", "floats"):
            return entries
        arguments = (_vector(self.unit), entries, _vector([self.offset] * 3))
        return Apply(Code("fma({0}, {1}, {2})", is_inner=True), arguments, COLOUR)


class PackedLut(NamedTuple):
    """What a `Lut` argument becomes."""

    stages: tuple[Stage, ...]
    # The last stage again, as "edges", if it can be.
    coarse: Stage | None = None


_converted: WeakKeyMap[Lut, PackedLut] = WeakKeyMap()


def pack(value: Any) -> Any:
    """A `Lut` as tables that each device uploads once. Anything else is left as it is."""
    if not isinstance(value, Lut):
        return value
    if value not in _converted:
        stages, coarse = [], None
        if value.curve is not None:
            stages.append(Stage("curve", arguments.Constant(value.curve), value.curve_domain))
        if value.cube is not None:
            stages.append(_corners(value.cube, value.cube_domain))
            coarse = _edges(value.cube, value.cube_domain)
        _converted.setdefault(value, PackedLut(tuple(stages), coarse))
    return _converted[value]


def _corners(cube: Array, domain: Domain) -> Stage:
    least, most = float(cube.min()), float(cube.max())
    if least < -2 or most > 2 or most - least > 2 - 4 * _CORNER_UNIT:
        return Stage("floats", arguments.Constant(cube), domain)
    zero = math.floor(least / _CORNER_UNIT)
    entries = np.empty(cube.shape[:3], I64)
    # A plane at a time, since the temporaries of a whole 256^3 cube would take a gigabyte.
    for plane, corners in zip(entries, cube, strict=True):
        counts = np.rint(corners * (1 / _CORNER_UNIT)).astype(I64) - zero
        plane[...] = counts[..., 0] | counts[..., 1] << 21 | counts[..., 2] << 42
    unit = (_CORNER_UNIT, _CORNER_UNIT, _CORNER_UNIT)
    return Stage("corners", arguments.Constant(entries), domain, zero * _CORNER_UNIT, unit)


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
    return Stage("edges", arguments.Constant(ends.view(I64)), domain, least, unit)


def _vector(values: Any) -> Scalar:
    largest = np.finfo(np.float32).max
    return Scalar(np.clip(values, -largest, largest), COLOUR)

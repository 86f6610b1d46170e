"""Colour tables in the form that shaders read, and the WGSL that reads them."""

import math
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from wgrt.core.arguments import Table
from wgrt.lut import Lut
from wgrt.lut.contents import UNIT_DOMAIN, Domain
from wgrt.spec import I64, Array
from wgrt.wgsl import loader

# A packed corner is three 21-bit multiples of this in 64 bits: one load instead of three, to the
# six decimals that .cube files have. It also fits 256^3 corners in a binding of 128 MiB.
_PACKED_STEP = 2.0**-20


class Stage(NamedTuple):
    """A curve (N, 3), a cube (N, N, N, 3) or a packed cube (N, N, N)."""

    # A `Table`, which has become a tensor by the time of planning.
    entries: Any
    domain: Domain = UNIT_DOMAIN
    # What a packed 0 stands for.
    offset: float = 0.0

    @property
    def is_curve(self) -> bool:
        return len(self.entries.shape) == 2

    @property
    def is_packed(self) -> bool:
        return len(self.entries.shape) == 3

    def params(self, peak: float) -> dict[str, Any]:
        """For colours that go from 0 to `peak`."""
        side = self.entries.shape[0]
        low, high = np.array([(*bound, index) for index, bound in enumerate(self.domain)]) * peak
        scale = np.minimum((side - 1) / (high - low), np.finfo(np.float32).max)
        return {
            "side_S": side,
            "low_S": low.astype(np.float32),
            "scale_S": scale.astype(np.float32),
            "offset_S": self.offset,
            "unit_S": _PACKED_STEP if self.is_packed else 1.0,
        }

    def code(self, interpolation: str, in_parts: bool = False) -> str:
        """Defines `look_up_S`. With `in_parts`, entries outside the bound part count as zero."""
        kind = "vec2u" if self.is_packed else "f32"
        load = "words_of_I64(load_table_S({}))" if self.is_packed else "load_table_S({})"
        value = load.format("at")
        if in_parts:
            inside = load.format("min(at - params.first, params.count - 1u)")
            value = f"select({kind}(), {inside}, at - params.first < params.count)"
        reader = f"fn sample_S(at: u32) -> {kind} {{ return {value}; }}\n"
        if self.is_curve:
            return reader + _shader("curve")
        is_tetrahedral = str(interpolation == "tetrahedral").lower()
        corner = _shader("corner_packed" if self.is_packed else "corner")
        return f"{reader}const TETRAHEDRAL_S = {is_tetrahedral};\n{corner}{_shader('cube')}"


class Stages(NamedTuple):
    """What a `Lut` argument becomes."""

    stages: tuple[Stage, ...]


_converted: WeakKeyDictionary[Lut, Stages] = WeakKeyDictionary()


def as_stages(value: Any) -> Any:
    """A `Lut` as tables that each device uploads once. Anything else is left as it is."""
    if not isinstance(value, Lut):
        return value
    if value not in _converted:
        stages = []
        if value.curve is not None:
            stages.append(Stage(Table(value.curve), value.curve_domain))
        if value.cube is not None:
            stages.append(_cube(value.cube, value.cube_domain))
        _converted.setdefault(value, Stages(tuple(stages)))
    return _converted[value]


def _cube(cube: Array, domain: Domain) -> Stage:
    least, most = float(cube.min()), float(cube.max())
    if least < -2 or most > 2 or most - least > 2 - 4 * _PACKED_STEP:
        return Stage(Table(cube), domain)
    zero = math.floor(least / _PACKED_STEP)
    packed = np.empty(cube.shape[:3], I64)
    # A plane at a time, since the temporaries of a whole 256^3 cube would take a gigabyte.
    for plane, corners in zip(packed, cube, strict=True):
        counts = np.rint(corners * (1 / _PACKED_STEP)).astype(I64) - zero
        plane[...] = counts[..., 0] | counts[..., 1] << 21 | counts[..., 2] << 42
    return Stage(Table(packed), domain, zero * _PACKED_STEP)


def _shader(name: str) -> str:
    return loader.without_comments(loader.read(f"image/{name}"))

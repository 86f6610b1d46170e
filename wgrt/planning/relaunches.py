"""Completes a shader once for launches that differ only in their grids and their params.

A factorization has thousands of those, one or two for each column.
"""

import struct
from typing import Any

from wgrt.plan import Dispatch
from wgrt.planning import prelude
from wgrt.planning.operations import Launch
from wgrt.planning.target import Target


class Relaunches:
    def __init__(self, target: Target) -> None:
        self._target = target
        # Each with the names of the params that open its uniform.
        self._firsts: dict[tuple[Any, ...], tuple[Dispatch, list[str]]] = {}

    def dispatch(self, launch: Launch) -> Dispatch:
        parts = launch.inputs, launch.outputs, launch.functions, launch.constants, launch.types
        key = launch.shader, launch.imports, *[tuple(each.items()) for each in parts]
        if known := self._firsts.get(key):
            return _like(*known, launch)
        step, params = prelude.dispatch(launch, self._target), prelude.program_of(launch).params
        if step.loops is None and all(kind == "u32" for kind in params.values()):
            self._firsts[key] = step, list(params)
        return step


def _like(first: Dispatch, names: list[str], launch: Launch) -> Dispatch:
    words = struct.pack(f"<{len(names)}I", *[launch.params[name] % 2**32 for name in names])
    return Dispatch(
        first.shader,
        first.regions,
        (words + first.uniforms[0][len(words) :],),
        launch.grid,
        first.origin,
        launch.work,
        launch.label,
        variant=launch.variant,
    )

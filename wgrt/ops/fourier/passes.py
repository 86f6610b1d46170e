"""Launches the passes of a transform, on lines that can be bound. See `fourier/columns.wgsl`."""

import itertools
import math
import operator
from collections.abc import Sequence
from typing import Any, NamedTuple

from wgrt.dtypes import C128, DType, part_of
from wgrt.ops.fourier import radices, roots
from wgrt.ops.fourier.lines import THREADS, Lines, launch
from wgrt.ops.fourier.radices import Pass
from wgrt.planning.builder import Builder
from wgrt.planning.formulas import Formula, scalar
from wgrt.planning.operations import Output
from wgrt.planning.tensor import Tensor
from wgrt.spec import ceil_div

# The length of `factors` and `strides` in the uniform. 3^7 has the most stages of any tile's radix.
_MOST_STAGES = 8
# FXC takes seconds over the shader of tiles, and would again for each formula in it.
_LEAST_FUSED_BY_FXC = 2**18


class Direction(NamedTuple):
    is_inverse: bool = False
    # What the results are multiplied by.
    scale: float = 1.0


def run_passes(
    builder: Builder,
    tables: roots.Tables,
    passes: Sequence[Pass],
    direction: Direction,
    x: Formula,
    lines: Lines,
    output: Output,
) -> None:
    dtype, length, done = x.dtype, lines.length, 1
    turns = tables.for_each_element(length, length)
    for step in passes:
        radix = step.radix
        groups, columns = length // (done * radix), lines.size // radix
        width, span = length // radix * lines.inner, done * lines.inner
        inputs = {"turns": turns, "scale": scalar(direction.scale, part_of(dtype))}
        if step.shader == "registers":
            fields = _in_registers(radix, columns, dtype, is_last=groups == 1)
        elif step.shader == "tiles":
            fields = _in_tiles(step, columns, width, span)
            fields["may_fuse"] = not builder.target.may_use_fxc or lines.size >= _LEAST_FUSED_BY_FXC
        else:
            fields = _by_sums(radix, columns)
        # The roots of the radix are among the turns, but are taken too often to be computed anew.
        shares_turns = isinstance(turns, Tensor) or (
            step.shader == "sums" and builder.target.software
        )
        if step.shader != "registers":
            inputs["roots"] = turns if shares_turns else tables.in_memory(radix, radix)
        fields["params"] |= {
            "radix": radix,
            "columns": columns,
            "width": width,
            "span": span,
            "groups": groups,
            "done": done,
            "root_step": length // radix if shares_turns else 1,
            "swaps_input": direction.is_inverse and done == 1,
            "swaps_output": direction.is_inverse,
        }
        results = output if groups == 1 else Output.to(builder.new([lines.size], dtype))
        operations = 8 + (3 * radix if step.shader == "sums" else 4 * math.log2(radix))
        launch(builder, x, lines.size, results, inputs, operations, **fields)
        x, done = results.place, done * radix


def _in_registers(radix: int, columns: int, dtype: DType, is_last: bool) -> dict[str, Any]:
    first, second = radices.butterflies_of(radix)
    return {
        "shader": f"fourier/registers A={first} B={second}",
        "imports": tuple(f"fourier/odd N={n}" for n in (first, second) if n % 2 and n > 1),
        "grid": (ceil_div(columns, THREADS), 1, 1),
        "params": {"roots": roots.roots_as_words(radix, dtype)},
        "constants": {"THREADS": THREADS, "IS_LAST": is_last, "IS_DOUBLE": dtype == C128},
    }


def _by_sums(radix: int, columns: int) -> dict[str, Any]:
    pairs = radix // 2 + 1
    return {
        "shader": "fourier/sums",
        "grid": (ceil_div(columns, THREADS) * pairs, 1, 1),
        "params": {"pairs": pairs},
        "constants": {"THREADS": THREADS},
        # It loads each element many times.
        "may_fuse": False,
    }


def _in_tiles(step: Pass, columns: int, width: int, span: int) -> dict[str, Any]:
    across = min(step.tile // step.radix, columns)
    # A tile takes whole runs of neighbouring columns, if it has room for one.
    across -= across % next(run for run in (width, span, 1) if run <= across)
    factors = radices.factors_among(step.radix, radices.STAGE_FACTORS)
    size = across * step.radix
    strides = [size // done for done in itertools.accumulate(factors, operator.mul)]
    unused = [1] * (_MOST_STAGES - len(factors))
    return {
        "shader": "fourier/tiles",
        "grid": (ceil_div(columns, across), 1, 1),
        "params": {
            "rows": step.radix,
            "tile_columns": across,
            "tile_size": size,
            "loaded_run": min(width, across),
            "stored_run": min(span, across),
            "stages": len(factors),
            "factors": factors + unused,
            "strides": strides + unused,
        },
        "constants": {"THREADS": step.threads, "TILE": step.tile},
    }

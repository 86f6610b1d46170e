"""Launches the passes of a transform, on lines that can be bound. See `fourier/columns.wgsl`."""

import itertools
import math
import operator
from collections.abc import Sequence
from typing import Any, NamedTuple

from wgrt.dtypes import C128, DType, part_of
from wgrt.ops.fourier import radices, roots
from wgrt.ops.fourier.lines import Lines, launch, threads_alone
from wgrt.ops.fourier.radices import Pass
from wgrt.planning.builder import Builder
from wgrt.planning.formulas import Formula, scalar
from wgrt.planning.operations import Output
from wgrt.planning.tensor import Tensor
from wgrt.spec import ceil_div

# The length of `factors` and `strides` in the uniform. 3^7 has the most stages of any tile's radix.
_MOST_STAGES = 8


class Direction(NamedTuple):
    is_inverse: bool = False
    # What the results are multiplied by.
    scale: float = 1.0


def run_passes(
    builder: Builder,
    passes: Sequence[Pass],
    direction: Direction,
    x: Formula,
    lines: Lines,
    output: Output,
) -> None:
    dtype, done = x.dtype, 1
    turns = roots.roots_to_load(builder, lines.length, dtype, lines.length)
    scale = scalar(direction.scale, part_of(dtype))
    for step in passes:
        groups, columns = lines.length // (done * step.radix), lines.size // step.radix
        width, span = lines.length // step.radix * lines.inner, done * lines.inner
        tables = {"turns": turns, "scale": scale}
        params = {
            "radix": step.radix,
            "columns": columns,
            "width": width,
            "span": span,
            "groups": groups,
            "done": done,
            "swaps_input": direction.is_inverse and done == 1,
            "swaps_output": direction.is_inverse,
        }
        if step.shader == "registers":
            fields = _in_registers(builder, step.radix, columns, dtype, is_last=groups == 1)
        else:
            tables["roots"], params["root_step"] = _roots_of_radix(builder, step, turns, lines)
            is_tiled = step.shader == "tiles"
            fields = (
                _in_tiles(step, columns, width, span)
                if is_tiled
                else _by_sums(builder, step, columns)
            )
        fields["params"] |= params
        results = output if groups == 1 else Output.to(builder.new([lines.size], dtype))
        operations = 2 * step.radix if step.shader == "sums" else 8 + 4 * math.log2(step.radix)
        launch(
            builder,
            x=x,
            size=lines.size,
            output=results,
            tables=tables,
            work=lines.size * operations,
            **fields,
        )
        x, done = results.place, done * step.radix


def _roots_of_radix(
    builder: Builder, step: Pass, turns: Formula, lines: Lines
) -> tuple[Formula, int]:
    """Roots among which those of the radix are so many apart. Each is loaded many times."""
    if isinstance(turns, Tensor) or (step.shader == "sums" and builder.target.software):
        return turns, lines.length // step.radix
    return builder.evaluate(roots.roots(step.radix, turns.dtype), [step.radix]), 1


def _in_registers(
    builder: Builder, radix: int, columns: int, dtype: DType, is_last: bool
) -> dict[str, Any]:
    (first, second), threads = radices.butterflies_of(radix), threads_alone(builder.target)
    return {
        "shader": f"fourier/registers A={first} B={second}",
        "imports": tuple(f"fourier/odd N={n}" for n in (first, second) if n % 2 and n > 1),
        "grid": (ceil_div(columns, threads), 1, 1),
        "params": {"roots": roots.roots_as_words(radix, dtype)},
        "constants": {"THREADS": threads, "IS_LAST": is_last, "IS_DOUBLE": dtype == C128},
    }


def _by_sums(builder: Builder, step: Pass, columns: int) -> dict[str, Any]:
    threads, pairs = threads_alone(builder.target), step.radix // 2 + 1
    return {
        "shader": "fourier/sums",
        "grid": (ceil_div(columns, threads) * pairs, 1, 1),
        "params": {"pairs": pairs},
        "constants": {"THREADS": threads},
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
        "constants": {"THREADS": radices.TILE_THREADS, "TILE": step.tile},
    }

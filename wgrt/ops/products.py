"""Plans a batch of matrix products whose operands can be bound whole, for `matmul` and `conv2d`."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from wgrt.dtypes import F16, F32, U8, U16, U32, DType
from wgrt.ops.arithmetic import called
from wgrt.ops.blocks import largest_binding
from wgrt.ops.tilings import TUNED_WORK, Sizes, Tiling, tilings
from wgrt.planning.builder import Builder
from wgrt.planning.target import Target
from wgrt.planning.tensor import Formula, Stored, Tensor, as_divisor, converted
from wgrt.spec import ceil_div, round_up

SHADERS = tuple(f"matmul/{name}" for name in ("tiles", "held", "strips", "dots", "direct", "fold"))
# The most terms that one invocation adds. It keeps every shader under the drivers' limit on loops.
MAX_DEPTH = 8192
_FOLD_SPAN = 32
_BATCH_AXES = 6


@dataclass(frozen=True)
class Product:
    """c = a @ b + bias, where the bias is read at c's indexes."""

    a: Tensor
    b: Tensor
    rows: int
    depth: int
    columns: int
    # For each batch axis, outermost first: its length, a's stride in rows and b's in elements.
    axes: Sequence[tuple[int, int, int]]
    accumulator: DType
    bias: Formula | None = None
    # If b is an image, the params of `conv2d/patches`.
    patches: Mapping[str, Any] | None = None

    @property
    def sizes(self) -> Sizes:
        return Sizes(math.prod(axis[0] for axis in self.axes), self.rows, self.depth, self.columns)


def accumulator_of(dtype: DType) -> DType:
    return {F16: F32, U8: U32, U16: U32}.get(dtype, dtype)


def multiply(builder: Builder, product: Product, c: Tensor) -> None:
    sizes, is_matrix = product.sizes, product.patches is None
    choices = tilings(builder.target, sizes, product.accumulator, is_matrix)
    family = "matmul" if is_matrix else "conv2d product"
    # The variants of narrow products are small, and quick to compile.
    tunable = math.prod(sizes) > TUNED_WORK or "teams" in choices
    tiling = choices[builder.choose(family, sizes, list(choices), tunable)]
    part_depth = _part_depth(builder.target, sizes, tiling, product.accumulator)
    slices = ceil_div(product.depth, part_depth)

    def new_sums() -> dict[str, Any]:
        if slices == 1:
            return final_output(builder.target, "c", c, product.accumulator, product.bias)
        return {"outputs": {"c": builder.new((slices * c.size,), product.accumulator)}}

    output = new_sums()
    _launch(builder, product, tiling, part_depth, output)
    while slices > 1:
        source, params = output["outputs"]["c"], {"slices": slices, "results": c.size}
        slices = ceil_div(slices, _FOLD_SPAN)
        output = new_sums()
        builder.launch(
            "matmul/fold",
            grid=(ceil_div(slices * c.size, 64), 1, 1),
            work=2 * source.size,
            inputs={"slices": source},
            params=params,
            constants={"THREADS": 64, "SPAN": _FOLD_SPAN},
            types={"T": product.accumulator},
            **output,
        )


def final_output(
    target: Target, name: str, result: Tensor, accumulator: DType, bias: Formula | None = None
) -> dict[str, Any]:
    """The fields of a launch that stores `result`."""
    fields: dict[str, Any] = {"outputs": {name: result}}
    if bias is not None:
        biased = called("add", Stored(accumulator), converted(bias, accumulator))
        fields["tails"] = {name: converted(biased, result.dtype)}
    # A tail is bound whole too, and may have a wider dtype.
    if round_up(result.size, 4) * 8 <= target.max_binding:
        fields["fusable"] = frozenset([name])
    return fields


def run_loader(name: str, in_quads: bool) -> str:
    """WGSL for `run_NAME(at, count)`: four elements, of which those past `count` are zero."""
    lanes = (
        f"select(Quad()[0], load_{name}(at + min({n}u, count - 1u)), {n}u < count)"
        for n in (1, 2, 3)
    )
    run = f"load4_{name}(at / 4u)" if in_quads else f"array(load_{name}(at), {', '.join(lanes)})"
    return f"fn run_{name}(at: u32, count: u32) -> Quad {{ return {run}; }}\n"


def run_storer(name: str, in_quads: bool) -> str:
    """WGSL for `put_run_NAME(at, count, values)`, which stores at most `count` of the four."""
    lanes = (
        "@unroll_if_quick for (var lane = 0u; lane < 4u; lane++) "
        f"{{ if lane < count {{ store_{name}(at + lane, values[lane]); }} }}"
    )
    body = f"store4_{name}(at / 4u, values);" if in_quads else lanes
    return f"fn put_run_{name}(at: u32, count: u32, values: Quad) {{ {body} }}\n"


def _part_depth(target: Target, sizes: Sizes, tiling: Tiling, accumulator: DType) -> int:
    """How much of the shared axis one workgroup sums."""
    batches, rows, depth, columns = sizes
    least = 128 * max(tiling.constants.get("TEAM", 1), 2)
    wanted = MAX_DEPTH
    if depth > MAX_DEPTH // 2:
        # Short sums are more accurate. Their results may be a 32nd of the operands.
        wanted = 32 * rows * columns // (rows + columns)
    groups = batches * ceil_div(rows, tiling.rows) * ceil_div(columns, tiling.columns)
    if tiling.shader == "direct":
        groups = ceil_div(groups, tiling.constants["THREADS"])
    wanted = min(wanted, depth // ceil_div(4 if target.software else 128, groups))
    most_slices = largest_binding(target) // (batches * rows * columns * accumulator.itemsize)
    part_depth = min(max(wanted, least, ceil_div(depth, most_slices)), MAX_DEPTH)
    return round_up(part_depth, 128)


def _launch(
    builder: Builder, product: Product, tiling: Tiling, part_depth: int, output: dict[str, Any]
) -> None:
    batches, rows, depth, columns = product.sizes
    dtype, parts = product.accumulator, batches * ceil_div(depth, part_depth)
    a, a_stride = product.a, round_up(depth, tiling.constants.get("HELD", 1))
    if tiling.shader == "held":
        a = padded(builder, a, depth, a_stride, dtype)
    axes = [axis for axis in reversed(product.axes) if axis[0] > 1]
    table = np.zeros((_BATCH_AXES, 4), np.uint32)
    table[: len(axes), :3] = np.reshape(axes, (-1, 3))
    grid = (ceil_div(columns, tiling.columns), ceil_div(rows, tiling.rows), parts)
    work = batches * depth * grid[0] * tiling.columns * grid[1] * tiling.rows
    own_params: dict[str, Any] = {"group_rows": tiling.rows}
    if tiling.shader == "direct":
        own_params = {"quads": as_divisor(grid[0]), "bands": as_divisor(grid[1]), "parts": parts}
        grid = (ceil_div(math.prod(grid), tiling.constants["THREADS"]), 1, 1)
    definitions = run_loader("a", a_stride % 4 == 0) + run_storer("c", columns % 4 == 0)
    if product.patches is None:
        b_run = depth if tiling.constants.get("IS_VECTOR") else columns
        definitions += run_loader("b", b_run % 4 == 0)
    builder.launch(
        f"matmul/{tiling.shader}",
        grid=grid,
        work=work,
        inputs={"a": converted(a, dtype), "b": converted(product.b, dtype)},
        params={
            "axes": table,
            "outermost": max(len(axes) - 1, 0),
            "batches": batches,
            "rows": rows,
            "columns": columns,
            "depth": depth,
            "part_depth": part_depth,
            "a_stride": a_stride,
            **own_params,
            **(product.patches or {}),
        },
        constants={**tiling.constants, "RAGGED_DEPTH": a_stride % 4 != 0},
        types={"T": dtype},
        imports=("matmul/matrix" if product.patches is None else "conv2d/patches", *tiling.imports),
        definitions=definitions,
        **output,
    )


def padded(builder: Builder, a: Tensor, depth: int, stride: int, dtype: DType) -> Tensor:
    """`a` in `dtype`, with its rows of `depth` elements lengthened to `stride` by zeros."""
    if (depth, a.dtype) == (stride, dtype):
        return a
    rows, run = a.size // depth, 16
    runs = ceil_div(stride, 4 * run)
    result = builder.new((rows, stride), dtype)
    builder.launch(
        "matmul/pad",
        grid=(ceil_div(rows * runs, 64), 1, 1),
        work=2 * result.size,
        inputs={"a": converted(a, dtype)},
        outputs={"padded": result},
        params={"rows": rows, "depth": depth, "stride": stride, "runs": runs},
        constants={"THREADS": 64, "RUN": run},
        types={"T": dtype},
        definitions=run_loader("a", depth % 4 == 0),
    )
    return result

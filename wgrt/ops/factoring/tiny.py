"""Matrices of up to 4x4, which an invocation scales, factors and solves in its registers."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from wgrt.dtypes import BOOL, I32, DType, part_of
from wgrt.ops.factoring import numbers
from wgrt.ops.factoring.blocks import arithmetic
from wgrt.ops.factoring.stacks import Stack
from wgrt.planning.builder import Builder
from wgrt.planning.casts import cast
from wgrt.planning.formulas import Argument, Formula
from wgrt.planning.operations import Output
from wgrt.planning.splitting import Block, Footprint, Part, split
from wgrt.planning.target import Target
from wgrt.planning.tensor import Tensor
from wgrt.spec import ceil_div

_THREADS = 64
# The columns of a right side that one invocation solves.
_SHARE = 4


def suits(target: Target, stack: Stack) -> bool:
    """All is unrolled, so wider types would be slow to compile."""
    dtype = stack.working_dtype
    most = 2 if dtype.kind == "c" and target.may_use_fxc else 4
    return stack.rows <= most and dtype.itemsize <= 8 and target.computes_natively(dtype)


@lru_cache(64)
def _functions(target: Target, dtype: DType) -> Mapping[str, Formula]:
    x, part = Argument(dtype), part_of(dtype)
    return {
        **arithmetic(target, dtype),
        **numbers.for_running_products(dtype),
        "rank_of": numbers.rank_of(x),
        "pivot_root": numbers.pivot_root(x),
        "scaled": numbers.scaled(x, Argument(part, 1)),
        "unscaled": numbers.unscaled(x, Argument(part, 1)),
        "rescaled": numbers.rescaled(x, Argument(part, 1), Argument(part, 2)),
        "column_factor": numbers.column_factor(Argument(I32), dtype),
        "diagonal_factor": numbers.diagonal_factor(numbers.real(x)),
        "nan_where": numbers.nan_where(Argument(BOOL), Argument(dtype, 1)),
    }


def _launch(
    builder: Builder,
    shader: str,
    stack: Stack,
    invocations: int,
    inputs: Mapping[str, Formula],
    outputs: Mapping[str, Output],
    params: Mapping[str, Any],
) -> None:
    dtype = stack.working_dtype
    builder.launch(
        f"factor/tiny_{shader}",
        grid=(ceil_div(invocations, _THREADS), 1, 1),
        work=invocations * 16 * stack.rows**2,
        inputs={name: cast(formula, dtype) for name, formula in inputs.items()},
        outputs=outputs,
        params=params,
        constants={
            "THREADS": _THREADS,
            "SIDE": stack.rows,
            "SHARE": _SHARE,
            "IS_INVERSE": "b" not in inputs,
        },
        types={"T": dtype, "R": part_of(dtype)},
        functions=_functions(builder.target, dtype),
    )


def _rounded(output: Output, stack: Stack) -> Output:
    return output.after(cast(Argument(stack.working_dtype), stack.dtype))


def _matrices(stack: Stack) -> Footprint:
    return Footprint((stack.count, stack.rows, stack.rows), ["matrices", None, None])


def solve(builder: Builder, stack: Stack, output: Output, a: Formula, b: Formula | None) -> None:
    """`b` has a matrix for each of `a`. Without it, they are the identity."""
    all_columns = output.place.size // (stack.count * stack.rows)

    def compute(block: Block, x: Output, **parts: Part) -> None:
        count, columns = len(block["matrices"]), len(block["columns"])
        shares, inputs = ceil_div(columns, _SHARE), {n: each.formula for n, each in parts.items()}
        params = {"count": count, "columns": columns, "shares": shares}
        _launch(builder, "solve", stack, count * shares, inputs, {"x": _rounded(x, stack)}, params)

    sides = Footprint((stack.count, stack.rows, all_columns), ["matrices", None, "columns"])
    inputs = {"a": (a, _matrices(stack))} | ({} if b is None else {"b": (b, sides)})
    lengths = {"matrices": stack.count, "columns": all_columns}
    split(builder, compute, lengths, (output, _matrices(stack) if b is None else sides), inputs)


def cholesky(builder: Builder, stack: Stack, output: Output, a: Formula, upper: bool) -> None:
    down, across = (1, stack.rows) if upper else (stack.rows, 1)

    def compute(block: Block, x: Output, a: Part) -> None:
        count = len(block["matrices"])
        params = {"count": count, "down": down, "across": across}
        _launch(
            builder, "cholesky", stack, count, {"a": a.formula}, {"x": _rounded(x, stack)}, params
        )

    matrices = _matrices(stack)
    split(builder, compute, {"matrices": stack.count}, (output, matrices), {"a": (a, matrices)})


def determinants(builder: Builder, stack: Stack, a: Formula, count: int) -> tuple[Tensor, Tensor]:
    """The fractions and powers of two of `count` matrices, which can be bound whole."""
    fraction, power = builder.new([count], stack.working_dtype), builder.new([count], I32)
    outputs = {"fraction": Output.to(fraction), "power": Output.to(power)}
    _launch(builder, "determinant", stack, count, {"a": a}, outputs, {"count": count})
    return fraction, power

"""Solves with one triangular block, by true substitution.

Multiplying by the block's inverse would be one more product, but its residual would grow with the
block's condition number.
"""

from typing import Literal

from wgrt.ops.factoring.blocks import MOST_ALONE, Block, arithmetic, blocking
from wgrt.ops.linalg.tilings import full_load
from wgrt.planning.builder import Builder
from wgrt.planning.operations import Output
from wgrt.planning.tensor import Tensor
from wgrt.spec import ceil_div

SHADERS = ("factor/substitute_alone", "factor/substitute_teams")
_THREADS, _SOFTWARE_THREADS = 64, 8


def substitute(
    builder: Builder,
    form: Literal["unit lower", "upper", "adjoint of upper"],
    triangle: Block,
    b: Block,
    pivots: Tensor | None = None,
    keeps_solved: bool = True,
) -> Block:
    """Replaces `b` by the x of `triangle @ x = b`, after the swaps of rows that `pivots` lists.

    With `keeps_solved` it gives the transpose of x, in a new workspace.
    """
    (count, size, all_columns), dtype = b.work.shape, b.work.dtype
    target, height, columns = builder.target, len(b.rows), len(b.columns)
    layout = blocking(target, b.work)
    solved = builder.new((count, columns, height) if keeps_solved else (1, 4, 4), dtype)

    # The variant goes by the whole workspace, so that all of its blocks share a shader.
    variants = ["alone"]
    if size > MOST_ALONE:
        leaves_cores_idle = count * all_columns < layout.side * full_load(target)
        variants.insert(0 if leaves_cores_idle and not target.software else 1, "teams")
    variant = builder.choose("substitution", [count, size, all_columns], variants)
    runs, across = columns // layout.side, _THREADS * layout.side // layout.width
    is_one_matrix = target.software and size > MOST_ALONE and (count == 1 or all_columns >= 16)
    threads = _SOFTWARE_THREADS if variant == "alone" and is_one_matrix else _THREADS
    if variant == "teams":
        grid = ceil_div(count * runs, across), 1, 1
    elif is_one_matrix:
        grid = ceil_div(runs, threads), count, 1
    else:
        grid = ceil_div(count * runs, threads), 1, 1

    builder.launch(
        f"factor/substitute_{variant}",
        grid=grid,
        work=count * columns * height * (height + 8),
        inputs={"triangle": triangle.work, "b": b.work, **({"pivots": pivots} if pivots else {})},
        outputs={"b": Output.to(b.work), "solved": Output.to(solved)},
        params={
            "count": count,
            "triangle_place": triangle.place(layout.side),
            "b_place": b.place(layout.side),
            "runs": runs,
            "tiles": height // layout.side,
            "steps": height // layout.side,
            "pivots_step": pivots.shape[1] if pivots else 0,
            "keeps_solved": keeps_solved,
        },
        constants={
            **layout.constants,
            "THREADS": threads,
            "BAND": 2 if is_one_matrix and layout.side == 4 else 1,
            "ACROSS": across,
            "IS_ONE_MATRIX": is_one_matrix,
            "SWAPS": pivots is not None,
            "IS_UNIT": form == "unit lower",
            "IS_UPPER": form == "upper",
            "IS_ADJOINT": form == "adjoint of upper",
        },
        types={"T": dtype},
        functions=arithmetic(target, dtype, is_cholesky=form == "adjoint of upper"),
        is_partial=True,
    )
    return Block(solved, range(columns), range(height))

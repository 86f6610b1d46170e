"""Binary searches in sorted values."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any, Literal

import numpy as np

from wgrt.core import hostdata
from wgrt.core.buffer import Buffer
from wgrt.core.builtin import Input, Operand, builtin
from wgrt.dtypes import BOOL, C128, F64, I64, U32, U64, DType, as_dtype
from wgrt.errors import ShapeError
from wgrt.ops import rules
from wgrt.ops.elementwise.rows import OPERATIONS, as_formulas
from wgrt.ops.sorting import keys
from wgrt.ops.sorting.rows import sort_values
from wgrt.planning import costs, splitting
from wgrt.planning.builder import Builder
from wgrt.planning.casts import cast
from wgrt.planning.formulas import Apply, Argument, Code, Formula, only_views, scalar
from wgrt.planning.operations import Output
from wgrt.planning.splitting import Block, Footprint, Part, Sum
from wgrt.planning.tensor import Tensor
from wgrt.planning.transposing import is_scattered
from wgrt.spec import Shape, ceil_div

# Where a needle would go among its equals, or whether it has any.
Question = Literal["left", "right", "is in"]
_THREADS = 64
# No dtype holds both of these, so their keys have a word for the sign.
_KEYS_ACROSS_SIGNS = {
    I64: Code("vec4(words_of_I64({0}), u32(!less_I64({0}, I64())), 0u)"),
    U64: Code("vec4(words_of_U64({0}), 1u, 0u)"),
}


def search(
    builder: Builder, table: Formula, length: int, needles: Formula, question: Question, y: Output
) -> None:
    """Gives `y` a u32 position or a bool for each needle. `table` has `length` sorted values.

    The two have one dtype, or are i64 and u64.
    """
    if not length:
        builder.fill(y, scalar(0, y.dtype))
    elif y.place.size:
        inputs = {"table": table, "needles": needles}
        builder.task(partial(_search, length, question), y, inputs, _takes_head)


def _takes_head(name: str, formula: Formula) -> bool:
    return only_views(formula) if name == "table" else not is_scattered(formula)


def _search(
    length: int, question: Question, builder: Builder, y: Output, table: Formula, needles: Formula
) -> None:
    target, count, dtype = builder.target, y.place.size, table.dtype
    # The shader has eight copies of it.
    if not only_views(table) or not costs.fits_beside(target, [table], U32):
        table = builder.evaluate(table, [length])

    def key_of(values: Formula) -> Formula:
        if table.dtype != needles.dtype:
            return Apply(_KEYS_ACROSS_SIGNS[values.dtype], (values,), C128)
        return keys.key_of(keys.bits_in(values), dtype)

    def compute(block: Block, y: Output, table: Part, needles: Part) -> None:
        x, quads = key_of(table.formula), ceil_div(len(block["needles"]), 4)
        pair, run = (Argument(x.dtype, 0), Argument(x.dtype, 1)), 16 if target.software else 1
        builder.launch(
            "sort/search",
            grid=(ceil_div(quads, _THREADS * run), 1, 1),
            work=16 * quads * len(block["table"]).bit_length(),
            inputs={"x": x, "needles": key_of(needles.formula)},
            outputs={"y": y},
            params={"quads": quads, "length": len(block["table"])},
            constants={
                "THREADS": _THREADS,
                "RUN": run,
                "RIGHT": question == "right",
                "FINDS": question == "is in",
            },
            types={"T": x.dtype},
            functions={"is_less": keys.is_less(*pair), "are_equal": keys.are_equal(*pair, dtype)},
        )

    each_needle = Footprint((count,), ["needles"])
    splitting.split(
        builder,
        compute,
        {"needles": count, "table": length},
        (y, each_needle),
        {"table": (table, Footprint((length,), ["table"])), "needles": (needles, each_needle)},
        summed=Sum(["table"], y.dtype, OPERATIONS["maximum" if y.dtype == BOOL else "add"]),
    )


def _comparable(operands: Sequence[Any]) -> list[Formula]:
    """Tensors and numbers in the dtype that NumPy compares them in. Integers stay exact."""
    strong = [each.dtype for each in operands if hasattr(each, "dtype")]
    weak = [hostdata.kind_of(each)() for each in operands if not hasattr(each, "dtype")]
    dtype = as_dtype(np.result_type(*strong, *weak))
    if dtype.kind in "fc" and any(_overflows(each, dtype) for each in operands):
        dtype = as_dtype(np.result_type(dtype, F64))
    dtypes = [dtype for _ in operands]
    if dtype.kind in "iu" and not all(_fits(each, dtype) for each in operands):
        return _comparable([_widen(each) if type(each) is int else each for each in operands])
    if dtype.kind == "f" and not weak and all(each.kind in "iu" for each in strong):
        dtypes = [U64 if each == U64 else I64 for each in strong]
    return [
        as_formulas([each], _shape_of(each), own)[0]
        for each, own in zip(operands, dtypes, strict=True)
    ]


def _fits(operand: Any, dtype: DType) -> bool:
    return type(operand) is not int or np.iinfo(dtype).min <= operand <= np.iinfo(dtype).max


def _overflows(operand: Any, dtype: DType) -> bool:
    """Whether it is a Python number with a finite part that `dtype` would round to an infinity."""
    if hasattr(operand, "dtype"):
        return False
    largest, epsilon = float(np.finfo(dtype).max), float(np.finfo(dtype).eps)
    parts = operand.real, operand.imag
    return any(largest * (1 + epsilon / 4) < abs(part) < math.inf for part in parts)


def _widen(number: int) -> np.generic:
    """One that is beyond all integer dtypes compares with their values as an infinity does."""
    for dtype in (I64, U64):
        if _fits(number, dtype):
            return hostdata.as_scalar(number, dtype, "the scalar")
    return np.float64(math.inf if number > 0 else -math.inf)


def _shape_of(operand: Any) -> Shape:
    return operand.shape if isinstance(operand, Tensor) else ()


def _plan_searchsorted(builder: Builder, x1: Tensor, x2: Any, side: Any) -> Tensor:
    is_left = rules.one_of(side, "side", ("left", "right")) == "left"
    if x1.ndim != 1:
        raise ShapeError(f"x1 must have one axis, and has shape {x1.shape}")
    (table, needles), result = _comparable([x1, x2]), builder.new(_shape_of(x2), I64)
    y = Output(result, cast(Argument(U32), I64))
    search(builder, table, x1.size, needles, "left" if is_left else "right", y)
    return result


@builtin(_plan_searchsorted, "sort/search", inputs=2, listed=False)
def searchsorted(
    x1: Input, x2: Operand, side: str = "left", *, out: Buffer | None = None
) -> Buffer:
    """`xp.searchsorted`, without a sorter."""


def _plan_isin(builder: Builder, x1: Any, x2: Any, invert: Any) -> Tensor:
    found: Formula = Argument(BOOL)
    if rules.flag(invert, "invert"):
        found = Apply(Code("({0} ^ 1u)"), (found,), BOOL)
    length = math.prod(_shape_of(x2))
    # No promotion changes their order.
    in_order = sort_values(builder, x2, (1, length)) if length > 1 else x2
    (needles, table), result = _comparable([x1, in_order]), builder.new(_shape_of(x1), BOOL)
    search(builder, table, length, needles, "is in", Output(result, found))
    return result


@builtin(_plan_isin, "sort/search", inputs=2, listed=False)
def isin(x1: Operand, x2: Operand, invert: bool = False, *, out: Buffer | None = None) -> Buffer:
    """`xp.isin`."""

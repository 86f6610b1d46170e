"""Makes kernels of rows for `wgrt.xp`, with the standard's names and NumPy's promotion."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from wgrt.core.buffer import Buffer
from wgrt.core.builtin import Builtin, Operand, builtin
from wgrt.dtypes import DType, with_numpy_names
from wgrt.errors import ArgumentError, DTypeError, ShapeError
from wgrt.ops import rules
from wgrt.ops.elementwise.complex_forms import COMPLEX_FORMS
from wgrt.ops.elementwise.rows import Definition, Row, define, renamed
from wgrt.planning.builder import Builder
from wgrt.planning.tensor import Tensor

_KIND_NAMES = {"b": "bool", "i": "integers", "f": "floats", "c": "complex numbers"}
_FOR_BOOL = {"subtract": "use ^ or xp.logical_xor", "negative": "use ~ or xp.logical_not"}


def _of_one(x: Operand, *, out: Buffer | None = None) -> Buffer:
    """For a row of one operand."""


def _of_two(x1: Operand, x2: Operand, *, out: Buffer | None = None) -> Buffer:
    """For a row of two."""


def _of_three(condition: Operand, x1: Operand, x2: Operand, *, out: Buffer | None = None) -> Buffer:
    """For a row that chooses."""


_SIGNATURES: dict[int, Callable[..., Buffer]] = {1: _of_one, 2: _of_two, 3: _of_three}
# The row behind each of these kernels.
ROWS: dict[str, Row] = {}


def kernel_of(name: str, row: Row) -> Builtin[..., Buffer]:
    """The kernel of `row`, with the complex forms of that name."""
    row = ROWS[name] = replace(row, special={**row.special, **COMPLEX_FORMS.get(name, {})})
    count = len(row.operands)
    declare = builtin(partial(_plan, name, row), "elementwise", inputs=count, listed=False)
    return declare(renamed(_SIGNATURES[count], name, f"`xp.{name}`."))


def function(
    name: str, operands: str, kinds: str, definition: Definition, **options: Any
) -> Builtin[..., Buffer]:
    """Adds a row to the table, with its complex forms if it has any, and gives its kernel."""
    options |= COMPLEX_FORMS.get(name, {})
    return kernel_of(name, define(name, operands, kinds, definition, **options))


def _plan(name: str, row: Row, builder: Builder, **inputs: Any) -> Tensor:
    values = list(inputs.values())
    with explaining(values):
        shape = rules.shape_of(values)
        arguments = row.promote(values, shape, rules.numpy_dtype)
    require_kinds(name, values, arguments[-1].dtype, row.kinds)
    return builder.evaluate(row(*arguments), shape)


def describe(operands: Sequence[Any]) -> str:
    """Arrays by dtype and shape, and numbers by type."""

    def described(operand: Any) -> str:
        if isinstance(operand, np.generic):
            return f"a NumPy {operand.dtype}"
        if hasattr(operand, "shape"):
            return f"{operand.dtype} {operand.shape}"
        return f"a Python {type(operand).__name__}"

    return " and ".join(map(described, operands))


@contextmanager
def explaining(operands: Sequence[Any]) -> Iterator[None]:
    """Adds the operands to errors about their shapes and values, in NumPy's names for dtypes."""
    try:
        yield
    except (ArgumentError, ShapeError) as error:
        raise type(error)(f"{with_numpy_names(str(error))}; got {describe(operands)}") from None


def require_kinds(name: str, operands: Sequence[Any], dtype: DType, kinds: str) -> None:
    """`dtype` is the one that the operands are computed in."""
    if dtype.kind in kinds:
        return
    *others, last = (words for kind, words in _KIND_NAMES.items() if kind in kinds)
    wanted = f"{', '.join(others)} or {last}" if others else last
    is_promoted = all(rules.numpy_dtype(each).kind != dtype.kind for each in operands)
    promotion = f", which promote to {dtype}" if is_promoted else ""
    if dtype.kind == "c":
        hint = "take xp.real, xp.imag or xp.abs first"
    else:
        hint = (dtype.kind == "b" and _FOR_BOOL.get(name)) or "convert with astype first"
    raise DTypeError(f"takes {wanted}, not {describe(operands)}{promotion}; {hint}")

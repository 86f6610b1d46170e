"""Makes kernels of rows for `wgrt.xp`, with the standard's names and NumPy's promotion."""

from collections.abc import Callable
from functools import partial
from typing import Any

from wgrt.core.buffer import Buffer
from wgrt.core.builtin import Builtin, Operand, builtin
from wgrt.ops import rules
from wgrt.ops.elementwise.complex_forms import COMPLEX_FORMS
from wgrt.ops.elementwise.rows import Definition, Row, define, renamed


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
    ROWS[name], count = row, len(row.operands)
    planner = partial(row.plan, common=rules.numpy_dtype)
    declare = builtin(planner, "elementwise", inputs=count, listed=False)
    return declare(renamed(_SIGNATURES[count], name, f"`xp.{name}`."))


def function(
    name: str, operands: str, kinds: str, definition: Definition, **options: Any
) -> Builtin[..., Buffer]:
    """Adds a row to the table, with its complex forms if it has any, and gives its kernel."""
    forms: dict[str, Any] = COMPLEX_FORMS.get(name, {})
    return kernel_of(name, define(name, operands, kinds, definition, **forms, **options))

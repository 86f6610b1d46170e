"""`Array`, and how `xp`'s functions take their arguments."""

from typing import Any, final

from wgrt.core.builtin import named_for_xp
from wgrt.core.handles import Handle
from wgrt.core.kernel import Kernel
from wgrt.core.upward import upward
from wgrt.errors import Error
from wgrt.xp.methods.conversions import Conversions
from wgrt.xp.methods.operators import Operators
from wgrt.xp.methods.shaping import Shaping
from wgrt.xp.methods.statistics import Statistics
from wgrt.xp.methods.subscripts import Subscripts
from wgrt.xp.operands import PYTHON_NUMBERS, to_array, to_operands
from wgrt.xp.operands import ArrayLike as ArrayLike


@final
class Array(Operators, Subscripts, Shaping, Statistics, Conversions):
    """An array on a device, or a view of one. Make one with `xp.asarray`, `xp.zeros` and so on.

    Each operation is queued, and returns at once. `await x.read()` gives the contents.
    """

    __slots__ = ()


upward.array_class = Array
_READY = PYTHON_NUMBERS | {Array}


def as_array(value: Any, beside: Handle | None = None) -> Array:
    """A buffer's memory is shared. Host data goes to the device of `beside`."""
    return value if type(value) is Array else to_array(Array, value, beside)


def apply(kernel: Kernel, *operands: Any) -> Array:
    """Calls a kernel whose inputs are arrays or numbers."""
    for operand in operands:
        if type(operand) not in _READY:
            try:
                operands = tuple(to_operands(Array, operands))
            except Error as error:
                raise named_for_xp(kernel.name, error) from None
            break
    return as_array(kernel(*operands))

"""Turns what callers pass into arrays and numbers, and names the function in errors."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, ParamSpec, TypeAlias, TypeVar

import numpy as np
import numpy.typing as npt

from wgrt.core import hostdata
from wgrt.core.builtin import named_for_xp
from wgrt.core.handles import Handle, parts_of
from wgrt.dtypes import C64, C128, F32, F64, part_of
from wgrt.errors import Error
from wgrt.ops import rules
from wgrt.xp import nesting, placing
from wgrt.xp.base import AnyArray

# An array, a buffer, a NumPy array, a number or a nested list.
ArrayLike: TypeAlias = Handle | npt.NDArray[Any] | np.generic | complex | Sequence[Any]
Signature = ParamSpec("Signature")
Result = TypeVar("Result")
PYTHON_NUMBERS = frozenset({bool, int, float, complex})
_WIDER = {F32: F64, C64: C128}


def to_array(
    kind: type[AnyArray], value: Any, beside: Handle | None = None, dtype: Any = None
) -> AnyArray:
    """A buffer's memory is shared. Host data goes to the device of `beside`, as `dtype`."""
    if isinstance(value, kind):
        return value
    if not isinstance(value, Handle):
        engine = placing.engine_for(None, beside)
        if isinstance(value, nesting.PYTHON_DATA) and not isinstance(value, np.generic):
            value = nesting.from_python(value, dtype, None if beside is None else engine.device)
        else:
            value = placing.upload_to(engine, value, dtype)
    return kind(*parts_of(value))


def to_operands(kind: type[AnyArray], values: Sequence[Any]) -> list[Any]:
    """Arrays on one device, except that numbers stay numbers."""
    beside = next((each for each in values if isinstance(each, Handle)), None)
    operands = [v if hostdata.is_number(v) else to_array(kind, v, beside) for v in values]
    lists = [place for place, value in enumerate(values) if isinstance(value, list | tuple)]
    # Python's floats keep all their digits where the result has room for them.
    if lists and part_of(rules.numpy_dtype(*operands)) == F64:
        for place in lists:
            if (wide := _WIDER.get(operands[place].dtype)) is not None:
                operands[place] = to_array(kind, values[place], beside, wide)
    return operands


def with_options(kind: type[AnyArray], x: Any, *options: Any) -> list[Any]:
    """As `to_operands`, where any but `x` may be None."""
    operands = iter(to_operands(kind, [x, *(each for each in options if each is not None)]))
    return [next(operands), *(None if each is None else next(operands) for each in options)]


def naming_errors(function: Callable[Signature, Result]) -> Callable[Signature, Result]:
    """Puts the function's name in front of the errors that it raises."""

    @functools.wraps(function)
    def call(*arguments: Signature.args, **keywords: Signature.kwargs) -> Result:
        try:
            return function(*arguments, **keywords)
        except Error as error:
            raise named_for_xp(function.__name__.strip("_"), error) from None

    return call

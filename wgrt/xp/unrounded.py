"""Reads arguments that stay on the host if they are there, with every digit of their floats."""

from typing import Any

import numpy as np

from wgrt.core import hostdata
from wgrt.core.arguments import find_all
from wgrt.core.handles import Handle
from wgrt.spec import MAX_ELEMENTS, as_shape
from wgrt.spec import Array as HostArray
from wgrt.xp.base import AnyArray
from wgrt.xp.operands import PYTHON_NUMBERS, to_array


def is_on_device(data: Any) -> bool:
    """Whether it is an array there, or a list that holds one."""
    is_flat_list = isinstance(data, list | tuple) and PYTHON_NUMBERS.issuperset(map(type, data))
    return not is_flat_list and next(find_all(data, Handle), None) is not None


def check_length(data: Any) -> None:
    """Refuses a range or a broadcast array that is past the limit, before it takes any memory."""
    if isinstance(data, range):
        as_shape(len(data[: MAX_ELEMENTS + 1]))
    elif isinstance(data, np.ndarray):
        as_shape(data.shape)


def unrounded(kind: type[AnyArray], data: Any) -> AnyArray | HostArray:
    """It never blocks, as NumPy would on a list that holds arrays."""
    if is_on_device(data):
        return to_array(kind, data)
    check_length(data)
    return hostdata.view_of(data)

"""Answers NumPy's ufuncs: on the device where `xp` has the function, and otherwise from a read."""

import functools
from collections.abc import Callable, Sequence
from types import ModuleType
from typing import Any

import numpy as np

from wgrt.core import arguments, handles
from wgrt.core.handles import Handle, Viewed
from wgrt.dtypes import DTYPES
from wgrt.errors import DTypeError, ShapeError
from wgrt.xp.base import Base
from wgrt.xp.operands import PYTHON_NUMBERS


def call(
    xp: ModuleType, ufunc: np.ufunc, method: str, inputs: Sequence[Any], options: dict[str, Any]
) -> Any:
    outs = options.get("out", ())
    if any(map(_answers_itself, (*inputs, *outs))):
        return NotImplemented
    name = f"np.{ufunc.__name__}" + ("" if method == "__call__" else f".{method}")
    function = _counterparts(xp).get(ufunc) if method == "__call__" else None
    has_only_device_out = options.keys() <= {"out"} and all(isinstance(o, Base) for o in outs)
    if function is None or not has_only_device_out or not all(map(_can_go_to_device, inputs)):
        return _on_host(name, getattr(ufunc, method), inputs, options)
    result = function(*inputs)
    if not outs:
        return result
    _check_fit(name, result, outs[0])
    outs[0][...] = result
    return outs[0]


@functools.cache
def _counterparts(xp: ModuleType) -> dict[np.ufunc, Callable[..., Base]]:
    """NumPy has each of its ufuncs under the standard's name too."""
    return {
        ufunc: function
        for name, function in vars(xp).items()
        if isinstance(ufunc := vars(np).get(name), np.ufunc)
    }


def _answers_itself(value: Any) -> bool:
    """Whether it is another library's array, which may know how to wrap one of these."""
    own = getattr(type(value), "__array_ufunc__", np.ndarray.__array_ufunc__)
    return own is not np.ndarray.__array_ufunc__ and not isinstance(value, Handle)


def _can_go_to_device(value: Any) -> bool:
    # A subclass, such as a masked array, means more than its elements.
    if type(value) is np.ndarray or isinstance(value, np.generic):
        return value.dtype in DTYPES
    return type(value) in PYTHON_NUMBERS or isinstance(value, Handle | list | tuple | range)


def _check_fit(name: str, result: Base, out: Base) -> None:
    if not np.can_cast(result.dtype, out.dtype, "same_kind"):
        raise DTypeError(f"{name}: the result is {result.dtype}, and out is {out.dtype}")
    lengths = zip(reversed(result.shape), reversed(out.shape), strict=False)
    if result.ndim > out.ndim or any(own not in (1, wanted) for own, wanted in lengths):
        raise ShapeError(f"{name}: the result has shape {result.shape}, and out {out.shape}")


def _on_host(
    name: str, method: Callable[..., Any], inputs: Sequence[Any], options: dict[str, Any]
) -> Any:
    """NumPy's own result. What it writes to a copy of an array goes back to that array."""
    given = {id(each): each for each in arguments.find_all((inputs, options), Viewed)}
    reads = {key: handles.read(name, array) for key, array in given.items()}
    copies = {key: read.result() for key, read in reads.items()}
    host_inputs, host_options = arguments.replace_all(
        (inputs, options), Viewed, lambda array: copies[id(array)]
    )
    results = method(*host_inputs, **host_options)
    written = inputs[:1] if method.__name__ == "at" else options.get("out", ())
    originals = {}
    for array in arguments.find_all(written, Viewed):
        array[...] = copies[id(array)]
        originals[id(copies[id(array)])] = array
    return arguments.replace_all(results, np.ndarray, lambda each: originals.get(id(each), each))

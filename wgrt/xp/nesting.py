"""Reads numbers and nested lists, which may hold arrays that are on a device."""

import itertools
from collections.abc import Iterable, Sized
from typing import Any

import numpy as np

from wgrt.core import arguments, hostdata
from wgrt.core.buffer import Buffer
from wgrt.core.device import Device
from wgrt.core.handles import Handle, layout_of, parts_of, spec_of
from wgrt.dtypes import BOOL, F64, I64, U64, DType, as_dtype, part_of
from wgrt.errors import DTypeError, LimitError, RangeError, ShapeError
from wgrt.ops import joining
from wgrt.ops.defaults import DEFAULT_COMPLEX, DEFAULT_FLOAT, in_default_precision
from wgrt.runtime.engine import Engine
from wgrt.spec import MAX_ELEMENTS, MAX_RANK, Array, Shape, as_shape
from wgrt.xp import placing

_DEFAULTS: dict[type, DType] = {
    bool: BOOL,
    int: I64,
    float: DEFAULT_FLOAT,
    complex: DEFAULT_COMPLEX,
}
_LISTS = (list, tuple, range)
PYTHON_DATA = (*_DEFAULTS, *_LISTS)


def from_python(data: Any, dtype: DType | None, device: Device | None) -> Handle:
    """New memory with `data`: on `device`, or else beside the first array in it."""
    shape = _shape_along_first_items(data)
    numbers, arrays = _find_contents(data, shape)
    dtypes = {_dtype_of(each) for each in arrays}
    wanted = _common_dtype(numbers, dtypes) if dtype is None else dtype
    if wanted.kind not in "bc" and (complex in numbers or any(d.kind == "c" for d in dtypes)):
        raise DTypeError(f"complex values would lose their imaginary parts as {wanted}")
    first = next((each for each in arrays if isinstance(each, Handle)), None)
    engine = placing.engine_for(device, first)
    if first is None:
        try:
            values = _on_host(data, wanted)
        except RangeError:
            if dtype is not None or wanted != I64 or arrays:
                raise
            # As in NumPy, integers from 2**63 are unsigned.
            values = _on_host(data, U64)
        return placing.upload_to(engine, values, None)
    parts = _parts_in_order(data, shape, wanted, engine)
    if device is not None:
        parts = [placing.move_to(engine, part) for part in parts]
    return Buffer(*parts_of(joining.concat(parts, None, wanted))).reshape(shape)


def _shape_along_first_items(data: Any) -> Shape:
    """What the shape must be. It refuses a list past the limits before that is searched."""
    lengths: list[int] = []
    while isinstance(data, _LISTS) and len(lengths) <= MAX_RANK:
        lengths.append(_length_of(data))
        data = data[0] if data else None
    return as_shape((*lengths, *_shape_of(data)))


def _length_of(items: Sized) -> int:
    try:
        return len(items)
    except OverflowError:
        raise LimitError(f"{items} is past the limit of {MAX_ELEMENTS:,} elements") from None


def _shape_of(item: Any) -> Shape:
    if isinstance(item, Handle):
        return spec_of(item).shape
    return () if item is None or isinstance(item, PYTHON_DATA) else hostdata.view_of(item).shape


def _find_contents(data: Any, shape: Shape) -> tuple[set[type], list[Any]]:
    """The types of the Python numbers in `data`, and everything else that is no list."""
    numbers: set[type] = set()
    arrays: list[Any] = []
    level = [data]
    for length in (*shape, None):
        kinds = set(map(type, level))
        numbers |= kinds & _DEFAULTS.keys()
        if kinds <= _DEFAULTS.keys():
            break
        arrays += [each for each in level if type(each) not in _DEFAULTS and not _is_list(each)]
        lists = list(filter(_is_list, level))
        if any(_length_of(each) != length for each in lists):
            raise ShapeError(f"the lists are ragged: not all fit the first items' shape {shape}")
        level = list(itertools.chain.from_iterable(lists))
    return numbers, arrays


def _is_list(value: Any) -> bool:
    return isinstance(value, _LISTS)


def _dtype_of(array: Any) -> DType:
    if isinstance(array, Handle):
        return layout_of(array).dtype
    if isinstance(array, np.number):
        return as_dtype(array.dtype)
    return hostdata.dtype_for(array, hostdata.view_of(array), None)


def _common_dtype(numbers: Iterable[type], dtypes: set[DType]) -> DType:
    """NumPy's, except that Python's numbers bring no more than the default precision."""
    if not (numbers or dtypes):
        return DEFAULT_FLOAT
    own = np.result_type(BOOL, *dtypes)
    dtype = as_dtype(np.result_type(own, *(_DEFAULTS[kind] for kind in numbers)))
    return dtype if part_of(own) == F64 else in_default_precision(dtype)


def _on_host(data: Any, dtype: DType) -> Array:
    try:
        with np.errstate(over="ignore", invalid="ignore"):
            return np.array(data, dtype)
    except OverflowError as error:
        raise RangeError(f"the values are out of range for {dtype}: {error}") from None
    except ValueError as error:
        raise ShapeError(f"the values make no array of {dtype}: {error}") from None


def _parts_in_order(data: Any, shape: Shape, dtype: DType, engine: Engine) -> list[Handle]:
    """Arrays whose elements, one after another, are those of `data`, which must have `shape`."""
    is_nested = _is_list(data) and next(arguments.find_all(data, Handle), None) is not None
    part = data if is_nested or isinstance(data, Handle) else _on_host(data, dtype)
    own = (len(part), *shape[1:]) if is_nested else part.shape
    if own != shape:
        raise ShapeError(f"the items are ragged, with shapes {shape} and {own}")
    if is_nested:
        return [each for item in data for each in _parts_in_order(item, shape[1:], dtype, engine)]
    return [part if isinstance(part, Handle) else placing.upload_to(engine, part, dtype)]

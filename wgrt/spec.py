"""Shapes, and what describes a buffer without its contents."""

import math
import operator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, TypeAlias

import numpy as np
import numpy.typing as npt

from wgrt.dtypes import DType, as_dtype, dtype_name
from wgrt.errors import LimitError, ShapeError

Shape: TypeAlias = tuple[int, ...]
Array: TypeAlias = npt.NDArray[Any]

MAX_RANK = 8
# Shaders index in u32, and need headroom for the surplus of the last workgroup.
MAX_ELEMENTS = 2**31


def _as_integers(value: Any) -> Shape:
    try:
        return tuple(map(operator.index, value if np.iterable(value) else (value,)))
    except TypeError:
        raise ShapeError(f"a shape is an integer or a sequence of them, not {value!r}") from None


def as_shape(value: Any) -> Shape:
    return _checked_shape(_as_integers(value))


@lru_cache(256)
def _checked_shape(shape: Shape) -> Shape:
    if any(length < 0 for length in shape):
        raise ShapeError(f"shape {shape} has a negative length")
    if len(shape) > MAX_RANK:
        raise LimitError(f"shape {shape} has rank {len(shape)}; the limit is rank {MAX_RANK}")
    if math.prod(length for length in shape if length) > MAX_ELEMENTS:
        raise LimitError(f"shape {shape} is past the limit of {MAX_ELEMENTS:,} elements")
    return shape


def fill_in_shape(shape: Shape, wanted: Any) -> Shape:
    """`wanted` with its -1 filled in, checked to hold as many elements as `shape`."""
    lengths = _as_integers(wanted)
    size = math.prod(shape)
    known = math.prod(length for length in lengths if length != -1)
    filled = lengths
    if lengths.count(-1) == 1 and known > 0:
        filled = tuple(size // known if length == -1 else length for length in lengths)
    if min(filled, default=0) < 0 or math.prod(filled) != size:
        raise ShapeError(f"cannot reshape {shape} into {lengths}")
    return as_shape(filled)


def ceil_div(count: int, divisor: int) -> int:
    return -(-count // divisor)


def round_up(count: int, multiple: int) -> int:
    return count + -count % multiple


def format_bytes(nbytes: int) -> str:
    for unit, size in (("GiB", 2**30), ("MiB", 2**20), ("KiB", 2**10)):
        if nbytes >= size:
            return f"{nbytes / size:.4g} {unit}"
    return f"{nbytes} bytes"


@dataclass(frozen=True, init=False)
class Spec:
    """A shape and a dtype."""

    shape: Shape
    dtype: DType

    def __init__(self, shape: Any, dtype: npt.DTypeLike = "f32") -> None:
        object.__setattr__(self, "shape", as_shape(shape))
        object.__setattr__(self, "dtype", as_dtype(dtype))

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        return self.size * self.dtype.itemsize

    def __repr__(self) -> str:
        return f"Spec({self.shape}, {dtype_name(self.dtype)!r})"


def fit_inside(size: Shape, box: Shape) -> Shape:
    """`size`, shrunk in proportion if it is larger than `box`, which is not empty."""
    if size[0] <= box[0] and size[1] <= box[1]:
        return size
    scale = min(most / side for most, side in zip(box, size, strict=True) if side > most)
    return tuple(max(round(side * scale), min(side, 1)) for side in size)

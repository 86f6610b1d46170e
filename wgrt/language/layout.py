"""WGSL's types as they lie in memory, and Python values packed into them."""

import numbers
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from wgrt.dtypes import DType
from wgrt.errors import ArgumentError
from wgrt.spec import round_up

SCALARS: dict[str, DType] = {
    "bool": np.dtype(np.bool_),
    **{f"{kind}{bits}": np.dtype(f"{kind}{bits // 8}") for kind in "fiu" for bits in (32, 64)},
    "f16": np.dtype(np.float16),
}


@dataclass(frozen=True, eq=False)
class Type:
    name: str
    # A runtime-sized array counts as one element, which is the least that can be bound.
    size: int
    align: int
    # The names of the scalars in it.
    scalars: frozenset[str]
    is_atomic: bool


@dataclass(frozen=True, eq=False)
class Sequence(Type):
    """An array, a vector, or a matrix as its columns. A runtime-sized one has no `count`."""

    element: Type
    count: int | None
    stride: int

    @property
    def is_array(self) -> bool:
        return self.name.startswith("array<")


class Member(NamedTuple):
    name: str
    type: Type
    offset: int


@dataclass(frozen=True, eq=False)
class Struct(Type):
    members: tuple[Member, ...]


def scalar(name: str) -> Type:
    size = 4 if name == "bool" else SCALARS[name].itemsize
    return Type(name, size, size, frozenset([name]), False)


def vector(element: Type, count: int) -> Sequence:
    name, align = f"vec{count}<{element.name}>", element.size * (2 if count == 2 else 4)
    return replace(array(element, count), name=name, align=align)


def matrix(element: Type, columns: int, rows: int) -> Sequence:
    name = f"mat{columns}x{rows}<{element.name}>"
    return replace(array(vector(element, rows), columns), name=name)


def array(element: Type, count: int | None) -> Sequence:
    name = f"array<{element.name}{'' if count is None else f', {count}'}>"
    stride = round_up(element.size, element.align)
    return Sequence(
        name, stride * (count or 1), element.align, element.scalars, element.is_atomic,
        element, count, stride,
    )  # fmt: skip


def struct(name: str, fields: list[tuple[str, Type, int, int]]) -> Struct:
    """Each field is a name, a type, an alignment and a size."""
    members, end = [], 0
    for member, kind, align, size in fields:
        members.append(Member(member, kind, round_up(end, align)))
        end = members[-1].offset + size
    align = max(field[2] for field in fields)
    scalars = frozenset().union(*(member.type.scalars for member in members))
    is_atomic = any(member.type.is_atomic for member in members)
    return Struct(name, round_up(end, align), align, scalars, is_atomic, tuple(members))


def runtime_array(kind: Type) -> tuple[int, Sequence] | None:
    """The offset and type of the runtime-sized array that `kind` is or ends with."""
    _, kind, offset = kind.members[-1] if isinstance(kind, Struct) else ("", kind, 0)
    return (offset, kind) if isinstance(kind, Sequence) and kind.count is None else None


def structs_in(kind: Type) -> Iterator[Struct]:
    pending, seen = [kind], set()
    while pending:
        kind = pending.pop()
        if isinstance(kind, Sequence):
            pending.append(kind.element)
        elif isinstance(kind, Struct) and kind.name not in seen:
            seen.add(kind.name)
            pending += (member.type for member in kind.members)
            yield kind


def as_number(value: Any, kind: str, name: str) -> np.generic:
    """`value` as the scalar type `kind`, which must be able to hold it."""
    dtype = SCALARS[kind]
    value = value.item() if isinstance(value, np.ndarray | np.generic) and not value.ndim else value
    if not isinstance(value, numbers.Real):
        raise ArgumentError(f"{name} is {kind} and must be a number, not {_describe(value)}")
    number: Any = value
    if dtype.kind == "f":
        # What is below the next power of two may still round down to the largest value.
        with np.errstate(over="ignore"):
            fits = not abs(number) < float("inf") or (
                abs(number) < 2 ** np.finfo(dtype).maxexp and np.isfinite(dtype.type(number))
            )
    else:
        low, high = (0, 1) if kind == "bool" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
        fits = low <= number <= high and number == int(number)
    if not fits:
        raise ArgumentError(f"{name} is {kind} and cannot hold {number}")
    result: np.generic = dtype.type(number)
    return result


def pack(kind: Type, value: Any, name: str, into: bytearray, offset: int) -> None:
    """A struct is a mapping or its members in order; a matrix is its columns, nested or flat."""
    if isinstance(kind, Struct):
        names = [member.name for member in kind.members]
        if isinstance(value, Mapping):
            if set(value) != set(names):
                raise ArgumentError(
                    f"{name} is {kind.name} and takes {', '.join(names)}, "
                    f"not {', '.join(map(str, value))}"
                )
            value = [value[each] for each in names]
        for member, item in zip(kind.members, _items(kind, len(names), value, name), strict=True):
            pack(member.type, item, f"{name}.{member.name}", into, offset + member.offset)
    elif isinstance(kind, Sequence):
        assert kind.count is not None
        for index, item in enumerate(_items(kind, kind.count, value, name)):
            pack(kind.element, item, f"{name}[{index}]", into, offset + index * kind.stride)
    else:
        into[offset : offset + kind.size] = as_number(value, kind.name, name).tobytes()


def _items(kind: Type, count: int, value: Any, name: str) -> Any:
    items = value.tolist() if isinstance(value, np.ndarray | np.void) else value
    if isinstance(items, tuple | list | range):
        if len(items) == count:
            return items
        if isinstance(kind, Sequence) and isinstance(kind.element, Sequence):
            each = kind.element.count
            if each and len(items) == count * each:
                return [items[first : first + each] for first in range(0, len(items), each)]
    raise ArgumentError(f"{name} is {kind.name} and takes {count} values, not {_describe(items)}")


def _describe(value: Any) -> str:
    if isinstance(value, tuple | list | range):
        return f"a {type(value).__name__} of {len(value)}"
    return repr(value)[:80]

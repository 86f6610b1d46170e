"""Lowers like stores and tasks once. A repeat gets the first one's steps, on its own slots.

Operations are alike whatever their scalars hold, since those only fill in uniforms. To learn where,
one is lowered again with a mark in each scalar, and the marks are looked for.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import partial
from operator import attrgetter
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from wgrt.dtypes import F16, DType, accumulator_of
from wgrt.plan import Clear, Dispatch, Region, Step, renumber
from wgrt.planning.builder import Builder
from wgrt.planning.formulas import Apply, Formula, Scalar, Strided, Table, nodes, rewrite
from wgrt.planning.operations import Store, Task
from wgrt.planning.tensor import Tensor

# For each step, the offsets in its uniform at which scalars lie, each with the scalar's number.
Holes: TypeAlias = list[list[tuple[int, int]]]
# Unlikely numbers. The first is the bits of an f16, which every float can hold.
_FIRST_FLOAT_MARK, _FIRST_INTEGER_MARK = 0x8401, 0x5CA1A000
_fields_after_regions = attrgetter(*[each.name for each in fields(Dispatch) if each.init][2:])


class _Likeness(NamedTuple):
    # Equal for operations that differ only in their `slots` and `scalars`.
    key: tuple[Any, ...]
    slots: list[int]
    scalars: list[Scalar]


@dataclass(slots=True)
class _Recipe:
    steps: list[Step]
    slots: list[int]
    temporaries: range
    # The bytes of each scalar.
    values: list[bytes]
    was_marked: bool = False
    holes: Holes | None = None


class Recipes:
    """For one plan. `lower` gives an operation's steps, and takes temporaries from `builder`."""

    def __init__(self, builder: Builder, lower: Callable[[Store | Task], list[Step]]) -> None:
        self._builder, self._lower = builder, lower
        self._recipes: dict[tuple[Any, ...], _Recipe] = {}

    def steps(self, operation: Store | Task) -> list[Step]:
        sizes = self._builder.slot_sizes
        key, slots, scalars = _likeness(operation, sizes)
        recipe, values = self._recipes.get(key), list(map(uniform_bytes, scalars))
        if recipe is None:
            first, steps = len(sizes), self._lower(operation)
            self._recipes[key] = _Recipe(steps, slots, range(first, len(sizes)), values)
            return steps
        if values != recipe.values:
            if not recipe.was_marked:
                recipe.was_marked = True
                recipe.holes = find_holes(
                    self._lower, operation, scalars, recipe.steps, recipe.values
                )
            if recipe.holes is None:
                return self._lower(operation)
        moves = dict(zip(recipe.slots, slots, strict=True))
        for slot in recipe.temporaries:
            moves[slot] = self._builder.slot(sizes[slot])
        steps = [move_step(step, moves) for step in recipe.steps]
        for step, holes in zip(steps, recipe.holes or (), strict=False):
            if holes and isinstance(step, Dispatch):
                step.uniforms = _fill(step.uniforms, holes, values)
        return steps


def find_holes(
    lower: Callable[[Store | Task], Sequence[Step]],
    operation: Store | Task,
    scalars: Sequence[Scalar],
    steps: Sequence[Step],
    values: Sequence[bytes] = (),
) -> Holes | None:
    """Where `scalars` lie in `steps`, which are those of `operation` or of one like it.

    It is None unless filling the holes with `values`, by default the scalars' own, gives `steps`.
    """
    values = values or list(map(uniform_bytes, scalars))
    marks: dict[Formula, Scalar] = {old: _mark(old.dtype, n) for n, old in enumerate(scalars)}
    wanted = list(map(uniform_bytes, marks.values()))
    if not set(wanted).isdisjoint(values):
        return None
    marked = lower(operation.with_formulas(partial(rewrite, change=marks.get)))
    if list(map(type, marked)) != list(map(type, steps)):
        return None
    found: Holes = []
    for step, own in zip(marked, steps, strict=True):
        found.append([])
        if isinstance(step, Dispatch) and isinstance(own, Dispatch):
            found[-1] = [
                (offset, number)
                for number, mark in enumerate(wanted)
                for offset in _offsets_of(mark, step.uniforms[0])
            ]
            if (
                step.shader is not own.shader
                or _fill(step.uniforms, found[-1], values) != own.uniforms
            ):
                return None
    return found


def with_values(
    step: Dispatch, holes: Sequence[tuple[int, int]], values: Sequence[bytes]
) -> Dispatch:
    filled = Dispatch(step.shader, step.regions, *_fields_after_regions(step))
    filled.uniforms = _fill(step.uniforms, holes, values)
    return filled


def _likeness(operation: Store | Task, slot_sizes: Sequence[int]) -> _Likeness:
    key: list[Any] = [operation.label]
    if isinstance(operation, Task):
        # A repeated call has the very function of the first.
        key += id(operation.expand), operation.head_label, operation.tail_label, *operation.inputs
    slots: dict[int, int] = {}
    scalars: dict[Scalar, int] = {}

    def where(tensor: Tensor) -> tuple[Any, ...]:
        number = slots.setdefault(tensor.slot, len(slots))
        return number, slot_sizes[tensor.slot], tensor.offset, tensor.shape, tensor.dtype

    for formula in (operation.place, *operation.formulas):
        parts = nodes(formula)
        numbers: dict[Formula, int] = {}
        key.append(len(parts))
        for node in parts:
            numbers[node] = len(numbers)
            own: Any = node
            if isinstance(node, Apply):
                own = node.code, node.dtype, *map(numbers.__getitem__, node.arguments)
            elif isinstance(node, Tensor):
                own = where(node)
            elif isinstance(node, Scalar):
                if can_mark(node.dtype):
                    own = node.dtype, scalars.setdefault(node, len(scalars))
                else:
                    own = node.dtype, node.value.dtype, node.value.tobytes()
            elif isinstance(node, Strided):
                own = where(node.tensor), node.views
            elif isinstance(node, Table):
                own = where(node.tensor), node.first
            key += type(node), own
    return _Likeness(tuple(key), list(slots), list(scalars))


def can_mark(dtype: DType) -> bool:
    """A narrow integer has no value that is unlikely."""
    return dtype.kind in "fc" or (dtype.kind in "iu" and dtype.itemsize >= 4)


def _mark(dtype: DType, number: int) -> Scalar:
    if dtype.kind in "iu":
        return Scalar(dtype.type(_FIRST_INTEGER_MARK + number), dtype)
    return Scalar(dtype.type(np.uint16(_FIRST_FLOAT_MARK + number).view(F16)), dtype)


def uniform_bytes(scalar: Scalar) -> bytes:
    return scalar.value.astype(accumulator_of(scalar.dtype)).tobytes()


def _offsets_of(mark: bytes, data: bytes) -> list[int]:
    offsets = [-1]
    while (offset := data.find(mark, offsets[-1] + 1)) >= 0:
        offsets.append(offset)
    return [offset for offset in offsets[1:] if offset % len(mark) == 0]


def _fill(
    uniforms: tuple[bytes, ...], holes: Sequence[tuple[int, int]], values: Sequence[bytes]
) -> tuple[bytes, ...]:
    data = bytearray(uniforms[0])
    for offset, number in holes:
        data[offset : offset + len(values[number])] = values[number]
    return bytes(data), *uniforms[1:]


def move_step(step: Step, slots: Mapping[int, int]) -> Step:
    """As `renumber`, but quicker for the common steps."""
    if isinstance(step, Clear):
        slot, start, stop = step.target
        return Clear(Region(slots[slot], start, stop))
    if not isinstance(step, Dispatch):
        return renumber(step, slots.__getitem__)
    regions = tuple([Region(slots[slot], start, stop) for slot, start, stop in step.regions])
    return Dispatch(step.shader, regions, *_fields_after_regions(step))

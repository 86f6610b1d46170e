"""Merges operations, so that values which nobody can see never go through memory.

First each store moves into the loads of what reads it, and their views move down to its leaves.
What is left of a chain then becomes the tail of the task that feeds it.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from wgrt.dtypes import DType
from wgrt.planning import costs
from wgrt.planning.builder import Builder
from wgrt.planning.formulas import (
    Formula,
    Index,
    Leaf,
    Strided,
    Table,
    leaves,
    nodes,
    only_views,
    rewrite_leaves,
    steps_in,
    tensor_of,
    view_of,
)
from wgrt.planning.operations import Operation, Output, Store, Task, is_same_place
from wgrt.planning.pixels import as_pixels, channels_of, is_pixel
from wgrt.planning.target import Target
from wgrt.planning.tensor import Tensor
from wgrt.planning.transposing import is_scattered
from wgrt.planning.views import View

# In operators: what a trip through memory is worth for each element, and what a dispatch is.
_ELEMENT_WORTH, _DISPATCH_WORTH = 100, 2**22
# That do not compose, on one leaf.
_MOST_VIEWS = 3


def fuse(builder: Builder, first: int, visible: set[int]) -> None:
    """Fuses the operations from `first`. Slots in `visible` keep their contents."""
    graph = _Graph(builder, list(_one_slot_per_value(builder, first, visible)), visible)
    indexes = range(len(graph.operations))
    # Backwards, so that all readers of a value have merged by the time that it is looked at. What
    # would be computed more than once waits for a second round, when its whole cost is known.
    for may_repeat in (False, True):
        for index in reversed(indexes):
            graph.merge(index, Store, may_repeat)
    for index in indexes:
        graph.merge(index, Task, may_repeat=False)
    builder.operations[first:] = filter(None, graph.operations)


def _one_slot_per_value(builder: Builder, first: int, visible: set[int]) -> Iterator[Operation]:
    """Gives `x += y` a new slot where nobody can tell, so that the old x has only one writer."""
    slots: dict[int, int] = {}
    has_moved = False
    for operation in builder.operations[first:]:
        changes = {tensor.slot: slots.get(tensor.slot, tensor.slot) for tensor in operation.writes}
        if isinstance(operation, Store) and isinstance(place := operation.place, Tensor):
            is_replaced = place.slot in slots and builder.is_whole(place)
            if is_replaced and place.slot not in visible:
                changes[place.slot] = builder.slot(place.nbytes)
                has_moved = True
        if has_moved:
            operation = operation.with_tensors(partial(_move, slots), partial(_move, changes))
        slots |= changes
        yield operation


def _move(slots: dict[int, int], tensor: Tensor) -> Tensor:
    return replace(tensor, slot=slots.get(tensor.slot, tensor.slot))


class _Graph:
    def __init__(self, builder: Builder, operations: list[Operation], visible: set[int]) -> None:
        self._builder, self._visible = builder, visible
        self.operations: list[Operation | None] = list(operations)
        self._readers: defaultdict[int, set[int]] = defaultdict(set)
        self._writers: defaultdict[int, set[int]] = defaultdict(set)
        for index, operation in enumerate(operations):
            for tensor in operation.reads:
                self._readers[tensor.slot].add(index)
            for tensor in operation.writes:
                self._writers[tensor.slot].add(index)

    def merge(self, index: int, kind: type[Store | Task], may_repeat: bool) -> None:
        """If operation `index` is of that kind, moves it into all of its readers or into none."""
        early = self.operations[index]
        if not isinstance(early, kind):
            return
        (value,) = early.writes
        readers, sources = self._readers[value.slot], {tensor.slot for tensor in early.reads}
        is_private = value.slot not in self._visible and self._writers[value.slot] == {index}
        if not (is_private and readers and min(readers) > index and self._builder.is_whole(value)):
            return
        is_shared, last, target = len(readers) > 1, max(readers), self._builder.target
        if is_shared and not (isinstance(early, Store) and only_views(early.formula)):
            return
        if any(index < writer < last for slot in sources for writer in self._writers[slot]):
            return
        merged: dict[int, Operation | None] = {}
        for reader in readers:
            late = self.operations[reader]
            if not isinstance(late, Store | Task):
                return
            if isinstance(early, Store) and not _pays(target, early, late, is_shared, may_repeat):
                return
            merged[reader] = _join(target, early, late)
            if merged[reader] is None:
                return
        self.operations[index] = None
        for reader, operation in merged.items():
            self.operations[reader] = operation
        for slot in sources:
            self._readers[slot].discard(index)
            self._readers[slot] |= readers


def _pays(
    target: Target, early: Store, late: Store | Task, is_shared: bool, may_repeat: bool
) -> bool:
    """Whether computing a value where it is read is faster than storing it."""
    if only_views(early.formula):
        # One copy in order serves them all better than each reading across the grain.
        return not (is_shared and isinstance(late, Store) and is_scattered(early.formula))
    (value,) = early.writes
    formulas = [late.formula] if isinstance(late, Store) else late.inputs.values()
    own = (leaf for formula in formulas for leaf in _leaves_on(formula, value))
    reads = [leaf.size * leaf.dtype.itemsize for leaf in own if not isinstance(leaf, Table)]
    if (repeats := sum(reads) - value.nbytes) <= 0:
        return True
    if not may_repeat or any(step.code.has_loops for step in steps_in(early.formula)):
        return False
    worth = max(_ELEMENT_WORTH * max(reads), _DISPATCH_WORTH * value.dtype.itemsize)
    return repeats * costs.size(target, early.formula) <= worth


def _join(target: Target, early: Store | Task, late: Store | Task) -> Store | Task | None:
    if isinstance(early, Task):
        return _into_tail(target, early, late) if isinstance(late, Store) else None
    if isinstance(late, Task):
        return _into_task(target, early, late)
    return _into_store(target, early, late)


def _into_store(target: Target, early: Store, late: Store) -> Store | None:
    (value,) = early.writes
    reader = _on_pixels(late, value.dtype)
    if reader is None or (formula := _inline(early, reader.formula)) is None:
        return None
    if not (costs.fits_alone(target, formula) and costs.fits_bindings(target, [formula], 1)):
        return None
    return Store(formula, reader.place, join_labels(early.label, late.label))


def _into_task(target: Target, early: Store, late: Task) -> Task | None:
    inputs = dict(late.inputs)
    for name, old in late.inputs.items():
        if _leaves_on(old, early.writes[0]):
            new = _inline(early, old)
            if new is None or not late.takes_head(name, new):
                return None
            inputs[name] = new
    return _if_fits(
        target, replace(late, inputs=inputs, head_labels=(early.label, *late.head_labels))
    )


def _into_tail(target: Target, early: Task, late: Store) -> Task | None:
    (value,) = early.writes
    reader = _on_pixels(late, value.dtype)
    if reader is None or not early.takes_tail or not isinstance(reader.place, Tensor):
        return None
    own = _leaves_on(reader.formula, value)
    is_in_step = reader.place.size == value.size and all(is_same_place(leaf, value) for leaf in own)
    if not is_in_step or is_scattered(reader.formula):
        return None
    tail = rewrite_leaves(reader.formula, lambda leaf: early.output.tail if leaf in own else None)
    labels = (*early.tail_labels, late.label)
    return _if_fits(target, replace(early, output=Output(reader.place, tail), tail_labels=labels))


def _if_fits(target: Target, task: Task) -> Task | None:
    formulas = [*task.inputs.values(), task.output.tail]
    # Each input may be cut or copied apart from the others, so they share no binding.
    inputs = sum(max(costs.bindings(target, each), 1) for each in task.inputs.values())
    has_room = costs.fits_bindings(target, [task.output.tail], inputs + 1 + task.own_bindings)
    return task if has_room and costs.fits_beside(target, formulas, task.output.dtype) else None


def _on_pixels(reader: Store, dtype: DType) -> Store | None:
    """If the reader takes pixels of `dtype` sample by sample: the same, pixel by pixel."""
    place = reader.place
    if not is_pixel(dtype) or is_pixel(place.dtype):
        return reader
    formula = as_pixels(reader.formula, place.size, channels_of(dtype))
    if formula is None or not isinstance(place, Tensor):
        return None
    return Store(formula, place.reinterpret(formula.dtype), reader.label)


def _leaves_on(formula: Formula, value: Tensor) -> list[Leaf]:
    return [leaf for leaf in leaves(formula) if tensor_of(leaf).slot == value.slot]


def _inline(early: Store, reader: Formula) -> Formula | None:
    """`reader` with the formula of `early` in place of its value, if that can be."""
    (value,) = early.writes
    replacements: dict[Leaf, Formula] = {}
    for leaf in _leaves_on(reader, value):
        formula: Formula | None = early.formula
        if is_pixel(leaf.dtype) and not is_pixel(value.dtype):
            formula = as_pixels(early.formula, value.size, channels_of(leaf.dtype))
        tensor = tensor_of(leaf)
        first, misalignment = divmod(tensor.offset, tensor.dtype.itemsize)
        if (
            formula is None
            or formula.dtype != leaf.dtype
            or misalignment
            or isinstance(leaf, Table)
        ):
            return None
        if tensor.nbytes != value.nbytes:
            formula = view_of(formula, View.of((tensor.size,), first))
        for view in reversed(leaf.views) if isinstance(leaf, Strided) else ():
            formula = view_of(formula, view)
        if any(
            len(n.views) > _MOST_VIEWS for n in nodes(formula) if isinstance(n, Strided | Index)
        ):
            return None
        replacements[leaf] = formula
    return rewrite_leaves(reader, replacements.get)


def join_labels(*labels: str) -> str:
    names = "+".join(labels).split("+")
    return "+".join(names if len(names) <= 8 else [*names[:4], "...", *names[-3:]])

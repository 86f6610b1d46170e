"""Merges operations, so that values which nobody can see never go through memory.

First each store moves into the loads of what reads it, and their views move down to its leaves.
What is left of a chain then becomes the tail of the task that feeds it.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from wgrt.dtypes import DType
from wgrt.planning import costs
from wgrt.planning.addressing import keeps_quads
from wgrt.planning.builder import Builder, Mark
from wgrt.planning.chains import Chain, Growth
from wgrt.planning.formulas import (
    Formula,
    Index,
    Leaf,
    Strided,
    Table,
    has_loops,
    leaves,
    nodes,
    only_views,
    rewrite_leaves,
    tensor_of,
    view_of,
)
from wgrt.planning.operations import Operation, Output, Store, Task, is_same_place, join_labels
from wgrt.planning.pixels import as_pixels, channels_of, is_pixel
from wgrt.planning.splitting import can_bind
from wgrt.planning.target import Target
from wgrt.planning.tensor import Tensor
from wgrt.planning.transposing import is_scattered
from wgrt.planning.views import View

# In operators: what a trip through memory is worth for each element, and what a dispatch is.
_ELEMENT_WORTH, _DISPATCH_WORTH = 100, 2**22
# So many hide behind a software driver's wait for a reader's own loads.
_FREE_OPERATORS = 12
# That do not compose, on one leaf.
_MOST_VIEWS = 3
# A chain of views is merged into each of its readers. If both are long, that takes their product.
_MOST_SHARED = 8


def fuse(builder: Builder, since: Mark, results: set[int]) -> None:
    """Fuses the operations after `since`. The slots in `results` keep their contents."""

    def is_hidden(slot: int) -> bool:
        return slot not in results and builder.is_private(slot, since)

    graph = _Graph(builder, list(_one_slot_per_value(builder, since[0], is_hidden)), is_hidden)
    builder.operations[since[0] :] = graph.fused()


def fuse_call(builder: Builder, since: Mark, result: Tensor) -> None:
    """Fuses the operations of one kernel's call, which then have its name just once."""
    fuse(builder, since, {result.slot})
    for index, operation in enumerate(builder.operations[since[0] :], since[0]):
        if isinstance(operation, Store):
            builder.operations[index] = replace(operation, label=builder.label)
        elif isinstance(operation, Task):
            builder.operations[index] = replace(operation, head_label="", tail_label="")


def _one_slot_per_value(
    builder: Builder, first: int, is_hidden: Callable[[int], bool]
) -> Iterator[Operation]:
    """Gives `x += y` a new slot where nobody can tell, so that the old x has only one writer."""
    written: set[int] = set()
    moves: dict[int, int] = {}
    for operation in builder.operations[first:]:
        writes, new_moves = operation.writes, {}
        place = operation.place if isinstance(operation, Store) else None
        is_rewritten = isinstance(place, Tensor) and place.slot in written
        if is_rewritten and builder.is_whole(value := writes[0]) and is_hidden(value.slot):
            new_moves[value.slot] = builder.slot(value.nbytes)
        if new_moves or (moves and any(t.slot in moves for t in operation.reads + writes)):
            move = partial(_move, moves)
            operation = operation.with_tensors(move, partial(_move, new_moves or moves))
            moves |= new_moves
        for tensor in writes:
            written.add(tensor.slot)
        yield operation


def _move(slots: dict[int, int], tensor: Tensor) -> Tensor:
    return tensor.in_slot(slots[tensor.slot]) if tensor.slot in slots else tensor


class _Graph:
    def __init__(
        self, builder: Builder, operations: list[Operation], is_hidden: Callable[[int], bool]
    ) -> None:
        self._target = builder.target
        self._operations: list[Operation | Chain | None] = list(operations)
        self._readers: defaultdict[int, set[int]] = defaultdict(set)
        # For a slot, the longest chain of views of it that has been merged into several readers.
        self._shared_links: dict[int, int] = {}
        # In order.
        self._writers: defaultdict[int, list[int]] = defaultdict(list)
        results: dict[int, Tensor] = {}
        for index, operation in enumerate(operations):
            for tensor in operation.reads:
                self._readers[tensor.slot].add(index)
            for tensor in operation.writes:
                self._writers[tensor.slot].append(index)
                if is_hidden(tensor.slot) and builder.is_whole(tensor):
                    results[index] = tensor
        # What each operation writes, where that might never need to be in memory.
        self._values = {
            index: value for index, value in results.items() if len(self._writers[value.slot]) == 1
        }

    def fused(self) -> list[Operation]:
        operations = self._operations
        for index in filter(self._is_reordered_for_tasks, self._values):
            self._merge(index, may_repeat=False)
        # Backwards, so that all readers of a value have merged by the time that it is looked at.
        # What would be computed more than once waits for a second round, when its cost is known.
        for may_repeat in (False, True):
            for index in reversed(self._values):
                if isinstance(operations[index], (Store, Chain)):
                    self._merge(index, may_repeat)
        for index in self._values:
            if isinstance(operations[index], Task):
                self._merge(index, may_repeat=False)
        return [_settle(each) for each in operations if each is not None]

    def _is_reordered_for_tasks(self, index: int) -> bool:
        """Whether a task could store through a view that others would otherwise load through."""
        task, readers = self._operations[index], self._readers[self._values[index].slot]
        if not (isinstance(task, Task) and task.takes_view and readers <= self._values.keys()):
            return False
        later = (each for reader in readers for each in self._readers[self._values[reader].slot])
        return all(isinstance(self._operations[each], Task) for each in later)

    def _merge(self, index: int, may_repeat: bool) -> None:
        """Moves the store or task at `index` into all of its readers, or into none."""
        readers = self._readers[self._values[index].slot]
        if not readers or min(readers) <= index:
            return
        early = _settle(self._operations[index])
        is_shared, last = len(readers) > 1, max(readers)
        if is_shared and not (isinstance(early, Store) and only_views(early.formula)):
            return
        links = self._shared_links.get(self._values[index].slot, 0) + is_shared
        if min(links, len(readers)) > _MOST_SHARED:
            return
        sources = {tensor.slot for tensor in early.reads}
        for slot in sources:
            writers = self._writers.get(slot)
            if writers and writers[-1] > index and writers[bisect_right(writers, index)] < last:
                return
        merged = {}
        for reader in readers:
            if isinstance(early, Store):
                joined = self._join_store(early, reader, is_shared, may_repeat)
            else:
                joined = self._join_task(early, reader)
            if joined is None:
                return
            merged[reader] = joined
        self._operations[index] = None
        for reader, joined in merged.items():
            if isinstance(joined, Task):
                self._operations[reader] = joined
            else:
                chain, growth = joined
                chain.grow(growth, early.label)
                self._operations[reader] = chain
        for slot in sources:
            self._readers[slot].discard(index)
            self._readers[slot] |= readers
            self._shared_links[slot] = max(self._shared_links.get(slot, 0), links)

    def _join_task(self, early: Task, reader: int) -> Task | None:
        late = _settle(self._operations[reader])
        return _into_tail(self._target, early, late) if isinstance(late, Store) else None

    def _join_store(
        self, early: Store, reader: int, is_shared: bool, may_repeat: bool
    ) -> Task | tuple[Chain, Growth] | None:
        target, value, late = self._target, tensor_of(early.place), self._operations[reader]
        if isinstance(late, Task):
            own = [leaf for formula in late.inputs.values() for leaf in _leaves_on(formula, value)]
            return (
                _into_task(target, early, late) if _pays(target, early, own, may_repeat) else None
            )
        if isinstance(late, Store):
            late = self._operations[reader] = Chain(target, late)
        if not isinstance(late, Chain) or not _pays(
            target, early, late.leaves_on(value), may_repeat
        ):
            return None
        # One copy in order serves them all better than each reading across the grain.
        if is_shared and is_scattered(early.formula):
            return None
        if is_pixel(value.dtype) and not is_pixel(late.place.dtype):
            if (by_pixels := _on_pixels(late.as_store(), value.dtype)) is None:
                return None
            late = Chain(target, by_pixels)
        replacements = _replacements(early, late.leaves_on(value))
        growth = None if replacements is None else late.try_growth(replacements)
        return None if growth is None else (late, growth)


def _settle(operation: Any) -> Any:
    return operation.as_store() if isinstance(operation, Chain) else operation


def _pays(target: Target, early: Store, own: Sequence[Leaf], may_repeat: bool) -> bool:
    """Whether computing a value at the leaves that read it is faster than storing it."""
    value = tensor_of(early.place)
    reads = [leaf.size * leaf.dtype.itemsize for leaf in own if not isinstance(leaf, Table)]
    if (repeats := sum(reads) - value.nbytes) <= 0 or only_views(early.formula):
        return True
    if not may_repeat or has_loops(early.formula):
        return False
    # A GPU computes while it waits for the reader's memory. A CPU pays for nearly every operator,
    # and saves only the trips of the value's own elements, however far it is broadcast.
    trips, operators = max(reads), costs.size(target, early.formula)
    if target.software:
        trips, operators = min(trips, value.nbytes), operators - _FREE_OPERATORS
    worth = max(_ELEMENT_WORTH * trips, _DISPATCH_WORTH * value.dtype.itemsize)
    return repeats * operators <= worth


def _into_task(target: Target, early: Store, late: Task) -> Task | None:
    if _leaves_on(late.output.tail, tensor_of(early.place)):
        return None
    inputs = dict(late.inputs)
    for name, old in late.inputs.items():
        if own := _leaves_on(old, tensor_of(early.place)):
            if (replacements := _replacements(early, own)) is None:
                return None
            inputs[name] = rewrite_leaves(old, replacements.get)
            if not late.takes_head(name, inputs[name]):
                return None
    label = join_labels(early.label, late.head_label)
    return _if_fits(target, replace(late, inputs=inputs, head_label=label))


def _into_tail(target: Target, early: Task, late: Store) -> Task | None:
    (value,) = early.writes
    reader = _on_pixels(late, value.dtype)
    if reader is None or not early.takes_tail or not isinstance(early.place, Tensor):
        return None
    reader = _in_order_of(value, reader) if early.takes_view else reader
    if isinstance(reader.place, Strided) and not _can_store_through(target, early, reader.place):
        return None
    own = _leaves_on(reader.formula, value)
    is_in_step = reader.place.size == value.size and all(is_same_place(leaf, value) for leaf in own)
    if not is_in_step or is_scattered(reader.formula):
        return None
    tail = rewrite_leaves(reader.formula, lambda leaf: early.output.tail if leaf in own else None)
    label = join_labels(early.tail_label, late.label)
    return _if_fits(target, replace(early, output=Output(reader.place, tail), tail_label=label))


def _can_store_through(target: Target, task: Task, place: Strided) -> bool:
    """A task's blocks may cut across the view's axes, so all of the place must fit a binding."""
    is_permutation = len(place.views) == 1 and place.size == place.tensor.size
    is_in_quads = is_permutation and keeps_quads(place.views)
    return task.takes_view and is_in_quads and can_bind(target, place.tensor)


def _in_order_of(value: Tensor, reader: Store) -> Store:
    """If it reads all of `value` transposed: the same store, with that view undone at its place."""
    leaf, *_ = _leaves_on(reader.formula, value)
    if not isinstance(leaf, Strided) or len(leaf.views) > 1:
        return reader
    (view,) = leaf.views
    order = sorted(range(len(view.axes)), key=lambda n: -view.axes[n].stride)
    if not view.transpose(order).is_contiguous:
        return reader
    undone = View.of(view.shape).transpose(order)
    return reader.with_formulas(lambda formula: view_of(formula, undone))


def _if_fits(target: Target, task: Task) -> Task | None:
    # A task's invocation makes many elements, whose loops would share its 65,535 turns.
    if target.cuts_long_loops and any(map(has_loops, task.formulas)):
        return None
    # Each input may be cut or copied apart from the others, so they share no binding.
    inputs = sum(max(costs.bindings(target, each), 1) for each in task.inputs.values())
    has_room = costs.fits_bindings(target, [task.output.tail], inputs + 1 + task.own_bindings)
    return (
        task if has_room and costs.fits_beside(target, task.formulas, task.output.dtype) else None
    )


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


def _replacements(early: Store, own: Sequence[Leaf]) -> dict[Leaf, Formula] | None:
    """For each leaf on the value of `early`, the formula that gives the same, if all have one."""
    value = tensor_of(early.place)
    replacements: dict[Leaf, Formula] = {}
    for leaf in own:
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
        for node in nodes(formula):
            if isinstance(node, (Strided, Index)) and len(node.views) > _MOST_VIEWS:
                return None
        replacements[leaf] = formula
    return replacements

"""Merges operations, so that values which nobody can see never go through memory.

First each elementwise launch moves into the load of its only reader. What is left of a chain then
moves into the store of the launch that feeds it, and a family may join launches of its own.
"""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace

from wgrt.dtypes import F64
from wgrt.planning import costs
from wgrt.planning.builder import Builder
from wgrt.planning.operations import Launch, Operation
from wgrt.planning.tensor import (
    Broadcast,
    Formula,
    Stored,
    Tensor,
    leaves,
    reads_in_step,
    substituted,
    tensors_in,
)

# Formulas are inlined four times or more, and drivers compile them slowly.
MAX_COST = 128
# In operators, where compiling is slow. FXC takes about three seconds for this many.
_MAX_INLINED = 2600
# Each binding costs the host time at every dispatch, and some drivers report no limit to speak of.
_MAX_BINDINGS = 24


def fuse(builder: Builder, first: int, visible: set[int]) -> None:
    """The operations from `first`, fused. Slots in `visible` keep their contents."""
    graph = _Graph(builder, builder.operations[first:], visible)
    # Backwards, so that all readers of a value have merged by the time that it is looked at.
    for index in reversed(range(len(graph.operations))):
        graph.merge(index, _into_head)
    for index in range(len(graph.operations)):
        graph.merge(index, _into_tail)
    builder.operations[first:] = [
        operation for operation in graph.operations if operation is not None
    ]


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

    def merge(self, index: int, rule: Callable[[Launch, Launch, Tensor], Launch | None]) -> None:
        """Moves operation `index` into the only reader of its output, if `rule` can."""
        early = self.operations[index]
        if not isinstance(early, Launch) or len(early.outputs) != 1 or early.updates:
            return
        (value,) = early.writes
        readers = self._readers[value.slot]
        is_private = value.slot not in self._visible and self._writers[value.slot] == {index}
        if not (is_private and len(readers) == 1 and self._builder.is_whole(value)):
            return
        (reader,) = readers
        late = self.operations[reader]
        sources = {tensor.slot for tensor in early.reads}
        if reader <= index or not isinstance(late, Launch):
            return
        if any(index < writer < reader for slot in sources for writer in self._writers[slot]):
            return
        merged = rule(early, late, value) if _reads_only_whole(late, value) else None
        if merged is not None and self._fits(merged):
            self.operations[index] = None
            self.operations[reader] = replace(merged, label=_label(early.label, late.label))
            for slot in sources:
                self._readers[slot].discard(index)
                self._readers[slot].add(reader)

    def _fits(self, launch: Launch) -> bool:
        target = self._builder.target
        bound = {(tensor.region, tensor.dtype) for tensor in launch.writes}
        read = {(tensor.region, tensor.dtype) for tensor in launch.reads}
        # An input that is also an output may need a binding for its copy.
        if len(bound) + len(read) > min(target.max_bindings, _MAX_BINDINGS):
            return False
        formulas = [*launch.inputs.values(), *launch.tails.values()]
        # A broadcast tensor wraps around, which a window into it cannot follow.
        repeated = [n.tensor for f in formulas for n in leaves(f) if isinstance(n, Broadcast)]
        if any(tensor.nbytes > target.max_binding for tensor in repeated):
            return False
        if target.may_use_fxc and launch.joined_size > _MAX_INLINED:
            return False
        if any(costs.is_slow_to_compile(formula, target) for formula in formulas):
            # Beside other work a formula has up to 16 copies, and fewer where software f64 loops.
            copies = 1 if launch.elementwise else 4 if F64 in launch.types.values() else 16
            if copies * sum(map(costs.inlined_size, formulas)) > _MAX_INLINED:
                return False
        return sum(map(costs.additions, formulas)) <= MAX_COST // (1 if launch.elementwise else 4)


def _label(early: str, late: str) -> str:
    names = [*early.split("+"), *late.split("+")]
    return "+".join(names if len(names) <= 8 else [*names[:4], "...", *names[-3:]])


def _reads_only_whole(launch: Launch, value: Tensor) -> bool:
    """Whether each read of `value` is of all of it, at the index that is being computed."""
    for formula in (*launch.inputs.values(), *launch.tails.values()):
        if not reads_in_step(formula, value):
            return False
    return all(tensor.slot != value.slot for tensor in launch.updates.values())


def _replaced(formula: Formula, value: Tensor, new: Formula) -> Formula:
    return substituted(formula, lambda tensor: new if tensor.slot == value.slot else tensor)


def _into_head(early: Launch, late: Launch, value: Tensor) -> Launch | None:
    if not early.elementwise:
        return None
    names = {n for n, f in late.inputs.items() if any(t.slot == value.slot for t in tensors_in(f))}
    if not names or not names <= late.fusable or late.tails:
        return None
    inputs = {name: _replaced(f, value, early.inputs["x"]) for name, f in late.inputs.items()}
    return replace(late, inputs=inputs, work=early.work / 2 + late.work)


def _into_tail(early: Launch, late: Launch, value: Tensor) -> Launch | None:
    (name,) = early.outputs
    if not late.elementwise:
        return early.joined(late)
    if name not in early.fusable or early.elementwise:
        return None
    formula = _replaced(late.inputs["x"], value, early.tails.get(name) or Stored(value.dtype))
    outputs = {name: late.outputs["y"]}
    return replace(early, outputs=outputs, tails={name: formula}, work=early.work + late.work / 2)

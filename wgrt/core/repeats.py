"""Plans like calls of a trace once. A repeat gets the first one's operations on its own slots.

Calls of an elementwise kernel are alike even if their numbers differ.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from wgrt.core.arguments import PLANNED, key_of, replace_all
from wgrt.core.kernel import Kernel, numbers_are_operands
from wgrt.core.operands import as_scalar, class_of, find_scalars
from wgrt.core.work import plan_work
from wgrt.planning.builder import Builder
from wgrt.planning.formulas import Apply, Formula, Scalar, Strided, Table, nodes, with_tensor
from wgrt.planning.operations import Operation, Store, Task
from wgrt.planning.tensor import Tensor
from wgrt.planning.windows import Window

_MOST_KEPT = 1024
_IMMUTABLE = (float, int, str, type, type(...), np.generic, np.dtype)


class _Call:
    """Calls with equal `key`s differ only in their `slots` and `operands`."""

    __slots__ = ("_has_operands", "_slot_sizes", "is_repeatable", "key", "operands", "slots")

    def __init__(
        self,
        builder: Builder,
        kernel: Kernel,
        inputs: Sequence[Any],
        params: dict[str, Any],
        out: Any,
    ) -> None:
        self._slot_sizes, self._has_operands = builder.slot_sizes, numbers_are_operands(kernel)
        # Each with its place in order of appearance.
        self.slots: dict[int, int] = {}
        self.operands: list[float] = []
        # False if an argument is of a kind that could change.
        self.is_repeatable = True
        self.key = kernel, tuple(params), *map(self._key_of_whole, (*inputs, *params.values(), out))

    def _key_of_whole(self, argument: Any) -> Any:
        """A number inside an argument is no operand."""
        if self._has_operands and (like := class_of(argument)):
            self.operands.append(argument)
            return like
        return self._key_of(argument)

    def _key_of(self, value: Any) -> Any:
        kind = type(value)
        if kind is Tensor:
            number = self.slots.setdefault(value.slot, len(self.slots))
            return (
                kind,
                number,
                self._slot_sizes[value.slot],
                value.offset,
                value.shape,
                value.dtype,
            )
        if value is None:
            return None
        if kind is Window:
            return self._key_of(value.tensor), value.view
        if kind is tuple or kind is list:
            return kind, *map(self._key_of, value)
        if kind is slice:
            return kind, *map(self._key_of, (value.start, value.stop, value.step))
        if isinstance(value, _IMMUTABLE):
            return key_of(value, [])
        self.is_repeatable = False
        return None


class _Planned(NamedTuple):
    operations: list[Operation]
    results: Any
    # The slots of the call's tensors, and those that planning added.
    given: list[int]
    added: range
    # The scalar that each operand became, with the operand's place.
    operands: dict[Scalar, int]


class Repeats:
    """A repeat's operations wait for `catch_up`, so that a trace too long is refused quickly."""

    def __init__(self, builder: Builder) -> None:
        self._builder = builder
        self._planned: dict[Any, _Planned] = {}
        # Each with the slots in place of the first call's, and its operands.
        self._waiting: list[tuple[_Planned, dict[int, int], tuple[float, ...]]] = []

    def plan(self, kernel: Kernel, inputs: Sequence[Any], params: dict[str, Any], out: Any) -> Any:
        builder = self._builder
        call = _Call(builder, kernel, inputs, params, out)
        if call.is_repeatable and (planned := self._planned.get(call.key)):
            return self._repeat(planned, call)
        self.catch_up()
        first, first_slot = builder.mark()
        results = plan_work(kernel, builder, inputs, params, out)
        operations, added = builder.operations[first:], range(first_slot, len(builder.slot_sizes))
        if call.is_repeatable and (scalars := find_scalars(operations, call.operands)) is not None:
            if len(self._planned) >= _MOST_KEPT:
                self._planned.clear()
            self._planned[call.key] = _Planned(operations, results, [*call.slots], added, scalars)
        return results

    def catch_up(self) -> None:
        """Must come before anything else uses the builder's operations."""
        for planned, slots, operands in self._waiting:
            self._builder.operations += _operations_like(planned, slots, operands)
        self._waiting.clear()

    def _repeat(self, planned: _Planned, call: _Call) -> Any:
        builder, results = self._builder, planned.results
        slots = dict(zip(planned.given, call.slots, strict=True))
        for slot in planned.added:
            slots[slot] = builder.slot(builder.slot_sizes[slot])
        self._waiting.append((planned, slots, tuple(call.operands)))

        def move(result: Tensor | Window) -> Tensor | Window:
            return result.in_slot(
                slots[(result.tensor if isinstance(result, Window) else result).slot]
            )

        return replace_all(results, PLANNED, move)


def _operations_like(
    planned: _Planned, slots: dict[int, int], operands: Sequence[float]
) -> list[Operation]:
    def move(tensor: Tensor) -> Tensor:
        return tensor.in_slot(slots[tensor.slot])

    def copy(formula: Formula) -> Formula:
        """It shares no part with the first, or a fused shader would depend on what was alike."""
        done: dict[Formula, Formula] = {}
        for node in nodes(formula):
            new = node
            if isinstance(node, Tensor):
                new = move(node)
            elif isinstance(node, Apply):
                new = Apply(node.code, tuple(map(done.__getitem__, node.arguments)), node.dtype)
            elif isinstance(node, Scalar) and node in planned.operands:
                new = as_scalar(operands[planned.operands[node]], node.dtype)
            elif isinstance(node, Scalar):
                new = Scalar(node.value, node.dtype)
            elif isinstance(node, (Strided, Table)):
                new = with_tensor(node, move(node.tensor))
            done[node] = new
        return new

    return [
        each.with_formulas(copy)
        if isinstance(each, (Store, Task))
        else each.with_tensors(move, move)
        for each in planned.operations
    ]

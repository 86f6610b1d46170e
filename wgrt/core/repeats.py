"""Plans like calls of a trace once. A repeat gets the first one's operations on its own slots."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from wgrt.core.arguments import key_of, replace_all
from wgrt.core.kernel import Kernel
from wgrt.core.work import plan_work
from wgrt.planning.builder import Builder
from wgrt.planning.delivery import Results
from wgrt.planning.formulas import Formula, Scalar, nodes, rewrite
from wgrt.planning.operations import Operation, Store, Task
from wgrt.planning.tensor import Tensor

_MOST_KEPT = 1024
_IMMUTABLE = (float, int, str, type, type(...), np.generic, np.dtype)


class _Planned(NamedTuple):
    operations: list[Operation]
    results: Results
    # The slots of the call's tensors, and those that planning added.
    given: Sequence[int]
    added: range


class Repeats:
    def __init__(self, builder: Builder) -> None:
        self._builder = builder
        self._planned: dict[Any, _Planned] = {}

    def plan(
        self, kernel: Kernel, inputs: Sequence[Any], params: dict[str, Any], out: Results
    ) -> Results:
        builder = self._builder
        key: list[Any] = [kernel, len(inputs), tuple(params)]
        slots: dict[int, int] = {}
        if not self._describe((*inputs, *params.values(), out), key, slots):
            return plan_work(kernel, builder, inputs, params, out)
        if (planned := self._planned.get(likeness := tuple(key))) is not None:
            return self._repeat(planned, list(slots))
        first, first_slot = builder.mark()
        results = plan_work(kernel, builder, inputs, params, out)
        if len(self._planned) >= _MOST_KEPT:
            self._planned.clear()
        added = range(first_slot, len(builder.slot_sizes))
        self._planned[likeness] = _Planned(builder.operations[first:], results, list(slots), added)
        return results

    def _describe(self, values: Sequence[Any], key: list[Any], slots: dict[int, int]) -> bool:
        """Adds to `key` all that planning depends on, unless some of it could change."""
        for value in values:
            if type(value) is Tensor:
                number = slots.setdefault(value.slot, len(slots))
                extent = self._builder.slot_sizes[value.slot]
                key.append((Tensor, number, extent, value.offset, value.shape, value.dtype))
            elif value is None:
                key.append(None)
            elif isinstance(value, _IMMUTABLE):
                key.append(key_of(value, []))
            elif type(value) in (tuple, list):
                key.append((type(value), len(value)))
                if not self._describe(value, key, slots):
                    return False
            elif type(value) is slice:
                key.append(slice)
                if not self._describe((value.start, value.stop, value.step), key, slots):
                    return False
            else:
                return False
        return True

    def _repeat(self, planned: _Planned, given: list[int]) -> Results:
        builder = self._builder
        slots = dict(zip(planned.given, given, strict=True))
        for slot in planned.added:
            slots[slot] = builder.slot(builder.slot_sizes[slot])

        def move(tensor: Tensor) -> Tensor:
            return tensor.in_slot(slots[tensor.slot])

        for operation in planned.operations:
            builder.operations.append(_with_own_scalars(operation).with_tensors(move, move))
        results: Results = replace_all(planned.results, Tensor, move)
        return results


def _with_own_scalars(operation: Operation) -> Operation:
    """Fused steps would share the uniform of a shared scalar, so equal values would compile."""
    if isinstance(operation, (Store, Task)):
        for formula in operation.formulas:
            if Scalar in map(type, nodes(formula)):
                return operation.with_formulas(partial(rewrite, change=_copy_scalar))
    return operation


def _copy_scalar(node: Formula) -> Scalar | None:
    return Scalar(node.value, node.dtype) if isinstance(node, Scalar) else None

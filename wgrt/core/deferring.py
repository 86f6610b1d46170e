"""Puts off planning the repeated calls of a long trace, so that one too long is refused quickly.

Such a trace is a loop. Its calls are like earlier ones, and so have results like theirs.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from wgrt.core import arguments
from wgrt.core.arguments import Out
from wgrt.core.buffer import Buffer, layout_of
from wgrt.core.kernel import Kernel, operand_places
from wgrt.core.work import Work, plan_work
from wgrt.planning.builder import Builder
from wgrt.planning.delivery import Results, redirect, tensors_of
from wgrt.planning.operations import Operation
from wgrt.planning.tensor import Tensor

# A call that is put off costs a little more in all.
CALLS_PLANNED_AT_ONCE = 2000
_IMMUTABLE = (int, float, bool, str, type(None))


def likeness(work: Kernel, inputs: Sequence[Any], out: Out, params: dict[str, Any]) -> Any:
    """Equal for calls whose one result is alike. None for a call that is planned at once."""
    key: list[Any] = [work, *params]
    for place, value in enumerate((*inputs, out, *params.values())):
        if type(value) is Buffer:
            key.append(layout_of(value)[:2])
        elif place < len(inputs) and place in operand_places(work) and type(value) in (int, float):
            key.append(_kind_of_number(value))
        elif isinstance(value, _IMMUTABLE) or _is_plain_tuple(value):
            key.append(arguments.key_of(value, []))
        else:
            return None
    return tuple(key)


def _kind_of_number(value: Any) -> Any:
    """Operands of one kind give the same dtype, and fit the same dtypes."""
    return float if type(value) is float else (int, value < 0, max(value, ~value).bit_length())


def _is_plain_tuple(value: Any) -> bool:
    return type(value) is tuple and all(isinstance(item, _IMMUTABLE) for item in value)


@dataclass(eq=False, slots=True)
class Deferred:
    work: Work
    inputs: Sequence[Any]
    params: dict[str, Any]
    out: Results
    result: Tensor
    # Its place among the builder's operations.
    position: int

    def plan(self, builder: Builder) -> None:
        since = builder.mark()
        planned = plan_work(self.work, builder, self.inputs, self.params, self.out)
        if self.out is None:
            redirect(builder, tensors_of(planned), [self.result], since)


def plan_all(builder: Builder, calls: Sequence[Deferred]) -> None:
    """Puts the operations of `calls` at their places."""
    first = calls[0].position
    later: list[Operation] = builder.operations[first:]
    del builder.operations[first:]
    done = 0
    for call in calls:
        builder.operations += later[done : call.position - first]
        done = call.position - first
        call.plan(builder)
    builder.operations += later[done:]

"""Gives a plain call with new numbers the plan of a like call, with its uniforms filled in anew."""

from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any

from wgrt.core import operands
from wgrt.core.arguments import Arguments
from wgrt.core.work import Prepared
from wgrt.plan import Dispatch, Plan, Step, Variant
from wgrt.planning import recipes
from wgrt.planning.builder import Builder
from wgrt.planning.formulas import Formula, Scalar, rewrite
from wgrt.planning.lowering import lower
from wgrt.planning.operations import Operation, Store, Task


def take_numbers(name: str, arguments: Arguments) -> tuple[Any, list[Any]]:
    """A key that is equal for calls whose numbers are of the same classes, and those numbers."""
    (inputs, params, out), numbers = arguments.given, []

    def blank(value: Any) -> Any:
        kind = operands.class_of(value)
        if kind is None:
            return value
        numbers.append(value)
        return kind

    blanks = [blank(value) for value in inputs], {key: blank(params[key]) for key in params}
    # With the count, an argument that only looks like a blank finds no plan.
    return (len(numbers), Arguments(name, arguments.engine, *blanks, out).key), numbers


class Refill:
    """One call's plan, and where its numbers are in it."""

    def __init__(
        self, prepared: Prepared, builder: Builder, visible: Sequence[int], numbers: Sequence[Any]
    ) -> None:
        self._prepared, self._builder, self._visible = prepared, builder, visible
        places = operands.find_scalars(builder.operations, numbers) or {}
        # The scalar that each number became.
        self._scalars = sorted(places, key=places.__getitem__)

    @property
    def _operation(self) -> Store | Task:
        (only,) = self._builder.operations
        assert isinstance(only, Store | Task)
        return only

    @cached_property
    def _holes(self) -> recipes.Holes | None:
        """Found only for a second call, since that takes as long as planning."""
        if not self._scalars or not all(recipes.can_mark(each.dtype) for each in self._scalars):
            return None
        return recipes.find_holes(
            self._steps, self._operation, self._scalars, self._prepared.plan.steps
        )

    def with_numbers(self, numbers: Sequence[Any]) -> Prepared | None:
        """None if the call must be planned."""
        if self._holes is None:
            return None
        scalars = [
            operands.as_scalar(number, old.dtype)
            for number, old in zip(numbers, self._scalars, strict=True)
        ]
        old, values = self._prepared.plan, list(map(recipes.uniform_bytes, scalars))
        steps = [
            recipes.with_values(step, holes, values) if isinstance(step, Dispatch) else step
            for step, holes in zip(old.steps, self._holes, strict=True)
        ]
        replan = old.replan and partial(self._replan, scalars)
        plan = Plan(tuple(steps), old.reads, old.writes, old.temporaries, old.overwritten, replan)
        return Prepared(plan, (), self._prepared.returns)

    def _replan(self, scalars: Sequence[Scalar], avoided: frozenset[Variant]) -> Plan:
        changes: dict[Formula, Formula] = dict(zip(self._scalars, scalars, strict=True))
        plan = self._lower(self._operation.with_formulas(partial(rewrite, change=changes.get)))
        return plan if plan.replan is None else plan.replan(avoided)

    def _steps(self, operation: Operation) -> Sequence[Step]:
        return self._lower(operation).steps

    def _lower(self, operation: Operation) -> Plan:
        builder = Builder(self._builder.target)
        builder.slot_sizes += self._builder.slot_sizes
        builder.add(operation)
        return lower(builder, self._visible)

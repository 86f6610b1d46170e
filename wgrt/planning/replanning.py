"""Plans work a second time, in other variants, for a driver that has refused a shader.

That happens on the driver thread, long after the call. So it runs none of the user's code, and
keeps the first plan's slots.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeAlias

from wgrt.plan import Plan, Variant
from wgrt.planning.builder import Builder
from wgrt.planning.lowering import lower
from wgrt.planning.operations import Launch, Operation

# Adds some work's operations again, to a builder that already has the slots that they use.
Replay: TypeAlias = Callable[[Builder], object]


def has_variants(operations: Sequence[Operation]) -> bool:
    return any(isinstance(each, Launch) and each.variant is not None for each in operations)


def verbatim(*operations: Operation) -> Replay:
    return lambda builder: builder.operations.extend(operations)


def lower_replannable(builder: Builder, visible: Sequence[int], replay: Replay) -> Plan:
    """As `lower`, where `replay` repeats all of the builder's operations."""
    target, slot_sizes = builder.target, tuple(builder.slot_sizes)

    def replan(avoided: frozenset[Variant]) -> Plan:
        again = Builder(target, avoided)
        again.slot_sizes += slot_sizes
        replay(again)
        return lower(again, visible)

    plan = lower(builder, visible)
    return replace(plan, replan=replan) if has_variants(builder.operations) else plan

"""A store that others are being fused into.

Rewriting its formula for each of them would take time in the square of a chain's length. So the
replacements are only noted, with a running count of what they cost, and are all made at the end.
"""

import itertools
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from wgrt.planning import costs
from wgrt.planning.formulas import Apply, Formula, Leaf, Strided, Table, nodes, tensor_of
from wgrt.planning.operations import Store, join_labels
from wgrt.planning.target import Target
from wgrt.planning.tensor import Tensor


class Growth(NamedTuple):
    """What a chain becomes with `replacements`."""

    replacements: Mapping[Leaf, Formula]
    # Those that it does not have yet.
    new_nodes: list[Formula]
    # By slot.
    leaves: dict[int, tuple[Leaf, ...]]
    steps: int
    size: int


class Chain:
    __slots__ = (
        "_labels",
        "_leaves",
        "_nodes",
        "_replacements",
        "_size",
        "_steps",
        "_store",
        "_target",
    )

    def __init__(self, target: Target, store: Store) -> None:
        self._target, self._store = target, store
        self._labels = [store.label]
        self._replacements: list[tuple[Leaf, Formula]] = []
        self._nodes: set[Formula] = set()
        self._leaves: dict[int, tuple[Leaf, ...]] = {}
        self._steps = self._size = 0
        self._take(self._growth({}, nodes(store.formula)))

    @property
    def place(self) -> Tensor | Strided:
        return self._store.place

    def leaves_on(self, value: Tensor) -> Sequence[Leaf]:
        return self._leaves.get(value.slot, ())

    def try_growth(self, replacements: Mapping[Leaf, Formula]) -> Growth | None:
        """None if one shader could not store the result. Nothing changes until `grow`."""
        parts = {node: None for formula in replacements.values() for node in nodes(formula)}
        growth = self._growth(replacements, [node for node in parts if node not in self._nodes])
        leaves = list(itertools.chain.from_iterable(growth.leaves.values()))
        if not costs.fits_leaves(self._target, [leaves], 1):
            return None
        return growth if costs.is_small_enough(growth.steps, growth.size) else None

    def grow(self, growth: Growth, label: str) -> None:
        self._take(growth)
        self._labels.append(label)

    def as_store(self) -> Store:
        if self._replacements:
            # A later replacement is of a leaf inside an earlier one. Steps may be in several.
            done: dict[Formula, Formula] = {}
            for leaf, formula in reversed(self._replacements):
                done[leaf] = _with_done_parts(formula, done)
            formula = _with_done_parts(self._store.formula, done)
            self._store = Store(formula, self.place, join_labels(*reversed(self._labels)))
            self._replacements, self._labels = [], [self._store.label]
            self._nodes = set(nodes(formula))
        return self._store

    def _growth(self, replacements: Mapping[Leaf, Formula], new_nodes: list[Formula]) -> Growth:
        leaves, steps = self._leaves.copy(), self._steps
        for leaf in replacements:
            leaves.pop(tensor_of(leaf).slot, None)
        for node in new_nodes:
            if isinstance(node, Apply):
                steps += 1
            elif isinstance(node, (Tensor, Strided, Table)):
                slot = tensor_of(node).slot
                leaves[slot] = (*leaves.get(slot, ()), node)
        # Sizing means parsing the library, which one step alone does not need.
        size = 0
        if steps > 1:
            size = self._size if self._steps > 1 else costs.size_of_nodes(self._target, self._nodes)
            size += costs.size_of_nodes(self._target, new_nodes)
            size -= costs.size_of_nodes(self._target, replacements)
        return Growth(replacements, new_nodes, leaves, steps, size)

    def _take(self, growth: Growth) -> None:
        self._replacements += growth.replacements.items()
        self._nodes.difference_update(growth.replacements)
        self._nodes.update(growth.new_nodes)
        self._leaves, self._steps, self._size = growth.leaves, growth.steps, growth.size


def _with_done_parts(formula: Formula, done: dict[Formula, Formula]) -> Formula:
    for node in nodes(formula):
        if isinstance(node, Apply) and node not in done:
            arguments = tuple([done.get(each, each) for each in node.arguments])
            is_same = arguments == node.arguments
            done[node] = node if is_same else Apply(node.code, arguments, node.dtype)
    return done.get(formula, formula)

"""Cuts a store past the binding limit. It has no named axes, so its views say where to cut."""

import itertools
import math
from collections.abc import Iterator, Sequence

from wgrt.planning.builder import Builder
from wgrt.planning.formulas import (
    Formula,
    Leaf,
    Strided,
    Table,
    leaves,
    rewrite_leaves,
    substitute,
    tensor_of,
    view_of,
)
from wgrt.planning.operations import Place, place_in
from wgrt.planning.splitting import can_bind, half_of, narrow, too_small
from wgrt.planning.target import Target
from wgrt.planning.views import View
from wgrt.spec import Shape


def split_store(builder: Builder, formula: Formula, place: Place) -> None:
    """Adds the store in pieces, of which each can bind all that it spans."""
    target = builder.target
    shape: Shape = (place.size,)
    large: list[tuple[Place, View]] = []
    for leaf in dict.fromkeys([place, *leaves(formula)]):
        if isinstance(leaf, Table) or can_bind(target, tensor_of(narrow(target, leaf))):
            continue
        found = _on_one_shape(shape, [*(each for each, _ in large), leaf])
        if found is None:
            assert isinstance(leaf, Strided)
            return builder.store(substitute(formula, leaf, _unstack(builder, leaf)), place)
        shape, large = found

    def own_part(leaf: Leaf) -> Leaf:
        return leaf if isinstance(leaf, Table) else narrow(target, leaf)

    for box in _boxes(target, list(map(range, shape)), large):
        view = View.of(shape).select(box)
        piece = rewrite_leaves(view_of(formula, view), own_part)
        builder.store(piece, narrow(target, place_in(place, view)))
    return None


def _on_one_shape(
    shape: Shape, own: Sequence[Place]
) -> tuple[Shape, list[tuple[Place, View]]] | None:
    """A shape that has the axes of `shape` and of each leaf's view, and those views in it."""
    stacks = [leaf.views if isinstance(leaf, Strided) else (View.of(shape),) for leaf in own]
    shapes = [shape, *(views[0].shape for views in stacks)]
    sizes = sorted({math.prod(each[n:]) for each in shapes for n in range(len(each) + 1)})
    if any(outer % inner for inner, outer in itertools.pairwise(sizes)):
        return None
    shape = tuple(outer // inner for inner, outer in itertools.pairwise(sizes))[::-1]
    views = [
        view for first, *rest in stacks if not rest and (view := View.of(shape).through(first))
    ]
    return (shape, list(zip(own, views, strict=True))) if len(views) == len(own) else None


def _unstack(builder: Builder, leaf: Strided) -> Formula:
    """`leaf` with one view fewer, on a copy."""
    *outer, last = leaf.views
    formula: Formula = builder.evaluate(Strided(leaf.tensor, (last,)), [last.size])
    for view in reversed(outer):
        formula = view_of(formula, view)
    return formula


def _boxes(
    target: Target, box: list[range], large: Sequence[tuple[Place, View]]
) -> Iterator[list[range]]:
    """Halves `box` along whichever axis spreads a leaf most, until each can be bound."""
    parts = [Strided(tensor_of(leaf), (view.select(box),)) for leaf, view in large]
    widest = max(parts, key=lambda part: len(part.span) * part.dtype.itemsize, default=None)
    if widest is None or all(can_bind(target, tensor_of(narrow(target, part))) for part in parts):
        yield box
        return
    spreads = [(len(axis.inside) - 1) * abs(axis.stride) for axis in widest.views[0].axes]
    if max(spreads) <= 0:
        raise too_small(target)
    index = spreads.index(max(spreads))
    middle = half_of(len(box[index]), target)
    for half in (box[index][:middle], box[index][middle:]):
        yield from _boxes(target, [*box[:index], half, *box[index + 1 :]], large)

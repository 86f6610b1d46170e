"""Rewrites a store to the inside of a grid, such as `u[1:-1, 1:-1] += ...`, as one to whole rows.

Counted along the inside, each element needs its own address, and quads straddle those in memory.
Counted along memory, a shifted view is a plain offset, quads are stored whole, and only a mask
needs to know the rows. What lies between them is stored back as it was.
"""

import itertools

from wgrt.dtypes import BOOL, F16, F32, TRAITS, DType, bits_of
from wgrt.planning.builder import Builder
from wgrt.planning.formulas import (
    Apply,
    Code,
    Formula,
    Index,
    Leaf,
    Scalar,
    Strided,
    Views,
    as_bits,
    has_loops,
    leaves,
    nodes,
    rewrite_leaves,
    select,
)
from wgrt.planning.operations import Store
from wgrt.planning.pixels import is_pixel
from wgrt.planning.splitting import can_bind
from wgrt.planning.tensor import Tensor
from wgrt.planning.views import View
from wgrt.spec import round_up

# The share of the rows that must be stored to.
_LEAST_DENSITY = 0.75
# The dtypes whose carriers could change the bits of what is only stored back: from bits, and to.
_CODINGS = {
    F32: ("bitcast<f32>({})", "bitcast<u32>({})"),
    **{dtype: (TRAITS[dtype].decode, TRAITS[dtype].encode) for dtype in (F16, BOOL)},
}


def over_whole_rows(builder: Builder, store: Store) -> Store | None:
    """The same store, if it is of that kind and would gain."""
    formula, place = store.formula, store.place
    if not isinstance(place, Strided) or not _is_stencil(formula, place):
        return None
    # Reading the old values only for this would cost more than it gains.
    if place not in leaves(formula):
        return None
    (view,), itemsize = place.views, place.dtype.itemsize
    start = place.tensor.offset + view.offset * itemsize
    room = builder.slot_sizes[place.tensor.slot] - start
    if start % itemsize or room % itemsize:
        return None
    lead = start // itemsize % 4
    count = round_up(lead + len(view.span()), 4)
    bits = bits_of(itemsize) if place.dtype in _CODINGS else place.dtype
    size = min(count, lead + room // itemsize)
    rows = Tensor(place.tensor.slot, start - lead * itemsize, (size,), bits)
    if not all(can_bind(builder.target, tensor) for tensor in (rows, *store.reads)):
        return None
    old = Strided(rows, (View.of((count,)),))
    decode, encode = _CODINGS.get(place.dtype, (None, None))
    own = _convert(old, decode, place.dtype)

    def along_memory(leaf: Leaf) -> Formula:
        assert isinstance(leaf, Strided)
        first = leaf.views[0].offset - lead
        run = View.of((leaf.tensor.size,)).select([range(first, first + count)])
        return own if leaf == place else Strided(leaf.tensor, (run,))

    new = _convert(rewrite_leaves(formula, along_memory), encode, bits)
    return Store(select(Index(_inside(view, lead, count), BOOL), new, old), old, store.label)


def _is_stencil(formula: Formula, place: Strided) -> bool:
    """Whether `place` is most of a grid, and `formula` computes from shifted views like it."""
    axes = place.views[0].axes
    if len(axes) < 2 or axes[-1].stride != 1 or place.size < _LEAST_DENSITY * len(place.span):
        return False
    for outer, inner in zip(reversed(axes[:-1]), reversed(axes), strict=False):
        if outer.stride < inner.length * inner.stride or outer.stride % inner.stride:
            return False
    for node in nodes(formula):
        is_shifted = isinstance(node, Strided) and [view.axes for view in node.views] == [axes]
        if is_pixel(node.dtype) or not (is_shifted or isinstance(node, Apply | Scalar)):
            return False
    return not has_loops(formula) and as_bits(formula) is None


def _inside(view: View, lead: int, count: int) -> Views:
    """Their mask holds the elements of `view`, among `count` that start `lead` before its first."""
    pitches = [outer.stride // inner.stride for outer, inner in itertools.pairwise(view.axes)]
    # With a row to spare, for the rest of the last quad.
    box = [range(view.shape[0] + 1), *map(range, pitches)]
    if lead + view.shape[-1] <= pitches[-1]:
        box[-1] = range(-lead, pitches[-1] - lead)
        return (View.of(view.shape).select(box),)
    grid = View.of(view.shape).select(box)
    return View.of((grid.size,)).select([range(-lead, count - lead)]), grid


def _convert(formula: Formula, coding: str | None, dtype: DType) -> Formula:
    if coding is None:
        return formula
    return Apply(Code(coding.replace("{}", "{0}"), is_inner=True), (formula,), dtype)

"""Cuts work whose tensors are past the device's binding limit into blocks that can be bound whole.

Nothing else knows that limit. A planner names its axes, and says which part of each operand a
block of them needs. It is then called for each block, as if that were all of the work.
"""

import itertools
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeAlias

from wgrt.dtypes import DType
from wgrt.errors import LimitError
from wgrt.plan import PADDING, Region
from wgrt.planning.builder import Builder
from wgrt.planning.casts import cast
from wgrt.planning.formulas import (
    Formula,
    Leaf,
    Strided,
    Table,
    leaves,
    nodes,
    rewrite_leaves,
    tensor_of,
    view_of,
)
from wgrt.planning.operations import Output, Place, Store, place_in
from wgrt.planning.pixels import is_pixel
from wgrt.planning.target import Target
from wgrt.planning.tensor import Tensor
from wgrt.planning.views import View
from wgrt.spec import Shape, ceil_div, round_up

Lengths: TypeAlias = Mapping[str, int]
Block: TypeAlias = Mapping[str, range]


def quad_bytes(dtype: DType) -> int:
    """Shaders may touch a tensor up to a multiple of this."""
    return 16 if is_pixel(dtype) else 4 * dtype.itemsize


def bound_region(tensor: Tensor) -> Region:
    nbytes = round_up(max(tensor.nbytes, 1), quad_bytes(tensor.dtype))
    return Region(tensor.slot, tensor.offset, tensor.offset + nbytes)


def can_bind(target: Target, tensor: Tensor) -> bool:
    return tensor.offset % target.alignment + bound_region(tensor).nbytes <= target.max_binding


def capacity(target: Target) -> int:
    """The most bytes of a new tensor that can be bound."""
    return target.max_binding // PADDING * PADDING


def longest_run(target: Target, *formulas: Formula) -> int:
    """How many neighbouring elements of `formulas` one block can have, wherever they start."""
    widest = max(node.dtype.itemsize for formula in formulas for node in nodes(formula))
    return (capacity(target) - target.alignment) // widest


@dataclass(frozen=True)
class Footprint:
    """An operand's shape, and the axes of the work that it grows with, the best to cut first.

    Without `box` those are its own axes, with None for any that is never cut.
    """

    shape: Shape
    axes: Sequence[str | None]
    # The ranges that a block needs. They are cut back to the shape, but never to nothing.
    box: Callable[[Block], Sequence[range]] | None = None
    # The size of an element in any copy that the planner makes of it.
    itemsize: int = 1

    def ranges(self, block: Block) -> list[range]:
        return [
            range(min(max(wanted.start, 0), n - 1), max(min(wanted.stop, n), 1))
            for wanted, n in zip(self._wanted(block), self.shape, strict=True)
        ]

    def longest_box(self, steps: Lengths) -> Shape:
        wanted = self._wanted({name: range(step) for name, step in steps.items()})
        return tuple(map(min, map(len, wanted), self.shape))

    def _wanted(self, block: Block) -> Sequence[range]:
        if self.box is not None:
            return self.box(block)
        pairs = zip(self.axes, self.shape, strict=True)
        return [range(length) if name is None else block[name] for name, length in pairs]


class Part(NamedTuple):
    """What a block gets of an input: the ranges, and a formula that has them contiguous."""

    formula: Formula
    box: Sequence[range]

    @property
    def shape(self) -> Shape:
        return tuple(map(len, self.box))


class Scratch(NamedTuple):
    """A tensor that the planner makes for a block: the axes that it grows with, and its bytes."""

    axes: Sequence[str | None]
    nbytes: Callable[[Lengths], int]


class Sum(NamedTuple):
    """Axes that the output lacks. The results of their blocks have `dtype`, and are combined."""

    axes: Sequence[str]
    dtype: DType
    combine: Callable[[Formula, Formula], Formula]


def split(
    builder: Builder,
    compute: Callable[..., None],
    lengths: Lengths,
    output: tuple[Output, Footprint],
    inputs: Mapping[str, tuple[Formula, Footprint]],
    *,
    summed: Sum | None = None,
    scratch: Sequence[Scratch] = (),
    least: Lengths | None = None,
    most: Lengths | None = None,
) -> None:
    """Calls `compute(block, output, **inputs)` for each block, with a `Part` of each input.

    An axis is cut below its `least` length only as a last resort, and always down to its `most`.
    """
    target, (whole, footprint) = builder.target, output
    operands = [([whole.place, *leaves(whole.tail)], footprint)]
    operands += [(leaves(formula), own) for formula, own in inputs.values()]
    needs = [*(_need(*operand) for operand in operands), *scratch]
    steps = {**lengths, **(most or {})}
    is_bindable = all(can_bind(target, tensor_of(leaf)) for own, _ in operands for leaf in own)
    if steps == lengths and is_bindable and all(n.nbytes(steps) <= capacity(target) for n in needs):
        parts = {name: Part(f, list(map(range, own.shape))) for name, (f, own) in inputs.items()}
        return compute({name: range(n) for name, n in lengths.items()}, whole, **parts)
    # A block may go through memory of its own, before the tail.
    needs.append(_need([], replace(footprint, itemsize=(summed or whole).dtype.itemsize)))
    steps = _fitting_steps(target, steps, needs, least or {})

    def run(block: Block, part: Output) -> None:
        parts = {name: _block_of(builder, f, own, block) for name, (f, own) in inputs.items()}
        compute(block, part, **parts)

    def total(blocks: Sequence[Block], size: int) -> Formula:
        """By halves, which is as accurate as the sums inside the blocks."""
        assert summed is not None
        halves = []
        for half in (blocks[: len(blocks) // 2], blocks[len(blocks) // 2 :]):
            halves.append(result := builder.new([size], summed.dtype))
            if len(half) == 1:
                run(half[0], Output.to(result))
            else:
                builder.store(total(half, size), result)
        return summed.combine(*halves)

    summed_axes = summed.axes if summed else ()
    terms = list(_blocks(summed_axes, lengths, steps))
    for block in _blocks([name for name in lengths if name not in summed_axes], lengths, steps):
        blocks = [{**block, **term} for term in terms]
        part = whole.part(View.of(footprint.shape).select(footprint.ranges(blocks[0])))
        if len(blocks) > 1:
            builder.fill(part, cast(total(blocks, part.place.size), part.dtype))
        elif isinstance(part.place, Tensor):
            run(blocks[0], Output(part.place, _bindable(builder, part.tail)))
        else:
            run(blocks[0], Output.to(results := builder.new([part.place.size], part.dtype)))
            builder.fill(part, results)
    return None


def _need(own: Sequence[Leaf], footprint: Footprint) -> Scratch:
    sizes = (leaf.dtype.itemsize for leaf in own if not isinstance(leaf, Table))
    itemsize = max(footprint.itemsize, *sizes, 1)
    return Scratch(footprint.axes, lambda steps: math.prod(footprint.longest_box(steps)) * itemsize)


def _fitting_steps(
    target: Target, steps: Lengths, needs: Sequence[Scratch], least: Lengths
) -> dict[str, int]:
    # A block may start anywhere, and its binding only at an aligned offset before that.
    limit, steps = capacity(target) - target.alignment, dict(steps)
    while need := next((need for need in needs if need.nbytes(steps) > limit), None):
        axes = [name for name in need.axes if name is not None and steps[name] > 1]
        if not axes:
            raise _too_small(target)
        roomy = (name for name in axes if steps[name] > least.get(name, 1))
        name = next(roomy, max(axes, key=steps.__getitem__))
        steps[name] = _half(steps[name], target)
    return steps


def _half(length: int, target: Target) -> int:
    """Round numbers keep blocks aligned, which saves copies, and keep their quads whole."""
    half = ceil_div(length, 2)
    return round_up(half, next(n for n in (target.alignment, 16, 4, 1) if half >= 4 * n or n == 1))


def _blocks(names: Sequence[str], lengths: Lengths, steps: Lengths) -> Iterator[Block]:
    def cuts(length: int, step: int) -> list[range]:
        return [range(start, min(start + step, length)) for start in range(0, length, step)]

    for ranges in itertools.product(*(cuts(lengths[name], steps[name]) for name in names)):
        yield dict(zip(names, ranges, strict=True))


def _block_of(builder: Builder, formula: Formula, footprint: Footprint, block: Block) -> Part:
    box = footprint.ranges(block)
    return Part(_bindable(builder, view_of(formula, View.of(footprint.shape).select(box))), box)


def _bindable(builder: Builder, formula: Formula) -> Formula:
    """With a copy in place of each leaf that is spread too thin to be bound."""

    def change(leaf: Leaf) -> Formula:
        leaf = narrow(builder.target, leaf)
        if isinstance(leaf, Strided) and not can_bind(builder.target, leaf.tensor):
            return builder.evaluate(leaf, leaf.views[0].shape)
        return leaf

    return rewrite_leaves(formula, change)


def narrow(target: Target, leaf: Leaf) -> Leaf:
    """If its tensor is past the limit: `leaf` on only the part of it that it reads."""
    if not isinstance(leaf, Strided) or can_bind(target, leaf.tensor):
        return leaf
    *outer, last = leaf.views
    span, unit = leaf.span or range(1), target.alignment
    first = span.start - span.start % (unit // math.gcd(unit, leaf.dtype.itemsize))
    views = (*outer, replace(last, offset=last.offset - first))
    return Strided(leaf.tensor.part(first, span.stop - first), views)


def pieces(target: Target, store: Store) -> Iterator[Store]:
    """Halves `store` until all that each piece spans can be bound. This copies nothing."""
    whole = [store.place, *leaves(store.formula)]
    if all(can_bind(target, tensor_of(leaf)) for leaf in whole):
        yield store
        return
    # The cuts follow the axes of the view that has most to gain by them.
    strided = [leaf for leaf in whole if isinstance(leaf, Strided)]
    widest = max(strided, key=lambda leaf: _excess(target, [leaf]), default=None)
    is_flat = widest is None or not _excess(target, [widest])
    view = View.of((store.place.size,) if widest is None or is_flat else widest.views[0].shape)
    if not _excess(target, whole):
        yield _narrow_store(target, store.formula, store.place, store.label)
        return
    cuts = []
    for index, length in enumerate(view.shape):
        if length > 1:
            middle, box = _half(length, target), list(map(range, view.shape))
            sides = (range(middle), range(middle, length))
            cuts.append([view.select([*box[:index], side, *box[index + 1 :]]) for side in sides])
    if not cuts:
        raise _too_small(target)

    def excess_after(halves: list[View]) -> int:
        return _excess(
            target, [each for leaf in whole for each in leaves(view_of(leaf, halves[0]))]
        )

    for half in min(cuts, key=excess_after):
        piece = Store(view_of(store.formula, half), place_in(store.place, half), store.label)
        yield from pieces(target, piece)


def _narrow_store(target: Target, formula: Formula, place: Place, label: str) -> Store:
    narrowed = narrow(target, place)
    assert not isinstance(narrowed, Table)
    return Store(rewrite_leaves(formula, lambda leaf: narrow(target, leaf)), narrowed, label)


def _excess(target: Target, own: Sequence[Leaf]) -> int:
    tensors = (tensor_of(narrow(target, leaf)) for leaf in own)
    return sum(tensor.nbytes for tensor in tensors if not can_bind(target, tensor))


def _too_small(target: Target) -> LimitError:
    return LimitError(
        f"the device's max-storage-buffer-binding-size of {target.max_binding:,} bytes is too small"
    )

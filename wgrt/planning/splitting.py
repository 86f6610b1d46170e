"""Cuts work whose tensors are past the device's binding limit into blocks that can be bound whole.

A planner names its axes, and says which part of each operand a block of them needs. It is then
called for each block, as if that were all of the work. Others may ask what fits, but never cut.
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
    Index,
    Leaf,
    Strided,
    Table,
    leaves,
    nodes,
    rewrite,
    tensor_of,
    view_of,
)
from wgrt.planning.operations import Output, Place, place_in
from wgrt.planning.pixels import is_pixel
from wgrt.planning.target import Target
from wgrt.planning.tensor import Tensor
from wgrt.planning.views import View
from wgrt.spec import Shape, ceil_div, round_up

Lengths: TypeAlias = Mapping[str, int]
Block: TypeAlias = Mapping[str, range]
_WIDEST_ELEMENT = 16


def quad_bytes(dtype: DType) -> int:
    """Shaders may touch a tensor up to a multiple of this."""
    return 16 if is_pixel(dtype) else 4 * dtype.itemsize


def _bound_bytes(tensor: Tensor) -> int:
    return round_up(tensor.nbytes or 1, quad_bytes(tensor.dtype))


def bound_region(tensor: Tensor) -> Region:
    return Region(tensor.slot, tensor.offset, tensor.offset + _bound_bytes(tensor))


def can_bind(target: Target, tensor: Tensor) -> bool:
    return tensor.offset % target.alignment + _bound_bytes(tensor) <= target.max_binding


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

    def in_memory(self, builder: Builder) -> Tensor:
        """For shaders that read whole words. A block of parts of rows is copied."""
        formula = self.formula
        return formula if isinstance(formula, Tensor) else builder.evaluate(formula, self.shape)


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
    steps, room = {**lengths, **(most or {})}, capacity(target)
    if (
        steps == lengths
        and all(_fits_whole(target, *operand, steps) for operand in operands)
        and all(need.nbytes(steps) <= room for need in scratch)
    ):
        parts = {name: Part(f, list(map(range, own.shape))) for name, (f, own) in inputs.items()}
        return compute({name: range(n) for name, n in lengths.items()}, whole, **parts)
    needs = [*(_need(*operand) for operand in operands), *scratch]
    # A block may go through memory of its own, before the tail.
    needs.append(_need([], replace(footprint, itemsize=(summed or whole).dtype.itemsize)))
    steps = _fitting_steps(target, steps, needs, least or {})

    slicer = _Slicer(builder)

    def run(block: Block, part: Output) -> None:
        parts = {name: slicer.part(f, own, block) for name, (f, own) in inputs.items()}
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
        tail, box = slicer.part(whole.tail, footprint, blocks[0])
        part = Output(place_in(whole.place, View.of(footprint.shape).select(box)), tail)
        if len(blocks) > 1:
            builder.fill(part, cast(total(blocks, part.place.size), part.dtype))
        elif isinstance(part.place, Tensor):
            run(blocks[0], part)
        else:
            run(blocks[0], Output.to(results := builder.new([part.place.size], part.dtype)))
            builder.fill(part, results)
    return None


def blocks_of(
    builder: Builder,
    lengths: Lengths,
    inputs: Mapping[str, tuple[Formula, Footprint]],
) -> Iterator[tuple[Block, dict[str, Part]]]:
    """For work that has no output to cut: each block in row order, with a `Part` of each input."""
    target, operands = builder.target, [(leaves(each), own) for each, own in inputs.values()]
    steps = lengths
    if not all(_fits_whole(target, *operand, lengths) for operand in operands):
        steps = _fitting_steps(target, lengths, [_need(*operand) for operand in operands], {})
    slicer = _Slicer(builder)
    for block in _blocks(list(lengths), lengths, steps):
        yield block, {name: slicer.part(each, own, block) for name, (each, own) in inputs.items()}


def stretches(target: Target, tensor: Tensor, reach: range) -> Iterator[tuple[int, Tensor]]:
    """Parts that can be bound and cover the elements in `reach`, each with the index of its first.

    They start on aligned offsets, perhaps before `tensor`, which starts on a whole element.
    """
    itemsize = tensor.dtype.itemsize
    if can_bind(target, tensor):
        reach = range(tensor.size)
    skip = (tensor.offset + reach.start * itemsize) % target.alignment // itemsize
    most = capacity(target) // target.alignment * target.alignment // itemsize
    if not most:
        raise too_small(target)
    for first in range(reach.start - skip, reach.stop, most):
        yield first, tensor.part(first, min(most, reach.stop - first))


def _fits_whole(target: Target, own: Sequence[Leaf], footprint: Footprint, steps: Lengths) -> bool:
    for leaf in own:
        if not can_bind(target, tensor_of(leaf)):
            return False
    at_most = math.prod(footprint.shape) * max(footprint.itemsize, _WIDEST_ELEMENT)
    return at_most <= capacity(target) or _need(own, footprint).nbytes(steps) <= capacity(target)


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
            raise too_small(target)
        roomy = (name for name in axes if steps[name] > least.get(name, 1))
        name = next(roomy, max(axes, key=steps.__getitem__))
        steps[name] = half_of(steps[name], target)
    return steps


def half_of(length: int, target: Target) -> int:
    """Round numbers keep blocks aligned, which saves copies, and keep their quads whole."""
    half = ceil_div(length, 2)
    return round_up(half, next(n for n in (target.alignment, 16, 4, 1) if half >= 4 * n or n == 1))


def _blocks(names: Sequence[str], lengths: Lengths, steps: Lengths) -> Iterator[Block]:
    def cuts(length: int, step: int) -> list[range]:
        return [range(start, min(start + step, length)) for start in range(0, length, step)]

    for ranges in itertools.product(*(cuts(lengths[name], steps[name]) for name in names)):
        yield dict(zip(names, ranges, strict=True))


class _Slicer:
    """Gives blocks their parts of formulas, with a copy of each leaf that is spread too thin."""

    def __init__(self, builder: Builder) -> None:
        self._builder = builder
        self._in_order: dict[Leaf, Tensor] = {}

    def part(self, formula: Formula, footprint: Footprint, block: Block) -> Part:
        box = footprint.ranges(block)
        view = View.of(footprint.shape).select(box)

        def change(node: Formula) -> Formula | None:
            if isinstance(node, Tensor | Strided):
                return self._leaf(node, view)
            return view_of(node, view) if isinstance(node, Index) else None

        return Part(rewrite(formula, change), box)

    def _leaf(self, whole: Place, view: View) -> Place:
        builder = self._builder
        leaf = narrow(builder.target, place_in(self._in_order.get(whole, whole), view))
        if isinstance(leaf, Tensor) or can_bind(builder.target, leaf.tensor):
            return leaf
        if len(leaf.views) == 1:
            return builder.evaluate(leaf, [leaf.size])
        # The block cuts across the leaf's own axes, so all of it is put in order, once.
        self._in_order[whole] = builder.evaluate(whole, [whole.size])
        return self._leaf(whole, view)


def narrow(target: Target, leaf: Place) -> Place:
    """If its tensor is past the limit: `leaf` on only the part of it that it reads."""
    if isinstance(leaf, Tensor) or can_bind(target, leaf.tensor):
        return leaf
    *outer, last = leaf.views
    span, unit = leaf.span or range(1), target.alignment
    first = span.start - span.start % (unit // math.gcd(unit, leaf.dtype.itemsize))
    views = (*outer, replace(last, offset=last.offset - first))
    return Strided(leaf.tensor.part(first, span.stop - first), views)


def too_small(target: Target) -> LimitError:
    return LimitError(
        f"the device's max-storage-buffer-binding-size of {target.max_binding:,} bytes is too small"
    )

"""Formulas: a value for each index, which shaders compute where they would otherwise load."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from wgrt.dtypes import BOOL, U32, DType, bits_of
from wgrt.planning.tensor import Tensor
from wgrt.planning.views import View
from wgrt.spec import Array, Shape

# An index goes through each in turn. There is more than one only where they do not compose.
Views: TypeAlias = tuple[View, ...]


@dataclass(frozen=True, slots=True)
class Strided:
    """A tensor's elements at the addresses of `views`. In their padding it has any value."""

    tensor: Tensor
    views: Views

    @property
    def dtype(self) -> DType:
        return self.tensor.dtype

    @property
    def size(self) -> int:
        return self.views[0].size

    @property
    def span(self) -> range:
        """A range of the tensor that holds all that is read."""
        indexes = range(self.size)
        for view in self.views:
            indexes = view.span(indexes)
        return indexes


@dataclass(frozen=True, slots=True)
class Index:
    """As u32, the address that `views` give. As bool, whether they give one."""

    views: Views
    dtype: DType = U32


@dataclass(slots=True, eq=False)
class Scalar:
    """One value at every index. It travels as a uniform, so a new value compiles nothing."""

    value: np.generic | Array
    dtype: DType
    # The very object that a call was given, if this is that number in `dtype`.
    operand: object = None


@dataclass(frozen=True, slots=True)
class Table:
    """A tensor that a function reads where it likes, with `entry_NAME(at)`. Its value is NAME."""

    tensor: Tensor
    # If the tensor is only a part of the table: where it starts. Other entries are then zero.
    first: int | None = None

    @property
    def dtype(self) -> DType:
        return self.tensor.dtype


@dataclass(frozen=True, slots=True)
class Argument:
    """A value that a shader hands to the formula, such as the result that it is storing."""

    dtype: DType
    place: int = 0


class Code(NamedTuple):
    """A WGSL expression with `{0}`, `{1}`... for its arguments."""

    expression: str
    # The files that it calls besides those of `math/`, which may name its arguments too.
    files: tuple[str, ...] = ()
    is_cast: bool = False
    # Whether it is inside a kernel, so that it need not be rounded as if it had been stored.
    is_inner: bool = False
    # Functions that a user wrote.
    definitions: str = ""
    has_loops: bool = False
    loops_follow_data: bool = False
    # Whether some operands take a loop of the library through scores of turns.
    has_long_loop: bool = False


@dataclass(slots=True, eq=False)
class Apply:
    """One step, whose result is rounded or wrapped to `dtype`."""

    code: Code
    arguments: "tuple[Formula, ...]"
    dtype: DType
    # Everything below this, once `nodes` has been asked. Most steps of a chain never are.
    parts: "tuple[Formula, ...] | None" = field(default=None, init=False, repr=False)


# A plain tensor is read at the index itself.
Formula: TypeAlias = Tensor | Strided | Index | Scalar | Table | Argument | Apply
# What reads memory.
Leaf: TypeAlias = Tensor | Strided | Table
_LEAVES = (Tensor, Strided, Table)

_SELECT = Code("select({2}, {1}, {0} != 0u)")


def scalar(value: Any, dtype: DType) -> Scalar:
    return Scalar(dtype.type(value), dtype)


def select(condition: Formula, if_true: Formula, if_false: Formula) -> Apply:
    return Apply(_SELECT, (condition, if_true, if_false), if_true.dtype)


def nodes(formula: Formula) -> list[Formula]:
    """Each distinct part of `formula`, arguments before what uses them."""
    if not isinstance(formula, Apply):
        return [formula]
    if formula.parts is None:
        formula.parts = _parts_below(formula)
    return [*formula.parts, formula]


def _parts_below(top: Apply) -> tuple[Formula, ...]:
    parts: dict[Formula, None] = {}
    path = [(top, iter(top.arguments))]
    while path:
        for argument in path[-1][1]:
            if isinstance(argument, Apply) and argument not in parts:
                path.append((argument, iter(argument.arguments)))
                break
            parts[argument] = None
        else:
            parts[path.pop()[0]] = None
    del parts[top]
    return tuple(parts)


def steps_in(formula: Formula) -> list[Apply]:
    return [node for node in nodes(formula) if type(node) is Apply]


def has_loops(formula: Formula) -> bool:
    return any(step.code.has_loops or step.code.has_long_loop for step in steps_in(formula))


def only_views(formula: Formula) -> bool:
    """Whether it is made of views, padding and casts, which are cheap to compute many times."""
    return all(
        step.code.is_cast or (step.code is _SELECT and isinstance(step.arguments[0], Index))
        for step in steps_in(formula)
    )


def leaves(formula: Formula) -> list[Leaf]:
    if isinstance(formula, Tensor):
        return [formula]
    return [node for node in nodes(formula) if isinstance(node, _LEAVES)]


def tensor_of(leaf: Leaf) -> Tensor:
    return leaf if isinstance(leaf, Tensor) else leaf.tensor


def tensors_in(formula: Formula) -> list[Tensor]:
    if isinstance(formula, Tensor):
        return [formula]
    return [
        node if isinstance(node, Tensor) else node.tensor
        for node in nodes(formula)
        if isinstance(node, _LEAVES)
    ]


def with_tensor(leaf: Leaf, tensor: Tensor) -> Leaf:
    if isinstance(leaf, Tensor):
        return tensor
    return Strided(tensor, leaf.views) if isinstance(leaf, Strided) else Table(tensor, leaf.first)


def rewrite(formula: Formula, change: Callable[[Formula], Formula | None]) -> Formula:
    """`formula` with each part replaced for which `change` gives another."""
    if not isinstance(formula, Apply):
        return change(formula) or formula
    done: dict[Formula, Formula] = {}
    for node in nodes(formula):
        new = change(node)
        if new is None and isinstance(node, Apply):
            arguments = tuple(map(done.__getitem__, node.arguments))
            new = None if arguments == node.arguments else Apply(node.code, arguments, node.dtype)
        done[node] = node if new is None else new
    return done[formula]


def substitute(formula: Formula, old: Formula, new: Formula) -> Formula:
    return rewrite(formula, lambda node: new if node == old else None)


def rewrite_leaves(formula: Formula, change: Callable[[Leaf], Formula | None]) -> Formula:
    return rewrite(formula, lambda node: change(node) if isinstance(node, _LEAVES) else None)


def relocate(formula: Formula, change: Callable[[Tensor], Tensor]) -> Formula:
    def move(node: Formula) -> Formula | None:
        if isinstance(node, Tensor):
            return change(node)
        return with_tensor(node, change(node.tensor)) if isinstance(node, _LEAVES) else None

    return rewrite(formula, move)


def view_of(formula: Formula, view: View) -> Formula:
    """`formula` at the addresses of `view`, which is pushed down to its leaves.

    In the view's padding it has any value: see `pad`.
    """
    view = view.simplify()

    def change(node: Formula) -> Formula | None:
        if isinstance(node, Tensor):
            return _leaf_at(node, (view,))
        if isinstance(node, Strided):
            return _leaf_at(node.tensor, _before(view, node.views))
        if isinstance(node, Index):
            return Index(_before(view, node.views), node.dtype)
        return None

    return rewrite(formula, change)


def pad(formula: Formula, view: View, fill: Formula) -> Formula:
    """As `view_of`, with `fill` in the padding."""
    if view.is_empty:
        return fill
    values = view_of(formula, view)
    return select(Index((view.simplify(),), BOOL), values, fill) if view.is_masked else values


def broadcast(tensor: Tensor, shape: Shape) -> Formula:
    if tensor.shape == shape or 0 in shape:
        return tensor
    return _leaf_at(tensor, (_broadcast_view(tensor.shape, shape),))


@lru_cache(256)
def _broadcast_view(old: Shape, new: Shape) -> View:
    return View.of(old).broadcast(new).simplify()


def _before(view: View, views: Views) -> Views:
    composed = view.through(views[0])
    if composed is None:
        return view, *views
    return _before(composed.simplify(), views[1:]) if views[1:] else (composed.simplify(),)


def _leaf_at(tensor: Tensor, views: Views) -> Tensor | Strided:
    if len(views) == 1 and views[0].is_contiguous:
        return tensor.part(views[0].offset, views[0].size)
    return Strided(tensor.reshape(tensor.size), views)


def in_units(leaf: Tensor | Strided, dtype: DType) -> Tensor | Strided | None:
    """`leaf` as elements of `dtype`, each a whole number of its own, if it is made of such."""
    unit = dtype.itemsize // leaf.dtype.itemsize
    if isinstance(leaf, Tensor):
        return None if leaf.size % unit else leaf.reinterpret(dtype)
    views = tuple(filter(None, (view.in_units(unit) for view in leaf.views)))
    if len(views) < len(leaf.views):
        return None
    return Strided(leaf.tensor.reinterpret(dtype), tuple(view.simplify() for view in views))


def as_bits(formula: Formula) -> Formula | None:
    """If `formula` only picks values: the same on integers, which keeps every bit of a NaN."""
    if any(step.code is not _SELECT for step in steps_in(formula)):
        return None
    dtype = bits_of(formula.dtype.itemsize)

    def convert(node: Formula) -> Formula:
        if isinstance(node, Apply):
            condition, *choices = node.arguments
            return select(condition, *(done[choice] for choice in choices))
        if isinstance(node, Scalar):
            return Scalar(node.value.view(dtype), dtype)
        return in_units(node, dtype) or node if isinstance(node, Tensor | Strided) else node

    done: dict[Formula, Formula] = {}
    for node in nodes(formula):
        done[node] = convert(node) if node.dtype == formula.dtype else node
    return done[formula]

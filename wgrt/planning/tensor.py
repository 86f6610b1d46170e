"""What planners compute with: tensors, and elementwise formulas over them."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np

from wgrt.dtypes import F16, F32, F64, I32, I64, U8, U16, U32, DType, dtype_name
from wgrt.plan import Region
from wgrt.spec import Array, Shape, ceil_div

# The WGSL type that each dtype is computed in. F64 and I64 are aliases that `math/` defines.
WGSL_TYPE = {
    F16: "f32", F32: "f32", F64: "F64", I32: "i32", I64: "I64", U8: "u32", U16: "u32", U32: "u32",
}  # fmt: skip


@dataclass(frozen=True, slots=True)
class Tensor:
    """Contiguous elements, `offset` bytes into a slot."""

    slot: int
    offset: int
    shape: Shape
    dtype: DType

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        return self.size * self.dtype.itemsize

    @property
    def region(self) -> Region:
        return Region(self.slot, self.offset, self.offset + self.nbytes)

    def reshape(self, *shape: int) -> "Tensor":
        assert math.prod(shape) == self.size
        return Tensor(self.slot, self.offset, shape, self.dtype)

    def part(self, first: int, *shape: int) -> "Tensor":
        """A view with `shape` that starts at element `first`."""
        assert first + math.prod(shape) <= self.size
        return Tensor(self.slot, self.offset + first * self.dtype.itemsize, shape, self.dtype)

    def __repr__(self) -> str:
        return f"{dtype_name(self.dtype)} {self.shape}"


@dataclass(frozen=True, slots=True)
class Broadcast:
    """A tensor read at the sum, over `terms`, of `index / divisor % length * stride`."""

    tensor: Tensor
    terms: tuple[tuple[int, int, int], ...]

    @property
    def dtype(self) -> DType:
        return self.tensor.dtype

    def span(self, first: int, stop: int) -> tuple[int, int]:
        """A range of the tensor that holds all that the indexes `first` to `stop` read."""
        low = high = 0
        for divisor, length, stride in self.terms:
            begin, end = first // divisor, (stop - 1) // divisor
            wraps = begin // length != end // length
            low += 0 if wraps else begin % length * stride
            high += (length - 1 if wraps else end % length) * stride
        return low, high + 1


@dataclass(frozen=True, slots=True, eq=False)
class Scalar:
    """One value at every index. It travels as a uniform, so a new value compiles nothing."""

    value: np.generic

    @property
    def dtype(self) -> DType:
        return self.value.dtype


@dataclass(frozen=True, slots=True, eq=False)
class Apply:
    """A WGSL expression with `{0}`, `{1}`... for its arguments, rounded or wrapped to `dtype`."""

    template: str
    arguments: "tuple[Formula, ...]"
    dtype: DType
    # Functions that the template calls, besides those of `math/`.
    definitions: str = ""
    # Everything below this, arguments first. Fusion asks for it again and again.
    parts: "dict[Formula, None]" = field(init=False, repr=False)

    def __post_init__(self) -> None:
        parts: dict[Formula, None] = {}
        for argument in self.arguments:
            if isinstance(argument, Apply):
                parts |= argument.parts
            parts[argument] = None
        object.__setattr__(self, "parts", parts)


@dataclass(frozen=True, slots=True, eq=False)
class Stored:
    """In a formula that is fused after a launch: the value that the launch stores."""

    dtype: DType


# A value for each flat index. A plain tensor is read at that same index.
Formula: TypeAlias = Tensor | Broadcast | Scalar | Apply | Stored


def broadcast(tensor: Tensor, shape: Shape) -> Tensor | Broadcast:
    """`tensor` as read by the flat indexes of `shape`, to which it must broadcast."""
    if tensor.size == math.prod(shape) or 0 in shape:
        return tensor
    terms: list[tuple[int, int, int]] = []
    divisor = stride = 1
    padded = (1,) * (len(shape) - tensor.ndim) + tensor.shape
    for own, length in zip(reversed(padded), reversed(shape), strict=True):
        if own > 1:
            if terms and terms[-1][0] * terms[-1][1] == divisor:
                terms[-1] = (terms[-1][0], terms[-1][1] * own, terms[-1][2])
            else:
                terms.append((divisor, own, stride))
        divisor *= length
        stride *= own
    return Broadcast(tensor, tuple(terms))


def scalar(value: Any, dtype: DType) -> Scalar:
    return Scalar(dtype.type(value))


def converted(formula: Formula, dtype: DType) -> Formula:
    """`formula` cast to `dtype`. Floats truncate and saturate to integers; integers wrap."""
    if formula.dtype == dtype:
        return formula
    source = WGSL_TYPE[formula.dtype]
    template = f"{WGSL_TYPE[dtype]}_from_{source}({{0}})"
    if formula.dtype.kind == "f" and dtype in (U8, U16):
        template = f"min({template}, {np.iinfo(dtype).max}u)"
    elif formula.dtype in (U8, U16) and WGSL_TYPE[dtype] == "f32":
        # These have nothing to round.
        template = "f32(i32({0}))"
    elif (formula.dtype, dtype) == (F64, F16):
        # Going through f32 would round twice.
        template = "f32_from_f16_bits(f16_bits_from_F64({0}))"
    return Apply(template, (formula,), dtype)


def nodes(formula: Formula) -> list[Formula]:
    """Each distinct part of `formula`, arguments before what uses them."""
    return [*formula.parts, formula] if isinstance(formula, Apply) else [formula]


def leaves(formula: Formula) -> list[Tensor | Broadcast]:
    """The parts of `formula` that are read from memory."""
    return [node for node in nodes(formula) if type(node) is Tensor or type(node) is Broadcast]


def tensors_in(formula: Formula) -> list[Tensor]:
    return [leaf.tensor if isinstance(leaf, Broadcast) else leaf for leaf in leaves(formula)]


def reads_in_step(formula: Formula, tensor: Tensor) -> bool:
    """Whether `formula` reads the slot of `tensor` only as that tensor, index for index."""
    return all(
        leaf.tensor.slot != tensor.slot
        if isinstance(leaf, Broadcast)
        else leaf.slot != tensor.slot or (leaf.region, leaf.dtype) == (tensor.region, tensor.dtype)
        for leaf in leaves(formula)
    )


def substituted(formula: Formula, change: Callable[[Tensor], Formula]) -> Formula:
    """`formula` with each tensor replaced. A broadcast one must be replaced by a tensor."""
    done: dict[Formula, Formula] = {}
    for node in nodes(formula):
        if isinstance(node, Tensor):
            done[node] = change(node)
        elif isinstance(node, Broadcast):
            tensor = change(node.tensor)
            assert isinstance(tensor, Tensor)
            done[node] = Broadcast(tensor, node.terms)
        elif isinstance(node, Apply):
            arguments = tuple(map(done.__getitem__, node.arguments))
            done[node] = Apply(node.template, arguments, node.dtype, node.definitions)
        else:
            done[node] = node
    return done[formula]


def quads(count: int) -> int:
    """How many groups of four hold `count` elements."""
    return ceil_div(count, 4)


def as_divisor(value: int) -> Array:
    """`value` as a parameter for `quotient.wgsl`."""
    shift = (value - 1).bit_length()
    return np.array([value, ceil_div(2 ** (31 + shift), value), shift, 0], U32)

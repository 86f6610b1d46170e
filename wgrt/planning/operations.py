"""The operations that planners emit. `lowering` turns them into a plan's steps."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self, TypeAlias

from wgrt.dtypes import DType
from wgrt.plan import Grid, Loops, Shader, Variant
from wgrt.planning.tensor import Formula, Tensor, substituted, tensors_in

Change: TypeAlias = Callable[[Tensor], Tensor]
# (first workgroup, the one past the last) -> for each binding, the elements that they may touch.
Reach: TypeAlias = Callable[[Grid, Grid], Mapping[str, tuple[int, int]]]


class Operation(ABC):
    """Everything in `writes` is wholly overwritten, unless it is also in `reads`."""

    @property
    @abstractmethod
    def reads(self) -> list[Tensor]: ...

    @property
    @abstractmethod
    def writes(self) -> list[Tensor]: ...

    @abstractmethod
    def moved(self, read: Change, written: Change) -> Self:
        """The same operation on other tensors. One that is updated counts as written."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Launch(Operation):
    """A run of a built-in shader.

    For a binding named `x` the shader may call `load_x(index)`, `load4_x(quad)`,
    `store_x(index, value)` and `store4_x(quad, values)`. Values have the dtype's `WGSL_TYPE`, and
    a quad is an `array<_, 4>` of the elements from `4 * quad`. The last quad may be loaded and
    stored whole. `load_word_x` and `store_word_x` give a plain tensor's raw 32-bit words.
    The shader must add `params.origin` to its workgroup id.
    """

    shader: str
    grid: Grid
    # Roughly the loads, stores and multiply-adds of the whole grid.
    work: float
    inputs: Mapping[str, Formula] = field(default_factory=dict)
    outputs: Mapping[str, Tensor] = field(default_factory=dict)
    # Bindings that keep their contents: written in part, or read and written.
    updates: Mapping[str, Tensor] = field(default_factory=dict)
    # Fields of the uniform `params`: int is u32, float is f32; see `prelude.Uniform`.
    params: Mapping[str, Any] = field(default_factory=dict)
    # WGSL consts. Each new set of values is a new compile.
    constants: Mapping[str, int | bool] = field(default_factory=dict)
    types: Mapping[str, DType] = field(default_factory=dict)
    # Other files that the shader needs, and generated WGSL.
    imports: tuple[str, ...] = ()
    definitions: str = ""
    # Needed where a binding can be past the device's limit. An omitted name is bound whole.
    reach: Reach | None = None
    # Inputs that may become formulas, and outputs that may get one: each element is touched once.
    fusable: frozenset[str] = frozenset()
    # For an output, the formula that is stored in place of the shader's value.
    tails: Mapping[str, Formula] = field(default_factory=dict)
    # Stores input "x" to output "y" index by index, and so may run in place.
    elementwise: bool = False
    label: str = ""
    variant: Variant | None = None

    @property
    def reads(self) -> list[Tensor]:
        formulas = (*self.inputs.values(), *self.tails.values(), *self.updates.values())
        return [tensor for formula in formulas for tensor in tensors_in(formula)]

    @property
    def writes(self) -> list[Tensor]:
        return [*self.outputs.values(), *self.updates.values()]

    def moved(self, read: Change, written: Change) -> Self:
        return replace(
            self,
            inputs={name: substituted(value, read) for name, value in self.inputs.items()},
            tails={name: substituted(value, read) for name, value in self.tails.items()},
            outputs={name: written(tensor) for name, tensor in self.outputs.items()},
            updates={name: written(tensor) for name, tensor in self.updates.items()},
        )

    @property
    def joined_size(self) -> int:
        """Roughly the operators that `joined` has added to its shader, with all their copies."""
        return 0

    def joined(self, later: "Launch") -> "Launch | None":
        """One launch for this and `later`, the only reader of its output, if a family has one."""
        return None


@dataclass(frozen=True, eq=False, kw_only=True)
class CustomLaunch(Operation):
    """A run of a user's shader, with one tensor for each storage binding, in order.

    Each is bound at its own length, rounded up to 4 bytes. The fields are those of `Dispatch`.
    """

    shader: Shader
    tensors: tuple[Tensor, ...]
    uniforms: tuple[bytes, ...]
    grid: Grid
    origin: Grid | None
    work: float
    loops: Loops | None = None

    @property
    def _writable(self) -> list[bool]:
        return [b.access == "read_write" for b in self.shader.bindings if b.access != "uniform"]

    @property
    def reads(self) -> list[Tensor]:
        return list(self.tensors)

    @property
    def writes(self) -> list[Tensor]:
        return [t for t, writable in zip(self.tensors, self._writable, strict=True) if writable]

    def moved(self, read: Change, written: Change) -> Self:
        pairs = zip(self.tensors, self._writable, strict=True)
        return replace(self, tensors=tuple(written(t) if w else read(t) for t, w in pairs))


@dataclass(frozen=True, eq=False)
class Move(Operation):
    """Copies bytes, at any alignment and with any overlap."""

    source: Tensor
    target: Tensor

    @property
    def reads(self) -> list[Tensor]:
        return [self.source]

    @property
    def writes(self) -> list[Tensor]:
        return [self.target]

    def moved(self, read: Change, written: Change) -> Self:
        return replace(self, source=read(self.source), target=written(self.target))


@dataclass(frozen=True, eq=False)
class _Overwrite(Operation):
    target: Tensor

    @property
    def reads(self) -> list[Tensor]:
        return []

    @property
    def writes(self) -> list[Tensor]:
        return [self.target]

    def moved(self, read: Change, written: Change) -> Self:
        return replace(self, target=written(self.target))


@dataclass(frozen=True, eq=False)
class Zero(_Overwrite):
    """Sets every byte to zero."""


@dataclass(frozen=True, eq=False)
class Claim(_Overwrite):
    """Does nothing, but says that the old contents are not needed: what follows writes them all."""


@dataclass(frozen=True, eq=False)
class Write(_Overwrite):
    """Writes `data`, or without it the bytes that the job brings."""

    data: bytes | None = None


def label_of(operation: Operation) -> str:
    if isinstance(operation, CustomLaunch):
        return operation.shader.name
    return operation.label if isinstance(operation, Launch) else type(operation).__name__.lower()

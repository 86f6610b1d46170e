"""What planners emit.

A call becomes stores and tasks, which say what is computed and can be fused. `expansion` then
turns those into launches and moves, which say how.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import compress
from typing import Any, NamedTuple, Self, TypeAlias

from wgrt.dtypes import DType
from wgrt.plan import Grid, Loops, Shader, Texture, Variant
from wgrt.planning.formulas import (
    Argument,
    Formula,
    Strided,
    leaves,
    nodes,
    relocate,
    rewrite,
    tensor_of,
    tensors_in,
    view_of,
)
from wgrt.planning.tensor import Tensor
from wgrt.planning.views import View

Change: TypeAlias = Callable[[Tensor], Tensor]
# Where values are stored. Its one view has no padding, and gives no address twice.
Place: TypeAlias = Tensor | Strided


class Output(NamedTuple):
    """Where results go, and the formula over an `Argument` that each goes through on its way."""

    place: Place
    tail: Formula

    @staticmethod
    def to(place: Place) -> "Output":
        return Output(place, Argument(place.dtype))

    @property
    def dtype(self) -> DType:
        """That of the results, before the tail."""
        return next(node.dtype for node in nodes(self.tail) if isinstance(node, Argument))

    def of(self, results: Formula) -> Formula:
        """What is stored for `results`."""
        return rewrite(self.tail, lambda node: results if isinstance(node, Argument) else None)

    def after(self, step: Formula) -> "Output":
        """With `step`, a formula over an `Argument`, ahead of the tail."""
        return Output(self.place, self.of(step))

    def part(self, view: View) -> "Output":
        return Output(place_in(self.place, view), view_of(self.tail, view))


def place_in(whole: Place, view: View) -> Place:
    place = view_of(whole, view)
    assert isinstance(place, Tensor | Strided)
    return place


def _place_on(place: Place, change: Change) -> Place:
    if isinstance(place, Tensor):
        return change(place)
    return Strided(change(place.tensor), place.views)


class Operation:
    """Everything in `writes` is wholly overwritten, unless it is also in `reads`.

    None is ever changed. They are not frozen or abstract only because both slow planning down.
    """

    __slots__ = ()

    @property
    def reads(self) -> list[Tensor]:
        raise NotImplementedError

    @property
    def writes(self) -> list[Tensor]:
        raise NotImplementedError

    def with_tensors(self, read: Change, written: Change) -> "Operation":
        """The same operation on other tensors. One that is updated counts as written."""
        raise NotImplementedError


@dataclass(slots=True, eq=False)
class Store(Operation):
    """Gives each index of `place` its value in `formula`, which may read what it overwrites."""

    formula: Formula
    place: Place
    label: str

    @property
    def reads(self) -> list[Tensor]:
        tensors = tensors_in(self.formula)
        return tensors if isinstance(self.place, Tensor) else [*tensors, self.place.tensor]

    @property
    def writes(self) -> list[Tensor]:
        return [tensor_of(self.place)]

    def with_tensors(self, read: Change, written: Change) -> "Store":
        return Store(relocate(self.formula, read), _place_on(self.place, written), self.label)

    @property
    def formulas(self) -> list[Formula]:
        return [self.formula]

    def with_formulas(self, change: Callable[[Any], Any]) -> "Store":
        """With `change` applied to each formula, and to the place, which must stay one."""
        return Store(change(self.formula), change(self.place), self.label)

    @property
    def runs_in_place(self) -> bool:
        """Whether it reads the slot that it writes only at the very element that it then writes."""
        slot = tensor_of(self.place).slot
        own = (leaf for leaf in leaves(self.formula) if tensor_of(leaf).slot == slot)
        return all(is_same_place(leaf, self.place) for leaf in own)


def is_same_place(first: Formula, second: Place) -> bool:
    if isinstance(first, Tensor) and isinstance(second, Tensor):
        return (first.region, first.dtype) == (second.region, second.dtype)
    return first == second


@dataclass(slots=True, eq=False, kw_only=True)
class Task(Operation):
    """The work of a kernel with shaders of its own, which are chosen once fusion is over."""

    # Takes a builder, the output, and the inputs by name. It may be called again on the driver
    # thread, after a driver has refused a shader, so it holds nothing that a user could change.
    expand: Callable[..., None]
    inputs: Mapping[str, Formula]
    output: Output
    # Whether a formula may be fused into the input of that name.
    takes_head: Callable[[str, Formula], bool]
    takes_tail: bool = True
    # Whether it stores only quads, and so can store through a view that moves them whole.
    takes_view: bool = False
    # The most that one of its launches binds, besides one for each input and for the output.
    own_bindings: int = 0
    # Whether it updates its output in place, and so needs the old contents.
    is_partial: bool = False
    label: str
    # The labels of what has been fused before it, and after.
    head_label: str = ""
    tail_label: str = ""

    @property
    def reads(self) -> list[Tensor]:
        tensors = [tensor for formula in self.formulas for tensor in tensors_in(formula)]
        return tensors + self.writes if self.is_partial else tensors

    @property
    def writes(self) -> list[Tensor]:
        return [tensor_of(self.output.place)]

    def with_tensors(self, read: Change, written: Change) -> Self:
        inputs = {name: relocate(formula, read) for name, formula in self.inputs.items()}
        place, tail = self.output
        output = Output(_place_on(place, written), relocate(tail, read))
        return replace(self, inputs=inputs, output=output)

    @property
    def place(self) -> Place:
        return self.output.place

    @property
    def formulas(self) -> list[Formula]:
        return [*self.inputs.values(), self.output.tail]

    def with_formulas(self, change: Callable[[Any], Any]) -> "Task":
        inputs = {name: change(formula) for name, formula in self.inputs.items()}
        return replace(self, inputs=inputs, output=Output(*map(change, self.output)))


@dataclass(slots=True, eq=False, kw_only=True)
class Launch(Operation):
    """A run of a built-in shader, whose tensors can each be bound whole.

    It gives what the headers of its files ask for; see `wgsl/loader.py`. For an input `x` the
    shader may call `load_x(index)` and `load4_x(quad)`, and for an output `store_x(index, value)`
    and `store4_x(quad, values)`. Values have the dtype's carrier, and a quad is an `array<_, 4>`
    of the elements from `4 * quad`. The last quad may be loaded and stored whole.
    A plain u32 or u64 output has `atomic_add_x(index, value)`, and a u32 one `atomic_max_x`, which
    exclude its other functions. The shader must add `params.origin` to its workgroup id.
    """

    shader: str
    grid: Grid
    # Roughly the loads, stores and multiply-adds of the whole grid.
    work: float
    inputs: Mapping[str, Formula]
    outputs: Mapping[str, Output]
    params: Mapping[str, Any] = field(default_factory=dict)
    # Each new set of values is a new compile.
    constants: Mapping[str, int | bool] = field(default_factory=dict)
    types: Mapping[str, DType] = field(default_factory=dict)
    # What the shader's header says that it needs: other files, and formulas over arguments.
    imports: tuple[str, ...] = ()
    functions: Mapping[str, Formula] = field(default_factory=dict)
    # Whether it leaves some of an output as it is, other than by storing through a view.
    is_partial: bool = False
    label: str
    variant: Variant | None

    @property
    def is_elementwise(self) -> bool:
        return self.shader == "elementwise"

    @property
    def reads(self) -> list[Tensor]:
        formulas = (*self.inputs.values(), *(output.tail for output in self.outputs.values()))
        return [tensor for formula in formulas for tensor in tensors_in(formula)]

    @property
    def writes(self) -> list[Tensor]:
        return [tensor_of(output.place) for output in self.outputs.values()]

    def with_tensors(self, read: Change, written: Change) -> Self:
        inputs = {name: relocate(formula, read) for name, formula in self.inputs.items()}
        outputs = {
            name: Output(_place_on(place, written), relocate(tail, read))
            for name, (place, tail) in self.outputs.items()
        }
        return replace(self, inputs=inputs, outputs=outputs)


@dataclass(slots=True, eq=False, kw_only=True)
class CustomLaunch(Operation):
    """A run of a user's shader, with one tensor for each storage binding and then each texture.

    Each is bound at its own length, rounded up to 4 bytes. The fields are those of `Dispatch`.
    """

    shader: Shader
    tensors: tuple[Tensor, ...]
    uniforms: tuple[bytes, ...]
    grid: Grid
    origin: Grid | None
    work: float
    loops: Loops | None = None
    textures: tuple[Texture, ...] = ()

    @property
    def _writable(self) -> tuple[bool, ...]:
        return writable_bindings(self.shader)

    @property
    def reads(self) -> list[Tensor]:
        return list(self.tensors)

    @property
    def writes(self) -> list[Tensor]:
        return list(compress(self.tensors, self._writable))

    def with_tensors(self, read: Change, written: Change) -> Self:
        pairs = zip(self.tensors, self._writable, strict=True)
        return replace(self, tensors=tuple(written(t) if w else read(t) for t, w in pairs))


@dataclass(slots=True, eq=False)
class Move(Operation):
    """Copies whole words from one slot to another."""

    source: Tensor
    target: Tensor

    @property
    def reads(self) -> list[Tensor]:
        return [self.source]

    @property
    def writes(self) -> list[Tensor]:
        return [self.target]

    def with_tensors(self, read: Change, written: Change) -> Self:
        return replace(self, source=read(self.source), target=written(self.target))


@dataclass(slots=True, eq=False)
class _Overwrite(Operation):
    target: Tensor

    @property
    def reads(self) -> list[Tensor]:
        return []

    @property
    def writes(self) -> list[Tensor]:
        return [self.target]

    def with_tensors(self, read: Change, written: Change) -> Self:
        return replace(self, target=written(self.target))


@dataclass(slots=True, eq=False)
class Zero(_Overwrite):
    """Sets every byte to zero."""


@dataclass(slots=True, eq=False)
class Claim(_Overwrite):
    """Does nothing, but says that the old contents are not needed: what follows writes them all."""


@dataclass(slots=True, eq=False)
class Write(_Overwrite):
    """Writes `data`, or without it the bytes that the job brings."""

    data: bytes | None = None


@dataclass(slots=True, eq=False)
class Read(Operation):
    """Sends `source` to the bytes that the job brings, from `start`."""

    source: Tensor
    start: int

    @property
    def reads(self) -> list[Tensor]:
        return [self.source]

    @property
    def writes(self) -> list[Tensor]:
        return []

    def with_tensors(self, read: Change, written: Change) -> Self:
        return replace(self, source=read(self.source))


@lru_cache(256)
def writable_bindings(shader: Shader) -> tuple[bool, ...]:
    """For each storage binding and then each texture, whether the shader may write it."""
    buffers = (each.access == "read_write" for each in shader.bindings if each.access != "uniform")
    return *buffers, *(each.is_written for each in shader.textures)


def label_of(operation: Operation) -> str:
    if isinstance(operation, CustomLaunch):
        return operation.shader.name
    return operation.label if isinstance(operation, Launch) else type(operation).__name__.lower()


def join_labels(*labels: str) -> str:
    names = "+".join(filter(None, labels)).split("+")
    return "+".join(names if len(names) <= 8 else [*names[:4], "...", *names[-3:]])

"""A plan: the GPU steps of one command, over numbered slots in place of real memory.

Plans are pure data. `planning` makes them, the scheduler orders them, and `gpu` encodes them.
"""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from functools import cached_property
from operator import itemgetter
from typing import Any, Literal, NamedTuple, TypeAlias

from wgrt.spec import round_up

Grid: TypeAlias = tuple[int, int, int]
# A family of kernels, and the name of one of its variants.
Variant: TypeAlias = tuple[str, str]

# Storage is padded to this, so that a shader may touch the whole of its last four elements.
PADDING = 64
# In a buffer that is copied to or from a texture, each row starts on a multiple of this.
_ROW_ALIGNMENT = 256
# Each copy and layer starts on a multiple of this. On DX12, wgpu leaks a buffer for any other.
TEXEL_COPY_ALIGNMENT = 512


class Region(NamedTuple):
    """A range of bytes in a slot."""

    slot: int
    start: int
    stop: int

    @property
    def nbytes(self) -> int:
        return self.stop - self.start


class Binding(NamedTuple):
    group: int
    binding: int
    access: Literal["read", "read_write", "uniform", "sampler"]


class TextureBinding(NamedTuple):
    """Its names, like those of the next two, are WebGPU's."""

    group: int
    binding: int
    dimension: str
    # "sampled", or a storage texture's "read", "write" or "read_write".
    access: str
    # The sample type of the first, and the format of the others.
    holds: str

    @property
    def is_written(self) -> bool:
        return self.access in ("write", "read_write")


class Sampler(NamedTuple):
    group: int
    binding: int
    filter: str
    # The address modes along x, y and z.
    edges: tuple[str, str, str]


class Texture(NamedTuple):
    """What a dispatch needs of a texture. Equal ones can take each other's place."""

    format: str
    dimension: str
    # Its width, its height, and its depth or layers.
    size: tuple[int, int, int]
    texel_bytes: int
    is_storage: bool

    @property
    def rows(self) -> int:
        return self.size[1] * self.size[2]

    @property
    def pitch(self) -> int:
        """The bytes from one row to the next, in a buffer."""
        alignment = TEXEL_COPY_ALIGNMENT if self.size[2] > 1 else _ROW_ALIGNMENT
        return round_up(self.size[0] * self.texel_bytes, alignment)

    @property
    def nbytes(self) -> int:
        return self.rows * self.pitch


@dataclass(frozen=True)
class Listing:
    """WGSL as its author wrote it."""

    file: str
    text: str

    @cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")

    def report(self, line: int, column: int, problem: str) -> str:
        """`problem`, with the place that it is at. Lines and columns count from 1."""
        skip = max(column - 100, 0)
        text = self.lines[line - 1][skip : skip + 200].rstrip()
        shown = "".join(letter if letter.isprintable() else " " for letter in text)
        return f"{self.file}:{line}:{column}: {problem}\n  {shown}\n  {'^':>{column - skip}}"


@dataclass(frozen=True, eq=False)
class Shader:
    """Complete WGSL. It is compiled once per device and object, so makers intern it."""

    name: str
    source: str
    # Its buffers and uniforms.
    bindings: tuple[Binding, ...]
    entry_point: str = "main"
    overrides: tuple[tuple[str, float], ...] = ()
    # Built-in shaders have only bounded loops and valid dispatches, and skip those checks.
    trusted: bool = False
    # What `source` was made from, line for line, if a user wrote it.
    listing: Listing | None = None
    textures: tuple[TextureBinding, ...] = ()
    samplers: tuple[Sampler, ...] = ()


class Loops(NamedTuple):
    """For a shader with a user's loops, whose time only running it can tell."""

    # Runs of the shader with an equal key take as long, unless the loops follow buffers' contents.
    key: Hashable
    follow_data: bool
    # The invocations of a workgroup.
    threads: int


@dataclass(eq=False, slots=True)
class Dispatch:
    """One run of a shader. `regions` and `uniforms` each follow the order of its bindings.

    With an `origin`, the shader adds the vec3<u32> that opens its last uniform to its workgroup
    id, and the grid may be run in parts. Those 16 bytes are left out of `uniforms`.

    After those of its buffers comes a region for each of `textures`, which holds its rows.
    """

    shader: Shader
    regions: tuple[Region, ...]
    uniforms: tuple[bytes, ...]
    grid: Grid
    origin: Grid | None
    # Roughly the loads, stores and multiply-adds of the whole grid.
    work: float
    label: str
    loops: Loops | None = None
    # The choice of variant that led to this shader, if one did.
    variant: Variant | None = None
    textures: tuple[Texture, ...] = ()
    pick: Callable[[list[Any]], Any] = field(init=False, repr=False)

    def __post_init__(self) -> None:
        slots = [region.slot for region in self.regions]
        self.pick = itemgetter(*slots) if slots else lambda storages: ()


class Copy(NamedTuple):
    """Both regions are aligned to 4 bytes, and are in different slots."""

    source: Region
    target: Region


class Clear(NamedTuple):
    target: Region


class Upload(NamedTuple):
    """Writes `data`, or without it the job's own bytes from `offset`."""

    target: Region
    offset: int
    data: bytes | None = None


class Download(NamedTuple):
    """Reads into the job's own bytes at `offset`. The region need not be aligned."""

    source: Region
    offset: int


Step: TypeAlias = Dispatch | Copy | Clear | Upload | Download


def renumber(step: Step, slots: Callable[[int], int]) -> Step:
    def move(region: Region) -> Region:
        return Region(slots(region.slot), region.start, region.stop)

    if isinstance(step, Dispatch):
        return replace(step, regions=tuple(map(move, step.regions)))
    return type(step)(*(move(item) if isinstance(item, Region) else item for item in step))  # type: ignore[arg-type]


@dataclass(frozen=True, eq=False, slots=True, weakref_slot=True)
class Plan:
    """The first slots are the command's buffers; one slot for each of `temporaries` follows.

    `reads` is what the command needs from earlier ones, and `writes` is what it overwrites.
    """

    steps: tuple[Step, ...] = ()
    reads: tuple[Region, ...] = ()
    writes: tuple[Region, ...] = ()
    temporaries: tuple[int, ...] = ()
    # Slots whose every byte is written before any is read, so new storage needs no clearing.
    overwritten: frozenset[int] = frozenset()
    # Plans the same work on the same first slots, without the given variants where it can.
    replan: "Callable[[frozenset[Variant]], Plan] | None" = None
    # The same in shaders that serve every size and parameter, to run while these compile.
    generalize: "Callable[[], Plan] | None" = None
    # Each of its shaders, with a step that runs it.
    shaders: dict[Shader, Dispatch] = field(init=False, repr=False)
    # Its only step, if that is a dispatch that needs no temporary.
    lone: Dispatch | None = field(init=False, repr=False)

    def __post_init__(self) -> None:
        shaders = {step.shader: step for step in self.steps if type(step) is Dispatch}
        object.__setattr__(self, "shaders", shaders)
        is_lone = shaders and len(self.steps) == 1 and not self.temporaries
        object.__setattr__(self, "lone", self.steps[0] if is_lone else None)

"""What the scheduler needs from a GPU. `Gpu` is the real one."""

from collections import deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from wgrt.dtypes import DType
from wgrt.gpu.hostpool import HostPool
from wgrt.gpu.pool import Memory, Storage
from wgrt.plan import Dispatch, Plan, Shader, Step
from wgrt.spec import Array, Shape


@dataclass
class Stats:
    """Counts since the device was opened. A submission is one command buffer."""

    dispatches: int = 0
    submissions: int = 0
    compiles: int = 0


class Span(NamedTuple):
    """Something that took time, in seconds of `time.perf_counter`."""

    kind: str
    name: str
    start: float
    seconds: float
    nbytes: int = 0


Observer = Callable[[Span], None]


class Backend(Protocol):
    """Steps are recorded into an open batch, while up to `depth` others are in flight.

    Any method may raise `DeviceLostError`. Another `wgrt.Error` concerns only the step or, from
    `submit`, the batch.
    """

    # The adapter's description.
    name: str
    stats: Stats
    # Whether the GPU's work takes the host's own cores.
    is_software: bool
    depth: int
    # Whether `compile` may be called on other threads, and on several at once.
    compiles_anywhere: bool
    # The shaders that need no compiling.
    compiled: Mapping[Shader, object]
    # Memory for uploads and results. Any thread may use it.
    host: HostPool
    # Storage that nothing will use again. Any thread may append.
    dead: deque[Storage]
    # While set, is told of each step that is recorded, once its time is known.
    observer: Observer | None

    @property
    def seconds(self) -> float:
        """The estimated GPU time of the open batch."""

    def acquire(self, nbytes: int, clear: bool, wanted: Storage | None = None) -> Storage:
        """Storage that steps recorded from now on may use: `wanted`, if that is free."""

    def upload_memory(self, shape: Shape, dtype: DType) -> Array:
        """An empty array for one job to upload, and for nothing else. Any thread may call this."""

    def record(self, step: Step, slots: list[Storage], data: Array | None, done: int) -> int:
        """Records `step` from its unit `done`. Returns 0 if all is in, or the units now done."""

    def replay_lone(self, step: Dispatch, slots: list[Storage]) -> bool:
        """A quicker `record` for a plan's only step. It may decline, and tells no observer."""

    def replay(self, plan: Plan, index: int, slots: list[Storage], limit: float) -> int:
        """Records several steps from `index`, if `seconds` stays under `limit`. Gives how many."""

    def compile(self, shader: Shader) -> Any:
        """A program for `install`. Raises `ShaderError` if the driver refuses the shader."""

    def install(self, step: Dispatch, program: Any) -> None:
        """Adds the shader of `step` to `compiled`.

        A software driver does most of its compiling here, and the GPU must then be idle.
        """

    def should_submit(self) -> bool:
        """Whether the open batch had better start than grow."""

    def submit(self) -> None:
        """Starts the open batch."""

    def wait(self) -> None:
        """Returns once the oldest batch in flight has run and its downloads are filled."""

    def share(self, storage: Storage) -> Storage:
        """Storage with the same contents that the host can see. The GPU must be idle."""

    def lend(self, function: Callable[..., Any], buffers: Sequence[tuple[Storage, int]]) -> Any:
        """Calls `function` with wgpu's own device and buffers. The GPU must be idle."""

    def memory(self) -> Memory: ...

    def trim(self) -> bool:
        """Frees memory that has long been unused. Returns whether any is still held."""

    def close(self) -> None: ...

"""Has a software driver finish compiling a shader, which it leaves to the first dispatch."""

from collections.abc import Callable

from wgrt.gpu import native
from wgrt.gpu.bindings import bind
from wgrt.gpu.encoder import Encoder
from wgrt.gpu.pool import Storage
from wgrt.gpu.programs import Program
from wgrt.gpu.uniforms import Place
from wgrt.plan import Dispatch, Region

# Enough for all but a custom kernel's largest arrays of fixed size, and every device binds it.
_BYTES = 16384


class Warmer:
    def __init__(
        self, device: int, queue: int, create: Callable[[int], Storage], is_opengl: bool
    ) -> None:
        """`create` makes a buffer that serves as storage, as a uniform and as an indirect grid."""
        self._device, self._queue, self._is_opengl = device, queue, is_opengl
        self._create = create
        # For what is only read, which is all zeros, and for what is written.
        self._scratch: list[Storage] = []

    def warm(self, step: Dispatch, program: Program, textures: list[Storage]) -> None:
        """Dispatches no workgroup. `textures` stand in for those of `step`."""
        self._scratch = self._scratch or [self._create(_BYTES), self._create(_BYTES)]
        accesses = [binding.access for binding in step.shader.bindings]
        regions = [Region(int(a == "read_write"), 0, _BYTES) for a in accesses if a != "uniform"]
        slots = self._scratch + textures
        regions += (Region(slot, 0, 0) for slot in range(len(self._scratch), len(slots)))
        uniforms = (Place(self._scratch[0], 0, _BYTES),) * accesses.count("uniform")
        empty = Dispatch(step.shader, tuple(regions), (), step.grid, None, 0, step.label)
        bound = bind(self._device, program, empty, slots, uniforms)
        try:
            encoder = Encoder(self._device)
            encoder.dispatch(bound, bytes(4), (0, 0, 0))
            if self._is_opengl:
                # wgpu drops that there, but cannot know that this grid is as empty.
                native.dispatch_indirect(encoder.begin_pass(), self._scratch[0].handle, 0)
            native.submit(self._queue, [encoder.finish()])
        finally:
            bound.release()

"""Records one command buffer."""

from collections.abc import Callable, Iterable
from ctypes import c_void_p
from typing import Any

from wgrt.gpu import native
from wgrt.gpu.bindings import Bound
from wgrt.plan import Grid


class Encoder:
    """Dispatches in a row share a compute pass. wgpu puts the barriers between them."""

    __slots__ = ("_closing", "_commands", "_handle", "_pass", "_pipeline", "passes")

    def __init__(self, device: int, closing: Bound | None = None) -> None:
        """One workgroup of `closing` runs last in each pass."""
        self._handle: int = native.create_encoder(device, None)
        self._closing = closing
        self._pass = 0
        self._pipeline = 0
        self._commands = 0
        # How many have ended.
        self.passes = 0

    def dispatch(self, bound: Bound, offset: bytes, grid: Grid) -> None:
        current = self._pass or self.begin_pass()
        if bound.program.handle != self._pipeline:
            self._pipeline = bound.program.handle
            native.set_pipeline(current, self._pipeline)
        for index, group, count in bound.groups:
            native.set_bind_group(current, index, group, count, offset)
        native.dispatch(current, *grid)
        self._commands += 1

    def replay(self, cell: c_void_p, calls: Iterable[Callable[[], None]], dispatches: int) -> None:
        """`calls` are those of `native.dispatch_calls` for `cell`."""
        cell.value = self._pass or self.begin_pass()
        for call in calls:
            call()
        self._pipeline = 0
        self._commands += dispatches

    def begin_pass(self) -> int:
        self._pass = self._pass or native.begin_pass(self._handle, None)
        return self._pass

    def begin_timed_pass(self, query_set: Any, first_query: int) -> None:
        self.end_pass()
        self._pass = native.begin_timed_pass(self._handle, query_set, first_query)

    def copy(self, source: int, source_start: int, target: int, start: int, nbytes: int) -> None:
        self.end_pass()
        native.copy_buffer(self._handle, source, source_start, target, start, nbytes)

    def copy_texels(self, copy: native.TexelCopy, to_texture: bool) -> None:
        self.end_pass()
        native.copy_texels(self._handle, copy, to_texture)

    def clear(self, target: int, start: int, nbytes: int) -> None:
        self.end_pass()
        native.clear_buffer(self._handle, target, start, nbytes)

    def finish(self) -> int:
        """The command buffer, which is valid: this is where wgpu reports what is not."""
        native.watch_errors()
        self.end_pass()
        finish = native.finish_short if self._commands < 32 else native.finish_long
        commands: int = finish(self._handle, None)
        native.release_encoder(self._handle)
        try:
            native.raise_errors()
        except native.GPUError:
            native.release_commands(commands)
            raise
        return commands

    def end_pass(self) -> None:
        if self._pass:
            if self._closing is not None:
                self.dispatch(self._closing, b"", (1, 1, 1))
            self.passes += 1
            native.end_pass(self._pass)
            native.release_pass(self._pass)
            self._pass = self._pipeline = 0

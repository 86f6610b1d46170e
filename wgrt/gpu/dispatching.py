"""Records dispatches into a batch: whole, or in slices where one would run long."""

import time
from collections.abc import Mapping
from functools import partial
from typing import Any

from wgrt.errors import ShaderError
from wgrt.gpu import native, pacing
from wgrt.gpu.adapter import Kind
from wgrt.gpu.backend import Observer, Span, Stats
from wgrt.gpu.batch import Batch
from wgrt.gpu.bindings import Bindings, Bound, bind
from wgrt.gpu.encoder import Encoder
from wgrt.gpu.pool import Storage
from wgrt.gpu.programs import Program, Programs
from wgrt.gpu.timestamps import Timestamps
from wgrt.gpu.uniforms import Uniforms
from wgrt.plan import Dispatch, Grid, Loops, Shader
from wgrt.spec import ceil_div

_MAX_TRIED = 256
# Loops that follow data may be far longer this time, so a command buffer takes few such runs.
_LEAST_UNSURE_SECONDS = pacing.BATCH_SECONDS / 8


class Dispatcher:
    def __init__(
        self,
        device: Any,
        programs: Programs,
        uniforms: Uniforms,
        stats: Stats,
        kind: Kind | None,
        limits: Mapping[str, int],
        can_time: bool,
    ) -> None:
        self._device, self._programs, self._stats = device, programs, stats
        self._handle, self._uniforms = native.handle(device), uniforms
        self.bindings = Bindings()
        self._full_load = pacing.FULL_LOAD[kind]
        self._longest_side = limits["max-compute-workgroups-per-dimension"]
        self._can_time = can_time
        # Those of the runs that are under way, each by the identity of its job's slots.
        self._probes: dict[int, pacing.Probe] = {}

    def program(self, shader: Shader) -> Program:
        program = self._programs.ready.get(shader)
        if program is None:
            # It was compiled for this job, and has been evicted since.
            program = self._programs.ready[shader] = self._programs.compile(shader)
            self._stats.compiles += 1
        return program

    def is_plain(self, step: Dispatch) -> bool:
        """Whether it is recorded whole and by itself, as long as it is short."""
        return step.loops is None and not step.textures and max(step.grid) <= self._longest_side

    def record(
        self,
        batch: Batch,
        step: Dispatch,
        slots: list[Storage],
        done: int,
        observer: Observer | None,
    ) -> int:
        """Records from the workgroup `done`. Returns 0 if all is in, or the workgroups now done."""
        program = self.program(step.shader)
        rate, grid = program.rate, step.grid
        seconds = step.work * rate.seconds
        if done or seconds >= pacing.CUT_SECONDS or not self.is_plain(step):
            return self._record_slice(batch, program, step, slots, done, observer)
        self._dispatch(batch, step, slots, step.origin, grid, observer)
        batch.shares[rate] += seconds
        batch.seconds += seconds + pacing.DISPATCH_SECONDS
        return 0

    def bind(
        self, batch: Batch, step: Dispatch, slots: list[Storage], origin: Grid | None
    ) -> tuple[Bound, bytes]:
        """The bind groups of `step`, and their dynamic offset."""
        offset, uniforms = self._uniforms.place(step.uniforms, origin)
        key = step.shader, step.regions, step.pick(slots), uniforms
        bound = self.bindings.bound.get(key)
        if bound is None:
            bound = bind(self._handle, self.program(step.shader), step, slots, uniforms)
            self.bindings.keep(key, bound)
            try:
                if not step.shader.trusted:
                    self._try_alone(batch, step, bound, offset)
            except native.GPUError:
                self.bindings.forget([key])
                raise
        return bound, offset

    def _record_slice(
        self,
        batch: Batch,
        program: Program,
        step: Dispatch,
        slots: list[Storage],
        done: int,
        observer: Observer | None,
    ) -> int:
        grid, origin, program.rate.used = step.grid, step.origin, time.perf_counter()
        count = total = grid[0] * grid[1] * grid[2]
        rate, seconds, probe = program.rate, step.work * program.rate.seconds, None
        if step.loops is not None:
            pace = self._pace_of_loops(program, step.loops, slots, done, total)
            if isinstance(pace, pacing.Probe):
                probe = pace
            else:
                rate, seconds = pace, total * pace.seconds
                batch.seconds += _LEAST_UNSURE_SECONDS * step.loops.follow_data

        wanted = total
        if probe is not None or seconds >= pacing.CUT_SECONDS:
            wanted = probe.wanted if probe else int(total * pacing.BATCH_SECONDS / seconds)
            wanted = max(wanted, self._least_slice(step.loops))
        if origin is not None and (done or wanted < total or max(grid) > self._longest_side):
            (x, y, z), grid = pacing.next_box(grid, done, wanted, self._longest_side)
            origin = origin[0] + x, origin[1] + y, origin[2] + z
            count = grid[0] * grid[1] * grid[2]
        if max(grid) > self._longest_side:
            raise ShaderError(f"a grid of {grid} has a side past {self._longest_side:,}")
        self._dispatch(batch, step, slots, origin, grid, observer)

        if probe is None:
            seconds *= count / total
            batch.shares[rate] += seconds
            batch.seconds += seconds + pacing.DISPATCH_SECONDS
        else:
            is_last = done + count == total
            if not is_last:
                self._probes[id(slots)] = probe
            batch.on_timed = partial(_learn, program, step, probe, count, is_last)
            batch.fill()
        return (done + count) % total

    def _least_slice(self, loops: Loops | None) -> int:
        """In workgroups. With loops, as many as keep the whole GPU busy."""
        return 2 if loops is None else max(ceil_div(self._full_load, loops.threads), 2)

    def _pace_of_loops(
        self, program: Program, loops: Loops, slots: list[Storage], done: int, total: int
    ) -> pacing.Rate | pacing.Probe:
        """A workgroup's time if earlier runs tell it, or else the probe that times this run."""
        probe = self._probes.pop(id(slots), None)
        known = program.loop_rates.get(loops.key)
        if known is not None and not (loops.follow_data and total > self._least_slice(loops)):
            return known
        return probe if done and probe else pacing.Probe()

    def _dispatch(
        self,
        batch: Batch,
        step: Dispatch,
        slots: list[Storage],
        origin: Grid | None,
        grid: Grid,
        observer: Observer | None,
    ) -> None:
        bound, offset = self.bind(batch, step, slots, origin)
        if observer is None:
            batch.encoder.dispatch(bound, offset, grid)
        elif self._can_time:
            batch.timestamps = batch.timestamps or Timestamps(self._device)
            batch.timestamps.begin(batch.encoder, observer, step.label)
            batch.encoder.dispatch(bound, offset, grid)
            batch.encoder.end_pass()
        else:
            batch.encoder.dispatch(bound, offset, grid)
            observer(Span("kernel", step.label, time.perf_counter(), float("nan")))
        for storage in bound.storages:
            storage.batch = batch.number
        self._stats.dispatches += 1

    def _try_alone(self, batch: Batch, step: Dispatch, bound: Bound, offset: bytes) -> None:
        """wgpu rejects a whole command buffer without saying which dispatch was at fault.

        Its checks are of the bindings' sizes, and of which share a buffer. No workgroup need run.
        """
        sizes = (*(region.nbytes for region in step.regions), *map(len, step.uniforms))
        layout, tried = (sizes, *map(bound.storages.index, bound.storages)), bound.program.tried
        if layout not in tried:
            trial = Encoder(self._handle)
            trial.dispatch(bound, offset, (0, 0, 0))
            batch.trials.append(trial.finish())
            if len(tried) >= _MAX_TRIED:
                tried.clear()
            tried.add(layout)


def _learn(
    program: Program, step: Dispatch, probe: pacing.Probe, count: int, is_last: bool, seconds: float
) -> None:
    probe.learn(count, seconds)
    if is_last and step.loops is not None:
        program.keep_loop_rate(step.loops.key, probe.rate())

"""Runs a function on stand-in buffers, and collects what it submits as operations."""

from collections import deque
from collections.abc import Sequence
from typing import Any, NoReturn

from wgrt.core import arguments, deferring
from wgrt.core.arguments import Out
from wgrt.core.buffer import Buffer, allocation_of, parts_of
from wgrt.core.creation import upload_array
from wgrt.core.kernel import Kernel
from wgrt.core.work import Work, plan_work, upload_arguments
from wgrt.errors import CaptureError
from wgrt.planning.builder import Builder
from wgrt.planning.operations import Write, Zero
from wgrt.planning.tensor import Tensor
from wgrt.runtime.engine import Engine, mixed_devices
from wgrt.runtime.layout import Layout
from wgrt.runtime.recording import Recorded
from wgrt.runtime.script import check_length
from wgrt.scheduler.job import Allocation
from wgrt.spec import Array, Spec


def _refuse(name: str) -> NoReturn:
    raise CaptureError(
        f"{name}: this buffer is a stand-in from inside a traced pipeline, and has no contents; "
        "return it from the pipeline instead"
    )


class _StandIn(Allocation):
    __slots__ = ("builder", "slot")

    def __init__(self, builder: Builder, slot: int) -> None:
        super().__init__(builder.slot_sizes[slot], deque())
        self.builder, self.slot, self.guard = builder, slot, _refuse


class Tracer:
    def __init__(self, builder: Builder, engine: Engine) -> None:
        self._builder = builder
        self._engine = engine
        self._calls = 0
        self._results: dict[Any, Tensor] = {}
        self._deferred: list[deferring.Deferred] = []
        # The buffers that the function made from arrays, by the slots that stand for them.
        self._initial: dict[Tensor, Buffer] = {}

    def buffer(self, tensor: Tensor) -> Buffer:
        stand_in = _StandIn(self._builder, tensor.slot)
        layout = Layout(tensor.shape, tensor.dtype, tensor.offset, stand_in.nbytes)
        return Buffer(self._engine, stand_in, layout)

    def tensor(self, buffer: Buffer, name: str) -> Tensor:
        (engine, allocation, layout), builder = parts_of(buffer), self._builder
        if isinstance(allocation, _StandIn) and allocation.builder is builder:
            return layout.tensor(allocation.slot)
        if engine is not self._engine:
            raise mixed_devices(name, self._engine, engine)
        if allocation.guard is not None:
            allocation.guard(name)
        if allocation not in builder.outside:
            builder.outside[allocation] = builder.slot(allocation.nbytes)
        return layout.tensor(builder.outside[allocation])

    def call(self, work: Work, inputs: Sequence[Any], out: Out, params: dict[str, Any]) -> Recorded:
        self._calls += 1
        check_length(self._calls)
        like = None
        if self._calls > deferring.CALLS_PLANNED_AT_ONCE and isinstance(work, Kernel):
            like = deferring.likeness(work, inputs, out, params)
            if like in self._results:
                return self._defer(work, inputs, out, params, self._results[like])
        inputs, params = upload_arguments(work, self._engine, inputs, params)
        call = arguments.replace_all(
            (inputs, params, out), Buffer, lambda b: self.tensor(b, work.name)
        )
        results = plan_work(work, self._builder, *call)
        if like is not None and isinstance(results, Tensor):
            self._results[like] = results
        # `state += x` rebinds the name to the result, which must be that very buffer.
        given = dict(
            zip(arguments.find_all(call[2], Tensor), arguments.find_all(out, Buffer), strict=True)
        )
        output = arguments.replace_all(
            results, Tensor, lambda t: given[t] if t in given else self.buffer(t)
        )
        return self._command(work.name, output)

    def _defer(
        self, work: Work, inputs: Sequence[Any], out: Out, params: dict[str, Any], like: Tensor
    ) -> Recorded:
        def as_tensor(value: Any) -> Any:
            return self.tensor(value, work.name) if type(value) is Buffer else value

        builder, given = self._builder, as_tensor(out)
        result = given or Tensor(builder.slot(like.nbytes), 0, like.shape, like.dtype)
        inputs, params = list(map(as_tensor, inputs)), {n: as_tensor(v) for n, v in params.items()}
        position = len(builder.operations)
        self._deferred.append(deferring.Deferred(work, inputs, params, given, result, position))
        return self._command(work.name, self.buffer(result) if out is None else out)

    def write(self, buffer: Buffer, values: Array) -> Recorded:
        self._builder.add(Write(self.tensor(buffer, "write"), values.tobytes()))
        return self._command("write", None)

    def zeros(self, spec: Spec) -> Buffer:
        tensor = self._builder.new(spec.shape, spec.dtype)
        self._builder.add(Zero(tensor))
        return self.buffer(tensor)

    def array(self, data: Any, dtype: Any) -> Buffer:
        """A buffer that holds `data` at the start of every run."""
        contents = upload_array(self._engine, self._engine.service_channel, data, dtype)
        tensor = self._builder.new(contents.shape, contents.dtype)
        self._initial[tensor] = contents
        return self.buffer(tensor)

    def finish(self, first: int) -> None:
        """Supplies the initial contents, ahead of operation `first`: a copy only where needed."""
        builder = self._builder
        if self._deferred:
            deferring.plan_all(builder, self._deferred)
        written = {t.slot for operation in builder.operations[first:] for t in operation.writes}
        for tensor, contents in self._initial.items():
            if tensor.slot in written:
                builder.store(self.tensor(contents, "array"), tensor, position=first)
            else:
                builder.outside[allocation_of(contents)] = tensor.slot

    def invalidate(self, problem: str) -> CaptureError:
        return CaptureError(
            f"{problem}, but the steps of a traced pipeline run only after it returns"
        )

    def _command(self, name: str, output: Any) -> Recorded:
        return Recorded(self._engine.scheduler, name, output, self)

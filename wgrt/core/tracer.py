"""Runs a function on stand-in buffers, and collects what it submits as operations."""

from collections import deque
from collections.abc import Sequence
from typing import Any, NoReturn, cast

from wgrt.core import arguments
from wgrt.core.arguments import PLANNED, Out
from wgrt.core.buffer import Buffer
from wgrt.core.creation import upload_array
from wgrt.core.handles import Handle, allocation_of, parts_of
from wgrt.core.kernel import Kernel
from wgrt.core.repeats import Repeats
from wgrt.core.upward import upward
from wgrt.core.work import Work, plan_work, upload_arguments
from wgrt.errors import CaptureError
from wgrt.planning.builder import Builder
from wgrt.planning.operations import Operation, Store, Write, Zero
from wgrt.planning.tensor import Tensor
from wgrt.planning.windows import Window
from wgrt.runtime import context
from wgrt.runtime.engine import Engine, mixed_devices
from wgrt.runtime.layout import Layout
from wgrt.runtime.recording import Recorded
from wgrt.runtime.script import check_length
from wgrt.scheduler.job import Allocation
from wgrt.spec import Array, Spec

# A stand-in never has storage to give back.
_NO_POOL: deque[Any] = deque()


def _refuse(name: str) -> NoReturn:
    raise CaptureError(
        f"{name}: this buffer is a stand-in from inside a traced pipeline, and has no contents; "
        "return it from the pipeline instead"
    )


class _StandIn(Allocation):
    __slots__ = ("builder", "slot")

    def __init__(self, builder: Builder, slot: int) -> None:
        super().__init__(builder.slot_sizes[slot], _NO_POOL)
        self.builder, self.slot, self.guard = builder, slot, _refuse


class Tracer:
    def __init__(self, builder: Builder, engine: Engine) -> None:
        self._builder = builder
        self._engine = engine
        self._calls = 0
        outer: Tracer = cast(Tracer, context.current.get().tracer)
        is_nested = isinstance(outer, Tracer) and outer._builder is builder
        self._repeats: Repeats = outer._repeats if is_nested else Repeats(builder)
        # The buffers that the function made from arrays, by the slots that stand for them.
        self._initial: dict[Tensor, Buffer] = {}

    def handle(self, planned: Tensor | Window) -> Handle:
        tensor = planned.tensor if isinstance(planned, Window) else planned
        stand_in = _StandIn(self._builder, tensor.slot)
        layout = Layout(tensor.shape, tensor.dtype, tensor.offset, stand_in.nbytes)
        if isinstance(planned, Window):
            return upward.array_class(self._engine, stand_in, layout, planned.view)
        return Buffer(self._engine, stand_in, layout)

    def planned(self, handle: Handle, name: str) -> Tensor | Window:
        return arguments.in_plan(handle, self.tensor(handle, name))

    def tensor(self, buffer: Handle, name: str) -> Tensor:
        (engine, allocation, layout), builder = parts_of(buffer), self._builder
        if isinstance(allocation, _StandIn) and allocation.builder is builder:
            return layout.tensor(allocation.slot)
        if engine is not self._engine:
            raise mixed_devices(name, self._engine, engine)
        if allocation.guard is not None:
            allocation.guard(name)
        if allocation not in builder.outside:
            builder.put_outside(allocation, builder.slot(allocation.nbytes))
        return layout.tensor(builder.outside[allocation])

    def call(self, work: Work, inputs: Sequence[Any], out: Out, params: dict[str, Any]) -> Recorded:
        self._calls += 1
        check_length(self._calls)
        name, call = work.name, self._with_tensors(work, inputs, params, out)
        if isinstance(work, Kernel):
            results = self._repeats.plan(work, *call)
        else:
            self._repeats.catch_up()
            results = plan_work(work, self._builder, *call)
        if out is None:
            return self._command(name, arguments.replace_all(results, PLANNED, self.handle))
        # `state += x` rebinds the name to the result, which must be that very buffer.
        if isinstance(out, Handle) and results == call[2]:
            return self._command(name, out)
        given = dict(
            zip(arguments.find_all(call[2], PLANNED), arguments.find_all(out, Handle), strict=True)
        )
        output = arguments.replace_all(
            results, PLANNED, lambda t: given[t] if t in given else self.handle(t)
        )
        return self._command(name, output)

    def _with_tensors(
        self, work: Work, inputs: Sequence[Any], params: dict[str, Any], out: Out
    ) -> tuple[Sequence[Any], dict[str, Any], Any]:
        def convert(value: Any) -> Any:
            return self.planned(value, work.name) if isinstance(value, Handle) else value

        if all(map(arguments.is_plain, (*inputs, *params.values(), out))):
            inputs = tuple(map(convert, inputs))
            return inputs, params and {n: convert(v) for n, v in params.items()}, convert(out)
        inputs, params = upload_arguments(work, self._engine, inputs, params)
        inputs, params, outs = arguments.replace_all((inputs, params, out), Handle, convert)
        return inputs, params, outs

    def write(self, buffer: Buffer, values: Array) -> Recorded:
        self._add(Write(self.tensor(buffer, "write"), values.tobytes()))
        return self._command("write", None)

    def zeros(self, spec: Spec) -> Handle:
        tensor = self._builder.new(spec.shape, spec.dtype)
        self._add(Zero(tensor))
        return self.handle(tensor)

    def array(self, data: Any, dtype: Any) -> Handle:
        """A buffer that holds `data` at the start of every run."""
        contents = upload_array(self._engine, self._engine.service_channel, data, dtype)
        tensor = self._builder.new(contents.shape, contents.dtype)
        self._initial[tensor] = contents
        return self.handle(tensor)

    def finish(self, first: int) -> None:
        """Supplies the initial contents, ahead of operation `first`: a copy only where needed."""
        builder = self._builder
        self._repeats.catch_up()
        if not self._initial:
            return
        written = {t.slot for operation in builder.operations[first:] for t in operation.writes}
        copies = []
        for tensor, contents in self._initial.items():
            if tensor.slot not in written:
                builder.put_outside(allocation_of(contents), tensor.slot)
            elif tensor.size:
                copies.append(Store(self.tensor(contents, "array"), tensor, "array"))
        builder.operations[first:first] = copies

    def invalidate(self, problem: str) -> CaptureError:
        return CaptureError(
            f"{problem}, but the steps of a traced pipeline run only after it returns"
        )

    def _add(self, operation: Operation) -> None:
        self._repeats.catch_up()
        self._builder.add(operation)

    def _command(self, name: str, output: Any) -> Recorded:
        return Recorded(self._engine.scheduler, name, output, self)

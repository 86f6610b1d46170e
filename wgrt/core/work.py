"""What can be submitted, and the path of one submission: arguments, a cached plan, a job."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

from wgrt.core import arguments, context
from wgrt.core.buffer import Buffer, Layout
from wgrt.core.channel import Channel
from wgrt.core.device import Device
from wgrt.core.device import device as current_device
from wgrt.errors import ArgumentError, CaptureError, Error, named
from wgrt.plan import Plan
from wgrt.planning.builder import Builder
from wgrt.planning.delivery import Results
from wgrt.planning.lowering import lower
from wgrt.planning.tensor import Tensor
from wgrt.scheduler.command import Command
from wgrt.scheduler.job import Allocation, Failure

Out: TypeAlias = Buffer | tuple[Buffer, ...] | None

# Arguments that need no uploading or converting.
_READY = frozenset({Buffer, int, float, bool, str, type(None)})


class Prepared(NamedTuple):
    """A plan whose slots are the arguments' allocations, then `closed_over`, then new outputs."""

    plan: Plan
    closed_over: tuple[Allocation, ...]
    # Each output is one of the call's buffers, by index, or else new.
    outputs: tuple[int | Layout, ...]
    is_tuple: bool


class Work(ABC):
    """A kernel or a pipeline. A subclass describes its work in `_plan`."""

    name: str
    _max_plans = 512
    # Whether every run writes the same buffers.
    _is_fixed = False

    def __init__(self) -> None:
        self._plans: dict[Any, Prepared] = {}

    def __call__(self, *inputs: Any, out: Out = None, **params: Any) -> Any:
        """Submits this, and returns its output at once."""
        return self._submit(None, inputs, out, params)._output

    @abstractmethod
    def _plan(
        self, builder: Builder, inputs: Sequence[Any], params: dict[str, Any], out: Results
    ) -> Results:
        """Adds the operations of one call, whose buffers have become tensors.

        Each result is new, or is an argument that was written. See `deliver`.
        """

    def _on_device(
        self, channel: Channel, inputs: Sequence[Any], params: dict[str, Any]
    ) -> tuple[Sequence[Any], dict[str, Any]]:
        """The arguments, with the arrays among them that are inputs as buffers."""
        return arguments.on_device(inputs, channel), arguments.on_device(params, channel)

    def _submit(
        self, channel: Channel | None, inputs: Sequence[Any], out: Out, params: dict[str, Any]
    ) -> Command[Any]:
        if out is not None and (type(out) is not Buffer or out._is_slice_copy):
            warn_of_slice_copies(out)
        current = context.current.get()
        if current.tracer is not None:
            return current.tracer.call(self, inputs, out, params)
        if channel is None:
            first = inputs[0] if inputs else None
            device = first._device if type(first) is Buffer else self._home((inputs, out, params))
            channel = current.streams.get(device) or device._default_stream
        plan, allocations, output = self._bind(channel, inputs, out, params)
        if channel._latest_capture is not None and channel._capture is not None:
            self._spoil_until_run(output, (inputs, out, params))
        return channel._run(self.name, plan, allocations, output)

    def _home(self, call: Any) -> Device:
        """The device that a call with these arguments runs on."""
        first: Buffer | None = next(arguments.find_all(call, Buffer), None)
        return current_device() if first is None else first._device

    def _spoil_until_run(self, output: Any, call: Any) -> None:
        """Makes a recorded step's new outputs fail their readers, rather than give zeros."""
        given = {buffer._allocation for buffer in arguments.find_all(call, Buffer)}
        error = CaptureError(f"this output of {self.name} is empty: its pipeline has not been run")
        for buffer in arguments.find_all(output, Buffer):
            if buffer._allocation not in given and not self._is_fixed:
                buffer._allocation.spoil(0, buffer.nbytes, Failure(error, None))

    def _bind(
        self, channel: Channel, inputs: Sequence[Any], out: Out, params: dict[str, Any]
    ) -> tuple[Plan, Sequence[Allocation], Any]:
        """The plan of one call, the allocations of its slots, and its output."""
        device = channel._device
        is_plain = not params
        for value in inputs:
            if type(value) is not Buffer:
                is_plain = False
        key: list[Any] = [device._target]
        if is_plain:
            buffers = list(inputs)
            for buffer in buffers:
                key.append(buffer._layout)
        else:
            buffers = []
            try:
                if not _READY.issuperset(map(type, (*inputs, *params.values()))):
                    inputs, params = self._on_device(channel, inputs, params)
                values = [arguments.key_of(each, buffers) for each in (*inputs, *params.values())]
                key.append((tuple(params), *values))
            except Error as error:
                raise named(self.name, error) from None
        if out is not None:
            key.append(
                (arguments.key_of(out if type(out) is Buffer else self._outs(out), buffers),)
            )
        allocations: list[Allocation] = []
        for buffer in buffers:
            allocation = buffer._allocation
            if buffer._device is not device:
                raise mixed_devices(self.name, device, buffer._device)
            if allocation in allocations:
                key.append(allocations.index(allocation))
            else:
                key.append(-1)
                allocations.append(allocation)

        call = (device, inputs, out, params, buffers, allocations)
        prepared = self._plans.get(tuple(key)) or self._prepare(tuple(key), *call)
        if prepared.closed_over:
            spoiled = (why for each in prepared.closed_over for _, _, why in each.spoiled or ())
            if any(why.lane is device._service_stream._lane for why in spoiled):
                # The upload of one of its constants failed, which only a new trace repeats.
                prepared = self._prepare(tuple(key), *call)
            # An argument that is also closed over must be one slot, which takes a plan of its own.
            if shared := [each for each in allocations if each in prepared.closed_over]:
                key += [(allocations.index(each), each) for each in shared]
                prepared = self._plans.get(tuple(key)) or self._prepare(tuple(key), *call, shared)
            allocations += prepared.closed_over
        outputs = []
        for layout in prepared.outputs:
            if isinstance(layout, int):
                outputs.append(buffers[layout])
            else:
                allocations.append(Allocation(layout.extent, device._dead))
                outputs.append(Buffer(device, allocations[-1], layout))
        output = tuple(outputs) if prepared.is_tuple else outputs[0] if outputs else None
        return prepared.plan, allocations, output

    def _outs(self, out: Any) -> Any:
        if not (isinstance(out, tuple) and all(isinstance(each, Buffer | None) for each in out)):
            raise ArgumentError(
                f"{self.name}: out must be a buffer or a tuple of them, not {type(out).__name__}"
            )
        return out

    def _prepare(
        self,
        key: Any,
        device: Device,
        inputs: Sequence[Any],
        out: Out,
        params: dict[str, Any],
        buffers: list[Buffer],
        allocations: list[Allocation],
        shared: Sequence[Allocation] = (),
    ) -> Prepared:
        builder = Builder(device._target)
        for allocation in allocations:
            if allocation.guard is not None:
                allocation.guard(self.name)
            builder.slot(allocation.nbytes)
        builder.outside.update((each, allocations.index(each)) for each in shared)
        tensors = [arguments.as_tensor(b, allocations.index(b._allocation)) for b in buffers]
        remaining = iter(tensors)
        call = arguments.replace_all((inputs, params, out), Buffer, lambda _: next(remaining))
        results = context.call_with({"device": device}, lambda: self._plan(builder, *call))
        closed_over = tuple(each for each in builder.outside if each not in shared)
        visible = [*range(len(allocations)), *(builder.outside[each] for each in closed_over)]
        outputs: list[int | Layout] = []
        for result in arguments.find_all(results, Tensor):
            if result.slot < len(allocations):
                # The last match, since `out` comes last and may equal an input.
                outputs.append(len(tensors) - 1 - tensors[::-1].index(result))
            else:
                outputs.append(Layout(result.shape, result.dtype, 0, result.nbytes))
                visible.append(result.slot)
        try:
            plan = lower(builder, visible)
        except Error as error:
            raise named(self.name, error) from None
        prepared = Prepared(plan, closed_over, tuple(outputs), isinstance(results, tuple))
        if len(self._plans) >= self._max_plans:
            self._plans.pop(next(iter(self._plans.copy()), None), None)
        self._plans[key] = prepared
        return prepared


def warn_of_slice_copies(out: Out) -> None:
    for buffer in arguments.find_all(out, Buffer):
        buffer._warn_if_slice_copy()


def mixed_devices(name: str, device: Device, other: Device) -> ArgumentError:
    return ArgumentError(
        f"{name}: this runs on {device!r}, and a buffer is on another device, {other!r}; "
        "move it with .to(device)"
    )

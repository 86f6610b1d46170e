"""`Pipeline`: steps on fixed buffers, run as one command."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from wgrt.core import context, graph, registry
from wgrt.core.channel import Channel
from wgrt.core.device import Device
from wgrt.core.work import Out, Work, mixed_devices, warn_of_slice_copies
from wgrt.errors import ArgumentError, BufferReleasedError, CaptureError, LimitError
from wgrt.plan import Plan, Region, Step, Variant, renumbered
from wgrt.planning.builder import Builder
from wgrt.planning.delivery import Results
from wgrt.planning.lowering import assemble
from wgrt.scheduler.job import Allocation

MAX_STEPS = 100_000


class Call(NamedTuple):
    name: str
    plan: Plan
    allocations: Sequence[Allocation]
    output: Any


def recorded(name: str, plan: Plan, allocations: Sequence[Allocation], output: Any) -> Call:
    for allocation in allocations:
        if allocation.guard is not None:
            allocation.guard(name)
    return Call(name, plan, allocations, output)


def check_length(steps: int) -> None:
    if steps > MAX_STEPS:
        raise LimitError(f"a pipeline is limited to {MAX_STEPS:,} steps")


class Pipeline(Work):
    """Steps on fixed buffers, whose contents may change between runs.

    Submitting it runs all the steps in one command buffer, and gives the last step's output.
    """

    _is_fixed = True

    def __init__(self) -> None:
        super().__init__()
        self.name = "pipeline"
        self._device: Device | None = None
        self._calls: list[Call] = []
        self._joined: tuple[Plan, Sequence[Allocation], Any] | None = None
        self._is_released = False

    def add(self, work: Work | str, /, *inputs: Any, out: Out = None, **params: Any) -> Any:
        """Appends a step, with the arguments of `submit`, and returns its output."""
        work = work if isinstance(work, Work) else registry.lookup(work)
        if context.current.get().tracer is not None:
            raise CaptureError("add: a traced pipeline cannot build one on fixed buffers")
        warn_of_slice_copies(out)
        device = self._device or work._home((inputs, out, params))
        call = recorded(work.name, *work._bind(device._service_stream, inputs, out, params))
        self._extend(device, [call])
        work._spoil_until_run(call.output, (inputs, out, params))
        return call.output

    @property
    def steps(self) -> tuple[graph.Step, ...]:
        """Each step's `index`, `name` and `dependencies`."""
        return graph.steps_of(
            (
                name,
                [allocations[region.slot] for region in plan.reads],
                [allocations[region.slot] for region in plan.writes],
            )
            for name, plan, allocations, _ in self._calls
        )

    def to_dot(self) -> str:
        """The steps in Graphviz's language."""
        return graph.to_dot(self.name, self.steps)

    def release(self) -> None:
        """Lets go of all that the pipeline keeps alive. Runs that are queued still finish."""
        self._calls, self._joined, self._is_released = [], None, True

    def __repr__(self) -> str:
        return f"<wgrt.Pipeline of {len(self._calls)} steps>"

    def __reduce__(self) -> Any:
        raise TypeError("a pipeline on fixed buffers cannot be pickled; a @wgrt.pipeline can")

    def _home(self, call: Any) -> Device:
        return self._device or super()._home(call)

    def _check(self, device: Device) -> None:
        if self._is_released:
            raise BufferReleasedError(f"{self.name}: the pipeline was released")
        if self._device not in (None, device):
            raise mixed_devices(self.name, device, self._device)

    def _extend(self, device: Device, calls: Sequence[Call]) -> None:
        self._check(device)
        check_length(len(self._calls) + len(calls))
        self._device, self._joined = device, None
        self._calls += calls

    def _plan(
        self, builder: Builder, inputs: Sequence[Any], params: dict[str, Any], out: Results
    ) -> Results:
        raise CaptureError("a pipeline on fixed buffers cannot run inside a traced one")

    def _bind(
        self, channel: Channel, inputs: Sequence[Any], out: Out, params: dict[str, Any]
    ) -> tuple[Plan, Sequence[Allocation], Any]:
        if inputs or params or out is not None:
            raise ArgumentError(
                "pipeline: it runs on fixed buffers and takes no arguments; write to its inputs, "
                "or use @wgrt.pipeline"
            )
        self._check(channel._device)
        if self._joined is None:
            self._joined = _join(self._calls)
        return self._joined


def _join(calls: Sequence[Call]) -> tuple[Plan, Sequence[Allocation], Any]:
    slots: dict[Allocation, int] = {}
    for call in calls:
        for allocation in call.allocations:
            slots.setdefault(allocation, len(slots))
    sizes = [allocation.nbytes for allocation in slots]
    steps: list[Step] = []
    uses = []
    for _, plan, allocations, _ in calls:
        numbers = [slots[allocation] for allocation in allocations]
        numbers += range(len(sizes), len(sizes) + len(plan.temporaries))
        sizes += plan.temporaries
        steps += (renumbered(step, numbers.__getitem__) for step in plan.steps)
        reads, writes = (
            [Region(numbers[slot], start, stop) for slot, start, stop in regions]
            for regions in (plan.reads, plan.writes)
        )
        uses.append((reads, writes))
    plan = assemble(steps, uses, sizes, range(len(slots)))
    if any(call.plan.replan for call in calls):
        plan = replace(plan, replan=partial(_rejoin, tuple(calls)))
    return plan, tuple(slots), calls[-1].output if calls else None


def _rejoin(calls: Sequence[Call], avoided: frozenset[Variant]) -> Plan:
    plans = {call.plan: call.plan.replan for call in calls}
    others = {plan: replan(avoided) for plan, replan in plans.items() if replan is not None}
    return _join([call._replace(plan=others.get(call.plan, call.plan)) for call in calls])[0]

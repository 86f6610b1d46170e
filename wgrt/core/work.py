"""What can be submitted, and the path of one submission: arguments, a cached plan, a job."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from wgrt.core.arguments import (
    PLAIN_TYPES,
    PLANNED,
    Arguments,
    Out,
    arrange_like,
    check_out,
    find_all,
    in_plan,
    key_of,
    replace_all,
    upload_arrays,
)
from wgrt.core.buffer import Buffer, warn_if_slice_copy
from wgrt.core.device import current_engine
from wgrt.core.handles import Handle, Viewed, allocation_of, layout_of, parts_of, strided_view_of
from wgrt.core.upward import upward
from wgrt.errors import CaptureError, Error, named
from wgrt.plan import Plan
from wgrt.planning.builder import Builder
from wgrt.planning.delivery import Results
from wgrt.planning.lowering import lower
from wgrt.planning.target import Target
from wgrt.planning.tensor import Tensor
from wgrt.planning.windows import Staging, Window
from wgrt.runtime import context
from wgrt.runtime.channel import Channel, watchers
from wgrt.runtime.engine import Engine
from wgrt.runtime.layout import Layout
from wgrt.runtime.script import Runnable, Script, Submission, check_usable
from wgrt.scheduler.command import Command
from wgrt.scheduler.job import Allocation, Failure, Job
from wgrt.scheduler.scheduler import Scheduler
from wgrt.weakmap import WeakKeyMap

# The short cut searches a list of the buffers.
_MOST_REPEATED = 8


@dataclass(frozen=True, slots=True)
class Returns:
    """What a call gives back."""

    # Each is one of the call's buffers, by index, or else the layout of a new one.
    outputs: tuple[int | Layout, ...]
    # The builder's slots for the new ones.
    new_slots: tuple[int, ...]
    # What the planner returned. The outputs take the places of its tensors and windows.
    form: Any
    # The class of each output.
    kinds: list[Callable[[Engine, Allocation, Layout], Handle]] = field(init=False)
    # The output, if it is a single new buffer, as it is for most calls.
    only_new: Layout | None = field(init=False)

    def __post_init__(self) -> None:
        first = self.outputs[0] if isinstance(self.form, PLANNED) else None
        object.__setattr__(self, "only_new", first if isinstance(first, Layout) else None)
        planned = find_all(self.form, PLANNED)
        kinds = [upward.array_class if isinstance(each, Window) else Buffer for each in planned]
        object.__setattr__(self, "kinds", kinds)


@dataclass(frozen=True, slots=True)
class Prepared:
    """A plan whose slots are the arguments' allocations, then `closed_over`, then new outputs."""

    plan: Plan
    closed_over: tuple[Allocation, ...]
    returns: Returns

    def with_memory(self, arguments: Arguments) -> Runnable:
        """Completes the arguments' allocations to one for each slot, and makes the new outputs."""
        engine, allocations = arguments.engine, arguments.allocations
        allocations += self.closed_over
        returns = self.returns
        outputs: list[Handle] = []
        for output in returns.outputs:
            if isinstance(output, Layout):
                allocations.append(allocation := Allocation(output.extent, engine.gpu.dead))
                outputs.append(returns.kinds[len(outputs)](engine, allocation, output))
            else:
                outputs.append(arguments.buffers[output])
        if isinstance(returns.form, PLANNED):
            return self.plan, allocations, outputs[0]
        return self.plan, allocations, arrange_like(returns.form, iter(outputs))


class Work:
    """A kernel or a pipeline. A subclass describes its work in `_plan`.

    Users see these objects, so their methods are private. Other modules use the functions below.
    """

    name: str
    _max_plans = 512
    # Whether every run writes the same buffers.
    _is_fixed = False
    # Whether `_plan` takes arrays as they are, and not as tensors.
    _takes_windows = False

    def __init__(self) -> None:
        self._plans: dict[Any, Prepared] = {}
        # Only for these may it run in general shaders, so that tuning and the self-test get the
        # variants that they ask for.
        self._prepared_for: WeakKeyMap[Target, None] = WeakKeyMap()

    def __call__(self, *inputs: Any, out: Out = None, **params: Any) -> Any:
        """Submits this, and returns its output at once."""
        if out is None and not params and (queued := self._repeat(inputs)) is not None:
            return queued[2]
        return _submit(self, inputs, out, params).output

    def _repeat(self, inputs: Sequence[Any]) -> tuple[Scheduler, Job, Handle] | None:
        """A short cut for the commonest call: a known one, from a few buffers to a new one.

        It does what `_submit` would, or else nothing. Its key is that of `Arguments`.
        """
        if not 0 < len(inputs) <= _MOST_REPEATED or not isinstance(inputs[0], Handle):
            return None
        engine = parts_of(inputs[0])[0]
        key: list[Any] = [engine.target]
        layouts: list[Any] = []
        allocations: list[Allocation] = []
        for value in inputs:
            # The commonest defaults, without a call of `key_of`.
            if value is None:
                key += len(layouts), None
            elif value is False:
                key += len(layouts), (bool, False)
            elif isinstance(value, Handle):
                home, allocation, layout = parts_of(value)
                if home is not engine or allocation.guard is not None or allocation in allocations:
                    return None
                layouts.append(
                    (layout, strided_view_of(value)) if isinstance(value, Viewed) else layout
                )
                allocations.append(allocation)
            elif type(value) in PLAIN_TYPES:
                key += len(layouts), key_of(value, [])
            else:
                return None
        prepared, current = self._plans.get((*key, *layouts)), context.current.get()
        channel = current.channels.get(engine) or engine.default_channel
        if prepared is None or prepared.closed_over or (new := prepared.returns.only_new) is None:
            return None
        if current.tracer is not None or channel.latest_capture is not None or watchers:
            return None
        allocations.append(allocation := Allocation(new.extent, engine.gpu.dead))
        job = Job(self.name, channel.lane, prepared.plan, allocations)
        engine.scheduler.submit(job)
        return engine.scheduler, job, prepared.returns.kinds[0](engine, allocation, new)

    def _plan(
        self, builder: Builder, inputs: Sequence[Any], params: dict[str, Any], out: Results
    ) -> Any:
        """Adds the operations of one call, whose buffers have become tensors.

        Each result is new, or is an argument that was written. See `deliver`.
        """
        raise NotImplementedError

    def _home(self, values: Any) -> Engine:
        """Where a call with these arguments runs."""
        first: Handle | None = next(find_all(values, Handle), None)
        return current_engine() if first is None else parts_of(first)[0]

    def _upload(
        self, engine: Engine, channel: Channel, inputs: Sequence[Any], params: dict[str, Any]
    ) -> tuple[Sequence[Any], dict[str, Any]]:
        """The arguments, with the arrays among them that are inputs as buffers."""
        return upload_arrays(inputs, engine, channel), upload_arrays(params, engine, channel)

    def _bind(
        self,
        engine: Engine,
        channel: Channel,
        inputs: Sequence[Any],
        out: Out,
        params: dict[str, Any],
    ) -> Runnable:
        try:
            for value in (*inputs, *params.values()) if params else inputs:
                if type(value) not in PLAIN_TYPES and not isinstance(value, Viewed):
                    inputs, params = self._upload(engine, channel, inputs, params)
                    break
            arguments = Arguments(self.name, engine, inputs, params, out)
        except Error as error:
            raise named(self.name, error) from None
        prepared = self._plans.get(arguments.key)
        # What a pipeline closes over can make a cached plan the wrong one.
        if prepared is None or prepared.closed_over:
            prepared = self._find_plan(arguments)
        return prepared.with_memory(arguments)

    def _find_plan(self, arguments: Arguments) -> Prepared:
        prepared, _, _ = self._plan_afresh(arguments)
        self._remember(self._plans, arguments.key, prepared)
        return prepared

    def _plan_afresh(self, arguments: Arguments) -> tuple[Prepared, Builder, list[int]]:
        """Also gives what was lowered: the builder, and its visible slots."""
        check_usable(self.name, arguments.allocations)
        builder = Builder(arguments.engine.target)
        slots = {each: builder.slot(each.nbytes) for each in arguments.allocations}
        tensors = [layout_of(each).tensor(slots[allocation_of(each)]) for each in arguments.buffers]
        returns = self._describe(builder, arguments, tensors)
        visible = [*slots.values(), *returns.new_slots]
        return Prepared(self._lower(builder, visible), (), returns), builder, visible

    def _describe(self, builder: Builder, arguments: Arguments, tensors: list[Tensor]) -> Returns:
        """Adds the operations of a call, with one of `tensors` for each of its buffers."""
        planned = list(map(in_plan, arguments.buffers, tensors))
        remaining, first_new_slot = iter(planned), len(builder.slot_sizes)
        given = replace_all(arguments.given, Handle, lambda _: next(remaining))
        results = context.call_with(
            {"engine": arguments.engine}, lambda: plan_work(self, builder, *given)
        )
        # The last place of each, since `out` comes last and may equal an input.
        places = {each: place for place, each in enumerate(planned)}
        outputs: list[int | Layout] = []
        new_slots = []
        for result in find_all(results, PLANNED):
            tensor = result.tensor if isinstance(result, Window) else result
            if tensor.slot < first_new_slot:
                outputs.append(places[result])
            else:
                outputs.append(Layout(tensor.shape, tensor.dtype, 0, tensor.nbytes))
                new_slots.append(tensor.slot)
        return Returns(tuple(outputs), tuple(new_slots), results)

    def _lower(self, builder: Builder, visible: Sequence[int]) -> Plan:
        try:
            plan = lower(builder, visible)
        except Error as error:
            raise named(self.name, error) from None
        if plan.generalize is None or builder.target in self._prepared_for:
            return plan
        return replace(plan, generalize=None)

    def _remember(self, cache: dict[Any, Any], key: Any, value: Any) -> None:
        if len(cache) >= self._max_plans:
            # Of a copy, since another thread may be adding to it. Several, to make few copies.
            for oldest in list(cache)[: self._max_plans // 16]:
                cache.pop(oldest, None)
        cache[key] = value


def submit_work(
    work: Work,
    inputs: Sequence[Any],
    out: Out,
    params: dict[str, Any],
    engine: Engine | None = None,
    channel: Channel | None = None,
) -> Command[Any]:
    """Queues, records or traces one call: by default on the current stream of its own device."""
    is_plain = out is None and not params and engine is None and channel is None
    if is_plain and (queued := work._repeat(inputs)) is not None:
        return Command(*queued)
    return _submit(work, inputs, out, params, engine, channel)


def _submit(
    work: Work,
    inputs: Sequence[Any],
    out: Out,
    params: dict[str, Any],
    engine: Engine | None = None,
    channel: Channel | None = None,
) -> Command[Any]:
    if type(out) is Buffer:
        warn_if_slice_copy(out)
    elif not (out is None or isinstance(out, Viewed)):
        check_out(work.name, out)
    current = context.current.get()
    if current.tracer is not None:
        return current.tracer.call(work, inputs, out, params)
    if engine is None:
        first = inputs[0] if inputs else None
        engine = (
            parts_of(first)[0] if isinstance(first, Handle) else work._home((inputs, out, params))
        )
    channel = channel or current.channels.get(engine) or engine.default_channel
    plan, allocations, output = work._bind(engine, channel, inputs, out, params)
    if channel.latest_capture is not None and channel.capture is not None:
        _spoil_until_run(work, output, (inputs, out, params))
    return channel.run(work.name, plan, allocations, output)


def append_to_script(
    work: Work, script: Script, inputs: Sequence[Any], out: Out, params: dict[str, Any]
) -> Any:
    """Keeps one call for later, and returns its output."""
    check_out(work.name, out)
    engine = script.engine or work._home((inputs, out, params))
    plan, allocations, output = work._bind(engine, engine.service_channel, inputs, out, params)
    check_usable(work.name, allocations)
    script.extend(engine, [Submission(work.name, plan, allocations, output)])
    _spoil_until_run(work, output, (inputs, out, params))
    return output


def home_of(work: Work, values: Any) -> Engine:
    return work._home(values)


def plan_ahead(
    work: Work,
    engine: Engine,
    channel: Channel,
    inputs: Sequence[Any],
    out: Out,
    params: dict[str, Any],
) -> Plan:
    """Caches the plan of one call. From now on, those of `work` keep their general form."""
    if engine.target not in work._prepared_for:
        work._prepared_for[engine.target] = None
        work._plans.clear()
    return work._bind(engine, channel, inputs, out, params)[0]


def upload_arguments(
    work: Work, engine: Engine, inputs: Sequence[Any], params: dict[str, Any]
) -> tuple[Sequence[Any], dict[str, Any]]:
    """For a call inside a trace, whose arrays become constants."""
    return work._upload(engine, engine.service_channel, inputs, params)


def plan_work(
    work: Work, builder: Builder, inputs: Sequence[Any], params: dict[str, Any], out: Any
) -> Any:
    """Adds the operations of one call. If it has a window, its new results are windows too."""
    if next(find_all((inputs, params, out), Window), None) is None:
        return work._plan(builder, inputs, params, out)
    staging = Staging(builder)
    try:
        if not work._takes_windows:
            inputs, params = replace_all((inputs, params), Window, staging.tensor)
        staged_out = replace_all(out, Window, staging.tensor)
    except Error as error:
        raise named(work.name, error) from None
    results = work._plan(builder, inputs, params, staged_out)
    try:
        staging.finish()
    except Error as error:
        raise named(work.name, error) from None
    if not work._takes_windows:
        staging.fuse({tensor.slot for tensor in find_all(results, Tensor)})
    staging.label_copies()
    given = dict(zip(find_all(staged_out, Tensor), find_all(out, PLANNED), strict=True))
    return replace_all(results, Tensor, lambda tensor: given.get(tensor) or Window(tensor))


def _spoil_until_run(work: Work, output: Any, values: Any) -> None:
    """Makes a recorded step's new outputs fail their readers, rather than give zeros."""
    given = set(map(allocation_of, find_all(values, Handle)))
    error = CaptureError(f"this output of {work.name} is empty: its pipeline has not been run")
    for buffer in find_all(output, Handle):
        if allocation_of(buffer) not in given and not work._is_fixed:
            allocation_of(buffer).spoil(0, layout_of(buffer).nbytes, Failure(error, None))

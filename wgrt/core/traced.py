"""`@wgrt.pipeline`: a function that is traced once per shapes, dtypes and parameters."""

import functools
import inspect
import sys
import types
import weakref
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, Self, TypeVar, overload

from wgrt.core import graph
from wgrt.core.arguments import (
    PLANNED,
    Arguments,
    Out,
    arrange_like,
    find_all,
    key_of,
    like_the_others,
    replace_all,
)
from wgrt.core.buffer import Buffer
from wgrt.core.device import current_engine
from wgrt.core.handles import Handle
from wgrt.core.pipeline import Pipeline
from wgrt.core.placement import Placement, Trace, place
from wgrt.core.tracer import Tracer
from wgrt.core.work import Prepared, Work
from wgrt.errors import ArgumentError, Error, named
from wgrt.planning import fusion
from wgrt.planning.builder import Builder
from wgrt.planning.delivery import Results, deliver, tensors_of
from wgrt.planning.formulas import view_of
from wgrt.planning.lowering import Outline
from wgrt.planning.tensor import Tensor
from wgrt.planning.windows import Window
from wgrt.runtime import context
from wgrt.runtime.channel import Channel
from wgrt.runtime.engine import Engine
from wgrt.runtime.script import check_usable
from wgrt.scheduler.job import Allocation

# What the function returns.
Result = TypeVar("Result")


class _Instance(NamedTuple):
    """What a method keeps for one instance of its class."""

    traces: dict[Any, Trace]
    plans: dict[Any, Prepared]
    reference: weakref.ref[object]


class TracedPipeline(Pipeline, Generic[Result]):
    """Called or submitted like a kernel. Each run is one command, with outputs of its own.

    Buffers that the function closes over are live. Every other value is frozen when it is traced.
    """

    _is_fixed = False
    _takes_windows = True
    _max_plans = 64

    def __init__(self, function: Callable[..., Result], fuse: bool) -> None:
        if not callable(function) or inspect.iscoroutinefunction(function):
            raise ArgumentError(f"pipeline: expected a plain function, not {function!r}")
        super().__init__()
        functools.update_wrapper(self, function, updated=())
        self.name = getattr(function, "__name__", "pipeline")
        self._function, self._fuse = function, fuse
        # One item, in a list that is shared with the copies that `__get__` makes.
        self._latest_outline: list[Outline | None] = [None]
        # A trace has a plan for each place that its arguments have been in.
        self._traces: dict[Any, Trace] = {}
        self._instances: dict[int, _Instance] = {}

    if TYPE_CHECKING:

        def __call__(self, *inputs: Any, out: Out = None, **params: Any) -> Result: ...

    def __get__(self, instance: object, owner: type | None = None) -> Self:
        if instance is None or inspect.ismethod(self._function):
            return self
        bound: Self = object.__new__(type(self))
        bound.__dict__.update(self.__dict__)
        bound._function = bound.__wrapped__ = types.MethodType(self._function, instance)  # type: ignore[attr-defined]
        # Each instance has its own traces, which go when it does.
        if id(instance) not in self._instances:
            # A C callable, since Ctrl-C is lost in a finalizer that is Python.
            forget = functools.partial(self._instances.pop, id(instance))
            try:
                self._instances[id(instance)] = _Instance({}, {}, weakref.ref(instance, forget))
            except TypeError:
                raise ArgumentError(
                    f"{self.name}: its class needs '__weakref__' in __slots__"
                ) from None
        bound._traces, bound._plans, _ = self._instances[id(instance)]
        bound._instances = {}
        return bound

    def add(self, work: Work | str, /, *inputs: Any, out: Out = None, **params: Any) -> Any:
        raise ArgumentError(f"{self.name}: a traced pipeline gets its steps from its function")

    @property
    def steps(self) -> tuple[graph.Step, ...]:
        """The steps of the latest trace, after fusion."""
        (outline,) = self._latest_outline
        return () if outline is None else graph.steps_of(outline.uses())

    def release(self) -> None:
        """Drops the traces, and all that they keep alive. The next call traces again.

        On a method of a class it drops those of every instance, and on an instance's only its own.
        """
        self._traces.clear()
        self._plans.clear()
        for traces, plans, _ in self._instances.copy().values():
            traces.clear()
            plans.clear()

    def __repr__(self) -> str:
        return f"<wgrt.Pipeline {self.name}>"

    def __reduce__(self) -> Any:
        function: Any = self._function
        if inspect.ismethod(function):
            declared = getattr(type(function.__self__), self.name, None)
            if isinstance(declared, TracedPipeline):
                return getattr, (function.__self__, self.name)
        # Under the decorator, the function's own name leads here and not to the function.
        found: Any = sys.modules.get(getattr(function, "__module__", ""))
        for part in getattr(function, "__qualname__", "").split("."):
            found = getattr(found, part, None)
        if found is self and function.__module__ != "__main__":
            return function.__qualname__
        return TracedPipeline, (function, self._fuse)

    def _upload(
        self, engine: Engine, channel: Channel, inputs: Sequence[Any], params: dict[str, Any]
    ) -> tuple[Sequence[Any], dict[str, Any]]:
        uploaded = super()._upload(engine, channel, inputs, params)
        inputs, params = like_the_others((inputs, params), uploaded)
        return inputs, params

    def _find_plan(self, arguments: Arguments) -> Prepared:
        prepared = self._plan_for(arguments, frozenset())
        # An argument that is also closed over must be one slot, which takes a plan of its own.
        if shared := frozenset(arguments.allocations).intersection(prepared.closed_over):
            prepared = self._plan_for(arguments, shared)
        return prepared

    def _plan_for(self, arguments: Arguments, shared: frozenset[Allocation]) -> Prepared:
        key = arguments.key
        if shared:
            key = (key, *[pair for pair in enumerate(arguments.allocations) if pair[1] in shared])
        prepared = self._plans.get(key)
        if prepared is not None and not _lacks_a_constant(arguments.engine, prepared.closed_over):
            return prepared
        check_usable(self.name, arguments.allocations)
        placement = place(arguments.buffers)
        trace = self._find_trace(arguments, placement, frozenset())
        if shared and trace.has_hidden_overlap(placement):
            placement = place(arguments.buffers, whole=shared)
            trace = self._find_trace(arguments, placement, shared)
        builder, visible = trace.move_to(placement, arguments.engine.target, shared)
        closed_over = tuple(each for each in trace.closed_over if each not in shared)
        prepared = Prepared(self._lower(builder, visible), closed_over, trace.returns)
        self._remember(self._plans, key, prepared)
        return prepared

    def _find_trace(
        self, arguments: Arguments, placement: Placement, shared: frozenset[Allocation]
    ) -> Trace:
        """In the trace, each of `shared` has one slot, however the function reaches it."""
        engine, stretches = arguments.engine, placement.stretches
        slots = {s.allocation: slot for slot, s in enumerate(stretches) if s.allocation in shared}
        key = (engine.target, key_of(arguments.given, []), *placement.tensors, *slots.items())
        trace = self._traces.get(key)
        if trace is not None and not _lacks_a_constant(engine, trace.closed_over):
            return trace
        builder = Builder(engine.target)
        for stretch in stretches:
            builder.slot(stretch.stop - stretch.start)
        for allocation, slot in slots.items():
            builder.put_outside(allocation, slot)
        returns = self._describe(builder, arguments, placement.tensors)
        trace = Trace(builder.operations, builder.slot_sizes, builder.outside, returns)
        self._remember(self._traces, key, trace)
        return trace

    def _plan(
        self, builder: Builder, inputs: Sequence[Any], params: dict[str, Any], out: Results
    ) -> Any:
        since, tracer = builder.mark(), Tracer(builder, current_engine())
        inputs, params = replace_all((inputs, params), PLANNED, tracer.handle)
        try:
            inspect.signature(self._function).bind(*inputs, **params)
        except TypeError as error:
            raise ArgumentError(f"{self.name}: {error}") from None
        returned = context.call_with({"tracer": tracer}, lambda: self._function(*inputs, **params))
        form = replace_all(self._checked(returned), Handle, lambda h: tracer.planned(h, self.name))
        tracer.finish(since[0])
        builder.begin("copy")
        tensors = tuple(_in_order(builder, each) for each in find_all(form, PLANNED))
        if self._fuse:
            fusion.fuse(builder, since, {tensor.slot for tensor in tensors})
        self._latest_outline[0] = Outline(builder, since[0])
        try:
            delivered = tensors_of(deliver(builder, since, tensors, out))
        except Error as error:
            raise named(self.name, error) from None
        results = (
            Window(new) if isinstance(old, Window) and out is None else new
            for old, new in zip(find_all(form, PLANNED), delivered, strict=True)
        )
        return arrange_like(form, results)

    def _checked(self, returned: Any) -> Any:
        if returned is not None and not _holds_only_handles(returned):
            raise ArgumentError(
                f"{self.name}: a pipeline returns a buffer, a tuple of them or None, "
                f"not {returned!r}; tuples, lists and dicts of buffers and arrays may be nested"
            )
        is_buffers = isinstance(returned, list) and all(type(each) is Buffer for each in returned)
        return tuple(returned) if is_buffers else returned


def _holds_only_handles(value: Any) -> bool:
    if isinstance(value, tuple | list | dict):
        return all(map(_holds_only_handles, value.values() if isinstance(value, dict) else value))
    return isinstance(value, Handle)


def _in_order(builder: Builder, result: Tensor | Window) -> Tensor:
    if isinstance(result, Tensor):
        return result
    if result.view is None:
        return result.tensor
    return builder.evaluate(view_of(result.tensor, result.view), result.view.shape)


def _lacks_a_constant(engine: Engine, closed_over: Iterable[Allocation]) -> bool:
    """Whether the upload of a trace's constant failed, which only a new trace repeats."""
    for allocation in closed_over:
        for _, _, failure in allocation.spoiled or ():
            if failure.lane is engine.service_channel.lane:
                return True
    return False


@overload
def pipeline(
    function: Callable[..., Result], /, *, fuse: bool = True
) -> TracedPipeline[Result]: ...
@overload
def pipeline(*, fuse: bool = True) -> Callable[[Callable[..., Result]], TracedPipeline[Result]]: ...
def pipeline(function: Callable[..., Any] | None = None, /, *, fuse: bool = True) -> Any:
    """Makes a pipeline of a function that calls kernels. `fuse=False` keeps its steps apart."""
    if function is None:
        return functools.partial(TracedPipeline, fuse=fuse)
    return TracedPipeline(function, fuse)

"""`@wgrt.pipeline`: a function that is traced once per shapes, dtypes and parameters."""

import functools
import inspect
import sys
import types
import weakref
from collections.abc import Callable, Sequence
from typing import Any, Self, overload

from wgrt.core import arguments, context, graph
from wgrt.core.buffer import Buffer
from wgrt.core.channel import Channel
from wgrt.core.device import device
from wgrt.core.pipeline import Pipeline
from wgrt.core.tracer import Tracer
from wgrt.core.work import Out, Prepared, Work
from wgrt.errors import ArgumentError, Error, named
from wgrt.plan import Plan
from wgrt.planning import fusion
from wgrt.planning.builder import Builder
from wgrt.planning.delivery import Results, deliver
from wgrt.planning.lowering import Outline
from wgrt.planning.tensor import Tensor
from wgrt.scheduler.job import Allocation


class TracedPipeline(Pipeline):
    """Called or submitted like a kernel. Each run is one command, with outputs of its own.

    Buffers that the function closes over are live. Every other value is frozen when it is traced.
    """

    _is_fixed = False
    _max_plans = 64

    def __init__(self, function: Callable[..., Any], fuse: bool) -> None:
        if not callable(function) or inspect.iscoroutinefunction(function):
            raise ArgumentError(f"pipeline: expected a plain function, not {function!r}")
        super().__init__()
        functools.update_wrapper(self, function, updated=())
        self.name = getattr(function, "__name__", "pipeline")
        self._function, self._fuse = function, fuse
        # One item, in a list that is shared with the copies that `__get__` makes.
        self._latest_outline: list[Outline | None] = [None]
        self._plans_by_instance: dict[int, tuple[dict[Any, Prepared], weakref.ref[object]]] = {}

    def __get__(self, instance: object, owner: type | None = None) -> Self:
        if instance is None or inspect.ismethod(self._function):
            return self
        bound = object.__new__(type(self))
        bound.__dict__.update(self.__dict__)
        bound._function = bound.__wrapped__ = types.MethodType(self._function, instance)  # type: ignore[attr-defined]
        # Each instance has its own traces, which go when it does.
        if id(instance) not in self._plans_by_instance:
            # A C callable, since Ctrl-C is lost in a finalizer that is Python.
            forget = functools.partial(self._plans_by_instance.pop, id(instance))
            try:
                self._plans_by_instance[id(instance)] = {}, weakref.ref(instance, forget)
            except TypeError:
                raise ArgumentError(
                    f"{self.name}: its class needs '__weakref__' in __slots__"
                ) from None
        bound._plans, bound._plans_by_instance = self._plans_by_instance[id(instance)][0], {}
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
        self._plans.clear()
        for plans, _ in self._plans_by_instance.copy().values():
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

    def _bind(
        self, channel: Channel, inputs: Sequence[Any], out: Out, params: dict[str, Any]
    ) -> tuple[Plan, Sequence[Allocation], Any]:
        return Work._bind(self, channel, inputs, out, params)

    def _plan(
        self, builder: Builder, inputs: Sequence[Any], params: dict[str, Any], out: Results
    ) -> Results:
        since, tracer = builder.mark(), Tracer(builder, device())
        inputs, params = arguments.replace_all((inputs, params), Tensor, tracer.buffer)
        try:
            inspect.signature(self._function).bind(*inputs, **params)
        except TypeError as error:
            raise ArgumentError(f"{self.name}: {error}") from None
        returned = context.call_with({"tracer": tracer}, lambda: self._function(*inputs, **params))
        buffers = returned if isinstance(returned, tuple | list) else [returned]
        if returned is not None and not all(isinstance(each, Buffer) for each in buffers):
            raise ArgumentError(
                f"{self.name}: a pipeline returns a buffer, a tuple of them or None, "
                f"not {returned!r}"
            )
        tensors = tuple(tracer.tensor(each, self.name) for each in buffers if each is not None)
        results = tensors if buffers is returned else tensors[0] if tensors else None
        tracer.finish(since[0])
        visible = {*range(since[1]), *builder.outside.values(), *(t.slot for t in tensors)}
        if self._fuse:
            fusion.fuse(builder, since[0], visible)
        self._latest_outline[0] = Outline(builder, since[0])
        try:
            return deliver(builder, since, results, out)
        except Error as error:
            raise named(self.name, error) from None


@overload
def pipeline(function: Callable[..., Any], /, *, fuse: bool = True) -> TracedPipeline: ...
@overload
def pipeline(*, fuse: bool = True) -> Callable[[Callable[..., Any]], TracedPipeline]: ...
def pipeline(function: Callable[..., Any] | None = None, /, *, fuse: bool = True) -> Any:
    """Makes a pipeline of a function that calls kernels. `fuse=False` keeps its steps apart."""
    if function is None:
        return functools.partial(TracedPipeline, fuse=fuse)
    return TracedPipeline(function, fuse)

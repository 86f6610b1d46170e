"""`Pipeline`: steps on fixed buffers, run as one command."""

from collections.abc import Sequence
from contextlib import ContextDecorator
from typing import Any

from wgrt.core import graph, registry
from wgrt.core.arguments import Out
from wgrt.core.work import Work, append_to_script
from wgrt.errors import ArgumentError, CaptureError
from wgrt.planning.builder import Builder
from wgrt.planning.delivery import Results
from wgrt.runtime import context
from wgrt.runtime.blocks import Block, tracked_exit
from wgrt.runtime.capture import Capture, update_context
from wgrt.runtime.channel import Channel
from wgrt.runtime.engine import Engine
from wgrt.runtime.script import Runnable, Script


class Pipeline(Work):
    """Steps on fixed buffers, whose contents may change between runs.

    Submitting it runs all the steps in one command buffer, and gives the last step's output.
    """

    _is_fixed = True

    def __init__(self) -> None:
        super().__init__()
        self.name = "pipeline"
        self._script = Script()

    def add(self, work: Work | str, /, *inputs: Any, out: Out = None, **params: Any) -> Any:
        """Appends a step, with the arguments of `submit`, and returns its output."""
        work = registry.as_work(work)
        if context.current.get().tracer is not None:
            raise CaptureError("add: a traced pipeline cannot build one on fixed buffers")
        return append_to_script(work, self._script, inputs, out, params)

    @property
    def steps(self) -> tuple[graph.Step, ...]:
        """Each step's `index`, `name` and `dependencies`."""
        return graph.steps_of(
            (
                name,
                [allocations[region.slot] for region in plan.reads],
                [allocations[region.slot] for region in plan.writes],
            )
            for name, plan, allocations, _ in self._script.submissions
        )

    def to_dot(self) -> str:
        """The steps in Graphviz's language."""
        return graph.to_dot(self.name, self.steps)

    def release(self) -> None:
        """Lets go of all that the pipeline keeps alive. Runs that are queued still finish."""
        self._script.release()

    def __repr__(self) -> str:
        return f"<wgrt.Pipeline of {len(self._script.submissions)} steps>"

    def __reduce__(self) -> Any:
        raise TypeError("a pipeline on fixed buffers cannot be pickled; a @wgrt.pipeline can")

    def _home(self, values: Any) -> Engine:
        return self._script.engine or super()._home(values)

    def _plan(
        self, builder: Builder, inputs: Sequence[Any], params: dict[str, Any], out: Results
    ) -> Results:
        raise CaptureError("a pipeline on fixed buffers cannot run inside a traced one")

    def _bind(
        self,
        engine: Engine,
        channel: Channel,
        inputs: Sequence[Any],
        out: Out,
        params: dict[str, Any],
    ) -> Runnable:
        if not self._is_fixed:
            return super()._bind(engine, channel, inputs, out, params)
        if inputs or params or out is not None:
            raise ArgumentError(
                "pipeline: it runs on fixed buffers and takes no arguments; write to its inputs, "
                "or use @wgrt.pipeline"
            )
        self._script.check_runs_on(engine)
        return self._script.join()


class Capturing(ContextDecorator):
    """What `Stream.capture` gives."""

    def __init__(self, engine: Engine, origin: Channel, into: Pipeline | None) -> None:
        self._engine, self._origin, self._into = engine, origin, into

    def __enter__(self) -> Pipeline:
        block = Block(self)
        into: Pipeline = Pipeline() if self._into is None else self._into
        if not (isinstance(into, Pipeline) and into._is_fixed):
            raise ArgumentError(f"capture: into must be a wgrt.Pipeline(), not {into!r}")
        if context.current.get().tracer is not None:
            raise CaptureError("capture cannot be used in a traced pipeline")
        self._capture = Capture(self._engine, self._origin, into._script, block)
        update_context(self._capture)
        return into

    @tracked_exit
    def __exit__(self, kind: Any, *exception: Any) -> None:
        try:
            self._capture.end(keep=kind is None)
        finally:
            update_context()

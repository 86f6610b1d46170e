"""`wgrt.prepare`: does ahead of time all that the first submit of some work would wait for."""

import contextlib
import contextvars
from collections.abc import Sequence
from typing import Any

from wgrt.core import registry
from wgrt.core.arguments import check_out, like_the_others, replace_all
from wgrt.core.buffer import Buffer, new_buffer
from wgrt.core.work import Work, home_of, plan_ahead
from wgrt.errors import CaptureError, Error, named
from wgrt.plan import Plan
from wgrt.planning.builder import check_allocation
from wgrt.runtime import context
from wgrt.runtime.channel import Channel
from wgrt.runtime.engine import Engine
from wgrt.runtime.layout import Layout
from wgrt.scheduler import waiting
from wgrt.scheduler.command import Command
from wgrt.scheduler.job import Extras, Job
from wgrt.scheduler.promise import Promise
from wgrt.spec import Spec


class _Nowhere(Channel):
    """Takes the uploads of arrays of which only the shape and the dtype are wanted."""

    def queue(self, job: Job, exempt: bool = False) -> None:
        pass


def prepare(work: Work | str, /, *inputs: Any, out: Any = None, **params: Any) -> Command[None]:
    """Traces, plans and compiles `work` on other threads, and runs nothing.

    It takes the arguments of `submit`, with a `Spec` allowed for any buffer. Once the command has
    completed, a matching `submit` traces and compiles nothing.
    Beside an `xp.Array`, a `Spec` stands for another.
    What planning finds wrong, and what a traced function raises, fail the command.
    """
    work = registry.as_work(work)
    if context.current.get().tracer is not None:
        raise CaptureError("prepare cannot be used in a traced pipeline, which runs later")
    given = inputs, out, params
    engine = home_of(work, given)
    try:
        made = replace_all(given, Spec, lambda spec: _like(engine, spec))
    except Error as error:
        raise named(work.name, error) from None
    inputs, out, params = like_the_others(given, made)
    check_out(work.name, out)
    # They are read later, and the caller may change its own.
    inputs, params = replace_all((inputs, params), list, list.copy)

    callers = contextvars.copy_context()
    planning = Promise(lambda: callers.run(_plans, work, engine, inputs, out, params))
    # A lane of its own, so that it holds up no later work of the stream.
    channel = Channel(engine.scheduler, context.current_channel(engine).lane.priority)
    job = Job(work.name, channel.lane, extras=Extras(gate=planning.job, prepares=True))
    waiting.on_worker(planning.run)
    channel.queue(job)
    return Command(engine.scheduler, job)


def _like(engine: Engine, spec: Spec) -> Buffer:
    check_allocation(engine.target, spec.nbytes)
    return new_buffer(engine, Layout(spec.shape, spec.dtype, 0, spec.nbytes))


def _plans(
    work: Work, engine: Engine, inputs: Sequence[Any], out: Any, params: dict[str, Any]
) -> list[Plan]:
    """The plan of the call, and then its general one if it has any."""
    plans = [plan_ahead(work, engine, _Nowhere(engine.scheduler), inputs, out, params)]
    if plans[0].generalize is not None:
        with contextlib.suppress(Error):
            plans.append(plans[0].generalize())
    return plans

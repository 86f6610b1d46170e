"""Finds what a job can run: its plan, a general one meanwhile, or other variants if it is refused.

No step of a job is recorded until all of its shaders are compiled.
"""

import contextlib
from dataclasses import dataclass, field, replace

from wgrt.errors import Error, ShaderError
from wgrt.gpu.backend import Backend
from wgrt.plan import Dispatch, Plan, Variant
from wgrt.scheduler.compiling import BACKGROUND, Compiler, Request
from wgrt.scheduler.job import Job, logger
from wgrt.weakmap import WeakKeyMap


@dataclass
class _Substitute:
    """The same work as a plan, without the variants that the driver has refused."""

    plan: Plan
    avoided: frozenset[Variant] = frozenset()
    refusals: list[tuple[Dispatch, ShaderError]] = field(default_factory=list)


class Fallbacks:
    def __init__(self, gpu: Backend, compiler: Compiler) -> None:
        self._gpu, self._compiler = gpu, compiler
        self._substitutes: WeakKeyMap[Plan, _Substitute | None] = WeakKeyMap()
        # None where it cannot be planned.
        self._generals: WeakKeyMap[Plan, Plan | None] = WeakKeyMap()
        self._reported: set[str] = set()

    def look_ahead(self, job: Job) -> None:
        """Starts on the shaders of a job whose turn has not come. Errors wait for that turn."""
        if job.plan.generalize is not None:
            self._compiler.note_use(job.plan)
        if not job.plan.shaders.keys() <= self._gpu.compiled.keys():
            with contextlib.suppress(Error):
                self.runnable_plan(job, job.lane.priority)

    def runnable_plan(self, job: Job, priority: int) -> Plan | Request:
        """What the job can run, or else must wait for. It raises a refusal if nothing can run."""
        plan = job.plan
        general = None if plan.generalize is None else self._general_plan(plan)
        if general is None or not general.shaders.keys() <= self._gpu.compiled.keys():
            return self.compiled_plan(job, plan, priority)
        try:
            own = self.compiled_plan(job, plan, BACKGROUND)
        except ShaderError:
            return general
        return own if isinstance(own, Plan) else general

    def compiled_plan(self, job: Job, plan: Plan, priority: float) -> Plan | Request:
        """As `runnable_plan`, for `plan` or its substitute alone."""
        while True:
            substitute = self._substitutes.get(plan)
            candidate = plan if substitute is None else substitute.plan
            requests = self._request(job, candidate, priority)
            errors = [
                (each.step.shader, each.error) for each in requests if each.done.done and each.error
            ]
            if not errors:
                break
            shader, error = errors[0]
            if not isinstance(error, ShaderError):
                raise error
            self._avoid(plan, substitute or _Substitute(plan), candidate.shaders[shader], error)
        for request in requests:
            if not request.done.done:
                return request
        for refusal in substitute.refusals if substitute else ():
            self._report(*refusal)
        return candidate

    def _request(self, job: Job, plan: Plan, priority: float) -> list[Request]:
        """One for each missing shader. A job asks only once, or evictions could starve it."""
        requests = []
        for shader, step in plan.shaders.items():
            if shader not in self._gpu.compiled:
                job.compiles = job.compiles or {}
                earlier = job.compiles.get(shader)
                if earlier is None or earlier.is_withdrawn or not earlier.done.done:
                    job.compiles[shader] = self._compiler.request(job, step, priority)
                requests.append(job.compiles[shader])
        return requests

    def _general_plan(self, plan: Plan) -> Plan | None:
        if plan not in self._generals and plan.generalize is not None:
            self._generals[plan] = None
            with contextlib.suppress(Error):
                self._generals[plan] = plan.generalize()
        return self._generals[plan]

    def _avoid(self, plan: Plan, last: _Substitute, step: Dispatch, error: ShaderError) -> None:
        """Gives `plan` a substitute without the variant of `step`."""
        refusals, variant = [*last.refusals, (step, error)], step.variant
        self._substitutes[plan] = None
        if plan.replan is not None and variant is not None and variant not in last.avoided:
            with contextlib.suppress(Error):
                other = plan.replan(last.avoided | {variant})
                other = replace(plan, steps=other.steps, temporaries=other.temporaries)
                self._substitutes[plan] = _Substitute(other, last.avoided | {variant}, refusals)
                return
        # A later refusal with no other variant, such as a mistake in a user's shader, is the cause.
        raise ShaderError(str(error if variant is None else refusals[0][1]))

    def _report(self, step: Dispatch, error: ShaderError) -> None:
        # Each way of fusing a kernel has a label of its own, and a kernel may have two families.
        if step.variant is not None and self._reported.isdisjoint([step.label, step.variant[0]]):
            self._reported.update([step.label, step.variant[0]])
            logger.warning(
                "%s refused the variant %r of %s, so another runs, which may be slower: %s",
                *(self._gpu.name, step.variant[1], step.label, str(error).partition("\n")[0]),
            )

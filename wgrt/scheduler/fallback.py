"""Finds a plan whose shaders the driver accepts, before any step of a job is recorded."""

from collections.abc import Callable
from dataclasses import replace

from wgrt.errors import Error, ShaderError
from wgrt.gpu.backend import Backend
from wgrt.plan import Dispatch, Plan, Variant
from wgrt.scheduler.job import logger
from wgrt.weakmap import WeakKeyMap


class Fallbacks:
    def __init__(self, gpu: Backend, before_compiling: Callable[[], None]) -> None:
        self._gpu, self._before_compiling = gpu, before_compiling
        # What runs in place of each plan that has been looked at: None for the plan itself.
        self._substitutes: WeakKeyMap[Plan, Plan | None] = WeakKeyMap()
        self._reported: set[str] = set()

    def runnable_plan(self, plan: Plan) -> Plan:
        """`plan`, or the same work in other variants. It raises the first refusal if none runs."""
        try:
            return self._substitutes[plan] or plan
        except KeyError:
            refusal = self._first_refusal(plan)
        self._substitutes[plan] = None if refusal is None else self._substitute(plan, *refusal)
        return self._substitutes[plan] or plan

    def _substitute(self, plan: Plan, step: Dispatch, error: ShaderError) -> Plan:
        refusals = [(step, error)]
        avoided: frozenset[Variant] = frozenset()
        while plan.replan is not None and step.variant is not None and step.variant not in avoided:
            avoided |= {step.variant}
            try:
                other = plan.replan(avoided)
            except Error:
                break
            refusal = self._first_refusal(other)
            if refusal is None:
                for refused in refusals:
                    self._report(*refused)
                return replace(plan, steps=other.steps, temporaries=other.temporaries, replan=None)
            refusals.append(refusal)
            step = refusal[0]
        # A later refusal with no other variant, such as a mistake in a user's shader, is the cause.
        raise refusals[-1][1] if step.variant is None else error

    def _first_refusal(self, plan: Plan) -> tuple[Dispatch, ShaderError] | None:
        for step in plan.steps:
            if type(step) is Dispatch and self._gpu.needs_compile(step):
                self._before_compiling()
                try:
                    self._gpu.compile(step)
                except ShaderError as error:
                    return step, error
        return None

    def _report(self, step: Dispatch, error: ShaderError) -> None:
        if step.label not in self._reported and step.variant is not None:
            self._reported.add(step.label)
            logger.warning(
                "%s refused the variant %r of %s, so another runs, which may be slower: %s",
                *(self._gpu.name, step.variant[1], step.label, str(error).partition("\n")[0]),
            )

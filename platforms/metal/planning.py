"""Finds the shaders that a call would run on a Mac. Any device serves, since none of them runs."""

import dataclasses
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import SimpleNamespace
from unittest import mock

import wgrt
from wgrt.checks.case import variants
from wgrt.core.device import engine_of
from wgrt.gpu.adapter import BASELINE_LIMITS
from wgrt.plan import Dispatch, Shader
from wgrt.planning.target import Target
from wgrt.runtime.channel import Channel

_BASELINE = Target(
    kind="integrated",
    features=frozenset(),
    limits=BASELINE_LIMITS,
    memory_limit=2**33,
    backend="Metal",
)
_APPLE = dataclasses.replace(
    _BASELINE,
    vendor="apple",
    features=frozenset({"shader-f16", "shader-float32-atomic", "shader-int64", "subgroup"}),
    limits=BASELINE_LIMITS
    | {
        "max-buffer-size": 2**32,
        "max-compute-invocations-per-workgroup": 1024,
        "max-compute-workgroup-size-x": 1024,
        "max-compute-workgroup-size-y": 1024,
        "max-compute-workgroup-size-z": 1024,
        "max-compute-workgroup-storage-size": 32768,
        "max-storage-buffer-binding-size": 2**32 - 4,
        "max-storage-buffers-per-shader-stage": 31,
        "min-storage-buffer-offset-alignment": 32,
    },
)
TARGETS = {"apple": _APPLE, "baseline": _BASELINE}


def planned_shaders(call: Callable[[], object], target: Target) -> dict[Shader, str]:
    """Each shader that `call` plans in any variant, with the first variant that has it."""
    device = wgrt.device()
    shaders: dict[Shader, str] = {}
    with engine_of(device).planning_for(target):
        for variant in variants(device):
            with _intercepting(engine_of(device).default_channel) as steps:
                call()
            for step in steps:
                if isinstance(step, Dispatch):
                    shaders.setdefault(step.shader, variant)
    return shaders


@contextmanager
def _intercepting(channel: Channel) -> Iterator[list]:
    """Collects the steps that are submitted, instead of queueing them."""
    steps = []

    def collect(name, plan, allocations, output):
        steps.extend(plan.steps)
        return SimpleNamespace(output=output)

    with mock.patch.object(channel, "run", collect):
        yield steps

"""Times the workloads: wgrt's first calls, and wgrt beside PyTorch or NumPy."""

import gc
import importlib.util
import time
from collections.abc import Mapping, Sequence
from functools import cache, partial
from statistics import median
from typing import NamedTuple

import wgrt
from wgrt.report import workloads
from wgrt.report.libraries import Library, NumPy, Prepared, Torch, Wgrt
from wgrt.report.tasks import Result, Task, milliseconds
from wgrt.report.workloads import Workload, mismatch
from wgrt.spec import Array

_LOADING_TORCH = "loading PyTorch"
# A queued run lasts about this long, so that its one wait counts for little.
_QUEUE_SECONDS = 0.1
_LEAST_QUEUED, _MOST_QUEUED = 3, 200
_RACE_SECONDS = 2.0
_USUAL_ROUNDS, _MOST_ROUNDS = 3, 15
# A slow workload gets fewer than the usual rounds, or it would take the time of all the others.
_SLOW_RACE_SECONDS = 5.0

_ONE_OF_EACH = [workloads.SMALL_ADD, workloads.FRAME, workloads.LAYERS, *workloads.BESIDE_PEERS]
# Convolutions first, as their shapes differ most in kind.
_OTHER_SHAPES = sorted(workloads.SHAPES, key=lambda workload: workload.operation != "conv2d")


def first_calls(died_at: Sequence[str]) -> list[Task]:
    return [Task(each.title, partial(_time_first_call, each)) for each in _ONE_OF_EACH]


def beside_peer(died_at: Sequence[str]) -> list[Task]:
    # Loading it is a task, so that the others can go on without a PyTorch that crashes.
    may_load_torch = _LOADING_TORCH not in died_at

    def describe_peer() -> Result:
        return Result(notes=[_load_peer(may_load_torch).description])

    def compare(workload: Workload) -> Result:
        return _compare(workload, _load_peer(may_load_torch).library)

    timings = [Task(each.title, partial(compare, each)) for each in _ONE_OF_EACH + _OTHER_SHAPES]
    return [Task(_LOADING_TORCH, describe_peer), *timings]


class _Peer(NamedTuple):
    library: Library
    description: str


@cache
def _load_peer(may_load_torch: bool) -> _Peer:
    if not may_load_torch:
        return _Peer(NumPy(), "PyTorch crashed or hung as it loaded, so the peer is NumPy.")
    if importlib.util.find_spec("torch") is None:
        return _Peer(NumPy(), "PyTorch is not installed, so the peer is NumPy, on the CPU.")
    try:
        torch = Torch()
    except Exception as error:  # A broken installation fails in many ways.
        return _Peer(NumPy(), f"The peer is NumPy, on the CPU, since PyTorch gave {error!r}")
    return _Peer(torch, torch.description)


def _seconds_per_call(prepared: Prepared, calls: int = 1) -> float:
    gc.collect(0)
    started = time.perf_counter()
    prepared.run(calls)
    return (time.perf_counter() - started) / calls


def _reference(workload: Workload, arrays: Sequence[Array]) -> Array:
    prepared = NumPy().prepare(workload.operation, arrays)
    prepared.run()
    return prepared.read()


def _time_first_call(workload: Workload) -> Result:
    arrays = workload.arrays()
    own = Wgrt().prepare(workload.operation, arrays)
    compiles_before = wgrt.device().stats().compiles
    first, second = _seconds_per_call(own), _seconds_per_call(own)
    shaders = wgrt.device().stats().compiles - compiles_before
    if problem := mismatch(own.read(), _reference(workload, arrays)):
        return Result(failures=[f"{workload.title}: {problem}"])
    return Result([[workload.title, milliseconds(first), milliseconds(second), str(shaders)]])


class _Samples(NamedTuple):
    """The seconds for one call, in each round."""

    alone: list[float]
    queued: list[float]


def _race(contenders: Mapping[str, Prepared]) -> dict[str, _Samples]:
    """They run in turn, so that a machine's drift falls on all of them alike."""
    calls = {}
    for name, each in contenders.items():
        fitting = round(_QUEUE_SECONDS / _seconds_per_call(each))
        calls[name] = min(max(fitting, _LEAST_QUEUED), _MOST_QUEUED)
    samples, started = {name: _Samples([], []) for name in contenders}, time.perf_counter()
    for rounds in range(1, _MOST_ROUNDS + 1):
        for name, each in contenders.items():
            # Queued first, so that the single call does not find a GPU that has clocked down.
            samples[name].queued.append(_seconds_per_call(each, calls[name]))
            samples[name].alone.append(_seconds_per_call(each))
        enough = _RACE_SECONDS if rounds >= _USUAL_ROUNDS else _SLOW_RACE_SECONDS
        if time.perf_counter() - started > enough:
            break
    return samples


def _figures(own: Sequence[float], peer: Sequence[float]) -> list[str]:
    if not peer:
        return [milliseconds(median(own)), "-", "-"]
    ratio = median(peer) / median(own)
    return [milliseconds(median(own)), milliseconds(median(peer)), f"{ratio:.3g}"]


def _problem_with(prepared: Prepared, reference: Array) -> str | None:
    """Both ways of calling are checked, since they differ for a frame."""
    for calls in (1, 2):
        prepared.run(calls)
        if problem := mismatch(prepared.read(), reference):
            return problem
    return None


def _compare(workload: Workload, library: Library) -> Result:
    arrays, peer, notes = workload.arrays(), library.name, []
    reference = _reference(workload, arrays)
    contenders = {"wgrt": Wgrt().prepare(workload.operation, arrays)}
    if problem := _problem_with(contenders["wgrt"], reference):
        return Result(failures=[f"{workload.title}: {problem}"])
    try:
        contenders[peer] = library.prepare(workload.operation, arrays)
        problem = _problem_with(contenders[peer], reference)
    except Exception as error:  # Each of PyTorch's back ends refuses with errors of its own.
        problem = repr(error)
    if problem:
        contenders.pop(peer, None)
        notes.append(f"{peer} is left out of {workload.title}: {problem}")

    samples = _race(contenders)
    for name, each in contenders.items():
        if problem := mismatch(each.read(), reference):
            return Result(failures=[f"{workload.title}, in {name} once timed: {problem}"])
    own, other = samples["wgrt"], samples.get(peer, _Samples([], []))
    figures = [*_figures(own.alone, other.alone), *_figures(own.queued, other.queued)]
    rate = workload.rate(reference, median(own.queued))
    return Result([[workload.title, peer, *figures, rate, str(len(own.alone))]], notes=notes)

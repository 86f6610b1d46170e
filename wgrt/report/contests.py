"""Tuning, as a task for each of its workloads."""

from collections.abc import Sequence
from functools import partial

import numpy as np

import wgrt
from wgrt.checks.case import Call
from wgrt.report.tasks import Result, Task, breadth_first, milliseconds
from wgrt.runtime import tuned
from wgrt.tuning import Tuner


def tasks(died_at: Sequence[str]) -> list[Task]:
    from wgrt.checks.table import WORKLOADS

    tuner = Tuner(wgrt.device())
    return [Task(str(call), partial(_tune, tuner, call)) for call in breadth_first(WORKLOADS)]


def _can_add() -> bool:
    """Variants are only compared with each other, and a device that runs none has them agree."""
    values = np.random.default_rng().integers(0, 1000, 256, np.int32)
    return np.array_equal((wgrt.array(values) + 1).numpy(), values + 1)


def _tune(tuner: Tuner, call: Call) -> Result:
    if not _can_add():
        return Result(failures=[f"{call}: not timed, because the device gets a plain add wrong"])
    rows, failures, notes = [], [], []
    try:
        for trial in tuner.contests(wgrt.device(), call):
            times = (f"{name} {milliseconds(seconds)}" for name, seconds in trial.seconds.items())
            choice = tuned.key(trial.family, trial.bucket)
            rows.append([trial.workload, choice, trial.winner, ", ".join(times)])
            failures += [f"{call}: {name} disagrees with the default" for name in trial.wrong]
    except (wgrt.LimitError, wgrt.OutOfMemoryError) as error:
        notes.append(f"{call} is too large for this device, and was not tuned: {error}")
    tuner.keep()
    return Result(rows, failures, notes=notes)

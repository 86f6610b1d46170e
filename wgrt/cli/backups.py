"""Keeps a file beside the result that replaces it, where the user may not have meant to lose it."""

import contextlib
import itertools
import os
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

from wgrt.cli.inputs import identity
from wgrt.cli.messages import say
from wgrt.cli.outputs import Occupant, Task


def set_inputs_aside(tasks: Sequence[Task]) -> list[Task]:
    """Copies each input that another's result will replace. The new tasks read the copies."""
    copies = {}
    for task in tasks:
        if task.target and task.replaces is Occupant.ANOTHER_INPUT:
            copies[identity(task.target)] = copy = _copy(task.target)
            say(f"{task.target} is kept as {copy}, since the result of {task.source} replaces it")
    return [
        task._replace(source=copies.get(identity(task.source), task.source))
        if task.source
        else task
        for task in tasks
    ]


@contextlib.contextmanager
def keeping_target(task: Task, frames: int) -> Iterator[None]:
    """Around the writing of a result. A copy that it needs stays only if the block succeeds."""
    reason = _reason_to_keep(task.replaces, frames)
    if not (task.target and reason):
        yield
        return
    copy = _copy(task.target)
    try:
        yield
    except Exception:
        _discard(copy)
        raise
    say(f"replaced {task.target}; {reason}, the old file is kept as {copy}")


def _reason_to_keep(occupant: Occupant, frames: int) -> str:
    if occupant is Occupant.PERHAPS_AN_INPUT:
        return "in case the name after -o was forgotten"
    if occupant is Occupant.ITS_INPUT and frames > 1:
        return f"since it had {frames:,} frames"
    return ""


def _copy(path: Path) -> Path:
    # Never an earlier copy's name, and not one that "*.jpg" finds.
    numbers = itertools.chain([""], itertools.count(2))
    names = (path.with_name(f"{path.name}.bak{number}") for number in numbers)
    copy = next(name for name in names if not os.path.lexists(name))
    try:
        shutil.copyfile(path, copy)
    except OSError:
        _discard(copy)
        raise
    with contextlib.suppress(OSError):  # Memory cards and shares may have no modes.
        shutil.copystat(path, copy)
    return copy


def _discard(copy: Path) -> None:
    with contextlib.suppress(OSError):  # Windows does not delete a read-only file.
        copy.chmod(0o600)
    with contextlib.suppress(OSError):
        copy.unlink()

"""Runs a part in child processes, for a limited time, and keeps whatever they got done."""

import contextlib
import json
import os
import signal
import subprocess
import sys
import time
from dataclasses import dataclass, field
from pathlib import Path

from wgrt.report.child import Orders
from wgrt.report.parts import Part
from wgrt.report.tasks import Result

# A task that takes longer has hung. FXC needs a few seconds for a shader, and a task has several.
HANG_SECONDS = 90.0
# A process that is stuck in the kernel's driver does not end even when it is killed.
KILL_SECONDS = 3.0
_MOST_DEATHS = 10
_MOST_OUTPUT = 20_000


@dataclass
class Progress:
    """What is known of a part. `results` are those of the first of `names`."""

    part: Part
    names: list[str] = field(default_factory=list)
    results: list[Result] = field(default_factory=list)
    # The tasks during which a process died, and the deaths that no one task is to blame for.
    died_at: list[str] = field(default_factory=list)
    deaths: list[str] = field(default_factory=list)
    # What its processes printed, such as a driver's warnings.
    messages: str = ""
    # Why it did not get to its end.
    stopped: str = "it was not started"
    wants_more_time: bool = True
    seconds: float = 0.0

    @property
    def failures(self) -> list[str]:
        return [*self.deaths, *(each for result in self.results for each in result.failures)]

    @property
    def current_task(self) -> str | None:
        """None before the first task and after the last."""
        return next(iter(self.names[len(self.results) :]), None)


def run(progress: Progress, seconds: float, folder: Path) -> None:
    """Goes on from where `progress` is, and fills it in even if this is interrupted.

    `folder` is for scratch files, and for the winners of tuning.
    """
    started = time.monotonic()
    progress.stopped, progress.wants_more_time = "it was interrupted", False
    try:
        progress.stopped = _run_until(started + seconds, progress, folder / "log")
    finally:
        progress.seconds += time.monotonic() - started


def _run_until(deadline: float, progress: Progress, log: Path) -> str:
    """After a death, a new process goes on from the next task. Returns why it stopped short."""
    while len(progress.died_at) < _MOST_DEATHS:
        status, output, has_started = _run_child(progress, deadline, log)
        task = progress.current_task
        if has_started and task is None and status in (0, None):
            progress.messages += output
            return ""
        if status is None:
            progress.messages += output
            progress.wants_more_time = True
            silence = time.time() - log.stat().st_mtime
            return f"its time ran out, {silence:.0f} s into {task if has_started else 'start-up'}"
        death = f"{_describe_end(status, output)}\n{output[-_MOST_OUTPUT:]}".rstrip()
        if not has_started:
            progress.deaths.append(f"start-up: {death}")
            return "its process could not start"
        if task is None:
            progress.deaths.append(f"after the last task: {death}")
            return ""
        if progress.part.overlaps_tasks and not progress.died_at:
            progress.deaths.append(f"{task} or one soon after, which then ran singly: {death}")
        else:
            progress.results.append(Result(failures=[f"{task}: {death}"]))
        progress.died_at.append(task)
        if progress.current_task is None:
            return ""
    return f"its process died {_MOST_DEATHS} times"


def _run_child(progress: Progress, deadline: float, log: Path) -> tuple[int | None, str, bool]:
    """The exit status, or None if the time ran out; the output; and whether it listed its tasks."""
    part, first = progress.part, len(progress.results)
    orders = Orders(part.tasks, str(log), first, progress.died_at, HANG_SECONDS)
    log.write_bytes(b"")
    environment = {
        **os.environ,
        **part.environment,
        # The user's own tuning neither counts nor changes.
        "WGRT_CACHE_DIR": str(log.parent / "untuned" if part.is_untuned else log.parent),
        # With -P, the child imports what this process does, and nothing from the working folder.
        "PYTHONPATH": os.pathsep.join(sys.path),
        "PYTHONIOENCODING": "utf-8",
    }
    child = subprocess.Popen(
        [sys.executable, "-P", "-m", "wgrt.report.child", json.dumps(orders)],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        env=environment,
    )
    status, output = None, b""
    try:
        with contextlib.suppress(subprocess.TimeoutExpired):
            output, _ = child.communicate(timeout=max(deadline - time.monotonic(), 0))
            status = child.returncode
    finally:
        if status is None:
            child.kill()
            with contextlib.suppress(subprocess.TimeoutExpired):
                output, _ = child.communicate(timeout=KILL_SECONDS)
        has_started = _read_log(log, progress)
    return status, output.decode("utf-8", "replace"), has_started


def _read_log(log: Path, progress: Progress) -> bool:
    # What follows the last line break was cut short.
    lines = log.read_text("utf-8").split("\n")[:-1]
    if lines:
        progress.names = json.loads(lines[0])
        progress.results += [Result(*json.loads(line)) for line in lines[1:]]
    return bool(lines)


def _describe_end(status: int, output: str) -> str:
    if status == 1 and "Timeout (" in output:
        return f"hung, and was ended after {HANG_SECONDS:g} s"
    if status < 0:
        return f"the process was ended by signal {-status} ({signal.strsignal(-status)})"
    # Windows gives an exception's code, which is known by its hexadecimal form.
    return f"the process ended with status {status if status < 256 else hex(status)}"

"""Run the self-test, tuning and benchmarks beside PyTorch, and write one report to send."""

import argparse
import contextlib
import io
import signal
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from wgrt.report import document, parts, supervisor
from wgrt.report.supervisor import Progress

# The rest of the time limit is for starting Python, ending the last process and writing.
_WORKING_SHARE = 0.97
_LEAST_SECONDS, _MOST_SECONDS = 10, 86_400
_UNFINISHED = "Unfinished: the command is still running, or was killed, or the machine stopped."


def _time_limit(text: str) -> int:
    if not (text.isdecimal() and _LEAST_SECONDS <= int(text) <= _MOST_SECONDS):
        raise argparse.ArgumentTypeError(
            f"{text!r} is not a whole number of seconds from {_LEAST_SECONDS} to {_MOST_SECONDS}"
        )
    return int(text)


def declare(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        default="wgrt-report.md",
        metavar="FILE",
        help="the Markdown file to write (default: %(default)s)",
    )
    parser.add_argument(
        "--time-limit",
        type=_time_limit,
        default=600,
        metavar="SECONDS",
        help="end within this time, and say what was not reached (default: %(default)s)",
    )


def run(options: argparse.Namespace) -> int:
    deadline = time.monotonic() + options.time_limit * _WORKING_SHARE - supervisor.KILL_SECONDS
    everything = [Progress(part) for part in parts.PARTS]
    # This first write refuses a bad path before any work is done.
    _write(options.output, _UNFINISHED, everything)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A Windows code page may lack a character of a task's name.
        sys.stdout.reconfigure(errors="replace")
    print(f"This takes up to {options.time_limit} s. Leave the machine idle meanwhile.", flush=True)
    try:
        _run_parts(everything, deadline, options.output)
        status, verdict = _judge(everything)
    except KeyboardInterrupt:
        status, verdict = 130, "Interrupted. This is what had been done by then."
    _write(options.output, verdict, everything)
    print(f"{verdict}\nThe report is in {options.output}")
    return status


def _run_parts(everything: Sequence[Progress], deadline: float, output: Path) -> None:
    with contextlib.ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True))
        # Being told to end is like Ctrl-C: no child stays behind, and the report says so.
        handler = signal.signal(signal.SIGTERM, signal.default_int_handler)
        stack.callback(signal.signal, signal.SIGTERM, handler)
        for progress, share in _turns(everything, deadline):
            print(f"{progress.part.title}: ", end="", flush=True)
            supervisor.run(progress, (deadline - time.monotonic()) * share, Path(folder))
            # After every part, in case the next one takes the machine down.
            _write(output, _UNFINISHED, everything)
            print(document.summary(progress), flush=True)
            has_no_device = progress.results and progress.results[0].failures
            if progress.part is parts.MACHINE and has_no_device:
                return


def _turns(everything: Sequence[Progress], deadline: float) -> Iterator[tuple[Progress, float]]:
    """Each part with its share of the time that is left. Those cut short then share the rest."""
    for progress in everything:
        yield progress, progress.part.share
    cut_short = [progress for progress in everything if progress.wants_more_time]
    for index, progress in enumerate(cut_short):
        if deadline - time.monotonic() > _LEAST_SECONDS:
            yield progress, 1 / (len(cut_short) - index)


def _judge(everything: Sequence[Progress]) -> tuple[int, str]:
    if failed := [each.part.title for each in everything if each.failures]:
        return 1, f"Failed: {', '.join(failed)}."
    if empty := [each.part.title for each in everything if not each.results]:
        return 1, f"The time ran out with nothing done in: {', '.join(empty)}."
    if short := [each.part.title for each in everything if each.stopped]:
        return 0, f"Nothing failed, but the time ran out in: {', '.join(short)}."
    return 0, "Everything ran, and nothing failed."


def _write(output: Path, verdict: str, everything: Sequence[Progress]) -> None:
    output.write_text(document.render(verdict, everything), encoding="utf-8")

"""The host's share of the time, in turn with the first release, and a modelled GPU's busy share.

Usage: python benchmarks/host.py [COMMIT], after platforms/setup.

Both versions run on AMD's real driver, with a GPU that takes no time.
"""

import contextlib
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from harness import RELEASE, check_out, print_table

HERE = Path(__file__).parent
ON_AMD = [HERE.parent / "platforms/run", "amd", "navi21"]
ROUNDS = 15
# What each is, its line for `host_work.py`, and how much faster than the release it should be.
WORK = [
    ("a 1080p frame through three filters, array to array", "frames_one_by_one", 3),
    ("the same through `imap(read=True)`", "frames_through_imap", 2),
    ("a traced network of 400 dispatches", "network_traced", 3),
    ("the same as plain calls", "network_as_calls", 1.5),
    ("20 traced chains of 20 dispatches", "branches_traced", 3),
    ("the same as plain calls", "branches_as_calls", 1.5),
    ("an add with a new scalar", "new_scalars", 5),
    ("a call with 2,000 buffers", "many_buffers", None),
]
TRACES = ["chain", "unfused_chain", "independent_chains", "network", "custom_kernels"]
LENGTHS = (1000, 10_000, 100_000)


@contextlib.contextmanager
def timer(source):
    """Gives a function from a line for `host_work.py` to its seconds, with `source`'s wgrt."""
    command, environment = [*ON_AMD, HERE / "host_work.py"], {**os.environ, "PYTHONPATH": source}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=environment, **pipes) as process:

        def seconds(line):
            print(line, file=process.stdin, flush=True)
            return float(process.stdout.readline())

        yield seconds


def compare(old, new, name, line, goal, rounds=ROUNDS):
    times = [(old(line), new(line)) for _ in range(rounds)]
    before, now = (statistics.median(each) for each in zip(*times, strict=True))
    verdict = "" if goal is None else f"{goal}x" + ", missed" * (before / now < goal)
    return name, f"{before * 1e3:.3f}", f"{now * 1e3:.3f}", f"{before / now:.2f}x", verdict


def main(commit=RELEASE):
    adapter = "AMD's driver for navi21, with a GPU that takes no time"
    with tempfile.TemporaryDirectory() as released:
        check_out(commit, released)
        with timer(released) as old, timer(str(HERE.parent)) as new:
            rows = [compare(old, new, *each) for each in WORK]
            for name in TRACES:
                title = f"tracing a step, of 2,000: {name.replace('_', ' ')}"
                rows.append(compare(old, new, title, f"trace {name} 2000", 3, rounds=5))
            header = ("Work", f"{commit}, ms", "Now, ms", "Ratio", "Goal")
            print_table("Host time", header, rows, adapter)
            rows = [
                (name, *(f"{new(f'trace {name} {steps}') * 1e6:.0f}" for steps in LENGTHS))
                for name in TRACES
            ]
            header = ("Trace", *(f"{steps:,} steps" for steps in LENGTHS))
            print_table("Tracing, in µs a step", header, rows, adapter)
    subprocess.run([*ON_AMD, HERE / "modelled_gpu.py"], check=True)


if __name__ == "__main__":
    main(*sys.argv[1:])

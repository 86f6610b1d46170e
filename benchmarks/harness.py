"""Times contenders in turn, so that a machine's drift falls on all of them alike."""

import gc
import io
import statistics
import subprocess
import sys
import tarfile
import time
from pathlib import Path

import wgrt

# The commit of the first release.
RELEASE = "4dc5b08"


def seconds(function):
    started = time.perf_counter()
    function()
    return time.perf_counter() - started


def race(contenders, rounds=9):
    """Each contender's (median, first) seconds. The first run compiles, so it is kept apart.

    A contender is a function that returns once its work has finished.
    """
    first = {name: seconds(function) for name, function in contenders.items()}
    times = {name: [] for name in contenders}
    for _ in range(rounds):
        for name, function in contenders.items():
            gc.collect(0)
            times[name].append(seconds(function))
    return {name: (statistics.median(times[name]), first[name]) for name in contenders}


def check_out(commit, folder):
    """Puts the package as it was at `commit` in `folder`, to be named in PYTHONPATH."""
    command = ["git", "archive", commit, "wgrt"]
    archive = subprocess.check_output(command, cwd=Path(__file__).parents[1])
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(folder, filter="data")


def print_table(title, header, rows, adapter=None):
    """Prints Markdown, with the adapter's name."""
    lines = [header, *([str(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    print(f"\n## {title}\n\n{adapter or wgrt.device().adapter}\n")
    for line in lines:
        cells = (cell.ljust(width) for cell, width in zip(line, widths, strict=True))
        print(f"| {' | '.join(cells)} |", flush=True)


def run_tables(tables, wanted):
    """Calls those of `tables` that are named, or else all."""
    if unknown := set(wanted) - tables.keys():
        sys.exit(f"No table is called {' or '.join(unknown)}; they are {', '.join(tables)}.")
    for name in wanted or tables:
        tables[name]()

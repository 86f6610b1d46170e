"""Check every kernel and variant on this adapter against NumPy."""

import argparse
import os
import platform
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import version

import wgrt
from wgrt.checks.case import Case, uploaded, variants
from wgrt.gpu.adapter import BASELINE_LIMITS

_SHOWN_FAILURES = 20
_MAX_DEVICES = 4


def declare(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("kernels", nargs="*", metavar="KERNEL", help="check only these")


def _outcomes(case: Case) -> Iterator[tuple[str, str | None]]:
    """Each variant of the case, and what was wrong with it if anything."""
    values = case.values()
    expected, inputs = case.expected(values), uploaded(values)
    for variant in variants(wgrt.device()):
        try:
            problem = expected.mismatch(case.run(inputs).numpy())
        except wgrt.Error as error:
            problem = f"{type(error).__name__}: {error}"
        yield variant, problem


def _check(kernel: str, cases: Sequence[Case]) -> tuple[str, int, list[str]]:
    """The kernel's row of the table, its number of runs, and its failures."""
    started = time.perf_counter()
    # Most of the time is compiling, which each device does on a thread of its own.
    with wgrt.Device():
        outcomes = [(case, *outcome) for case in cases for outcome in _outcomes(case)]
    wrong = [f"{case} [{variant}]: {problem}" for case, variant, problem in outcomes if problem]
    row = (
        f"{kernel:<14}{len(cases):>5}{len({variant for _, variant, _ in outcomes}):>10}"
        f"{len(outcomes):>7}{len(wrong):>8}{time.perf_counter() - started:>9.1f}"
    )
    return row, len(outcomes), wrong


def run(options: argparse.Namespace) -> int:
    from wgrt.checks.table import CASES

    by_kernel: defaultdict[str, list[Case]] = defaultdict(list)
    for case in CASES:
        by_kernel[case.kernel.removeprefix("_")].append(case)
    kernels = sorted({wgrt.lookup(name).name for name in options.kernels} or by_kernel)
    print(f"{wgrt.device().adapter}\n\n{'kernel':<14}cases  variants   runs  failed  seconds")
    failures, runs = [], 0
    pool = ThreadPoolExecutor(min(os.cpu_count() or 1, _MAX_DEVICES))
    try:
        for row, count, wrong in pool.map(_check, kernels, map(by_kernel.__getitem__, kernels)):
            print(row, flush=True)
            failures += wrong
            runs += count
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
    print("\nFor a bug report:\n\n```", *_environment(), sep="\n")
    print(f"{len(failures)} of {runs} runs failed", *failures[:_SHOWN_FAILURES], "```", sep="\n")
    return 1 if failures else 0


def _environment() -> list[str]:
    device = wgrt.device()
    packages = ", ".join(f"{name} {version(name)}" for name in ("wgpu", "numpy", "trio"))
    return [
        f"wgrt {wgrt.__version__}, {packages}",
        f"Python {platform.python_version()} on {platform.platform()}",
        f"adapter: {device.adapter}",
        f"features: {', '.join(sorted(device.features)) or 'none'}",
        f"limits: {', '.join(f'{name}={device.limits[name]}' for name in BASELINE_LIMITS)}",
    ]

"""Check every kernel and variant on this adapter against NumPy."""

import argparse
import platform
import time
from collections import defaultdict
from collections.abc import Iterator
from importlib.metadata import version

import wgrt
from wgrt.checks.case import Case, upload
from wgrt.gpu.adapter import BASELINE_LIMITS

_SHOWN_FAILURES = 20


def declare(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("kernels", nargs="*", metavar="KERNEL", help="check only these")


def _outcomes(case: Case) -> Iterator[tuple[str, str | None]]:
    """Each variant of the case, and what was wrong with it if anything."""
    values = case.values()
    expected, inputs = case.expected(values), upload(values)
    for variant in case.variants(wgrt.device()):
        try:
            problem = expected.mismatch(case.run(inputs).numpy())
        except wgrt.Error as error:
            problem = f"{type(error).__name__}: {error}"
        yield variant, problem


def run(options: argparse.Namespace) -> int:
    from wgrt.checks.table import CASES

    wanted = {wgrt.lookup(name).name for name in options.kernels}
    by_kernel: defaultdict[str, list[Case]] = defaultdict(list)
    for case in CASES:
        by_kernel[case.kernel.removeprefix("_")].append(case)
    print(f"{wgrt.device().adapter}\n\n{'kernel':<14}cases  variants   runs  failed  seconds")
    failures, runs = [], 0
    for kernel in sorted(wanted or by_kernel):
        started, cases = time.perf_counter(), by_kernel[kernel]
        outcomes = [(case, *outcome) for case in cases for outcome in _outcomes(case)]
        wrong = [f"{case} [{variant}]: {problem}" for case, variant, problem in outcomes if problem]
        print(
            f"{kernel:<14}{len(cases):>5}{len({variant for _, variant, _ in outcomes}):>10}"
            f"{len(outcomes):>7}{len(wrong):>8}{time.perf_counter() - started:>9.1f}",
            flush=True,
        )
        failures += wrong
        runs += len(outcomes)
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

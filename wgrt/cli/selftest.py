"""Check every kernel and variant on this adapter against NumPy."""

import argparse
import time
from collections import defaultdict

import wgrt
from wgrt.checks.case import Case
from wgrt.checks.running import Checker
from wgrt.report import machine

_SHOWN_FAILURES = 20


def declare(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("kernels", nargs="*", metavar="KERNEL", help="check only these")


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
        checker = Checker(cases)
        verdicts = [verdict for index in range(len(cases)) for verdict in checker.verdicts(index)]
        wrong = [verdict for verdict in verdicts if verdict.problem]
        print(
            f"{kernel:<14}{len(cases):>5}{len({verdict.variant for verdict in verdicts}):>10}"
            f"{len(verdicts):>7}{len(wrong):>8}{time.perf_counter() - started:>9.1f}",
            flush=True,
        )
        failures += wrong
        runs += len(verdicts)
    facts = (f"{name}: {value}" for name, value in machine.describe(wgrt.device()))
    print("\nFor a bug report:\n\n```", *machine.versions(), *facts, sep="\n")
    print(f"{len(failures)} of {runs} runs failed", *failures[:_SHOWN_FAILURES], "```", sep="\n")
    return 1 if failures else 0

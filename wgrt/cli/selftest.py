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
    parser.add_argument("--all", action="store_true", help="every dtype of every array function")


def run(options: argparse.Namespace) -> int:
    from wgrt.checks import table

    by_kernel: defaultdict[str, list[Case]] = defaultdict(list)
    for case in table.ALL_CASES if options.all else table.CASES:
        by_kernel[case.kernel.removeprefix("_")].append(case)
    known = {case.kernel.removeprefix("_") for case in table.ALL_CASES}
    wanted = {name if name in known else wgrt.lookup(name).name for name in options.kernels}
    for name in wanted - by_kernel.keys():
        by_kernel[name] = [case for case in table.ALL_CASES if case.kernel == f"_{name}"]
    print(f"{wgrt.device().adapter}\n\n{'kernel':<20}cases  variants   runs  failed  seconds")
    failures, runs = [], 0
    for kernel in sorted(wanted or by_kernel):
        started, cases = time.perf_counter(), by_kernel[kernel]
        checker = Checker(cases)
        verdicts = [verdict for index in range(len(cases)) for verdict in checker.verdicts(index)]
        wrong = [verdict for verdict in verdicts if verdict.problem]
        print(
            f"{kernel:<20}{len(cases):>5}{len({verdict.variant for verdict in verdicts}):>10}"
            f"{len(verdicts):>7}{len(wrong):>8}{time.perf_counter() - started:>9.1f}",
            flush=True,
        )
        failures += wrong
        runs += len(verdicts)
    facts = (f"{name}: {value}" for name, value in machine.describe(wgrt.device()))
    print("\nFor a bug report:\n\n```", *machine.versions(), *facts, sep="\n")
    print(f"{len(failures)} of {runs} runs failed", *failures[:_SHOWN_FAILURES], "```", sep="\n")
    return 1 if failures else 0

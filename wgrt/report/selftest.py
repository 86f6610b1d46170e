"""The self-test, as a task for each case."""

from collections import Counter
from collections.abc import Sequence
from functools import partial

from wgrt.checks.running import AHEAD, Checker
from wgrt.report.tasks import Result, Task, breadth_first


def tasks(died_at: Sequence[str]) -> list[Task]:
    from wgrt.checks.table import CASES

    cases = breadth_first(CASES)
    # One case at a time shows which of them kills the process.
    checker = Checker(cases, ahead=1 if died_at else AHEAD)

    def check(index: int) -> Result:
        verdicts = checker.verdicts(index)
        failures = [str(verdict) for verdict in verdicts if verdict.problem]
        # A row for each run, which `rows_by_kernel` counts.
        return Result([[verdict.variant] for verdict in verdicts], failures)

    return [Task(str(case), partial(check, index)) for index, case in enumerate(cases)]


def rows_by_kernel(names: Sequence[str], results: Sequence[Result]) -> list[list[str]]:
    kernels = [name.partition("(")[0].removeprefix("_") for name in names]
    rows = []
    for kernel, cases in sorted(Counter(kernels).items()):
        own = [result for name, result in zip(kernels, results, strict=False) if name == kernel]
        # A case that killed its process has no row, and counts as one run.
        runs = sum(len(result.rows) or 1 for result in own)
        failed = sum(len(result.failures) for result in own)
        rows.append([kernel, f"{len(own)} of {cases}", str(runs), str(failed)])
    return rows

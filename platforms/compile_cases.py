"""Compiles the default variant of every case on a driver that runs nothing.

Usage: python compile_cases.py ADAPTER, a pattern that the adapter's description must match.
"""

import re
import sys
import warnings

import wgrt
from wgrt.checks.case import upload
from wgrt.checks.table import CASES


def problems_with(case):
    # When a driver refuses a variant, wgrt warns and takes the next.
    with warnings.catch_warnings(record=True, action="always") as warned:
        try:
            case.run(upload(case.values())).numpy()
        except wgrt.Error as error:
            return [f"{case}: {error}"]
    return [f"{case}: {warning.message}" for warning in warned]


def main(wanted):
    device = wgrt.device()
    if not re.search(wanted, str(device.adapter)):
        return f"the adapter is {device.adapter}, not {wanted}"
    problems = [problem for case in CASES for problem in problems_with(case)]
    for problem in problems:
        print(problem)
    compiles = device.stats().compiles
    print(f"{device.adapter}: {len(CASES)} cases, {compiles} shaders, {len(problems)} problems")
    return 1 if problems or not compiles else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))

"""How long each distinct built-in shader takes to compile on this adapter, slowest first.

Usage: python benchmarks/compile_times.py [KERNEL...]

`platforms/run windows benchmarks/compile_times.py` times FXC, where the goal is 5 s at most.
lavapipe leaves most of its compiling to a shader's first run, which is not counted here.
"""

import os
import sys

from harness import print_table

import wgrt
from wgrt.checks.case import upload
from wgrt.checks.table import CASES
from wgrt.gpu import programs

GOAL_SECONDS = 5


def compiles_of(case):
    """(seconds, shader, case, variant) for each shader that no earlier case has used."""
    inputs = upload(case.values())
    for variant in case.variants(wgrt.device()):
        with wgrt.profile() as report:
            case.run(inputs).numpy()
        for record in report.records:
            if record.kind == "compile":
                yield record.seconds, record.name, str(case)[:70], variant


def main(kernels):
    os.environ["MESA_SHADER_CACHE_DISABLE"] = "true"
    # A shader that was evicted would be compiled, and listed, again.
    programs._MAX_PROGRAMS = sys.maxsize
    wanted = {wgrt.lookup(name).name for name in kernels}
    cases = [case for case in CASES if not wanted or case.kernel.removeprefix("_") in wanted]
    compiles = sorted((each for case in cases for each in compiles_of(case)), reverse=True)
    rows = [(f"{seconds:.3f}", *names) for seconds, *names in compiles]
    print_table("Compile times", ("seconds", "shader", "first case", "variant"), rows)
    times = [seconds for seconds, *_ in compiles]
    slow = sum(seconds > GOAL_SECONDS for seconds in times)
    print(f"\n{len(times)} shaders took {sum(times):.1f} s, and {slow} over {GOAL_SECONDS} s")


if __name__ == "__main__":
    main(sys.argv[1:])

"""The default variants as GPUs' own compilers see them: registers, waves, spills and inner loops.

Usage: python benchmarks/compilers.py [--cases] [--chip CHIP]... [--save FOLDER] [WORD...]

It needs `platforms/setup`, and no GPU. Nothing runs, so these are counts and not times.
Only the calls whose description has one of the WORDs are compiled: `matmul`, `blur(u8`, `f16`.
"""

import argparse
import dataclasses
import itertools
import json
import math
import os
import re
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace
from typing import NamedTuple
from unittest import mock

import disassembly
import numpy as np

import wgrt
from wgrt.checks.case import Call, Random, upload
from wgrt.checks.table import CASES
from wgrt.core.device import engine_of
from wgrt.gpu import native, pacing
from wgrt.gpu.adapter import wgpu_adapter_of
from wgrt.gpu.programs import Program
from wgrt.plan import Dispatch

RUN = Path(__file__).parents[1] / "platforms" / "run"
# The arguments of platforms/run, and the reader of that compiler's output.
CHIPS = {
    "renoir": (["amd", "renoir"], disassembly.read_amd),
    "navi21": (["amd", "navi21"], disassembly.read_amd),
    "nvidia": (["nvidia"], disassembly.read_nvidia),
}
PRINTING = {"RADV_DEBUG": "cs,asm,shaderstats", "NAK_DEBUG": "print"}
# Of renoir's ten.
LEAST_WAVES = 3
# Opens each record that the compiling process writes among its compiler's output.
MARK = "@@ "


class Workload(NamedTuple):
    call: Call
    # The least share of the inner loop's arithmetic that is multiply-adds.
    least_share: float = 0
    # Whether its largest dispatch must have the invocations to fill the GPU.
    fills: bool = False


def _call(kernel, *shapes, dtype="f32", **params):
    return Call(kernel, [Random(shape, dtype) for shape in shapes], params)


class _ByTranspose(Call):
    """`a @ b.T`, as a network's linear layers are."""

    def __str__(self):
        return f"{super().__str__()[:-1]}.T)"

    def run(self, inputs):
        return wgrt.pipeline(lambda a, b: a @ wgrt.ops.transpose(b))(*inputs)


_PHOTO = Random((1080, 1920, 3), "u8")
_LOOK = wgrt.Lut(np.float32(np.moveaxis(np.indices((17, 17, 17)), 0, -1) / 16))
WORKLOADS = [
    Workload(_call("matmul", (4096, 4096), (4096, 4096)), least_share=0.9),
    Workload(_call("matmul", (1024, 1024), (1024, 1024)), least_share=0.9),
    Workload(_call("matmul", (128, 384), (384, 1536)), least_share=0.9),
    Workload(_ByTranspose("matmul", [Random((1024, 1024))] * 2), least_share=0.9),
    Workload(_call("matmul", (1024, 1024), (1024, 1024), dtype="f16")),
    Workload(_call("matmul", (768,), (768, 3072)), fills=True),
    Workload(_call("matmul", (4096,), (4096, 4096)), fills=True),
    Workload(_call("matmul", (768, 3072), (3072,)), fills=True),
    Workload(_call("matmul", (4096, 4096), (4096,)), fills=True),
    Workload(_call("conv2d", (1, 64, 56, 56), (64, 64, 3, 3), padding=1), least_share=0.75),
    Workload(_call("conv2d", (1, 512, 7, 7), (512, 512, 3, 3), padding=1), least_share=0.75),
    Workload(_call("conv2d", (16, 128, 28, 28), (128, 128, 3, 3), padding=1), least_share=0.75),
    Workload(_call("conv2d", (1, 3, 224, 224), (64, 3, 7, 7), stride=2, padding=3)),
    Workload(_call("conv2d", (1, 128, 56, 56), (128, 1, 3, 3), padding=1, groups=128)),
    Workload(Call("blur", [_PHOTO], {"sigma": 2.0})),
    Workload(Call("sharpen", [_PHOTO])),
    Workload(Call("resize", [_PHOTO], {"size": (720, 1280)})),
    Workload(Call("lut", [_PHOTO, _LOOK])),
    Workload(_call("attention", *[(12, 512, 64)] * 3, causal=True)),
    Workload(_call("attention", (12, 1, 64), *[(12, 4096, 64)] * 2), fills=True),
    Workload(_call("reduce_sum", (2**20,)), fills=True),
    Workload(_call("softmax", (1, 50257))),
    Workload(_call("layer_norm", (128, 384), (384,), (384,))),
    Workload(_call("transpose", (1024, 1024))),
    Workload(_call("add", (2**20,), (2**20,))),
    Workload(_call("add", (2**20,), (2**20,), dtype="f16")),
]


def every_form():
    """Products that reach the larger tiles, which the table's cases are too small for."""
    for dtype in ("f32", "f16", "i32", "u8", "f64", "i64", "c64", "c128"):
        for rows, depth, columns in [(512, 512, 512), (513, 511, 513), (63, 511, 63), (8, 511, 63)]:
            yield _call("matmul", (rows, depth), (depth, columns), dtype=dtype)
        yield _ByTranspose("matmul", [Random((513, 511), dtype)] * 2)
    for dtype, taps, stride in itertools.product(("f32", "f16", "f64"), (3, 5, 7), (1, 2)):
        for filters, groups in [(126, 1), (9, 1), (63, 63)]:
            x, w = (4, 63, 59, 59), (filters, 63 // groups, taps, taps)
            yield _call("conv2d", x, w, w[:1], dtype=dtype, stride=stride, groups=groups)


class Launch(NamedTuple):
    """One dispatch of a workload."""

    workload: int
    shader: str
    # Its shader's number, in the order of compiling.
    program: int
    threads: int
    work: float


def chosen_workloads(options):
    workloads = list(map(Workload, [*CASES, *every_form()])) if options.cases else WORKLOADS
    words = options.words or [""]
    return [each for each in workloads if any(word in str(each.call) for word in words)]


# The process that compiles, under platforms/run.


def planned_dispatches(call):
    steps, inputs = [], upload(call.values())

    def collect(name, plan, allocations, output):
        steps.extend(plan.steps)
        return SimpleNamespace(output=output)

    with mock.patch.object(engine_of(wgrt.device()).default_channel, "run", collect):
        call.run(inputs)
    return [step for step in steps if isinstance(step, Dispatch)]


def workgroup_size(source):
    constants = dict(re.findall(r"(?m)^const (\w+)(?:: u32)? = ([^;]+);", source))

    def value(expression):
        expression = re.sub(r"\b(\d+)u\b", r"\1", expression).replace("/", "//")
        expression = re.sub(r"[A-Z]\w*", lambda name: str(value(constants[name[0]])), expression)
        return eval(expression)

    return math.prod(map(value, re.search(r"@workgroup_size\((.+?)\)", source)[1].split(",")))


def compile_workloads(workloads):
    def write(*record):
        os.write(sys.stderr.fileno(), f"\n{MARK}{json.dumps(record)}\n".encode())

    device = wgrt.device()
    engine = engine_of(device)
    target = dataclasses.replace(engine.target, chooser=lambda family, bucket, variants: None)
    with engine.planning_for(target):
        planned = [planned_dispatches(workload.call) for workload in workloads]
    # The driver's own shaders are printed too, so none may be compiling from here on.
    wgrt.array([0]).numpy()
    adapter = wgpu_adapter_of(device.adapter)
    compiler = native.request_device(adapter, sorted(target.features), target.limits)
    write("adapter", str(device.adapter), pacing.FULL_LOAD[target.kind])
    programs = {}
    for index, steps in enumerate(planned):
        for step in steps:
            if step.shader not in programs:
                programs[step.shader] = len(programs)
                write("compiling")
                Program(compiler, step.shader, pacing.Rate(0))
                write("compiled", step.shader.source)
            threads = math.prod(step.grid) * workgroup_size(step.shader.source)
            write("launch", index, step.shader.name, programs[step.shader], threads, step.work)


# The process that reads and reports.


class Findings(NamedTuple):
    adapter: str
    full_load: int
    launches: list[Launch]
    programs: list[disassembly.Compiled]


def examine(chip, options):
    arguments, read = CHIPS[chip]
    command = [RUN, *arguments, __file__, "--compile", *["--cases"] * options.cases, *options.words]
    environment = {**os.environ, **PRINTING, "PYTHON": sys.executable}
    launches, programs, output = [], [], []
    with subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True) as process:
        for line in process.stderr:
            if not line.startswith(MARK):
                output.append(line)
                continue
            kind, *fields = json.loads(line.removeprefix(MARK))
            if kind == "adapter":
                adapter, full_load = fields
            elif kind == "launch":
                launches.append(Launch(*fields))
            elif kind == "compiled":
                if options.save:
                    (options.save / f"{chip}-{len(programs)}.wgsl").write_text(fields[0])
                    (options.save / f"{chip}-{len(programs)}.txt").write_text("".join(output))
                programs.append(read("".join(output)))
            output = []
    if process.returncode:
        sys.exit(f"{''.join(output[-30:])}compiling for {chip} failed")
    return Findings(adapter, full_load, launches, programs)


def missed_goals(chip, workload, launch, compiled, is_main, full_load):
    if compiled.spills:
        yield "spills"
    if chip == "renoir" and compiled.waves < LEAST_WAVES:
        yield f"{compiled.waves} waves, under {LEAST_WAVES}"
    share = compiled.inner_loop.share if compiled.inner_loop else 0
    if is_main and share < workload.least_share:
        yield f"{share:.1%} multiply-adds, under {workload.least_share:.0%}"
    if is_main and workload.fills and launch.threads < full_load:
        yield f"{launch.threads:,} threads, under {full_load:,}"


def table_row(workload, launch, compiled):
    loop = compiled.inner_loop
    return (
        str(workload.call)[:80],
        f"{launch.program} {launch.shader}",
        f"{launch.threads:,}",
        compiled.registers,
        compiled.waves or "",
        compiled.spills,
        compiled.instructions,
        *((*loop, f"{loop.share:.1%}") if loop else [""] * 4),
    )


def print_rows(header, rows):
    """As Markdown. The harness's table would name this process's adapter, and not the chip."""
    lines = [header, *([str(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    for line in lines:
        print(f"| {' | '.join(map(str.ljust, line, widths))} |", flush=True)


def report(chip, workloads, findings, lists_all):
    """Prints the table, and returns the goals that are missed."""
    rows, misses = [], {}
    for launch in findings.launches:
        workload, compiled = workloads[launch.workload], findings.programs[launch.program]
        is_main = launch.work == max(
            other.work for other in findings.launches if other.workload == launch.workload
        )
        goals = list(missed_goals(chip, workload, launch, compiled, is_main, findings.full_load))
        is_new = any((launch.program, goal) not in misses for goal in goals)
        if lists_all or is_new:
            rows.append(table_row(workload, launch, compiled))
        for goal in goals:
            description = f"{chip}: {launch.shader} of {str(workload.call)[:80]}: {goal}"
            misses.setdefault((launch.program, goal), description)
    header = ("call", "shader", "threads", "registers", "waves", "spills", "instructions")
    header += ("loop: multiply-adds", "other arithmetic", "memory", "share")
    print(f"\n## {chip}\n\n{findings.adapter}\n")
    if rows:
        print_rows(header, rows)
    programs = findings.programs
    summary = f"\n{len(programs)} shaders, of which {sum(bool(p.spills) for p in programs)} spill"
    if waves := [program.waves for program in programs if program.waves]:
        summary += f"; the fewest waves are {min(waves)}"
    print(summary)
    return list(misses.values())


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("words", nargs="*", help="only calls whose description has one of these")
    parser.add_argument("--cases", action="store_true", help="sweep wgrt/checks; list only misses")
    parser.add_argument("--chip", action="append", choices=CHIPS, help="by default, all three")
    parser.add_argument("--save", type=Path, help="a folder for each shader's WGSL and assembly")
    parser.add_argument("--compile", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    workloads = chosen_workloads(options)
    if not workloads:
        parser.error(f"no call has any of {options.words}")
    if options.compile:
        compile_workloads(workloads)
        return
    if options.save:
        options.save.mkdir(parents=True, exist_ok=True)
    misses = []
    for chip in options.chip or CHIPS:
        misses += report(chip, workloads, examine(chip, options), lists_all=not options.cases)
    print("\n## Goals\n")
    print("\n".join(f"- missed on {miss}" for miss in misses) or "All are met.")


if __name__ == "__main__":
    main()

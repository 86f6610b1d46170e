"""Times the tensor kernels beside other WebGPU libraries and native code, on resident f32 data.

    python benchmarks/tensors.py [NAME ...]

Each NAME keeps the workloads whose title has it; "peers", "shapes" and "views" keep a whole
table. A full first table is also drawn, in out/tensors.png.
"""

import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

# OpenBLAS's threads would otherwise spin on, in the time of whichever contender is next.
os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
# These pin OpenBLAS to slower kernels.
os.environ.pop("OPENBLAS_CORETYPE", None)
os.environ.pop("OPENBLAS_L2_SIZE", None)

import harness
import peers

import wgrt
from wgrt import ops
from wgrt.report.libraries import NumPy, Wgrt
from wgrt.report.workloads import BESIDE_PEERS, CHAIN, CONV2D, MATMUL, SHAPES, Workload, mismatch

CHART = Path("out/tensors.png")


class Fused(NamedTuple):
    """A traced function of views, and plain calls on the same inputs to hold it against."""

    title: str
    shapes: list[tuple[int, ...]]
    function: Callable
    rival_title: str = "the same as plain calls"
    rival: Callable | None = None


VIEWS = [
    *(
        Fused(
            f"h @ transpose(w), {rows}x768 by 16384x768",
            [(rows, 768), (16384, 768)],
            lambda h, w: h @ ops.transpose(w),
            "w @ h",
            lambda h, w: w @ h.reshape(768, -1),
        )
        for rows in (1, 8, 64)
    ),
    Fused("x[:, 1:] - x[:, :-1], 2048²", [(2048, 2048)], lambda x: x[:, 1:] - x[:, :-1]),
    Fused("transpose(x + 1) * 2, 2048²", [(2048, 2048)], lambda x: ops.transpose(x + 1) * 2),
    Fused("x + exp(row), 2048²", [(2048, 2048), (2048,)], lambda x, row: x + ops.exp(row)),
]


def race(workload, others):
    """Each library's (median, first) seconds, and the result that all of them agree on."""
    arrays = workload.arrays()
    prepared = {"wgrt": Wgrt().prepare(workload.operation, arrays)}
    first = {"wgrt": harness.seconds(prepared["wgrt"].run)}
    for peer in others:
        try:
            contender = peer.prepare(workload.operation, arrays)
            first[peer.name] = harness.seconds(contender.run)
            prepared[peer.name] = contender
        except Exception as error:  # Each library refuses a workload with errors of its own.
            peers.report_left_out(f"{peer.name}'s {workload.title}", error)
    times = harness.race({name: each.run for name, each in prepared.items()}, rounds=7)
    expected = prepared["NumPy"].read()
    for name, each in prepared.items():
        check(name, each.read(), expected)
    return {name: (times[name][0], first[name]) for name in prepared}, expected


def check(name, result, expected):
    problem = mismatch(result, expected)
    assert problem is None, f"{name} disagrees with NumPy: {problem}"


def milliseconds(seconds):
    return f"{seconds * 1e3:.{1 if seconds < 0.1 else 0}f}"


def beside_peers(workloads):
    others = peers.available()
    names = ["wgrt", *(peer.name for peer in others)]
    rows, first_rows, medians = [], [], {}
    for workload in workloads:
        times, result = race(workload, others)
        medians[workload.title] = {name: median for name, (median, _) in times.items()}
        own = times["wgrt"][0]
        webgpu = [times[peer.name][0] for peer in others if peer.is_webgpu and peer.name in times]
        median, first = (
            [milliseconds(times[name][which]) if name in times else "-" for name in names]
            for which in (0, 1)
        )
        ratios = [min(webgpu, default=None), times["NumPy"][0]]
        ratios = [f"{seconds / own:.2f}x" if seconds else "-" for seconds in ratios]
        rows.append([workload.title, *median, workload.rate(result, own), *ratios])
        first_rows.append([workload.title, *first])
    header = ["ms", *names, "wgrt's rate", "vs faster WebGPU peer", "vs NumPy"]
    harness.print_table("Tensor kernels (median of 7 interleaved runs)", header, rows)
    harness.print_table("First runs, with compiling", ["ms", *names], first_rows)
    if CHAIN in workloads:
        chain_beside_add()
    if workloads == BESIDE_PEERS:
        draw(medians, names)


def chain_beside_add():
    arrays = CHAIN.arrays()
    runs = {name: Wgrt().prepare(name, arrays).run for name in ("add", "chain")}
    times = harness.race(runs)
    before = wgrt.device().stats().dispatches
    runs["chain"]()
    dispatches = wgrt.device().stats().dispatches - before
    ratio = times["chain"][0] / times["add"][0]
    print(f"\nThe 5-op chain takes {ratio:.2f}x the time of one add. Dispatches: {dispatches}.")


def other_shapes(workloads):
    rows = []
    for workload in workloads:
        arrays = workload.arrays()
        usual = MATMUL if workload.operation == "matmul" else CONV2D
        prepared = {
            "wgrt": Wgrt().prepare(workload.operation, arrays),
            "NumPy": NumPy().prepare(workload.operation, arrays),
            "usual": Wgrt().prepare(usual.operation, usual.arrays()),
        }
        times = harness.race({name: each.run for name, each in prepared.items()}, rounds=5)
        own, native, round_size = (median for median, _ in times.values())
        result = prepared["wgrt"].read()
        check("wgrt", result, prepared["NumPy"].read())
        work = workload.flops(result) / usual.flops(prepared["usual"].read())
        rates = [workload.rate(result, own), workload.traffic(result, own)]
        relative = [f"{work:.2f}x", f"{own / round_size:.2f}x", f"{work * round_size / own:.0%}"]
        rows.append([workload.title, milliseconds(own), milliseconds(native), *rates, *relative])
    title = f"Other shapes (work, time and rate are relative to {MATMUL.title} or {CONV2D.title})"
    header = ["", "wgrt ms", "NumPy ms", "arithmetic", "memory", "work", "time", "rate"]
    harness.print_table(title, header, rows)


def views(workloads):
    rows = []
    for title, shapes, function, rival_title, rival in workloads:
        inputs = [wgrt.array(array) for array in Workload(title, "", shapes).arrays()]
        fused = wgrt.pipeline(function)
        check("the pipeline", fused(*inputs).numpy(), function(*inputs).numpy())

        def run(work, inputs=inputs):
            return lambda: (work(*inputs), wgrt.synchronize().result())

        times = harness.race({"fused": run(fused), "rival": run(rival or function)}, rounds=15)
        own, other = (median for median, _ in times.values())
        figures = [len(fused.steps), milliseconds(own), rival_title, milliseconds(other)]
        rows.append([title, *figures, f"{other / own:.2f}x"])
    header = ["", "steps", "traced ms", "beside", "its ms", "ratio"]
    harness.print_table("Views in traced pipelines", header, rows)


def draw(medians, names):
    try:
        from matplotlib.figure import Figure
    except ImportError as error:
        peers.report_left_out("The chart", error)
        return
    colours = ["#1f6fd0", *("#8d99a6" for _ in names[1:])]
    figure = Figure(figsize=(13, 5), layout="constrained")
    figure.suptitle(f"Median time in ms (shorter is better) on {wgrt.device().adapter}")
    panels = figure.subplots(2, 4, sharey=True).flat
    for panel, (title, times) in zip(panels, medians.items(), strict=True):
        bars = panel.barh(names, [times.get(name, 0) * 1e3 for name in names], color=colours)
        labels = [milliseconds(times[name]) if name in times else "not run" for name in names]
        panel.bar_label(bars, labels, padding=3)
        panel.set(title=title, xticks=[], xmargin=0.2, ylim=(len(names) - 0.4, -0.6))
        panel.spines[["top", "right", "bottom"]].set_visible(False)
    CHART.parent.mkdir(exist_ok=True)
    figure.savefig(CHART, dpi=110)
    print(f"\nSaved {CHART}.")


def main(wanted):
    tables = {
        "peers": (beside_peers, BESIDE_PEERS),
        "shapes": (other_shapes, SHAPES),
        "views": (views, VIEWS),
    }
    selected = [
        (
            run,
            [
                w
                for w in workloads
                if not wanted or table in wanted or any(n in w.title for n in wanted)
            ],
        )
        for table, (run, workloads) in tables.items()
    ]
    if not any(workloads for _, workloads in selected):
        sys.exit(f"No workload matches {' or '.join(wanted)}.")
    for run, workloads in selected:
        if workloads:
            run(workloads)


if __name__ == "__main__":
    main(sys.argv[1:])

"""`wgrt report`: its processes, its parts and its text."""

import getpass
import platform
import subprocess
import sys
from pathlib import Path
from unittest import mock

import numpy as np
import pytest

import wgrt
from wgrt import cli
from wgrt.checks import table
from wgrt.checks.case import Call, Case, Expected, Random
from wgrt.report import (
    benchmarks,
    contests,
    document,
    libraries,
    markdown,
    parts,
    selftest,
    supervisor,
    workloads,
)
from wgrt.report.supervisor import Progress
from wgrt.report.tasks import Result, breadth_first
from wgrt.report.workloads import Workload, shaped

pytestmark = pytest.mark.one_driver


def scripted(names, title="Scripted", tasks="report_parts:scripted", **options):
    return parts.Part(title, tasks, 0.5, ("task", "how"), environment={"TASKS": names}, **options)


@pytest.fixture
def report(tmp_path, monkeypatch):
    def report(*chosen):
        monkeypatch.setattr(parts, "PARTS", chosen)
        status = cli.main(["report", "-o", str(tmp_path / "report.md")])
        return status, (tmp_path / "report.md").read_text("utf-8")

    return report


@pytest.fixture
def quick(monkeypatch, tmp_path):
    monkeypatch.setattr(benchmarks, "_MOST_ROUNDS", 1)
    monkeypatch.setattr(benchmarks, "_MOST_QUEUED", 3)
    monkeypatch.setattr(benchmarks, "_ONE_OF_EACH", [workloads.SMALL_ADD])
    monkeypatch.setattr(table, "WORKLOADS", [Call("add", [Random((5000,))] * 2)])
    monkeypatch.setenv("WGRT_CACHE_DIR", str(tmp_path))
    monkeypatch.setitem(sys.modules, "torch", None)
    benchmarks._load_peer.cache_clear()
    with wgrt.Device():
        yield
    benchmarks._load_peer.cache_clear()


def test_a_report_names_the_adapter_and_the_versions(report):
    status, text = report(parts.MACHINE)
    assert status == 0 and "nothing failed" in text
    assert wgrt.device().adapter.name in text and "max-buffer-size=" in text
    assert f"wgrt {wgrt.__version__}" in text


def test_without_an_adapter_nothing_else_is_tried(report, monkeypatch):
    monkeypatch.setenv("WGRT_DEVICE", "abacus")
    status, text = report(parts.MACHINE, scripted("works"))
    assert status == 1 and "no adapter matches" in text and "it was not started" in text


def test_a_task_that_takes_its_process_down_costs_only_itself(report):
    status, text = report(scripted("works,crashes,hangs,loses the device,is refused,is last"))
    assert status == 1 and "6 of 6 reached, 4 failed" in text
    assert "crashes: the process ended with status 3\nthe driver's last words, in <folder>" in text
    assert "hangs: hung" in text and "report_parts.py" in text
    assert "DeviceLostError: it was reset" in text and "ShaderError: no such type" in text
    assert "| works | ran after 0 deaths |\n| is last | ran after 3 deaths |" in text
    assert str(Path(__file__).parent) not in text


def test_a_death_among_overlapping_tasks_is_not_blamed_on_the_first(report):
    status, text = report(scripted("crashes with others", overlaps_tasks=True))
    assert status == 1 and "| crashes with others | ran after 1 deaths |" in text


def test_a_part_that_cannot_start_fails_once(report):
    status, text = report(scripted("", tasks="report_parts:unable_to_start"))
    assert status == 1 and text.count("no such driver") == 1


@pytest.mark.skipif(sys.platform == "win32", reason="there SIGTERM cannot be caught")
def test_an_interrupt_leaves_what_was_done(report):
    status, text = report(scripted("works,interrupts,is last"), scripted("works", "Later"))
    assert status == 130 and "**Interrupted" in text and "| works | ran" in text
    assert "Not reached\n\n```text\ninterrupts\nis last\n```" in text


def test_a_part_is_stopped_when_its_time_is_up_and_can_go_on_later(tmp_path, monkeypatch):
    children, start = [], subprocess.Popen
    monkeypatch.setattr(
        subprocess, "Popen", lambda *a, **k: children.append(start(*a, **k)) or children[-1]
    )
    progress = Progress(scripted("first,second"), ["first", "second"], [Result()])
    supervisor.run(progress, 0, tmp_path)
    assert "its time ran out" in progress.stopped and progress.wants_more_time
    assert not progress.failures and children[0].returncode is not None
    supervisor.run(progress, 100, tmp_path)
    assert [result.rows for result in progress.results] == [(), [["second", "ran after 0 deaths"]]]
    assert not progress.stopped and not progress.wants_more_time


@pytest.mark.parametrize(
    ("results", "status", "verdict"),
    [([Result()], 0, "Nothing failed, but the time ran out in: A"), ([], 1, "nothing done in: A")],
)
def test_spare_time_goes_to_a_part_that_was_cut_short(
    report, monkeypatch, results, status, verdict
):
    given = []

    def run(progress, seconds, folder):
        given.append((progress.part.title, seconds))
        progress.wants_more_time = progress.part.title == "A"
        progress.stopped = "its time ran out" if progress.wants_more_time else ""
        progress.results = results if progress.wants_more_time else [Result()]

    monkeypatch.setattr(supervisor, "run", run)
    actual, text = report(scripted("", "A"), scripted("", "B"))
    assert actual == status and verdict in text
    assert [title for title, _ in given] == ["A", "B", "A"]
    assert all(seconds < 600 for _, seconds in given)


@pytest.mark.parametrize("output", [".", "missing/report.md"])
def test_an_unwritable_output_is_refused_before_any_work(output, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(supervisor, "run", None)
    assert cli.main(["report", "-o", str(tmp_path / output)]) == 1
    assert capsys.readouterr().err.startswith(f"wgrt: {tmp_path}")


@pytest.mark.parametrize("seconds", ["0", "nan", "1e9", "99999999999"])
def test_a_bad_time_limit_is_refused(seconds, capsys):
    with pytest.raises(SystemExit):
        cli.main(["report", "--time-limit", seconds])
    assert "whole number of seconds" in capsys.readouterr().err


def test_every_kernel_has_a_turn_before_any_has_its_second():
    calls = [Call(kernel, []) for kernel in ("a", "a", "_a", "b", "c", "c")]
    assert [call.kernel for call in breadth_first(calls)] == ["a", "b", "c", "a", "c", "_a"]


def test_the_self_test_gives_failures_in_full_and_counts_what_it_did_not_reach(monkeypatch):
    wrong = Case("neg", [Random((4,))], reference=lambda x: Expected(x, x.dtype))
    refused = Case("add", [Random((4,)), Random((3,))], reference=lambda x, y: Expected(x, x.dtype))
    monkeypatch.setattr(table, "CASES", [wrong, wrong, refused])
    tasks = selftest.tasks([])
    progress = Progress(parts.SELF_TEST, [t.name for t in tasks], [t.run() for t in tasks[:2]])
    text = document.render("", [progress])
    assert "neg(f32[4]) [default]: 4 wrong" in text and "[default]: ShapeError" in text
    assert "| add | 1 of 1 | 1 | 1 |\n| neg | 1 of 2 |" in text


def test_tuning_names_its_winners(quick):
    (task,) = contests.tasks([])
    result = task.run()
    ((_, choice, winner, times),) = result.rows
    assert choice.startswith("elementwise") and winner in times and not result.failures


def test_without_pytorch_the_peer_is_numpy(quick):
    loading, timing, *_ = benchmarks.beside_peer([])
    assert "PyTorch is not installed" in loading.run().notes[0]
    (row,) = timing.run().rows
    assert row[1] == "NumPy" and len(row) == len(parts.BENCHMARKS.columns) and "-" not in row
    (row,) = benchmarks.first_calls([])[0].run().rows
    assert len(row) == len(parts.COMPILING.columns)


def test_wrong_results_give_failures_and_no_figures(quick, monkeypatch):
    read = wgrt.Buffer.numpy
    monkeypatch.setattr(wgrt.Buffer, "numpy", lambda buffer: read(buffer) * 0)
    for task in benchmarks.first_calls([])[0], benchmarks.beside_peer([])[1], contests.tasks([])[0]:
        result = task.run()
        assert result.failures and not result.rows


def test_a_peer_that_refuses_a_workload_is_left_out_of_it(quick):
    peer = mock.Mock(**{"prepare.side_effect": NotImplementedError("no conv2d")})
    result = benchmarks._compare(workloads.SMALL_ADD, peer)
    assert result.rows[0].count("-") == 4 and "no conv2d" in result.notes[0]
    assert not result.failures


@pytest.mark.parametrize(
    "workload",
    [
        Workload("frame", "frame", [(20, 30, 3)]),
        workloads.LAYERS,
        shaped("chain", (64,), (64,)),
        shaped("conv2d", (1, 4, 6, 6), (4, 1, 3, 3)),
        shaped("sum", (64,)),
    ],
    ids=lambda workload: workload.operation,
)
def test_wgrt_and_numpy_do_the_same_work(workload):
    arrays = workload.arrays()
    reference = benchmarks._reference(workload, arrays)
    own = libraries.Wgrt().prepare(workload.operation, arrays)
    assert benchmarks._problem_with(own, reference) is None
    assert workloads.mismatch(np.zeros_like(reference), reference)


@pytest.mark.parametrize(
    ("available", "hip", "name"),
    [
        ("cuda", None, "CUDA"),
        ("cuda", "6.4", "ROCm"),
        ("xpu", None, "XPU"),
        ("mps", None, "MPS"),
        (None, None, "CPU"),
    ],
)
def test_pytorch_is_named_for_its_device_and_waited_for(monkeypatch, available, hip, name):
    torch = mock.MagicMock(__version__="2.13")
    torch.version.hip, torch.backends.mps = hip, torch.mps
    for kind in ("cuda", "xpu", "mps"):
        getattr(torch, kind).is_available.return_value = kind == available
    monkeypatch.setitem(sys.modules, "torch", torch)
    peer = libraries.Torch()
    prepared = peer.prepare("add", workloads.SMALL_ADD.arrays())
    torch.from_numpy().to.assert_called_with(available or "cpu")
    assert peer.name == f"PyTorch {name}" and torch.backends.cudnn.allow_tf32 is False
    torch.reset_mock()
    prepared.run(2)
    waits = [f"{available}.synchronize"] if available else []
    assert [call[0] for call in torch.method_calls] == ["add", "add", *waits]


def test_a_drivers_text_stays_text():
    hostile = "GPU | `x` <img src=x>\n# [a](b)\x1b[31m"
    assert markdown.inline(hostile) == "`GPU ¦ 'x' <img src=x> # [a](b)`"
    for markup in ("*a*", "_a_", "www.example.com", "http://a", "@a", "#1", ":a:", "&lt;", "$a$"):
        assert markdown.inline(markup) == f"`{markup}`"
    assert markdown.inline("layer_norm, 1.5 GB/s") == "layer_norm, 1.5 GB/s"
    assert markdown.block(["```", "# a\0\ud800"]) == "````text\n```\n# a\n````"


def test_nothing_names_the_user(monkeypatch, request):
    home = Path(Path.cwd().anchor, "Users", "Ada Lovelace")
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(home))
    monkeypatch.setattr(getpass, "getuser", lambda: "ada")
    monkeypatch.setattr(platform, "node", lambda: "engine.example.org")
    markdown._private_patterns.cache_clear()
    request.addfinalizer(markdown._private_patterns.cache_clear)
    doubled = home.as_posix().replace("/", "\\\\")
    text = f"{home}/x {doubled} ada@engine.example.org 6.1-engine cache_ada adapter"
    assert markdown.inline(text) == (
        "`<folder>/x <folder> <user>@<host> 6.1-<host> cache_<user> adapter`"
    )


def test_a_name_is_masked_as_a_crash_writes_it(monkeypatch, request):
    monkeypatch.setattr(getpass, "getuser", lambda: "josé")
    markdown._private_patterns.cache_clear()
    request.addfinalizer(markdown._private_patterns.cache_clear)
    assert markdown.inline("josé jos\\xe9") == "`<user> <user>`"

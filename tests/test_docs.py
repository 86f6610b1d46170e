"""Each page's Python examples run, in order and in one namespace."""

import ast
import inspect
import re
import shutil
from pathlib import Path

import pytest
import trio
from support import CRAMPED_LIMITS, run_script

import wgrt

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(page, language="python"):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", page.read_text("utf-8"))


@pytest.mark.filterwarnings("ignore:.*has a loop")
@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda p: p.name)
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("demos").mkdir()
    shutil.copy(ROOT / "demos/coffee.jpg", "demos")
    namespace = {"__name__": "example"}
    for example in examples(page):
        code = compile(example, page.name, "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
        if code.co_flags & inspect.CO_COROUTINE:
            trio.run(eval, code, namespace)
        else:
            exec(code, namespace)
    wgrt.synchronize().result()
    wgrt.clear_registry()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text("utf-8")):
        assert (page.parent / target).exists(), target


def test_the_reference_has_every_kernel():
    reference = "".join(
        (ROOT / f"docs/{page}.md").read_text("utf-8") for page in ("kernels", "images")
    )
    assert [name for name in wgrt.ops.__all__ if not re.search(f"`{name}[`(]", reference)] == []


WITH_THE_INTERNALS = """
from functools import partial
from wgrt import Buffer
from wgrt.core.builtin import Input, builtin
from wgrt.dtypes import accumulator_of
from wgrt.ops import rules
from wgrt.ops.elementwise.rows import NUMBERS, unary
from wgrt.planning.casts import cast
from wgrt.planning.formulas import only_views
from wgrt.planning.operations import Output
from wgrt.planning.splitting import Footprint, split
from wgrt.spec import ceil_div
from wgrt.wgsl import loader

read = loader.read
loader.read = lambda name: {shader!r} if name == "trailing_sum" else read(name)
{kernels}
from wgrt.checks.arithmetic import CASES
assert sum(case.kernel == "conjugate" for case in CASES) > 12

for limits, dispatches in [(None, [1]), ({limits}, range(2, 99))]:
    with wgrt.Device(limits=limits):
        for dtype in ("int8", "float32", "complex64"):
            x = (np.arange(50_001) % 9 * (1 + 2j if "x" in dtype else 1)).astype(dtype)
            fused = wgrt.pipeline(lambda x: conjugate(trailing_sum(x[::2], 3)))
            expected = np.convolve(x[::2], np.ones(3, dtype))[:-2].conj()
            assert (fused(x).numpy() == expected).all() and len(fused.steps) in dispatches
"""


@pytest.mark.one_driver
def test_the_architecture_s_worked_examples_work():
    page = ROOT / "docs/architecture.md"
    (dtype, *kernels), (shader,) = examples(page, "py"), examples(page, "wgsl")
    assert dtype in (ROOT / "wgrt/dtypes.py").read_text("utf-8")
    source = WITH_THE_INTERNALS.format(
        shader=shader, kernels="\n".join(kernels), limits=CRAMPED_LIMITS
    )
    result = run_script(source)
    assert result.returncode == 0, result.stderr

"""Each page's Python examples run, in order and in one namespace."""

import ast
import inspect
import re
from pathlib import Path

import pytest
import trio

import wgrt

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)


@pytest.mark.filterwarnings("ignore:.*has a loop")
@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda p: p.name)
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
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
    reference = (ROOT / "docs/kernels.md").read_text("utf-8")
    assert [name for name in wgrt.ops.__all__ if not re.search(f"`{name}[`(]", reference)] == []

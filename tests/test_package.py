"""The public names, the layering, and installing outside the checkout."""

import ast
import inspect
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image

import wgrt

ROOT = Path(__file__).parents[1]
# A part imports only from those before it.
LAYERS = """errors weakmap dtypes spec plan image lut wgsl language planning gpu scheduler core ops
    checks tuning cli"""


def test_the_exports_are_documented_and_share_one_base_error():
    exports = {name: getattr(wgrt, name) for name in wgrt.__all__}
    assert [name for name, value in exports.items() if inspect.ismodule(value)] == ["ops"]
    assert all(value.__doc__ for value in exports.values())
    assert all(issubclass(exports[name], wgrt.Error) for name in exports if name.endswith("Error"))


def test_ops_and_the_registry_hold_the_same_kernels():
    wgrt.clear_registry()
    assert {wgrt.lookup(name).name for name in wgrt.kernels()} == set(wgrt.ops.__all__)
    for name in wgrt.ops.__all__:
        kernel = getattr(wgrt.ops, name)
        assert kernel is wgrt.lookup(name) and kernel.__doc__ and "@compute" in kernel.source
        assert list(inspect.signature(kernel).parameters) == [*kernel.inputs, *kernel.params, "out"]


def imports_of(file):
    for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


def test_imports_run_one_way_and_only_gpu_imports_wgpu():
    layers = LAYERS.split()
    for file in (ROOT / "wgrt").rglob("*.py"):
        own = Path(file.relative_to(ROOT / "wgrt").parts[0]).stem
        for name in imports_of(file):
            top, layer, *_ = [*name.split("."), ""]
            assert top != "wgpu" or own == "gpu", file
            if top == "wgrt" and layer and not own.startswith("__"):
                assert layers.index(layer) <= layers.index(own), (file, name)


@pytest.mark.one_driver
@pytest.mark.timeout(600)
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_it_installs_into_a_clean_environment(source, tmp_path):
    if source == "git" and not (shutil.which("git") and (ROOT / ".git").exists()):
        pytest.skip("needs git and a clone")
    scripts = tmp_path / "clean" / ("Scripts" if sys.platform == "win32" else "bin")
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}

    def run(*command):
        subprocess.run(command, check=True, cwd=tmp_path, env=environment)

    requirement = f"git+{ROOT.as_uri()}"
    if source == "wheel":
        run(sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", ROOT)
        (requirement,) = tmp_path.glob("*.whl")
    run(sys.executable, "-m", "venv", "clean")
    run(scripts / "pip", "install", "--quiet", "--no-compile", requirement)
    Image.new("RGB", (9, 9), "red").save(tmp_path / "red.png")
    run(scripts / "wgrt", "filter", "red.png", "-o", "grey.png", "--blur", "2", "--grayscale")
    with Image.open(tmp_path / "grey.png") as grey:
        assert grey.getextrema() == (76, 76)
    assert list(tmp_path.glob("clean/**/site-packages/wgrt/py.typed"))

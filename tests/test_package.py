"""The public names, the layering, and installing outside the checkout."""

import ast
import graphlib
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
LAYERS = """errors finalizer weakmap dtypes spec plan wgsl language planning gpu scheduler
    runtime core image lut ops xp checks tuning report cli"""
MODULES = {
    ".".join(file.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): file
    for file in (ROOT / "wgrt").rglob("*.py")
}
# The one user of wgpu's private parts.
MAY_USE_PRIVATE_PARTS = ("wgrt.gpu.native",)
# The standard library's, which have an underscore only to stay out of the way.
NOT_PRIVATE = {"_replace", "_asdict", "_fields", "_getframe", "_get_running_loop", "_exit"}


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


def parse(module):
    return ast.parse(MODULES[module].read_text(encoding="utf-8"))


def imports_in(tree):
    """Each dotted name, also inside functions and under TYPE_CHECKING."""
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom):
            assert node.level == 0, "a relative import"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


def dependencies(module, tree):
    """The modules that it imports, and the other packages whose `__init__` that runs."""
    needed = set()
    for name in imports_in(tree):
        source = name if name in MODULES else name.rpartition(".")[0]
        if source in MODULES:
            packages = {each for each in MODULES if source.startswith(f"{each}.")}
            needed |= {source} | {
                each for each in packages if not f"{module}.".startswith(f"{each}.")
            }
    return needed


def test_imports_run_one_way_and_only_gpu_imports_wgpu():
    layers = LAYERS.split()
    for module in MODULES.keys() - {"wgrt", "wgrt.__main__"}:
        own = module.split(".")[1]
        for name in imports_in(parse(module)):
            top, layer, *_ = [*name.split("."), ""]
            assert top != "wgpu" or own == "gpu", module
            if top == "wgrt" and layer:
                assert layers.index(layer) <= layers.index(own), (module, name)


def test_no_modules_import_each_other():
    graph = {module: dependencies(module, parse(module)) for module in MODULES}
    graphlib.TopologicalSorter(graph).prepare()


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("from wgrt.core import buffer", {"wgrt.core.buffer"}),
        ("from wgrt.core import something", {"wgrt.core"}),
        ("def f(): import wgrt", {"wgrt"}),
        ("if TYPE_CHECKING: from wgrt.lut.table import Lut", {"wgrt.lut", "wgrt.lut.table"}),
    ],
)
def test_a_module_depends_on_its_own_package_only_for_a_name_in_it(source, expected):
    assert dependencies("wgrt.core.work", ast.parse(source)) == expected


def is_private(name):
    return name.startswith("_") and not name.endswith("__") and name not in NOT_PRIVATE


def trespasses(tree):
    """Uses of private names, except on `self` or on a name declared as a class of this module."""
    own_classes = {"Self"} | {node.name for node in tree.body if isinstance(node, ast.ClassDef)}

    def is_own(annotation):
        return annotation and ast.unparse(annotation).strip("'").split("[")[0] in own_classes

    def visit(node, owners):
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            owners = owners | {
                each.arg if isinstance(each, ast.arg) else ast.unparse(each.target)
                for each in ast.walk(node)
                if isinstance(each, ast.arg | ast.AnnAssign) and is_own(each.annotation)
            }
        elif isinstance(node, ast.Attribute):
            if is_private(node.attr) and ast.unparse(node.value) not in owners:
                yield ast.unparse(node)
        elif isinstance(node, ast.ImportFrom):
            yield from (alias.name for alias in node.names if is_private(alias.name))
        for child in ast.iter_child_nodes(node):
            yield from visit(child, owners)

    return list(visit(tree, {"self", "cls", "super()"}))


def test_no_module_uses_the_private_parts_of_another():
    uses = {module: trespasses(parse(module)) for module in MODULES.keys() - MAY_USE_PRIVATE_PARTS}
    assert {module: names for module, names in uses.items() if names} == {}


def test_a_private_name_belongs_to_the_module_of_its_class():
    source = """
from other import _hidden
class Mine:
    def method(self, mine: "Mine", other: Other):
        return self._a, mine._a, other._a, self._other._a
"""
    assert trespasses(ast.parse(source)) == ["_hidden", "other._a", "self._other._a"]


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

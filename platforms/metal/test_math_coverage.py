"""Fast-math can spoil any function of floats, so a check must reach each one."""

import itertools
import re
import sys
import types
from pathlib import Path
from unittest import mock

import numpy as np

from wgrt.planning.library import ALL_IN_SOFTWARE
from wgrt.wgsl.loader import load, without_comments

from .planning import TARGETS

# Each imports from those before it.
_CHECKS = (
    "test_wgsl_math",
    "test_wgsl_accuracy",
    "test_wgsl_complex",
    "test_wgsl_exact",
    "test_wgsl_complex_functions",
)
_FUNCTION = re.compile(r"\bfn (\w+)([^{]*)(.*?)(?=\bfn |\Z)", re.DOTALL)
_STRUCT = re.compile(r"\bstruct (\w+)\s*\{([^}]*)\}")
_FLOAT = r"f16|f32|f64|F64|C64|C128|vec\d[fh]"


def names_in(text):
    return set(re.findall(r"\w+", text))


def reached_functions(source):
    bodies = {name: body for name, _, body in _FUNCTION.findall(source)}
    reached, pending = set(), {"main"}
    while pending:
        reached.add(name := pending.pop())
        pending |= (names_in(bodies[name]) & bodies.keys()) - reached
    return reached


def float_functions(library):
    """Those that take or give a float, or a struct that holds one."""
    holders = [n for n, fields in _STRUCT.findall(library) if re.search(rf"\b({_FLOAT})\b", fields)]
    is_float = re.compile(rf"\b({'|'.join([_FLOAT, *holders])})\b").search
    return {name for name, signature, _ in _FUNCTION.findall(library) if is_float(signature)}


def parameter_sets(test):
    """The keyword arguments that pytest calls a test with."""
    axes = []
    for mark in getattr(test, "pytestmark", ()):
        if mark.name == "parametrize":
            names, rows = mark.args
            if isinstance(names, str):
                names, rows = [names], zip(rows)
            axes.append([tuple(zip(names, row, strict=True)) for row in rows])
    return [dict(itertools.chain(*choice)) for choice in itertools.product(*axes)]


def import_without_assertions(path):
    module = sys.modules[path.stem] = types.ModuleType(path.stem)
    exec(compile(path.read_text(encoding="utf-8"), path, "exec", optimize=1), vars(module))
    return module


def sources_checked_on_metal():
    """Calls every check without its assertions, so that nothing need run to get to its end."""
    folder, sources = Path(__file__).parents[2] / "tests", set()
    with mock.patch.dict(sys.modules):
        modules = [import_without_assertions(folder / f"{name}.py") for name in _CHECKS]

    def record(shader, inputs, output, uniform):
        sources.add(shader.source)
        return output

    modules[0].run = record
    tests = [
        test
        for each in modules
        for name, test in vars(each).items()
        if name.startswith("test_") and callable(test)
    ]
    for test in tests:
        for arguments in parameter_sets(test):
            needed = modules[0].NEEDED_FEATURES.get(arguments.get("build"), set())
            if needed <= TARGETS["apple"].features:
                with np.errstate(all="ignore"):
                    test(**arguments)
    return sources


def test_a_check_reaches_every_function_that_takes_or_gives_a_float():
    # Metal has no f64, and native integers bring no function of floats.
    functions = float_functions(without_comments(load(*ALL_IN_SOFTWARE)))
    assert {"exp_f32", "exp_parts_F64", "f16_bits_from_f32", "div_C128"} <= functions
    reached = set().union(*map(reached_functions, sources_checked_on_metal()))
    unreached = sorted(functions - reached)
    assert not unreached, f"no check reaches {', '.join(unreached)}"


def test_a_function_that_nothing_calls_is_not_reached():
    source = "fn used() { inner(); } fn inner() {} fn spare() { inner(); } fn main() { used(); }"
    assert reached_functions(source) == {"main", "used", "inner"}

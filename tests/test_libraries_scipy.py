"""SciPy, unchanged, on `xp`'s arrays."""

import os
import re
from pathlib import Path

import pytest
from support import run_script

pytestmark = pytest.mark.one_driver
TESTS = Path(__file__).parent


def run(source, **environment):
    result = run_script(source, env=os.environ | environment)
    assert result.returncode == 0, result.stderr


def calling(name):
    return f"import runpy\nrunpy.run_path({str(TESTS / 'scipy_sample.py')!r})[{name!r}]()"


def test_the_manual_s_example_turns_it_on_and_a_sample_gives_numpy_s_results():
    page = (TESTS.parent / "docs/libraries.md").read_text("utf-8")
    (example,) = re.findall(r"(?ms)^## SciPy\n.*?^```py\n(.*?)^```", page)
    run(example + calling("compare_in_single_precision"))


def test_with_float64_as_the_default_a_sample_has_all_its_digits():
    run(calling("compare_in_double_precision"), SCIPY_ARRAY_API="1", WGRT_DEFAULT_FLOAT="float64")

"""scikit-learn, unchanged, on `xp`'s arrays."""

import re
from pathlib import Path

import pytest
from support import run_script

pytestmark = pytest.mark.one_driver
TESTS = Path(__file__).parent


def test_the_manual_s_example_turns_it_on_and_a_sample_gives_numpy_s_results():
    page = (TESTS.parent / "docs/libraries.md").read_text("utf-8")
    (example,) = re.findall(r"(?ms)^## scikit-learn\n.*?^```py\n(.*?)^```", page)
    sample = f"import runpy\nrunpy.run_path({str(TESTS / 'sklearn_sample.py')!r})['compare_all']()"
    result = run_script(example + sample)
    assert result.returncode == 0, result.stderr

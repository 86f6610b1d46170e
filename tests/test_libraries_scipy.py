"""SciPy, unchanged, on `xp`'s arrays."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.one_driver
TESTS = Path(__file__).parent


def run(*arguments, **environment):
    command = [sys.executable, "-W", "error", *arguments]
    result = subprocess.run(command, capture_output=True, text=True, env=os.environ | environment)
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_sample_gives_numpy_s_results(dtype):
    run(TESTS / "scipy_sample.py", dtype, SCIPY_ARRAY_API="1", WGRT_DEFAULT_FLOAT=dtype)


def test_the_manual_s_example_runs_in_a_new_process():
    page = (TESTS.parent / "docs/libraries.md").read_text("utf-8")
    (example,) = re.findall(r"(?ms)^```py\n(import os\n\nos.environ\[.SCIPY.*?)^```", page)
    run("-c", example)

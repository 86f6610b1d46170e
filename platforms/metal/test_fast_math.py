"""Every check of the WGSL arithmetic library, as MSL under fast-math."""

import pytest
import test_wgsl_math
from test_wgsl_accuracy import *  # noqa: F403
from test_wgsl_complex import *  # noqa: F403
from test_wgsl_complex_functions import *  # noqa: F403
from test_wgsl_exact import *  # noqa: F403
from test_wgsl_math import *  # noqa: F403

from .planning import TARGETS


@pytest.fixture
def features():
    return TARGETS["apple"].features


@pytest.fixture(autouse=True)
def run_on_the_cpu(cpu, monkeypatch):
    monkeypatch.setattr(test_wgsl_math, "run", cpu.run)

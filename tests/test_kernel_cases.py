"""Every row of the table of cases, in every variant, on each kind of device."""

import pytest
from support import check_case

import wgrt
from wgrt.checks.table import CASES

# Limits and missing features are the planner's business, which is the same on every driver.
_LIMITED = [pytest.param(name, marks=pytest.mark.one_driver) for name in ("baseline", "cramped")]


@pytest.mark.parametrize("each_device", ["native", *_LIMITED], indirect=True)
@pytest.mark.parametrize("case", CASES, ids=str)
def test_matches_its_reference(case, each_device):
    check_case(case, each_device)


def test_every_kernel_has_a_case():
    assert {case.kernel for case in CASES} >= set(wgrt.ops.__all__)

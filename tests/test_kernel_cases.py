"""Every row of the table of cases, in every variant, on each kind of device."""

import pytest
from support import check_case

import wgrt
from wgrt.checks.table import ALL_CASES, CASES


@pytest.mark.parametrize("case", CASES, ids=str)
def test_matches_its_reference(case, each_device):
    check_case(case, each_device)


@pytest.mark.extra
@pytest.mark.one_driver
@pytest.mark.parametrize("each_device", ["native", "baseline"], indirect=True)
@pytest.mark.parametrize("case", [case for case in ALL_CASES if case.is_extra], ids=str)
def test_an_extra_case_matches_its_reference(case, each_device):
    check_case(case, each_device)


def test_every_kernel_has_a_case():
    assert {case.kernel for case in CASES} >= set(wgrt.ops.__all__)

"""Cases for scans, statistics and selection."""

from wgrt.checks.case import Call, Case

CASES: list[Case] = []
WORKLOADS: list[Call] = []

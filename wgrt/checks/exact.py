"""Cases for the exact rows of `wgrt.xp`."""

from wgrt.checks.case import Call, Case

CASES: list[Case] = []
WORKLOADS: list[Call] = []

"""Cases for the rounded functions of real numbers."""

from wgrt.checks.case import Call, Case

CASES: list[Case] = []
WORKLOADS: list[Call] = []

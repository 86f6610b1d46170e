"""Cases for gathers and scatters."""

from wgrt.checks.case import Call, Case

CASES: list[Case] = []
WORKLOADS: list[Call] = []

"""Cases for the functions of complex numbers."""

from wgrt.checks.case import Call, Case

CASES: list[Case] = []
WORKLOADS: list[Call] = []

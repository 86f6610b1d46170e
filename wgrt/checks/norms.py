"""Cases for the norms and small products of `xp.linalg`."""

from wgrt.checks.case import Call, Case

CASES: list[Case] = []
WORKLOADS: list[Call] = []

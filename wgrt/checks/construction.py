"""Cases for kernels that make and rearrange arrays."""

from wgrt.checks.case import Call, Case

CASES: list[Case] = []
WORKLOADS: list[Call] = []

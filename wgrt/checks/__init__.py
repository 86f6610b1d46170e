"""The table of cases that the tests and `wgrt selftest` run, and the workloads of `wgrt tune`.

This is the only place where NumPy computes what a kernel does: as the reference.
"""

from wgrt.checks import (
    arithmetic,
    convolution,
    image,
    indexing,
    layout,
    linalg,
    normalization,
    reduction,
)

_FAMILIES = (arithmetic, convolution, image, indexing, layout, linalg, normalization, reduction)

CASES = [case for family in _FAMILIES for case in family.CASES]
WORKLOADS = [workload for family in _FAMILIES for workload in family.WORKLOADS]

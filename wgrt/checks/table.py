"""Every family's cases, and the workloads that `wgrt tune` times."""

from wgrt.checks import (
    arithmetic,
    colour,
    convolution,
    image,
    indexing,
    layout,
    linalg,
    neighbourhoods,
    normalization,
    reduction,
    warping,
    yuv,
)

_FAMILIES = (
    arithmetic,
    colour,
    convolution,
    image,
    indexing,
    layout,
    linalg,
    neighbourhoods,
    normalization,
    reduction,
    warping,
    yuv,
)

CASES = [case for family in _FAMILIES for case in family.CASES]
WORKLOADS = [workload for family in _FAMILIES for workload in family.WORKLOADS]

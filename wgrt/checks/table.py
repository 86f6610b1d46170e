"""Every family's cases, and the workloads that `wgrt tune` times."""

from wgrt.checks import (
    arithmetic,
    colour,
    complex_functions,
    construction,
    convolution,
    exact,
    image,
    indexing,
    layout,
    linalg,
    neighbourhoods,
    normalization,
    random,
    reduction,
    scans,
    scattering,
    sorting,
    transcendental,
    warping,
    yuv,
)

_FAMILIES = (
    arithmetic,
    colour,
    complex_functions,
    construction,
    convolution,
    exact,
    image,
    indexing,
    layout,
    linalg,
    neighbourhoods,
    normalization,
    random,
    reduction,
    scans,
    scattering,
    sorting,
    transcendental,
    warping,
    yuv,
)

ALL_CASES = [case for family in _FAMILIES for case in family.CASES]
CASES = [case for case in ALL_CASES if not case.is_extra]
WORKLOADS = [workload for family in _FAMILIES for workload in family.WORKLOADS]

"""Estimates GPU time, to keep each command buffer short.

Nothing can interrupt a command buffer. A long one makes urgent work wait, and after two seconds
Windows resets the GPU.
"""

import time
from collections.abc import Mapping

from wgrt.plan import Grid

# A command buffer takes no further job once it holds this much.
BATCH_SECONDS = 0.012
# It may start once it holds this much, several times what submitting it costs.
EARLY_SECONDS = 0.002
# A job is cut across command buffers only if it is longer than this.
CUT_SECONDS = 0.05
DISPATCH_SECONDS = 20e-6
SECONDS_PER_BYTE = 0.25e-9
# A software driver's new memory is the host's, and faults in page by page as it is cleared.
SOFTWARE_SECONDS_PER_CLEARED_BYTE = 2e-9

# For a shader that has not run yet. Too slow a guess costs only a few extra command buffers.
FIRST_GUESS = {"software": 1e-9, "integrated": 3e-11, "discrete": 3e-12, None: 3e-11}
# About the invocations that run at once. A slice of fewer would take no less time.
FULL_LOAD = {"software": 256, "integrated": 8192, "discrete": 65536, None: 8192}
# A grid's first workgroups may be its cheapest, so a slice is at most this many times the last.
_GROWTH = 16


class Rate:
    """One shader's seconds per unit of work."""

    __slots__ = ("has_run", "seconds", "used")

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        self.has_run = False
        # When its shader was made, or last submitted.
        self.used = time.perf_counter()


class Probe:
    """Times one run of a dispatch whose loops could take any time, in slices that grow."""

    def __init__(self) -> None:
        # How many workgroups the next slice may have.
        self.wanted = 0
        self._groups, self._seconds = 0, 0.0

    def learn(self, groups: int, seconds: float) -> None:
        self._groups += groups
        self._seconds += seconds
        self.wanted = int(min(groups * BATCH_SECONDS / max(seconds, 1e-6), self._groups * _GROWTH))

    def rate(self) -> Rate:
        """Per workgroup."""
        rate = Rate(self._seconds / self._groups)
        rate.has_run = True
        return rate


def learn(shares: Mapping[Rate, float], estimated: float, measured: float) -> None:
    """Corrects each rate by its share, in seconds, of one command buffer's estimate."""
    # A driver may compile during a shader's first run, and a short run is mostly overhead.
    is_telling = max(estimated, measured) > 0.002 and all(rate.has_run for rate in shares)
    # However short the run, its shaders took no longer than all of it.
    error = measured / estimated if is_telling else min(measured / (sum(shares.values()) or 1), 1)
    error = min(max(error, 1 / 8), 64)
    for rate, share in shares.items():
        rate.has_run = True
        rate.seconds *= error ** (share / estimated)


def next_box(grid: Grid, done: int, wanted: int, longest: int) -> tuple[Grid, Grid]:
    """The (first workgroup, size) of the largest box that follows the first `done` workgroups.

    It has at most `wanted` workgroups, and at most `longest` on a side.
    """
    width, height, depth = grid
    x, y, z = done % width, done // width % height, done // (width * height)
    if x or wanted < width or width > longest:
        return (x, y, z), (min(width - x, wanted, longest), 1, 1)
    if y or wanted < width * height or height > longest:
        return (0, y, z), (width, min(height - y, wanted // width, longest), 1)
    return (0, 0, z), (width, height, min(depth - z, wanted // (width * height), longest))

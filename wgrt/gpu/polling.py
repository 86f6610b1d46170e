"""Waiting on Metal, where wgpu's blocking poll will not do.

That one sleeps a millisecond a turn, and waits for ever for a command buffer that was killed.
"""

import time
from collections.abc import Callable

# A small command buffer ends sooner than a thread can sleep.
_SPIN_SECONDS = 0.0002
_LONGEST_SLEEP = 0.001
# No sleep adds more than this share to the wait so far.
_LATENESS = 1 / 8


def wait_until(is_done: Callable[[], bool]) -> None:
    started = time.perf_counter()
    while not is_done():
        waited = time.perf_counter() - started
        if waited > _SPIN_SECONDS:
            time.sleep(min(waited * _LATENESS, _LONGEST_SLEEP))

"""What several test files share."""

import subprocess
import sys
import textwrap
import threading
from contextlib import contextmanager

import numpy as np
import pytest

import wgrt
from wgrt.checks.case import upload
from wgrt.plan import Region, Upload
from wgrt.scheduler.job import Failure

CRAMPED_LIMITS = {
    "max-storage-buffer-binding-size": 20004,
    "max-compute-workgroups-per-dimension": 3,
    "max-storage-buffers-per-shader-stage": 5,
    "min-storage-buffer-offset-alignment": 512,
}
# Values of `each_device`. Limits and missing features are the planner's business, which is the same
# on every driver.
BASELINE, CRAMPED = (pytest.param(n, marks=pytest.mark.one_driver) for n in ("baseline", "cramped"))


def poison_pool(device):
    gpu, acquire = device._engine.gpu, device._engine.gpu.acquire
    poison = np.full(2**22, 0xFF, np.uint8)

    def acquire_poisoned(nbytes, clear, wanted=None):
        storage = acquire(nbytes, clear, wanted)
        if not clear:
            region = Region(0, 0, min(storage.capacity, poison.nbytes))
            gpu.record(Upload(region, 0), [storage], poison, 0)
        return storage

    gpu.acquire = acquire_poisoned


def check_case(case, device):
    """Runs `case` in every variant, into new memory and into a view between sentinels."""
    values = case.values()
    expected = case.expected(values)
    with device.use():
        inputs = upload(values)
    for variant in case.variants(device):
        result = case.run(inputs)
        guarded = wgrt.array(np.full(512 + result.nbytes + 512, 0xA5, np.uint8))
        guarded.numpy()
        out = guarded[512 : 512 + result.nbytes].view(result.dtype).reshape(result.shape)
        # As in a pipeline that has not run, all of it is spoiled until it is overwritten.
        out._allocation.spoil(512, 512 + out.nbytes, Failure(wgrt.Error("not overwritten"), None))
        case.run(inputs, out)
        for buffer in (result, out):
            mismatch = expected.mismatch(buffer.numpy())
            assert mismatch is None, f"{case} ({variant}): {mismatch}"
        raw = guarded.numpy()
        assert (raw[:512] == 0xA5).all() and (raw[-512:] == 0xA5).all(), variant


@contextmanager
def held(stream=None):
    """Keeps the stream's later commands pending until the block ends."""
    started, release = threading.Event(), threading.Event()
    (stream or wgrt.current_stream()).call(lambda: (started.set(), release.wait()))
    try:
        assert started.wait(60)
        yield
    finally:
        release.set()


def run_script(source, timeout=120, **options):
    """Runs Python in a new process, with numpy, trio, wgrt and its ops imported."""
    program = f"import numpy as np, trio, wgrt\nfrom wgrt import ops\n{textwrap.dedent(source)}"
    command = [sys.executable, "-W", "error", "-c", program]
    return subprocess.run(command, capture_output=True, text=True, timeout=timeout, **options)

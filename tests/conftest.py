import functools
import inspect
import os

import hypothesis
import pytest
import trio
from support import BASELINE, CRAMPED, CRAMPED_LIMITS, poison_pool

import wgrt

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _empty_tuning_cache(tmp_path_factory):
    os.environ["WGRT_CACHE_DIR"] = str(tmp_path_factory.mktemp("cache"))


@pytest.hookimpl(tryfirst=True)
def pytest_pyfunc_call(pyfuncitem):
    """An `async def` test runs under trio."""
    test = pyfuncitem.obj
    if inspect.iscoroutinefunction(test):
        pyfuncitem.obj = lambda **fixtures: trio.run(functools.partial(test, **fixtures))


@pytest.fixture(scope="session")
def kernel_devices():
    """The adapter as it is, as a plain laptop's, and with limits that make everything split.

    Their memory is handed out full of NaNs, which shows up a kernel that relies on zeros.
    """
    devices = {
        "native": wgrt.Device(),
        "baseline": wgrt.Device(baseline=True),
        "cramped": wgrt.Device(baseline=True, limits=CRAMPED_LIMITS),
    }
    for device in devices.values():
        poison_pool(device)
    yield devices
    for device in devices.values():
        device.close()


@pytest.fixture(params=["native", BASELINE, CRAMPED])
def each_device(request, kernel_devices):
    with kernel_devices[request.param].use() as device:
        yield device


@pytest.fixture
def fresh_device():
    """A device of the test's own, for counting memory, compiles and command buffers."""
    with wgrt.Device() as device:
        yield device

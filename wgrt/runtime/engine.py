"""The inner half of a device: its target, its GPU, its scheduler and its tables."""

import ctypes
import dataclasses
import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from types import MappingProxyType
from typing import Any

import numpy as np

from wgrt.dtypes import DType
from wgrt.errors import ArgumentError
from wgrt.finalizer import Finalizer
from wgrt.gpu import adapter as choosing
from wgrt.gpu.adapter import Adapter
from wgrt.gpu.backend import Backend
from wgrt.planning.target import Target
from wgrt.runtime import adapters, process, tuned
from wgrt.runtime.channel import Channel
from wgrt.scheduler.driver import Driver
from wgrt.scheduler.job import Allocation
from wgrt.scheduler.scheduler import Scheduler
from wgrt.scheduler.thread import DriverThread
from wgrt.spec import Array, Shape
from wgrt.weakmap import WeakKeyMap


class Engine:
    """Opens `adapter`, and closes it when dropped. So a queued job must not refer to its engine."""

    def __init__(
        self,
        device: Any,
        adapter: Adapter,
        baseline: bool,
        limits: Mapping[str, int],
        memory_limit: int | None,
    ) -> None:
        # The public `Device`, to give back to users.
        self.device = device
        self.adapter = adapter
        # Only the methods below replace it.
        self.target = target = Target(
            kind=adapter.kind,
            features=choosing.features_for(adapter, baseline),
            limits=MappingProxyType(choosing.limits_for(adapter, baseline, limits)),
            memory_limit=memory_limit or choosing.memory_limit_for(adapter, _host_memory()),
            backend=adapter.backend,
            cuts_long_loops=choosing.cuts_long_loops(adapter),
            chooser=tuned.chooser(tuned.load(adapter)),
            has_chosen_limit=memory_limit is not None,
            vendor=choosing.vendor_of(adapter),
            simd_lanes=choosing.simd_lanes_of(adapter),
        )
        self.gpu, self.scheduler, self.driver, self._finalizer = adapters.call(
            lambda: _start(adapter, target)
        )
        self.default_channel = Channel(self.scheduler)
        # For wgrt's own transfers, which no capture may record and no scope may cancel.
        self.service_channel = Channel(self.scheduler)
        # The device's copy of each table that has been used on it, such as a LUT's.
        self.tables: WeakKeyMap[Any, Allocation] = WeakKeyMap()

    def upload_memory(self, shape: Shape, dtype: DType) -> Array:
        """An empty array for `transfers.upload` alone."""
        # A lost device's memory may be gone, and in a forked child it is the parent's.
        if self.scheduler.closed is not None:
            return np.empty(shape, dtype)
        return self.gpu.upload_memory(shape, dtype)

    def use_winners(self, winners: Mapping[str, str]) -> None:
        """Plans afresh from now on, with the variants that won in tuning."""
        self.target = dataclasses.replace(self.target, chooser=tuned.chooser(winners))

    @contextmanager
    def planning_for(self, target: Target) -> Iterator[None]:
        """Plans every thread's calls for `target` inside the block, to time or test a variant."""
        before, self.target = self.target, target
        try:
            yield
        finally:
            self.target = before


def mixed_devices(name: str, engine: Engine, other: Engine) -> ArgumentError:
    return ArgumentError(
        f"{name}: this runs on {engine.device!r}, and a buffer is on another device, "
        f"{other.device!r}; move it with .to(device)"
    )


def _start(adapter: Adapter, target: Target) -> tuple[Backend, Scheduler, Driver, Finalizer]:
    from wgrt.gpu.device import Gpu

    gpu = Gpu(adapter, target.features, target.limits, target.memory_limit)
    is_shared = adapter.backend == "OpenGL"
    thread = adapters.thread if is_shared else DriverThread("wgrt driver", ends_when_empty=True)
    scheduler = Scheduler(thread, gpu.compiled.keys())
    driver = Driver(scheduler, gpu)
    process.watch(driver, scheduler)
    thread.drivers = [*thread.drivers, driver]
    if not is_shared:
        thread.start()
    # Made here, so that the device also closes if Ctrl-C keeps the caller from getting it.
    return gpu, scheduler, driver, Finalizer(partial(thread.posts.put, driver.close_when_idle))


def _host_memory() -> int:
    if sys.platform == "win32":
        # MEMORYSTATUSEX: its own size and the load in 8 bytes, then the total physical memory.
        status = (ctypes.c_uint64 * 8)(64)
        ctypes.windll.kernel32.GlobalMemoryStatusEx(status)
        return int(status[1])
    return os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")

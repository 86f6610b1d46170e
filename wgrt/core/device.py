"""Opening and closing devices, and which one is current."""

import ctypes
import dataclasses
import os
import sys
from collections.abc import Mapping
from functools import partial
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, Self

from wgrt.core import adapters, context, process, tuned
from wgrt.core.blocks import tracked_exit
from wgrt.errors import ArgumentError
from wgrt.gpu import adapter as choosing
from wgrt.gpu.adapter import Adapter
from wgrt.gpu.backend import Backend, Stats
from wgrt.gpu.pool import Memory
from wgrt.planning.target import Target
from wgrt.scheduler.driver import Driver
from wgrt.scheduler.interrupts import Finalizer, Lock
from wgrt.scheduler.job import Allocation
from wgrt.scheduler.promise import off_loop
from wgrt.scheduler.scheduler import Scheduler
from wgrt.scheduler.thread import DriverThread
from wgrt.weakmap import WeakKeyMap

if TYPE_CHECKING:
    from wgrt.core.stream import Stream


class Device:
    """An open adapter, with its own memory, queues and driver thread. Opening one blocks.

    `adapter` is one of `wgrt.devices()`, or what `WGRT_DEVICE` takes. `baseline` takes WebGPU's
    default limits and no optional feature, and `limits` lowers single ones by wgpu's names.
    `memory_limit` is in bytes, by default half of the host's memory, and none on a discrete card.
    """

    def __init__(
        self,
        adapter: Adapter | int | str | None = None,
        *,
        baseline: bool = False,
        limits: Mapping[str, int] | None = None,
        memory_limit: int | None = None,
    ) -> None:
        # The one import that runs upwards: a device has a stream, and a stream has a device.
        from wgrt.core.stream import Stream

        if memory_limit is not None and (not isinstance(memory_limit, int) or memory_limit <= 0):
            raise ArgumentError(f"memory_limit is a number of bytes, not {memory_limit!r}")
        if not isinstance(limits, Mapping | None):
            raise ArgumentError(f"limits is a mapping from names to integers, not {limits!r}")
        self._adapter = chosen = adapters.choose(adapter)
        self._target = Target(
            software=chosen.kind == "software",
            features=choosing.features_for(chosen, baseline),
            limits=MappingProxyType(choosing.limits_for(chosen, baseline, limits or {})),
            memory_limit=memory_limit or choosing.memory_limit_for(chosen, _host_memory()),
            backend=chosen.backend,
            cuts_long_loops=choosing.cuts_long_loops(chosen),
            chooser=tuned.chooser(chosen),
        )
        self._gpu, self._scheduler, self._driver, self._finalizer = adapters.call(
            lambda: _start(chosen, self._target)
        )
        self._dead = self._gpu.dead
        self._default_stream = Stream(device=self)
        # For wgrt's own transfers, which no capture may record and no scope may cancel.
        self._service_stream = Stream(device=self)
        # The device's copy of each table that has been used on it, such as a LUT's.
        self._tables: WeakKeyMap[Any, Allocation] = WeakKeyMap()

    @property
    def adapter(self) -> Adapter:
        return self._adapter

    @property
    def features(self) -> frozenset[str]:
        return self._target.features

    @property
    def limits(self) -> Mapping[str, int]:
        return self._target.limits

    @property
    def default_stream(self) -> "Stream":
        return self._default_stream

    @property
    def closed(self) -> bool:
        """Whether the device was closed or lost."""
        return self._scheduler.closed is not None

    def memory(self) -> Memory:
        return self._gpu.memory()

    def stats(self) -> Stats:
        return dataclasses.replace(self._gpu.stats)

    def use(self) -> context.Using[Self]:
        """Makes this the current device in this task or thread."""
        return context.Using(self, self)

    def close(self) -> None:
        """Fails unfinished commands with `DeviceLostError`, and frees the memory.

        It waits up to five seconds for the command buffer that is running, except on an event loop.
        """
        if not self._scheduler.forked:
            process.close(self._driver, self._scheduler)

    def __enter__(self) -> Self:
        context.enter(self, self)
        return self

    @tracked_exit
    def __exit__(self, *exception: Any) -> None:
        try:
            context.leave(self)
        finally:
            self.close()

    def __repr__(self) -> str:
        return f"<wgrt.Device {self._adapter}{', closed' if self.closed else ''}>"

    def __reduce__(self) -> Any:
        raise TypeError("a device cannot be pickled; each process opens its own")


def _start(adapter: Adapter, target: Target) -> tuple[Backend, Scheduler, Driver, Finalizer]:
    from wgrt.gpu.device import Gpu

    gpu = Gpu(adapter, target.features, target.limits, target.memory_limit)
    is_shared = adapter.backend == "OpenGL"
    thread = adapters.thread if is_shared else DriverThread("wgrt driver", ends_when_empty=True)
    scheduler = Scheduler(thread)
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


_default: Device | None = None
_default_options: dict[str, Any] = {}
_default_lock = Lock()


def _open_default(options: dict[str, Any]) -> Device:
    global _default, _default_options
    adapters.check_not_forked()
    with _default_lock:
        # A device that replaces a lost one is opened as that one was.
        options = options or _default_options
        if _default is None or _default.closed or options != _default_options:
            _default, _default_options = Device(**options), options
        return _default


def device() -> Device:
    """The current device. The default one is opened on first use, and again if it was lost."""
    current = context.current.get().device
    if current is not None:
        return current
    return _open_default({}) if _default is None or _default.closed else _default


async def open(
    adapter: Adapter | int | str | None = None,
    *,
    baseline: bool = False,
    limits: Mapping[str, int] | None = None,
    memory_limit: int | None = None,
) -> Device:
    """Opens the process's default device without blocking the event loop.

    The arguments are those of `Device`. If the default device is already open it is returned,
    unless the arguments ask for another, which then becomes the default.
    """
    given = {"adapter": adapter, "limits": limits, "memory_limit": memory_limit}
    options: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
    if baseline:
        options["baseline"] = True
    return await off_loop(lambda: _open_default(options))

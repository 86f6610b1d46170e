"""Opening and closing devices, and which one is current."""

import dataclasses
from collections.abc import Mapping
from typing import Any, Self

from wgrt.core.upward import upward
from wgrt.errors import ArgumentError
from wgrt.gpu.adapter import Adapter
from wgrt.gpu.backend import Stats
from wgrt.gpu.pool import Memory
from wgrt.runtime import adapters, context, process
from wgrt.runtime.blocks import tracked_exit
from wgrt.runtime.engine import Engine
from wgrt.scheduler.interrupts import Lock
from wgrt.scheduler.promise import off_loop
from wgrt.weakmap import WeakKeyMap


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
        if memory_limit is not None and (not isinstance(memory_limit, int) or memory_limit <= 0):
            raise ArgumentError(f"memory_limit is a number of bytes, not {memory_limit!r}")
        if not isinstance(limits, Mapping | None):
            raise ArgumentError(f"limits is a mapping from names to integers, not {limits!r}")
        self._engine = Engine(self, adapters.choose(adapter), baseline, limits or {}, memory_limit)
        self._default_stream = upward.make_default_stream(self._engine)
        _opened[self] = None

    @property
    def adapter(self) -> Adapter:
        return self._engine.adapter

    @property
    def features(self) -> frozenset[str]:
        return self._engine.target.features

    @property
    def limits(self) -> Mapping[str, int]:
        return self._engine.target.limits

    @property
    def default_stream(self) -> Any:
        """The `Stream` that is current wherever no other is."""
        return self._default_stream

    @property
    def closed(self) -> bool:
        """Whether the device was closed or lost."""
        return self._engine.scheduler.closed is not None

    def memory(self) -> Memory:
        return self._engine.gpu.memory()

    def stats(self) -> Stats:
        return dataclasses.replace(self._engine.gpu.stats)

    def use(self) -> context.Using[Self]:
        """Makes this the current device in this task or thread."""
        return context.Using(self, self._engine)

    def close(self) -> None:
        """Fails unfinished commands with `DeviceLostError`, and frees the memory.

        It waits up to five seconds for the command buffer that is running, except on an event loop.
        """
        if not self._engine.scheduler.forked:
            process.close(self._engine.driver, self._engine.scheduler)

    def __enter__(self) -> Self:
        context.enter(self, self, self._engine)
        return self

    @tracked_exit
    def __exit__(self, *exception: Any) -> None:
        try:
            context.leave(self)
        finally:
            self.close()

    def __repr__(self) -> str:
        return f"<wgrt.Device {self.adapter}{', closed' if self.closed else ''}>"

    def __reduce__(self) -> Any:
        raise TypeError("a device cannot be pickled; each process opens its own")


def engine_of(device: Device) -> Engine:
    return device._engine


def open_devices() -> list[Device]:
    return [device for device in _opened.living_keys() if not device.closed]


_opened: WeakKeyMap[Device, None] = WeakKeyMap()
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
    current: Device = current_engine().device
    return current


def current_engine() -> Engine:
    engine = context.current.get().engine
    if engine is not None:
        return engine
    return engine_of(_open_default({}) if _default is None or _default.closed else _default)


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

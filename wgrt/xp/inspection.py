"""The standard's inspection namespace."""

from typing import Any

from wgrt.core.device import Device, engine_of, open_devices
from wgrt.core.device import device as current_device
from wgrt.dtypes import DTYPES, F16, I64, DType
from wgrt.errors import ArgumentError
from wgrt.ops.defaults import DEFAULT_COMPLEX, DEFAULT_FLOAT
from wgrt.runtime import context
from wgrt.spec import MAX_RANK
from wgrt.xp.data_types import is_of_kind
from wgrt.xp.operands import naming_errors

__all__ = ["__array_namespace_info__"]


class Info:
    """What `xp` can do. Every device has the same dtypes."""

    def capabilities(self) -> dict[str, Any]:
        """In a trace or a capture no shape can depend on data. Libraries then use `where`."""
        can_read = not _is_recording()
        return {
            "boolean indexing": can_read,
            "data-dependent shapes": can_read,
            "max dimensions": MAX_RANK,
        }

    def default_device(self) -> Device:
        """The current device, which is opened if none is."""
        return current_device()

    def devices(self) -> tuple[Device, ...]:
        """The current device, then the others that are open. `wgrt.Device` opens another."""
        return tuple(dict.fromkeys([current_device(), *open_devices()]))

    @naming_errors
    def default_dtypes(self, *, device: Device | None = None) -> dict[str, DType]:
        _require_device(device)
        return {
            "real floating": DEFAULT_FLOAT,
            "complex floating": DEFAULT_COMPLEX,
            "integral": I64,
            "indexing": I64,
        }

    @naming_errors
    def dtypes(
        self, *, device: Device | None = None, kind: str | tuple[str, ...] | None = None
    ) -> dict[str, DType]:
        """By name, those that the standard defines. So float16, which works too, is left out."""
        _require_device(device)
        standard = [dtype for dtype in DTYPES if dtype != F16]
        if kind is None:
            return {dtype.name: dtype for dtype in standard}
        kinds = kind if isinstance(kind, tuple) else [kind]
        return {
            dtype.name: dtype for each in kinds for dtype in standard if is_of_kind(dtype, each)
        }


def _is_recording() -> bool:
    channels = (context.current_channel(engine_of(each)) for each in open_devices())
    is_traced = context.current.get().tracer is not None
    return is_traced or any(each.capture is not None for each in channels)


def _require_device(device: object) -> None:
    if not isinstance(device, Device | None):
        raise ArgumentError(f"device must be a wgrt.Device, not {device!r}")


def __array_namespace_info__() -> Info:
    """What this namespace can do, and with which devices and dtypes."""
    return Info()

"""Taking arrays from other libraries."""

import numpy as np

from wgrt.core.device import Device
from wgrt.core.handles import Handle
from wgrt.errors import InterchangeError
from wgrt.ops import rules
from wgrt.xp.array_object import Array, as_array
from wgrt.xp.creation import asarray
from wgrt.xp.methods.conversions import DLPackDevice
from wgrt.xp.operands import naming_errors

__all__ = ["from_dlpack"]


@naming_errors
def from_dlpack(x: object, /, *, device: Device | None = None, copy: bool | None = None) -> Array:
    """An array of `x`, which shares its memory if it is an `Array` or a `Buffer`.

    Another library's array is copied now, through the CPU if it is on a device. Where a copy is
    needed, `copy=False` raises an error that is a `BufferError` and a `ValueError`.
    """
    must_share = copy is not None and not rules.flag(copy, "copy")
    if isinstance(x, Handle):
        if must_share and isinstance(device, Device) and device is not as_array(x).device:
            raise InterchangeError("copy=False, but the array must be copied to another device")
        return asarray(x, device=device, copy=copy)
    if not (hasattr(x, "__dlpack__") and hasattr(x, "__dlpack_device__")):
        raise AttributeError(
            f"from_dlpack: {type(x).__name__} does not support DLPack; asarray takes other data"
        )
    if must_share:
        raise InterchangeError(f"copy=False, but {type(x).__name__} must be copied to a device")
    # Libraries from before 2023 refuse to be asked for a device.
    is_on_cpu = x.__dlpack_device__()[0] == DLPackDevice.CPU
    values = np.from_dlpack(x) if is_on_cpu else np.from_dlpack(x, device="cpu")
    return asarray(values, device=device)

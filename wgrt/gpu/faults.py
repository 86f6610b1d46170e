"""Tells what a wgpu error means. It has no codes and no device-lost event: only messages."""

import mmap
import re

from wgrt.errors import DeviceLostError, Error, OutOfMemoryError, ShaderError

_DRIVER_HEADROOM = 64 * 2**20


def as_wgrt_error(error: Exception) -> Error:
    message = str(error).strip()
    if re.search(r"(?i)device (is|was|has been) lost|device lost", message):
        return DeviceLostError(f"the device was lost: {message.splitlines()[-1].strip()}")
    if isinstance(error, MemoryError) or "Not enough memory left" in message:
        return OutOfMemoryError("the driver is out of memory")
    return ShaderError(message)


def check_host_memory(nbytes: int) -> None:
    """Refused by the host, lavapipe 26 crashes, and llvmpipe's OpenGL goes on with no memory."""
    try:
        mmap.mmap(-1, nbytes + _DRIVER_HEADROOM).close()
    except OSError:
        raise OutOfMemoryError("the host is out of memory") from None

"""An async GPU compute runtime for any vendor's GPU. Importing it opens no device."""

import importlib as _importlib
import typing as _typing

from wgrt import ops
from wgrt.core.adapters import devices, is_available
from wgrt.core.buffer import Buffer
from wgrt.core.creation import array, from_bytes, zeros
from wgrt.core.device import Device, device, open
from wgrt.core.imap import imap
from wgrt.core.kernel import Kernel, register
from wgrt.core.pipeline import Pipeline
from wgrt.core.preparing import prepare
from wgrt.core.profiling import profile
from wgrt.core.registry import clear_registry, kernels, lookup, unregister
from wgrt.core.stream import Stream, current_stream
from wgrt.core.submit import ready, submit, synchronize
from wgrt.core.traced import pipeline
from wgrt.errors import (
    ArgumentError,
    BufferMappedError,
    BufferReleasedError,
    CaptureError,
    CommandCancelledError,
    DeadlockError,
    DeviceLostError,
    DTypeError,
    Error,
    FailureGroup,
    FormatError,
    LimitError,
    NoDeviceError,
    OutOfMemoryError,
    QueueFullError,
    ShaderError,
    ShapeError,
    UnknownKernelError,
)
from wgrt.gpu.adapter import Adapter
from wgrt.lut import Lut
from wgrt.ops.custom import elementwise, reduction
from wgrt.ops.custom_pixels import pixelwise
from wgrt.scheduler.command import Command
from wgrt.scheduler.job import Status
from wgrt.spec import Spec
from wgrt.tuning import tune

__version__ = "0.1.0"

__all__ = [
    "Adapter",
    "ArgumentError",
    "Buffer",
    "BufferMappedError",
    "BufferReleasedError",
    "CaptureError",
    "Command",
    "CommandCancelledError",
    "DTypeError",
    "DeadlockError",
    "Device",
    "DeviceLostError",
    "Error",
    "FailureGroup",
    "FormatError",
    "Kernel",
    "LimitError",
    "Lut",
    "NoDeviceError",
    "OutOfMemoryError",
    "Pipeline",
    "QueueFullError",
    "ShaderError",
    "ShapeError",
    "Spec",
    "Status",
    "Stream",
    "UnknownKernelError",
    "array",
    "clear_registry",
    "current_stream",
    "device",
    "devices",
    "elementwise",
    "from_bytes",
    "imap",
    "is_available",
    "kernels",
    "lookup",
    "open",
    "ops",
    "pipeline",
    "pixelwise",
    "prepare",
    "profile",
    "ready",
    "reduction",
    "register",
    "submit",
    "synchronize",
    "tune",
    "unregister",
    "zeros",
]

# Hidden from type checkers, which would otherwise accept any misspelt name.
if not _typing.TYPE_CHECKING:

    def __getattr__(name):
        """These take time that other programs need not spend, so they are imported on first use."""
        if name in ("image", "xp"):
            return _importlib.import_module(f"wgrt.{name}")
        raise AttributeError(f"module 'wgrt' has no attribute {name!r}")

"""Every exception that wgrt raises. Each also derives from the built-in that fits it."""

import sys
import warnings
from types import FrameType


class Error(Exception):
    """The base of all wgrt errors."""


class ArgumentError(Error, ValueError, TypeError):
    """An argument is missing, unknown, of the wrong type or out of range."""


class ShapeError(Error, ValueError):
    """Shapes or axes do not fit the operation or each other."""


class AxisError(ShapeError, IndexError):
    """An axis is out of range. It is an `IndexError` too, as NumPy's is."""


class IndexingError(Error, IndexError):
    """Indices are out of range, of the wrong kind, or do not fit the array or each other."""


class RangeError(ArgumentError, OverflowError):
    """An integer does not fit a dtype. It is an `OverflowError` too, as in NumPy."""


class InterchangeError(ArgumentError, BufferError):
    """Memory cannot be shared with another library. DLPack asks for a `BufferError`."""


class DTypeError(Error, TypeError):
    """A dtype is not supported by wgrt, by the kernel or by the device."""


class ShaderError(Error, ValueError):
    """WGSL did not compile, or the driver rejected a dispatch of it."""


class UnknownKernelError(Error, ValueError, LookupError):
    """No kernel is registered under a name."""


class LimitError(Error, ValueError):
    """An input is past a limit of wgrt or of the device."""


class OutOfMemoryError(Error, MemoryError):
    """The device's memory limit was reached, or the driver refused an allocation."""


class QueueFullError(Error, RuntimeError):
    """Too much work is queued, and blocking for room would stall an event loop."""


class BufferMappedError(Error, RuntimeError):
    """A buffer was used inside its own `map` block."""


class BufferReleasedError(Error, ValueError):
    """A buffer or a pipeline was used after its `release()`."""


class CaptureError(Error, RuntimeError):
    """Something that cannot be recorded was tried during a capture or a trace."""


class CommandCancelledError(Error, RuntimeError):
    """A command, or one whose output it reads, was cancelled."""


class DeadlockError(Error, RuntimeError):
    """A host function waited for work that cannot start until it returns."""


class DeviceLostError(Error, RuntimeError):
    """The device was closed, was reset, or belongs to the parent of a forked process."""


class NoDeviceError(Error, RuntimeError):
    """No adapter is present, or none matches the one asked for."""


class FormatError(Error, ValueError):
    """A file is not a well-formed LUT or image."""


class FailureGroup(ExceptionGroup[Exception], Error):
    """Several commands of one stream scope failed, each for its own cause."""


def named(name: str, error: Error) -> Error:
    """`error` with `name` in front of its message, unless it is there already."""
    message = str(error)
    return type(error)(message if message.startswith(f"{name}: ") else f"{name}: {message}")


def warn(message: str) -> None:
    """Gives a `RuntimeWarning` at the nearest line of the user's own."""
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame is not None and frame.f_globals.get("__name__", "").startswith("wgrt."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, RuntimeWarning, stacklevel=level)

"""Methods that bring an array's contents to the host, or hand them to other libraries."""

import enum
import sys
from types import ModuleType
from typing import Any, Self

import numpy as np
import numpy.typing as npt

from wgrt.core import handles
from wgrt.errors import ArgumentError, DTypeError, InterchangeError, ShapeError
from wgrt.ops import elementwise
from wgrt.scheduler.command import Command
from wgrt.xp import ufuncs
from wgrt.xp.base import Base

# Each version of the standard only adds to those before it.
_API_VERSIONS = ("2021.12", "2022.12", "2023.12", "2024.12", "2025.12")


class DLPackDevice(enum.IntEnum):
    CPU = 1
    VULKAN = 7
    METAL = 8
    WEBGPU = 15


_DLPACK_DEVICES = {"Vulkan": DLPackDevice.VULKAN, "Metal": DLPackDevice.METAL}


class Conversions(Base):
    __slots__ = ()

    def read(self) -> Command[npt.NDArray[Any]]:
        """A command that gives the contents, after all earlier writes, as a new NumPy array."""
        return handles.read("read", self)

    def numpy(self) -> npt.NDArray[Any]:
        """`read`, blocking."""
        return self._contents("numpy")

    def to_numpy(self) -> npt.NDArray[Any]:
        """`numpy`, under the name by which Matplotlib and others know an array."""
        return self._contents("to_numpy")

    def tolist(self) -> Any:
        """Nested lists of Python numbers. It blocks."""
        return self._contents("tolist").tolist()

    def item(self) -> Any:
        """The only element, as a Python number. It blocks."""
        if self.size != 1:
            raise ShapeError(f"item: the array must have one element, and has shape {self.shape}")
        return self._contents("item").item()

    def __bool__(self) -> bool:
        if self.size != 1:
            raise ShapeError(
                f"bool: the truth value of an array of shape {self.shape} is ambiguous; "
                f"use {'.any() or .all()' if self.size else '.size'}"
            )
        return bool(self._contents("bool"))

    def __int__(self) -> int:
        return int(self._scalar("int", "biuf").item())

    def __index__(self) -> int:
        return int(self._scalar("operator.index", "iu").item())

    def __float__(self) -> float:
        return float(self._scalar("float", "biuf").item())

    def __complex__(self) -> complex:
        return complex(self._scalar("complex").item())

    def __round__(self, ndigits: int | None = None) -> Any:
        """Of a 0-d array, as a Python number. It blocks; `x.round(decimals)` does not."""
        return round(self._scalar("round", "biuf").item(), ndigits)

    def __format__(self, spec: str) -> str:
        """With a specification, such as ".3f", it formats the value of a 0-d array, and blocks."""
        return format(self._scalar("format"), spec) if spec else str(self)

    def __repr__(self) -> str:
        return f"<wgrt.xp.Array {self.dtype} {self.shape} on {self._engine.adapter.name}>"

    def __copy__(self) -> Self:
        return elementwise.copy(self)

    def __deepcopy__(self, memo: Any) -> Self:
        return elementwise.copy(self)

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle holds the contents, and so blocks. It is loaded onto the current device."""
        return self.__array_namespace__().asarray, (self._contents("pickle"),)

    def __array_namespace__(self, /, *, api_version: str | None = None) -> ModuleType:
        if api_version is not None and api_version not in _API_VERSIONS:
            raise ArgumentError(
                f"__array_namespace__: api_version must be one of {', '.join(_API_VERSIONS)}, "
                f"not {api_version!r}"
            )
        return sys.modules["wgrt.xp"]

    def __array__(
        self, dtype: npt.DTypeLike | None = None, copy: bool | None = None
    ) -> npt.NDArray[Any]:
        if copy is False:
            raise ArgumentError("np.asarray: copy=False, but reading an xp.Array makes a copy")
        return np.asarray(self._contents("np.asarray"), dtype)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, /, *inputs: Any, **options: Any) -> Any:
        return ufuncs.call(self.__array_namespace__(), ufunc, method, inputs, options)

    def __dlpack_device__(self) -> tuple[DLPackDevice, int]:
        adapter = self._engine.adapter
        return _DLPACK_DEVICES.get(adapter.backend, DLPackDevice.WEBGPU), adapter.index

    def __dlpack__(
        self,
        /,
        *,
        stream: Any = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[enum.Enum | int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        """A copy on the CPU, which `dl_device` must ask for. It blocks."""
        kind, index = dl_device or self.__dlpack_device__()
        # Each library has an enumeration of its own, whose members need not be integers.
        if (getattr(kind, "value", kind), index) != (DLPackDevice.CPU, 0):
            raise InterchangeError(
                "__dlpack__: no other library can use this device's memory; ask for a copy on the "
                'CPU, as with np.from_dlpack(x, device="cpu")'
            )
        if copy is False:
            raise InterchangeError("__dlpack__: copy=False, but the CPU can only be given a copy")
        if stream is not None:
            raise ArgumentError(f"__dlpack__: stream must be None for the CPU, not {stream!r}")
        # NumPy flags a capsule as a copy only if it made the copy itself.
        return self._contents("__dlpack__").__dlpack__(max_version=max_version, copy=True)

    def _contents(self, name: str) -> npt.NDArray[Any]:
        return handles.read(name, self).result()

    def _scalar(self, name: str, kinds: str = "biufc") -> npt.NDArray[Any]:
        if self.shape:
            hint = "; use .item()" if self.size == 1 else ""
            raise ArgumentError(f"{name}: the array must be 0-d, and has shape {self.shape}{hint}")
        if self.dtype.kind not in kinds:
            wanted = "real" if "f" in kinds else "an integer"
            raise DTypeError(f"{name}: the array must be {wanted}, and is {self.dtype}")
        return self._contents(name)

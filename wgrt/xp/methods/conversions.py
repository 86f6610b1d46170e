"""Methods that bring an array's contents to the host, or hand them to other libraries."""

import operator
import sys
from types import ModuleType
from typing import Any

import numpy as np
import numpy.typing as npt

from wgrt.core.handles import parts_of
from wgrt.ops import elementwise
from wgrt.runtime import transfers
from wgrt.scheduler.command import Command
from wgrt.xp.base import Base


class Conversions(Base):
    __slots__ = ()

    def read(self) -> Command[npt.NDArray[Any]]:
        """A command that gives the contents, after all earlier writes, as a NumPy array."""
        return transfers.read(
            "read", *parts_of(self if self._view is None else elementwise.copy(self))
        )

    def numpy(self) -> npt.NDArray[Any]:
        """`read`, blocking."""
        return self.read().result()

    def item(self) -> Any:
        """The only element, as a Python number. It blocks."""
        return self.numpy().item()

    def tolist(self) -> Any:
        """Nested lists of Python numbers. It blocks."""
        return self.numpy().tolist()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> npt.NDArray[Any]:
        return np.asarray(self.numpy(), dtype)

    def __bool__(self) -> bool:
        return bool(self.item())

    def __int__(self) -> int:
        return int(self.item())

    def __index__(self) -> int:
        return operator.index(self.item())

    def __float__(self) -> float:
        return float(self.item())

    def __complex__(self) -> complex:
        return complex(self.item())

    def __array_namespace__(self, /, *, api_version: str | None = None) -> ModuleType:
        return sys.modules["wgrt.xp"]

    def __repr__(self) -> str:
        return f"<wgrt.xp.Array {self.dtype} {self.shape} on {self._engine.adapter.name}>"

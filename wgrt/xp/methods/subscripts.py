"""Indexing and assignment."""

from collections.abc import Iterator
from typing import Any, Self

from wgrt.core import hostdata
from wgrt.ops.assignment import setitem
from wgrt.ops.indexing import view_at
from wgrt.xp.base import Base, are_same_elements, view_in, with_view
from wgrt.xp.operands import ArrayLike, to_array


class Subscripts(Base):
    __slots__ = ()

    def __getitem__(self, key: Any, /) -> Self:
        return with_view(self, view_at(view_in(self), key))

    def __setitem__(self, key: Any, value: ArrayLike, /) -> None:
        target = self[key]
        if hostdata.is_number(value):
            setitem(target, value)  # type: ignore[arg-type]
            return
        source = to_array(type(self), value, self, self.dtype)
        # Python follows `x[key] += y` with an assignment of the view to itself.
        if not are_same_elements(source, target):
            setitem(target, source)

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("a 0-d array has no length")
        return self.shape[0]

    def __iter__(self) -> Iterator[Self]:
        return map(self.__getitem__, range(len(self)))

"""The host's part in finding the elements that are not zero: it waits for their count."""

from wgrt.core import handles
from wgrt.dtypes import I64, DType
from wgrt.errors import ShapeError
from wgrt.ops.scan import compaction
from wgrt.planning.views import View
from wgrt.xp.base import AnyArray, Base, with_view
from wgrt.xp.operands import to_array


def read_count(name: str, ends: Base) -> int:
    """The last of some running counts, or 0. It blocks, and in a trace raises in `name`."""
    last = with_view(ends, View.of((min(ends.size, 1),), ends.size - 1))
    return int(handles.read(name, last).result().sum())


def _marks(name: str, x: AnyArray) -> tuple[AnyArray, AnyArray, int]:
    bits, ends = (to_array(type(x), each) for each in compaction.mark_nonzero(x))
    return bits, ends, read_count(name, ends)


def flat_nonzero(name: str, x: AnyArray, dtype: DType = I64) -> AnyArray:
    """The positions in flattened `x` of its elements that are not zero. It blocks."""
    return to_array(type(x), compaction.marked_positions(*_marks(name, x), dtype))


def nonzero_indices(name: str, x: AnyArray) -> tuple[AnyArray, ...]:
    """For each axis of `x`, the indices of its elements that are not zero. It blocks."""
    if not x.ndim:
        raise ShapeError(f"{name}: x has shape (), and needs an axis; use x.reshape(1)")
    return tuple(to_array(type(x), each) for each in compaction.nonzero(*_marks(name, x), x.shape))

"""A short cut for `x[i] = y[j]`.

Libraries fill diagonals and rows in Python loops. Each turn has new offsets, and so would be
planned anew, which costs ten times as much as the copy.
"""

from functools import lru_cache

from wgrt.core.handles import parts_of, strided_view_of
from wgrt.plan import Copy, Plan
from wgrt.runtime import context
from wgrt.runtime.layout import Layout
from wgrt.xp.base import Base

# Beside a larger copy, planning costs little.
_MOST_BYTES = 2**16


def queue_plain_copy(target: Base, source: Base) -> bool:
    """Does what `setitem` would if that is one copy of whole words. Otherwise it gives False."""
    engine, written, place = parts_of(target)
    home, read, origin = parts_of(source)
    is_strided = strided_view_of(target) is not None or strided_view_of(source) is not None
    if is_strided or home is not engine or read is written:
        return False
    plan = _copy_plan(place, origin)
    if plan is None or context.current.get().tracer is not None:
        return False
    context.current_channel(engine).run("setitem", plan, (written, read), None)
    return True


@lru_cache(256)
def _copy_plan(place: Layout, origin: Layout) -> Plan | None:
    nbytes = place.nbytes
    if (place.shape, place.dtype) != (origin.shape, origin.dtype) or not 0 < nbytes <= _MOST_BYTES:
        return None
    if nbytes % 4 or place.offset % 4 or origin.offset % 4:
        return None
    target, source = place.region(0), origin.region(1)
    overwritten = frozenset([0] if nbytes == place.extent else [])
    return Plan((Copy(source, target),), (source,), (target,), overwritten=overwritten)

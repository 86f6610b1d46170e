"""Methods that reduce, accumulate, sort and search."""

from wgrt.xp.base import Base


class Statistics(Base):
    __slots__ = ()

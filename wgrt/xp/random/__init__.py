"""Random arrays, made on the device by a counter-based generator."""

import typing as _typing

from wgrt.xp import missing as _missing
from wgrt.xp.random.generator import Generator, default_rng

__all__ = ["Generator", "default_rng"]

# Hidden from type checkers, which would otherwise accept any misspelt name.
if not _typing.TYPE_CHECKING:
    __getattr__ = _missing.refuse_in_random

"""The dtypes that `wgrt.xp` gives to Python's floats, and to fractions of integers.

They are fixed for the process, since cached plans and traces have them built in.
"""

import os

from wgrt.dtypes import C64, C128, F32, F64, DType
from wgrt.errors import ArgumentError

_CHOICES = {"float32": (F32, C64), "float64": (F64, C128)}
_chosen = os.environ.get("WGRT_DEFAULT_FLOAT") or "float32"
if _chosen not in _CHOICES:
    raise ArgumentError(f"WGRT_DEFAULT_FLOAT must be float32 or float64, not {_chosen!r}")
DEFAULT_FLOAT, DEFAULT_COMPLEX = _CHOICES[_chosen]


def in_default_precision(dtype: DType) -> DType:
    """For a dtype that is double only because NumPy's default is."""
    return {F64: DEFAULT_FLOAT, C128: DEFAULT_COMPLEX}.get(dtype, dtype)

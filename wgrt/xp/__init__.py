"""The Python array API standard, version 2025.12, on any GPU."""
# ruff: noqa: F401, F403

from math import e, inf, nan, pi

from wgrt.dtypes import BOOL as bool
from wgrt.dtypes import C64 as complex64
from wgrt.dtypes import C128 as complex128
from wgrt.dtypes import F16 as float16
from wgrt.dtypes import F32 as float32
from wgrt.dtypes import F64 as float64
from wgrt.dtypes import I8 as int8
from wgrt.dtypes import I16 as int16
from wgrt.dtypes import I32 as int32
from wgrt.dtypes import I64 as int64
from wgrt.dtypes import U8 as uint8
from wgrt.dtypes import U16 as uint16
from wgrt.dtypes import U32 as uint32
from wgrt.dtypes import U64 as uint64
from wgrt.xp import random
from wgrt.xp.arithmetic import *
from wgrt.xp.array import Array
from wgrt.xp.creation import *
from wgrt.xp.dtypes import *
from wgrt.xp.histograms import *
from wgrt.xp.indexing import *
from wgrt.xp.info import __array_namespace_info__ as __array_namespace_info__
from wgrt.xp.interchange import *
from wgrt.xp.linear_algebra import *
from wgrt.xp.manipulation import *
from wgrt.xp.padding import *
from wgrt.xp.repeating import *
from wgrt.xp.searching import *
from wgrt.xp.sets import *
from wgrt.xp.sorting import *
from wgrt.xp.statistics import *
from wgrt.xp.transcendental import *

__array_api_version__ = "2025.12"
newaxis = None

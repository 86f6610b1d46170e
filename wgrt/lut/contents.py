"""What a LUT consists of, and the rules that hold wherever it came from."""

from typing import Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

Table: TypeAlias = NDArray[np.float32]
Rgb: TypeAlias = tuple[float, float, float]
Domain: TypeAlias = tuple[Rgb, Rgb]
Layout: TypeAlias = Literal["hald", "tiles", "flipped-tiles"]

UNIT_DOMAIN: Domain = ((0.0, 0.0, 0.0), (1.0, 1.0, 1.0))
MAX_CUBE_SIDE = 256
MAX_CURVE_ROWS = 65_536
MAX_WARNINGS = 10
FLOAT32_MAX = float(np.finfo(np.float32).max)
# Besides white space: byte-order marks left by joining files, DOS's end mark, and NUL padding.
PADDING = " \t\n\xa0\ufeff\x1a\0"


class Contents(NamedTuple):
    curve: Table | None = None
    cube: Table | None = None
    curve_domain: Domain = UNIT_DOMAIN
    cube_domain: Domain = UNIT_DOMAIN
    title: str = ""


def cube_from_rows(rows: Table, side: int) -> Table:
    """Index as `[r, g, b]` the rows of a file, in which red varies fastest."""
    return rows.reshape(side, side, side, 3).transpose(2, 1, 0, 3)


def is_increasing(domain: Domain) -> bool:
    """Whether each minimum is below its maximum in float32, which is what a shader sees."""
    low, high = np.array(domain, np.float32)
    return bool((low < high).all())

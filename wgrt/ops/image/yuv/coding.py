"""What the samples of planes mean, by ITU-T H.273, and how both directions divide their work."""

from typing import Any, NamedTuple, Self

from wgrt.dtypes import U8, U16, DType
from wgrt.errors import ArgumentError
from wgrt.ops import rules
from wgrt.planning.splitting import Block
from wgrt.spec import Shape, ceil_div

# The shares of red and blue in luma.
_MATRICES = {"bt601": (0.299, 0.114), "bt709": (0.2126, 0.0722), "bt2020": (0.2627, 0.0593)}
# The width that an invocation takes, whose chroma is whole quads.
STRIP = 8
# Side by side. Walking down a strip instead would save loads, and miss the cache more.
THREADS = 64
AXES = ("images", "rows", "strips")


class Coding(NamedTuple):
    red: float
    blue: float
    full_range: bool
    bits: int
    interleaved: bool

    @classmethod
    def of(cls, matrix: Any, full_range: Any, bits: Any, interleaved: bool) -> Self:
        red, blue = _MATRICES[rules.one_of(matrix, "matrix", tuple(_MATRICES))]
        if not 8 <= rules.integer(bits, "bits") <= 16:
            raise ArgumentError(f"bits must be from 8 to 16, not {bits}")
        return cls(red, blue, rules.flag(full_range, "full_range"), int(bits), interleaved)

    @property
    def sample(self) -> DType:
        return U8 if self.bits == 8 else U16

    @property
    def step(self) -> int:
        """What a level is stored as. P010 and its kin keep their samples in the top bits."""
        return 1 << (8 * self.sample.itemsize - self.bits) if self.interleaved else 1

    @property
    def most(self) -> int:
        return (1 << self.bits) - 1

    @property
    def black(self) -> int:
        return 0 if self.full_range else 16 << (self.bits - 8)

    @property
    def neutral(self) -> int:
        return 128 << (self.bits - 8)

    @property
    def luma_span(self) -> int:
        return self.most if self.full_range else 219 << (self.bits - 8)

    @property
    def chroma_span(self) -> int:
        return self.most if self.full_range else 224 << (self.bits - 8)


class Subsampling(NamedTuple):
    """How many rows and columns of pixels there are to one of chroma."""

    down: int
    across: int

    def chroma_shape(self, shape: Shape) -> Shape:
        count, height, width = shape
        return count, ceil_div(height, self.down), ceil_div(width, self.across)

    def lengths(self, shape: Shape) -> dict[str, int]:
        """Those of `AXES`. Work is cut only between strips, and between rows of chroma."""
        count, rows, _ = self.chroma_shape(shape)
        return {"images": count, "rows": rows, "strips": ceil_div(shape[2], STRIP)}

    def luma_box(self, block: Block) -> list[range]:
        return [block["images"], _times(block["rows"], self.down), _times(block["strips"], STRIP)]

    def chroma_box(self, block: Block) -> list[range]:
        return [block["images"], block["rows"], _times(block["strips"], STRIP // self.across)]


SUBSAMPLINGS = {"420": Subsampling(2, 2), "422": Subsampling(1, 2), "444": Subsampling(1, 1)}


def _times(positions: range, factor: int) -> range:
    return range(positions.start * factor, positions.stop * factor)

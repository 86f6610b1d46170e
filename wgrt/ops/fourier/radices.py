"""Cuts a length into the radices of its passes, and says which shader makes each."""

import math
from functools import lru_cache
from typing import NamedTuple

from wgrt.dtypes import C64, DType
from wgrt.planning.target import Target

# A pass sums this many terms at most. A length with a larger prime factor goes by convolution.
_PRIMES = tuple(n for n in range(2, 128) if all(n % each for each in range(2, n)))
# The butterflies of a tile's stages, in the order that they are tried.
STAGE_FACTORS = (8, 4, 2, 7, 5, 3)
# The bytes of a tile, and its invocations. The larger leaves room for fewer workgroups on a core,
# so it must save a pass.
_TILES = ((2**14, 256), (2**15, 512))
# The least that a GPU moves at once. A tile has enough columns side by side to fill it.
_SECTOR_BYTES = 32
_LARGEST_COMPOSITE_SUM = 16


class Pass(NamedTuple):
    # "tiles", "registers" or "sums".
    shader: str
    radix: int
    # The elements that a tile holds, and the invocations that share it.
    tile: int = 0
    threads: int = 0

    @property
    def cost(self) -> float:
        """In trips through memory. Sums read a column once for each pair of results."""
        return max(self.radix / 3, 1) if self.shader == "sums" else 1


def small_factors(length: int) -> list[int]:
    """Its prime factors that a pass can take, the smallest first."""
    return factors_among(length, _PRIMES)


def factors_among(length: int, choices: tuple[int, ...]) -> list[int]:
    found = []
    for choice in choices:
        while length % choice == 0:
            found.append(choice)
            length //= choice
    return found


def is_smooth(length: int) -> bool:
    return math.prod(small_factors(length)) == length


def tiles_for(target: Target, dtype: DType) -> list[tuple[int, int]]:
    """The bytes and the invocations of each that fits."""
    tiles = _TILES if target.computes_natively(dtype) else ()
    return [
        (size, count) for size, count in tiles if target.fits_workgroup(count, shared_bytes=size)
    ]


class Method(NamedTuple):
    """How to transform lines that lie `inner` side by side. Its lengths must be smooth."""

    target: Target
    # The shader that takes as much of a length as it can.
    variant: str
    dtype: DType
    inner: int

    def passes(self, length: int) -> list[Pass]:
        target, variant, dtype, inner = self
        passes: list[Pass] = []

        def rest() -> int:
            return length // math.prod(each.radix for each in passes)

        if variant == "tiles":
            ways = [_in_tiles(length, inner, dtype, *tile) for tile in tiles_for(target, dtype)]
            passes = min(ways, key=len)
        if variant == "sums":
            passes += _fewest("sums", length, tuple(range(2, _LARGEST_COMPOSITE_SUM + 1)))
        else:
            passes += _fewest("registers", rest(), _register_radices(target, dtype))
        return passes + [Pass("sums", prime) for prime in small_factors(rest())]

    def cost(self, length: int) -> float:
        """In elements that go through memory."""
        return length * sum(each.cost for each in self.passes(length))


def _in_tiles(length: int, inner: int, dtype: DType, nbytes: int, threads: int) -> list[Pass]:
    tile, run = nbytes // dtype.itemsize, _SECTOR_BYTES // dtype.itemsize
    is_whole = math.prod(factors_among(length, STAGE_FACTORS)) == length
    if is_whole and length * min(inner, run) <= tile:
        return [Pass("tiles", length, tile, threads)]
    return [
        each._replace(tile=tile, threads=threads)
        for each in _fewest("tiles", length, _made_of_stages(tile // run))
    ]


@lru_cache(8)
def _made_of_stages(most: int) -> tuple[int, ...]:
    return tuple(n for n in range(2, most + 1) if math.prod(factors_among(n, STAGE_FACTORS)) == n)


def _register_radices(target: Target, dtype: DType) -> tuple[int, ...]:
    if not target.computes_natively(dtype):
        # Any more inlined operations would take too long to compile.
        return (2,)
    if target.software:
        # Its spills go to the cache, and cost less than another pass.
        return _held_radices(64 if dtype == C64 else 32, 31)
    return _held_radices(16, 13) if dtype == C64 else _held_radices(8, 7)


@lru_cache(8)
def _held_radices(most: int, largest_prime: int) -> tuple[int, ...]:
    pairs = {a * b for a in STAGE_FACTORS for b in STAGE_FACTORS if a * b <= most}
    return tuple(sorted(pairs | {prime for prime in _PRIMES if prime <= largest_prime}))


def butterflies_of(radix: int) -> tuple[int, int]:
    """The two butterflies of a pass in registers, as nearly alike as can be."""
    pairs = [
        (a, radix // a) for a in STAGE_FACTORS if radix % a == 0 and radix not in STAGE_FACTORS
    ]
    return min((pair for pair in pairs if pair[1] in STAGE_FACTORS), key=sum, default=(radix, 1))


def _fewest(shader: str, length: int, radices: tuple[int, ...]) -> list[Pass]:
    """For as much of the length as the primes among `radices` make up."""
    part = math.prod(prime for prime in small_factors(length) if prime in radices)
    usable = [radix for radix in radices if part % radix == 0]
    best: dict[int, tuple[int, ...]] = {1: ()}

    def cut(rest: int) -> tuple[int, ...]:
        if rest not in best:
            ways = ((radix, *cut(rest // radix)) for radix in usable if rest % radix == 0)
            best[rest] = min(ways, key=lambda way: (len(way), sum(way)))
        return best[rest]

    return [Pass(shader, radix) for radix in cut(part)]

"""How LU and Cholesky cut a stack of matrices into blocks, and update one with a product.

A workspace is a tensor of shape (matrices, rows, columns), whose sides are multiples of four. So
every block is made of whole quads, and a product can store it through a view.
"""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any, NamedTuple

from wgrt.dtypes import DType
from wgrt.ops.elementwise.rows import apply
from wgrt.ops.factoring import numbers
from wgrt.ops.linalg import products
from wgrt.ops.linalg.tilings import Sizes, has_scalar_loads
from wgrt.planning.builder import Builder
from wgrt.planning.formulas import Argument, Formula, Strided
from wgrt.planning.operations import Output
from wgrt.planning.target import Target
from wgrt.planning.tensor import Tensor
from wgrt.planning.views import View, axis
from wgrt.spec import ceil_div, round_up

# Up to this side, one invocation factors a matrix. It is no more than any block's.
MOST_ALONE = 16
# From this side a software driver takes blocks twice as wide. A product then loads and stores its
# results half as often, which saves a third of its time.
_LEAST_FOR_WIDE_BLOCKS = 384
WIDEST_BLOCK, LARGEST_CREW = 128, 256


class Blocking(NamedTuple):
    # The side of a block.
    width: int
    # That of a tile of `factor/tile.wgsl`.
    side: int

    @property
    def constants(self) -> dict[str, int | bool]:
        return {"SIDE": self.side, "IN_QUADS": self.side == 4, "IS_SINGLE": self.side == 1}

    def blocks(self, size: int) -> list[range]:
        return [range(at, min(at + self.width, size)) for at in range(0, size, self.width)]


@lru_cache(64)
def arithmetic(target: Target, dtype: DType, is_cholesky: bool = False) -> Mapping[str, Formula]:
    """The functions that `factor/tile.wgsl` needs."""
    x, y = Argument(dtype, 0), Argument(dtype, 1)
    if is_cholesky and dtype.kind == "c":
        divided = numbers.divided_by_real(x, y)
    else:
        divided = numbers.divided(x, y, target.software and target.backend != "D3D12")
    return {
        "negated": numbers.negated(x, subtracts=target.computes_natively(dtype)),
        "divided": divided,
        "conjugate": numbers.conjugate(x),
    }


def blocking(target: Target, work: Tensor) -> Blocking:
    """Where arithmetic is long, small tiles keep compiles short, and small blocks keep loops so."""
    dtype = work.dtype
    if not target.computes_natively(dtype):
        return Blocking(16 if dtype.kind == "c" else 32, side=1)
    if dtype.kind == "c":
        return Blocking(32, side=2)
    is_wide = has_scalar_loads(target) and work.shape[1] >= _LEAST_FOR_WIDE_BLOCKS
    return Blocking(WIDEST_BLOCK if is_wide else 64, side=4)


def padded(length: int) -> int:
    return round_up(length, 4)


class Crew(NamedTuple):
    """Who works on one matrix in `factor/crew.wgsl`."""

    threads: int
    is_shared: bool

    @property
    def constants(self) -> dict[str, Any]:
        return {"THREADS": self.threads, "IS_SHARED": self.is_shared}

    def grid(self, count: int) -> tuple[int, int, int]:
        return count if self.is_shared else ceil_div(count, self.threads), 1, 1


def choose_crew(builder: Builder, size: int, most_busy: int) -> Crew:
    """For matrices of `size`, which have work for `most_busy` invocations."""
    target = builder.target
    if size <= MOST_ALONE:
        return Crew(64, is_shared=False)
    wide = 64 if most_busy <= 128 else LARGEST_CREW
    while not target.fits_workgroup(wide):
        wide //= 2
    # On a software driver a barrier is cheap only within one vector.
    crews = {"vector": Crew(8, is_shared=True), "wide": Crew(wide, is_shared=True)}
    if target.cuts_long_loops:
        return crews["wide"]
    names = ["vector", "wide"] if target.software else ["wide", "vector"]
    return crews[builder.choose("factoring", [size], names)]


class Block(NamedTuple):
    """The same rows and columns of each matrix of a workspace."""

    work: Tensor
    rows: range
    columns: range

    @property
    def offset(self) -> int:
        return self.rows.start * self.work.shape[2] + self.columns.start

    def place(self, side: int) -> tuple[int, int, int]:
        """As `factor/substitution.wgsl` takes it."""
        _, rows, columns = self.work.shape
        return self.offset // side, columns // side, rows * columns // side

    @property
    def elements(self) -> Strided:
        """Its view is not simplified, so that the blocks of a workspace share their shaders."""
        count, rows, columns = self.work.shape
        axes = axis(len(self.rows), columns), axis(len(self.columns), 1)
        batch = (axis(count, rows * columns),) if count > 1 else ()
        return Strided(self.work, (View((*batch, *axes), self.offset),))


def subtract_product(
    builder: Builder, c: Block, left: Block, right: Block, like: Sizes, conjugates: bool = False
) -> None:
    """c -= left @ right.T, or with `conjugates`, conj(left) @ right.T.

    The operands are whole rows of other workspaces. All products `like` one size share a shader.
    """
    if not c.rows or not c.columns:
        return
    (count, a_rows, depth), b_rows = left.work.shape, right.work.shape[1]
    a, b = (
        each.work.part(each.offset, ((count - 1) * rows + len(each.rows)) * depth)
        for each, rows in ((left, a_rows), (right, b_rows))
    )
    product = products.Product(
        numbers.conjugate(a) if conjugates else a,
        b,
        len(c.rows),
        depth,
        len(c.columns),
        [(count, a_rows, b_rows * depth)],
        a.dtype,
        b_is_transposed=True,
    )
    output = Output(c.elements, apply("sub", c.elements, Argument(a.dtype)))
    products.multiply(builder, product, output, like)

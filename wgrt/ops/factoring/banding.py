"""Householder reduction of square matrices to real tridiagonal or bidiagonal ones, and back.

One recurrence serves both. Each step makes a reflector, and then goes over the rest of the matrix
once, to apply earlier reflections and multiply by the new one. For an SVD the steps take turns on
the matrix and on its adjoint, so that both sides go along rows.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from wgrt.dtypes import DType, part_of
from wgrt.ops.elementwise.rows import apply
from wgrt.ops.factoring import numbers, scaling
from wgrt.ops.factoring.bisection import Bands
from wgrt.ops.linalg.products import Product, multiply
from wgrt.ops.teams import Teams
from wgrt.planning.builder import Builder
from wgrt.planning.casts import cast
from wgrt.planning.formulas import Argument, Formula, pad, scalar, view_of
from wgrt.planning.operations import Output, Zero
from wgrt.planning.tensor import Tensor
from wgrt.planning.views import View
from wgrt.spec import ceil_div, round_up

SHADERS = ("spectra/reflect", "spectra/update", "spectra/blocks")
# The elements of a row or a column that each member of a team should have.
_OWN_ELEMENTS = 8


@dataclass(frozen=True)
class Layout:
    """How the reflectors of `count` matrices lie: as rows, the left ones after all the right."""

    count: int
    size: int
    is_svd: bool

    @cached_property
    def sides(self) -> int:
        return 1 + self.is_svd

    @cached_property
    def stride(self) -> int:
        return round_up(self.size, 4)

    @cached_property
    def width(self) -> int:
        """How many reflections are undone at once."""
        return min(self.size, 32 if self.size <= 256 else 64)

    @cached_property
    def rows(self) -> int:
        return round_up(self.size, self.width)

    @cached_property
    def largest_elements(self) -> int:
        """Of any tensor, for each matrix. The images of two steps follow the reflectors."""
        return max(self.sides * self.rows + 2, self.stride) * self.stride

    def pivot(self, step: int) -> int:
        """The first element of that step's reflector."""
        return (step + 1) // 2 if self.is_svd else step + 1

    def row(self, step: int) -> int:
        """That of the first matrix's reflector. Before step 0 it is one that is still zero."""
        is_left = self.is_svd and step % 2 == 0
        return is_left * self.count * self.rows + step // self.sides % self.rows

    def image(self, step: int) -> int:
        """Where the first matrix's begins."""
        return (self.sides * self.rows + step % 2) * self.count * self.stride


@dataclass(frozen=True)
class Reduction:
    layout: Layout
    bands: Bands
    # A step's reflection is I + factor * u u^H, for its row u of `vectors`.
    vectors: Tensor
    factors: Tensor


def to_bands(builder: Builder, matrices: Tensor, is_svd: bool) -> Reduction:
    """`matrices` have been scaled to about 1, and are Hermitian unless `is_svd`."""
    (count, size, _), dtype = matrices.shape, matrices.dtype
    layout = Layout(count, size, is_svd)
    whole = View.of(matrices.shape).select([range(count), *[range(layout.stride)] * 2])
    copies = [pad(matrices, whole, scalar(0, dtype))]
    if is_svd:
        copies.append(
            pad(numbers.conjugate(matrices), whole.transpose((0, 2, 1)), scalar(0, dtype))
        )
    remainders = [builder.evaluate(each, whole.shape) for each in copies]
    bands = builder.new([count, size, 2], part_of(dtype))
    vectors = builder.new([(layout.sides * layout.rows + 2) * count, layout.stride], dtype)
    factors = builder.new([layout.sides * count, layout.rows], dtype)
    products = builder.new([count, layout.stride], dtype)
    for tensor in (bands, vectors, factors, products):
        builder.add(Zero(tensor))

    reduction = Reduction(layout, Bands(bands, is_svd), vectors, factors)
    teams = Teams.choose(builder, "bands", (count, size), dtype, ceil_div(size, _OWN_ELEMENTS))
    for step in range(steps := layout.sides * size - is_svd):
        _reflect(builder, reduction, teams, step, remainders[step % layout.sides], products)
        if step + 1 < steps:
            rest = remainders[(step + 1) % layout.sides]
            _update(builder, reduction, teams, step, rest, products)
    return reduction


def _sized_for(teams: Teams, elements: int) -> Teams:
    if teams.kind == "alone":
        return teams
    wanted = 1 << (ceil_div(max(elements, 1), _OWN_ELEMENTS) - 1).bit_length()
    return Teams(teams.kind, teams.threads, min(wanted, teams.threads))


def _step_params(layout: Layout, step: int) -> dict[str, int]:
    return {
        "count": layout.count,
        "stride": layout.stride,
        "pitch": layout.rows * layout.stride,
        "newest": layout.row(step) * layout.stride,
        "last": layout.row(step - 1) * layout.stride,
        "last_image": layout.image(step - 1),
    }


def _team_fields(teams: Teams, count: int, dtype: DType) -> dict[str, Any]:
    return {
        "grid": (ceil_div(count, teams.per_group), 1, 1),
        "types": scaling.entry_types(dtype),
        "imports": (teams.file, *scaling.entry_files(dtype)),
        "is_partial": True,
    }


def _reflect(
    builder: Builder, reduction: Reduction, teams: Teams, step: int, rest: Tensor, products: Tensor
) -> None:
    layout, pivot = reduction.layout, reduction.layout.pivot(step)
    # Nothing else runs meanwhile, so one matrix takes all the invocations that it can use.
    teams = _sized_for(teams, (layout.size - pivot) * (_OWN_ELEMENTS if layout.count < 32 else 1))
    updated = {"vectors": reduction.vectors, "factors": reduction.factors}
    written = {**updated, "bands": reduction.bands.elements}
    builder.launch(
        "spectra/reflect",
        work=12 * layout.count * (layout.size - pivot + 1),
        inputs={"matrices": rest, "products": products, **updated},
        outputs={name: Output.to(tensor) for name, tensor in written.items()},
        params={
            **_step_params(layout, step),
            **teams.params,
            "size": layout.size,
            "column": layout.pivot(step - 1),
            "pivot": pivot,
            "band_place": step if layout.is_svd else 2 * step + 1,
            "newest_factor": layout.row(step),
            "last_factor": layout.row(step - 1),
            "factor_pitch": layout.rows,
        },
        constants={
            "THREADS": teams.threads,
            "IS_SVD": layout.is_svd,
            "HAS_TEAMS": teams.kind != "alone",
        },
        **_team_fields(teams, layout.count, rest.dtype),
    )


def _update(
    builder: Builder, reduction: Reduction, teams: Teams, step: int, rest: Tensor, products: Tensor
) -> None:
    layout, dtype, older = reduction.layout, rest.dtype, step - reduction.layout.sides
    # Several rows share the loads of the vectors.
    rows = 4 if dtype.itemsize <= 8 and builder.target.computes_natively(dtype) else 1
    first_row = layout.pivot(step + layout.is_svd) // rows * rows
    first_quad, bands = layout.pivot(step) // 4, ceil_div(layout.size - first_row, rows)
    length = layout.stride - 4 * first_quad
    teams = _sized_for(teams, length)
    builder.launch(
        "spectra/update",
        work=5 * layout.count * bands * rows * length,
        inputs={"matrices": rest, "vectors": reduction.vectors},
        outputs={"matrices": Output.to(rest), "products": Output.to(products)},
        params={
            **_step_params(layout, step),
            **teams.params,
            "first_row": first_row,
            "first_quad": first_quad,
            "bands": bands,
            "older": layout.row(older) * layout.stride,
            "older_image": layout.image(older),
        },
        constants={"THREADS": teams.threads, "ROWS": rows},
        **_team_fields(teams, layout.count * bands, dtype),
    )


def restore(builder: Builder, reduction: Reduction, of_bands: Formula) -> Formula:
    """The vectors of the matrices as rows, from those of their bands as columns."""
    layout, dtype = reduction.layout, reduction.vectors.dtype
    batch, size, width, stride = (
        layout.sides * layout.count,
        layout.size,
        layout.width,
        layout.stride,
    )
    y, conjugates = _in_blocks(builder, reduction), reduction.vectors
    if dtype.kind == "c":
        conjugates = builder.evaluate(numbers.conjugate(conjugates), conjugates.shape)
    padded = [range(batch), range(size), range(stride)]
    view = View.of((batch, size, size)).transpose((0, 2, 1)).select(padded)
    rows = builder.evaluate(pad(cast(of_bands, dtype), view, scalar(0, dtype)), view.shape)
    axes = [(batch, size, layout.rows * stride)]
    for start in reversed(range(0, layout.rows, width)):
        u_block, y_block = (
            t.part(start * stride, t.size - start * stride) for t in (conjugates, y)
        )
        weights, result = builder.new([batch, size, width], dtype), builder.new(rows.shape, dtype)
        along = Product(rows, u_block, size, stride, width, axes, dtype, b_is_transposed=True)
        multiply(builder, along, Output.to(weights))
        change = Product(weights, y_block, size, width, stride, axes, dtype)
        multiply(builder, change, Output(result, apply("add", rows, Argument(dtype))))
        rows = result
    return view_of(rows, View.of(rows.shape).select([*padded[:2], range(size)]))


def _in_blocks(builder: Builder, reduction: Reduction) -> Tensor:
    """The Y of `spectra/blocks`, which lies as the reflectors do."""
    layout, vectors, dtype = reduction.layout, reduction.vectors, reduction.vectors.dtype
    width, stride, blocks = layout.width, layout.stride, reduction.factors.size // layout.width
    overlaps, y = (builder.new([blocks, width, n], dtype) for n in (width, stride))
    axes, adjoints = [(blocks, width, width * stride)], numbers.conjugate(vectors)
    product = Product(vectors, adjoints, width, stride, width, axes, dtype, b_is_transposed=True)
    multiply(builder, product, Output.to(overlaps))
    builder.add(Zero(y))
    builder.launch(
        "spectra/blocks",
        grid=(ceil_div(blocks * stride, 64), 1, 1),
        work=2 * y.size * width,
        inputs={"vectors": vectors, "factors": reduction.factors, "overlaps": overlaps, "y": y},
        outputs={"y": Output.to(y)},
        params={"count": blocks * stride, "width": width, "stride": stride},
        constants={"THREADS": 64},
        types=scaling.entry_types(dtype),
        imports=scaling.entry_files(dtype),
        is_partial=True,
    )
    return y

"""The eigenvalues and eigenvectors of general matrices, from their Schur forms."""

from functools import partial

from wgrt.core.buffer import Buffer
from wgrt.core.builtin import Input, builtin
from wgrt.dtypes import C64, C128, DType, part_of
from wgrt.errors import LimitError
from wgrt.ops.factoring import scaling, schur, stacks
from wgrt.ops.factoring.grouping import in_groups
from wgrt.ops.factoring.phases import Roster, most_turns, updating
from wgrt.ops.factoring.reflectors import block_of, multiply
from wgrt.ops.factoring.schur import Schur
from wgrt.ops.linalg import products
from wgrt.planning.builder import Builder
from wgrt.planning.casts import cast
from wgrt.planning.formulas import Formula, tensor_of, view_of
from wgrt.planning.operations import Output
from wgrt.planning.tensor import Tensor
from wgrt.spec import ceil_div

# One workgroup sweeps a matrix, and the steps that it takes in turn grow as the square of this.
_MAX_SIZE, _MAX_SIZE_IN_SOFTWARE = 1024, 512
_THREADS = 64


def _complex_for(dtype: DType) -> DType:
    return C128 if part_of(dtype).itemsize == 8 else C64


def _plan(builder: Builder, x: Tensor, has_vectors: bool) -> list[Tensor]:
    stack = stacks.stack_of(x, is_square=True)
    size, dtype = stack.rows, _complex_for(stack.dtype)
    shapes = [(size,), (size, size)][: 1 + has_vectors]
    if not x.size:
        return [builder.new((*stack.batch, *shape), dtype) for shape in shapes]
    is_native = builder.target.computes_natively(dtype)
    most = _MAX_SIZE if is_native else _MAX_SIZE_IN_SOFTWARE
    if size > most:
        where = "" if is_native else " where f64 is in software"
        raise LimitError(
            f"x has shape {x.shape}, and a general matrix may have at most {most:,} rows{where}; "
            "eigh takes larger Hermitian ones"
        )

    def solve(matrices: Tensor) -> list[Formula]:
        if matrices.dtype != stack.working_dtype:
            matrices = builder.evaluate(cast(matrices, stack.working_dtype), matrices.shape)
        # A task has one output, so the values are a last row below the vectors.
        rows = size if has_vectors else 0
        results = builder.new((matrices.shape[0], rows + 1, size), dtype)
        expand = partial(_expand, matrices.shape, has_vectors)
        builder.task(expand, Output.to(results), {"x": matrices}, takes_tail=False)
        parts = [range(rows, rows + 1), range(rows)][: 1 + has_vectors]
        return [view_of(results, block_of(results, part, range(size))) for part in parts]

    work_bytes = (1 + has_vectors) * schur.stride_for(size) * stack.working_dtype.itemsize
    nbytes = size * max(work_bytes, (size * has_vectors + 1) * dtype.itemsize, 24)
    return in_groups(builder, x, nbytes, solve, shapes, dtype)


def _expand(
    shape: tuple[int, ...], has_vectors: bool, builder: Builder, output: Output, x: Tensor
) -> None:
    form = schur.reduce_to_schur(builder, x.reshape(*shape), has_vectors)
    results = tensor_of(output.place)
    values = _find_values(builder, form, results)
    if has_vectors:
        vectors = _times_z(builder, form, _find_vectors(builder, form, values))
        _normalize(builder, form, vectors, results)


def _find_values(builder: Builder, form: Schur, results: Tensor) -> Tensor:
    values = builder.new((form.count, form.size), results.dtype)
    stride = results.size // form.count
    builder.launch(
        "factor/eigenvalues",
        grid=(ceil_div(values.size, _THREADS), 1, 1),
        work=values.size * (form.size + 30),
        inputs={"work": form.work, "balance": form.balance, "progress": form.progress},
        outputs=updating(values=values, results=results),
        params={**form.params, "results_start": stride - form.size, "results_stride": stride},
        constants={**form.constants, "THREADS": _THREADS},
        types={**scaling.entry_types(form.dtype), "C": results.dtype},
        imports=("factor/powers",),
        is_partial=True,
    )
    return values


def _find_vectors(builder: Builder, form: Schur, values: Tensor) -> Tensor:
    """Those of the Schur form."""
    size, dtype = form.size, values.dtype
    vectors = builder.new((form.count, size, size), dtype)
    roster = Roster.choose(builder, "eig vectors", dtype, values.size, team=1)
    roster.launch(
        builder,
        "factor/schur_vectors",
        roster.runs(size, most_turns(builder.target, dtype) // (3 * size + 16)),
        2 * size,
        form.params,
        form.constants,
        inputs={"work": cast(form.work, dtype), "values": values, "vectors": vectors},
        outputs=updating(vectors=vectors),
        types=scaling.entry_types(dtype),
        imports=scaling.entry_files(dtype),
    )
    return vectors


def _times_z(builder: Builder, form: Schur, vectors: Tensor) -> Tensor:
    count, size = form.count, form.size
    view = block_of(form.work, range(size, 2 * size), range(size)).transpose((0, 2, 1))
    z = builder.evaluate(view_of(form.work, view), view.shape)
    # To a real Z the two parts of a vector are two real vectors.
    parts = vectors.reinterpret(z.dtype)
    product = multiply(builder, z, parts.reshape(count, size, parts.size // (count * size)))
    return product.reinterpret(vectors.dtype)


def _normalize(builder: Builder, form: Schur, vectors: Tensor, results: Tensor) -> None:
    builder.launch(
        "factor/unit_vectors",
        grid=(ceil_div(form.count * form.size, _THREADS), 1, 1),
        work=8 * vectors.size,
        inputs={"vectors": vectors, "balance": form.balance, "results": results},
        outputs=updating(results=results),
        params=form.params,
        constants={"THREADS": _THREADS},
        types=scaling.entry_types(results.dtype),
        imports=scaling.entry_files(results.dtype),
        is_partial=True,
    )


def _plan_eigvals(builder: Builder, x: Tensor) -> Tensor:
    return _plan(builder, x, has_vectors=False)[0]


def _plan_eig(builder: Builder, x: Tensor) -> tuple[Tensor, Tensor]:
    values, vectors = _plan(builder, x, has_vectors=True)
    return values, vectors


_SHADERS = (*schur.SHADERS, "factor/eigenvalues")


@builtin(_plan_eigvals, *_SHADERS, listed=False)
def eigvals(x: Input, *, out: Buffer | None = None) -> Buffer:
    """`xp.linalg.eigvals`."""


@builtin(
    _plan_eig,
    *_SHADERS,
    "factor/schur_vectors",
    "factor/unit_vectors",
    *products.SHADERS,
    listed=False,
)
def eig(x: Input, *, out: tuple[Buffer, Buffer] | None = None) -> tuple[Buffer, Buffer]:
    """`xp.linalg.eig`."""

"""The values and vectors of square matrices: Hermitian eigenvalues, or an SVD."""

from functools import partial
from typing import NamedTuple

from wgrt.dtypes import part_of
from wgrt.errors import LimitError
from wgrt.ops.factoring import banding, bisection, jacobi, merging, stacks
from wgrt.ops.linalg import products
from wgrt.planning.builder import Builder
from wgrt.planning.formulas import Formula, tensor_of
from wgrt.planning.operations import Output
from wgrt.planning.target import Target
from wgrt.planning.tensor import Tensor
from wgrt.spec import round_up

SHADERS = (jacobi.SHADER, *banding.SHADERS, "spectra/values", *merging.SHADERS, *products.SHADERS)
# An invocation goes along a whole side several times, and an SVD has four launches for each row.
_LARGEST_SIDE = 8192
# Software c128 takes 37 turns of loops for each row, and old drivers end them after 65,535.
_LARGEST_LOOPED_SIDE = 1536


class Job(NamedTuple):
    is_svd: bool
    has_vectors: bool

    @property
    def sides(self) -> int:
        """How many sets of vectors it gives."""
        return self.has_vectors * (1 + self.is_svd)


def matrices_per_group(target: Target, stack: stacks.Stack, job: Job) -> int:
    """It refuses a stack whose matrices, once they are square, are too large."""
    size, dtype = min(stack.rows, stack.columns), stack.working_dtype
    is_looped = dtype.kind == "c" and not target.computes_natively(dtype)
    largest = _LARGEST_LOOPED_SIDE if is_looped and target.cuts_long_loops else _LARGEST_SIDE
    if size > largest:
        raise LimitError(
            f"a {stack.rows}x{stack.columns} matrix is too large: "
            f"its shorter side may be {largest:,}"
        )
    nbytes = banding.Layout(1, size, job.is_svd).largest_elements * dtype.itemsize
    if job.has_vectors:
        nbytes = max(nbytes, merging.largest_elements(size, job.is_svd) * part_of(dtype).itemsize)
    return stacks.matrices_per_binding(target, stack, nbytes)


def decompose(builder: Builder, matrices: Tensor, job: Job) -> list[Tensor]:
    """The values, and then any vectors as rows, the right ones first.

    `matrices` have one batch axis, and are finite and scaled so that their largest entries are
    about 1. Eigenvalues rise, and singular values fall.
    """
    stack = stacks.stack_of(matrices)
    size, most = stack.rows, matrices_per_group(builder.target, stack, job)
    if stack.count <= most:
        return _add_task(builder, matrices, job)
    results = [builder.new([stack.count, size], part_of(matrices.dtype))]
    results += [builder.new(matrices.shape, matrices.dtype) for _ in range(job.sides)]
    for group in stacks.groups(stack.count, most):
        source, *places = (_select(each, group) for each in (matrices, *results))
        for result, place in zip(_add_task(builder, source, job), places, strict=True):
            builder.store(result, place)
    return results


def _select(stack: Tensor, group: range) -> Tensor:
    return stack.part(group.start * (stack.size // stack.shape[0]), len(group), *stack.shape[1:])


def _add_task(builder: Builder, matrices: Tensor, job: Job) -> list[Tensor]:
    """A task has one result, so the values and the vectors are parts of one slot."""
    (count, size, _), dtype = matrices.shape, matrices.dtype
    unit = builder.target.alignment // dtype.itemsize
    work = builder.new([round_up(count * size, unit) + job.sides * matrices.size], dtype)
    expand = partial(_expand, job, count, size)
    builder.task(expand, Output.to(work), {"matrices": matrices}, takes_tail=False)
    values, vectors = _parts(work, job, count, size)
    return [values, *(vectors.part(n * matrices.size, *matrices.shape) for n in range(job.sides))]


def _parts(work: Tensor, job: Job, count: int, size: int) -> tuple[Tensor, Tensor]:
    values = Tensor(work.slot, work.offset, (count, size), part_of(work.dtype))
    first = work.size - job.sides * count * size * size
    return values, work.part(first, job.sides * count, size, size)


def _expand(
    job: Job, count: int, size: int, builder: Builder, output: Output, matrices: Formula
) -> None:
    assert isinstance(matrices, Tensor)
    values, vectors = _parts(tensor_of(output.place), job, count, size)
    matrices = matrices.reshape(count, size, size)
    if jacobi.suits(builder.target, size, matrices.dtype):
        jacobi.launch(builder, matrices, job.is_svd, values, vectors)
        return
    reduction = banding.to_bands(builder, matrices, job.is_svd)
    builder.store(bisection.values_of(builder, reduction.bands), values)
    if job.has_vectors:
        of_bands = merging.vectors_of(builder, reduction.bands)
        builder.store(banding.restore(builder, reduction, of_bands), vectors)

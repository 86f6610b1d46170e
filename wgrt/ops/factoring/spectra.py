"""The kernels of `eigh`, the SVD and what follows from it.

They scale each matrix by a power of two, make it square by a QR, and undo both afterwards.
"""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from wgrt.core.buffer import Buffer
from wgrt.core.builtin import Input, Operand, builtin
from wgrt.dtypes import BOOL, I32, I64, U32, DType, carrier_of, part_of
from wgrt.errors import ShapeError
from wgrt.ops import rules
from wgrt.ops.construction import diagonals_mask
from wgrt.ops.elementwise.rows import apply, as_formulas
from wgrt.ops.factoring import decomposing, numbers, qr, scaling, workspaces
from wgrt.ops.factoring.decomposing import Job, decompose
from wgrt.ops.factoring.stacks import Stack, stack_of
from wgrt.ops.linalg import plan_matmul
from wgrt.ops.reduction.passes import combine_axes, extreme, summing
from wgrt.planning.builder import Builder
from wgrt.planning.casts import cast
from wgrt.planning.formulas import Apply, Code, Formula, broadcast, pad, scalar, select, view_of
from wgrt.planning.tensor import Tensor
from wgrt.planning.views import View
from wgrt.spec import Shape

_SVD_SHADERS = (*decomposing.SHADERS, *qr.SHADERS)


class _Matrices(NamedTuple):
    """A formula for a stack, so that a transpose costs no pass."""

    entries: Formula
    shape: Shape

    @staticmethod
    def of(tensor: Tensor) -> "_Matrices":
        return _Matrices(tensor, tensor.shape)

    @property
    def transposed(self) -> "_Matrices":
        *batch, rows, columns = range(len(self.shape))
        view = View.of(self.shape).transpose([*batch, columns, rows])
        return _Matrices(view_of(self.entries, view), view.shape)

    @property
    def adjoint(self) -> "_Matrices":
        return _Matrices(numbers.conjugate(self.entries), self.shape).transposed

    def in_memory(self, builder: Builder) -> Tensor:
        if isinstance(self.entries, Tensor):
            return self.entries.reshape(*self.shape)
        return builder.evaluate(self.entries, self.shape)


def _moved_unless_nan(values: Formula, old: Formula, new: Formula) -> Formula:
    """A tiny matrix whose rotations have not converged gives NaN, which must stay one."""
    return scaling.nan_unless_finite(scaling.moved(values, old, new), scaling.binades(values))


class _Scales:
    """Brings the largest entry of each matrix to about 1, which also makes every entry finite."""

    def __init__(self, builder: Builder, stack: Stack, x: Tensor) -> None:
        self._builder, self._stack = builder, stack
        self._entries, largest = cast(x, stack.working_dtype), extreme(U32, largest=True)
        shape = (*stack.batch, stack.rows * stack.columns)
        binades = scaling.binades(self._entries)
        self._binades = combine_axes(builder, binades, shape, (len(stack.batch),), False, largest)
        self._binade_of_one = scalar(scaling.last_binade(stack.working_dtype) // 2, U32)

    def binades(self, shape: Shape, own_axes: int) -> Formula:
        """That of each matrix, for a result that has `own_axes` after its batch."""
        return broadcast(self._binades.reshape(*self._stack.batch, *[1] * own_axes), shape)

    @property
    def matrices(self) -> _Matrices:
        stack = self._stack
        binades = self.binades((*stack.batch, stack.rows, stack.columns), 2)
        scaled = scaling.moved(self._entries, binades, self._binade_of_one)
        return _Matrices(scaled, (stack.count, stack.rows, stack.columns))

    def values(self, scaled: Tensor) -> Tensor:
        shape = (*self._stack.batch, scaled.shape[-1])
        values = _moved_unless_nan(scaled, self._binade_of_one, self.binades(shape, 1))
        return self._result(values, shape, 1, part_of(self._stack.dtype))

    def vectors(self, vectors: _Matrices) -> Tensor:
        shape = (*self._stack.batch, *vectors.shape[-2:])
        return self._result(vectors.entries, shape, 2, self._stack.dtype)

    def inverses(self, scaled: Tensor) -> Tensor:
        entries = _moved_unless_nan(scaled, self.binades(scaled.shape, 2), self._binade_of_one)
        return self._result(entries, scaled.shape, 2, self._stack.dtype)

    def _result(self, values: Formula, shape: Shape, own_axes: int, dtype: DType) -> Tensor:
        values = scaling.nan_unless_finite(values, self.binades(shape, own_axes))
        return self._builder.evaluate(cast(values, dtype), shape)


def _hermitian(builder: Builder, x: Tensor, stack: Stack) -> Tensor:
    """What the lower triangle stands for. The diagonal's imaginary parts are ignored."""
    entries, dtype = cast(x, stack.working_dtype), stack.working_dtype
    mirror = _Matrices(entries, x.shape).adjoint.entries
    whole = select(diagonals_mask(x.shape, range(1 - stack.rows, 1)), entries, mirror)
    if dtype.kind == "c":
        whole = select(diagonals_mask(x.shape, range(1)), cast(numbers.real(entries), dtype), whole)
    return builder.evaluate(whole, x.shape)


def _plan_eigh(has_vectors: bool, builder: Builder, x: Tensor) -> Any:
    stack, job = stack_of(x, is_square=True), Job(False, has_vectors)
    if not x.size:
        values = builder.new(x.shape[:-1], part_of(stack.dtype))
        return (values, builder.new(x.shape, stack.dtype)) if has_vectors else values
    decomposing.matrices_per_group(builder.target, stack, job)
    scales = _Scales(builder, stack, _hermitian(builder, x, stack))
    scaled, *rows = decompose(builder, scales.matrices.in_memory(builder), job)
    values = scales.values(scaled)
    return (values, scales.vectors(_Matrices.of(rows[0]).transposed)) if has_vectors else values


@builtin(partial(_plan_eigh, True), *decomposing.SHADERS, listed=False)
def eigh(x: Input, *, out: tuple[Buffer, Buffer] | None = None) -> tuple[Buffer, Buffer]:
    """`xp.linalg.eigh`."""


@builtin(partial(_plan_eigh, False), *decomposing.SHADERS, listed=False)
def eigvalsh(x: Input, *, out: Buffer | None = None) -> Buffer:
    """`xp.linalg.eigvalsh`."""


def _scaled_and_tall(builder: Builder, x: Tensor, job: Job) -> tuple[_Scales, Tensor]:
    stack = stack_of(x)
    decomposing.matrices_per_group(builder.target, stack, job)
    scales = _Scales(builder, stack, x)
    tall = scales.matrices.transposed if stack.rows < stack.columns else scales.matrices
    return scales, tall.in_memory(builder)


def _scaled_values(builder: Builder, x: Tensor) -> tuple[_Scales, Tensor]:
    job = Job(is_svd=True, has_vectors=False)
    scales, tall = _scaled_and_tall(builder, x, job)
    square = tall if x.shape[-2] == x.shape[-1] else qr.plan_r(builder, tall)
    return scales, decompose(builder, square, job)[0]


def _scaled_svd(
    builder: Builder, x: Tensor, is_full: bool
) -> tuple[_Scales, _Matrices, Tensor, _Matrices]:
    job = Job(is_svd=True, has_vectors=True)
    scales, tall = _scaled_and_tall(builder, x, job)
    q, square = None, tall
    if x.shape[-2] != x.shape[-1]:
        q, r = qr.plan_qr(builder, tall, "complete" if is_full else "reduced")
        square = _corners(r, tall.shape[2], tall.shape[2]).in_memory(builder)
    values, right, left = decompose(builder, square, job)
    u, vh = _Matrices.of(left).transposed, _Matrices(numbers.conjugate(right), right.shape)
    if q is not None:
        u = _with_first_columns_mixed(builder, q, u.in_memory(builder))
    if x.shape[-2] < x.shape[-1]:
        u, vh = vh.transposed, u.transposed
    return scales, u, values, vh


def _corners(matrices: Tensor, rows: int, columns: int, rest: Formula | None = None) -> _Matrices:
    """Their first rows and columns, with `rest` for those that they lack."""
    view = View.of(matrices.shape).select([range(matrices.shape[0]), range(rows), range(columns)])
    return _Matrices(pad(matrices, view, rest or scalar(0, matrices.dtype)), view.shape)


def _with_first_columns_mixed(builder: Builder, q: Tensor, mixing: Tensor) -> _Matrices:
    _, rows, columns = q.shape
    first = _corners(q, rows, mixing.shape[1]).in_memory(builder)
    return _corners(plan_matmul(builder, first, mixing), rows, columns, rest=q)


def _identity(shape: Shape, dtype: DType) -> Formula:
    return scalar(0, dtype) if 0 in shape else workspaces.identity(shape, dtype)


def _plan_svd(builder: Builder, x: Tensor, full_matrices: Any) -> tuple[Tensor, Tensor, Tensor]:
    is_full, stack = rules.flag(full_matrices, "full_matrices"), stack_of(x)
    if not x.size:
        least = min(stack.rows, stack.columns)
        u_shape = (*stack.batch, stack.rows, stack.rows if is_full else least)
        vh_shape = (*stack.batch, stack.columns if is_full else least, stack.columns)
        u, vh = (builder.evaluate(_identity(s, stack.dtype), s) for s in (u_shape, vh_shape))
        return u, _plan_svdvals(builder, x), vh
    scales, left, values, right = _scaled_svd(builder, x, is_full)
    return scales.vectors(left), scales.values(values), scales.vectors(right)


@builtin(_plan_svd, *_SVD_SHADERS, listed=False)
def svd(
    x: Input, full_matrices: bool = True, *, out: tuple[Buffer, Buffer, Buffer] | None = None
) -> tuple[Buffer, Buffer, Buffer]:
    """`xp.linalg.svd`."""


def _plan_svdvals(builder: Builder, x: Tensor) -> Tensor:
    stack = stack_of(x)
    if not x.size:
        return builder.new((*stack.batch, min(stack.rows, stack.columns)), part_of(stack.dtype))
    scales, values = _scaled_values(builder, x)
    return scales.values(values)


@builtin(_plan_svdvals, *_SVD_SHADERS, listed=False)
def svdvals(x: Input, *, out: Buffer | None = None) -> Buffer:
    """`xp.linalg.svdvals`."""


def _batch_with(stack: Stack, rtol: Any) -> Shape:
    if not isinstance(rtol, Tensor):
        return stack.batch
    rules.require_kind(rtol.dtype, "rtol", "biuf")
    try:
        return rules.broadcast_shape(stack.batch, rtol.shape)
    except ShapeError:
        raise ShapeError(
            f"rtol has shape {rtol.shape}, which does not broadcast with the stack's {stack.batch}"
        ) from None


def _largest(values: Tensor, shape: Shape) -> Formula:
    firsts = View.of(values.shape).select([*map(range, values.shape[:-1]), range(1)])
    return view_of(values, firsts.broadcast(shape))


def _are_kept(stack: Stack, values: Tensor, rtol: Any, shape: Shape) -> Formula:
    """Whether each of `values` is above its cutoff, broadcast to `shape`."""
    if rtol is None:
        rtol = max(stack.rows, stack.columns) * float(np.finfo(stack.dtype).eps)
    elif isinstance(rtol, Tensor):
        rtol = rtol.reshape(*rtol.shape, *[1] * (values.ndim - len(stack.batch)))
    own, tolerance = as_formulas([values, rtol], shape, values.dtype)
    cutoff = apply("mul", _largest(values, shape), tolerance)
    real = carrier_of(values.dtype)
    code = Code(f"u32(less_{real}({{1}}, {{0}}) & !is_zero_{real}({{0}}))")
    return Apply(code, (own, cutoff), BOOL)


def _plan_pinv(builder: Builder, x: Tensor, rtol: Any) -> Tensor:
    stack = stack_of(x)
    batch, size = _batch_with(stack, rtol), min(stack.rows, stack.columns)
    if not x.size or 0 in batch:
        return builder.new((*batch, stack.columns, stack.rows), stack.dtype)
    scales, u, values, vh = _scaled_svd(builder, x, is_full=False)
    values, shape = values.reshape(*stack.batch, 1, size), (*batch, 1, size)
    zero, one = (scalar(n, values.dtype) for n in (0, 1))
    inverted = apply("div", one, broadcast(values, shape))
    weights = builder.evaluate(select(_are_kept(stack, values, rtol, shape), inverted, zero), shape)
    v, uh = (m.adjoint.in_memory(builder) for m in (vh, u))
    v, uh = (m.reshape(*stack.batch, *m.shape[1:]) for m in (v, uh))
    shape = (*batch, stack.columns, size)
    weighted = builder.evaluate(apply("mul", *as_formulas([v, weights], shape, v.dtype)), shape)
    return scales.inverses(plan_matmul(builder, weighted, uh))


@builtin(_plan_pinv, *_SVD_SHADERS, inputs=2, listed=False)
def pinv(x: Input, rtol: Operand | None = None, *, out: Buffer | None = None) -> Buffer:
    """`xp.linalg.pinv`."""


def _plan_matrix_rank(builder: Builder, x: Tensor, rtol: Any) -> Tensor:
    stack = stack_of(x)
    batch, size = _batch_with(stack, rtol), min(stack.rows, stack.columns)
    if not x.size or 0 in batch:
        return builder.evaluate(scalar(0, I64), batch)
    scales, values = _scaled_values(builder, x)
    shape = (*batch, size)
    kept = cast(_are_kept(stack, values.reshape(*stack.batch, size), rtol, shape), I32)
    counts = combine_axes(
        builder, builder.evaluate(kept, shape), shape, (len(batch),), False, summing(I32)
    )
    own = scaling.binades(_largest(values.reshape(*stack.batch, size), (*batch, 1)))
    code = Code(f"select(-1, {{0}}, max({{1}}, {{2}}) < {scaling.last_binade(values.dtype)}u)")
    ranks = Apply(code, (counts, own, scales.binades(batch, 0)), I32)
    return builder.evaluate(cast(ranks, I64), batch)


@builtin(_plan_matrix_rank, *_SVD_SHADERS, inputs=2, listed=False)
def matrix_rank(x: Input, rtol: Operand | None = None, *, out: Buffer | None = None) -> Buffer:
    """`xp.linalg.matrix_rank`."""

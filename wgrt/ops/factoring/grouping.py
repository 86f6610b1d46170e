"""Runs a factorization on a stack, in as many groups as the device's limits call for."""

import math
from collections.abc import Callable, Sequence

from wgrt.dtypes import DType
from wgrt.ops.factoring import stacks
from wgrt.planning.builder import Builder
from wgrt.planning.casts import cast
from wgrt.planning.formulas import Formula
from wgrt.planning.tensor import Tensor
from wgrt.spec import Shape

# A workspace may be one buffer of several parts, each as large as a binding.
_MOST_PARTS = 4


def in_groups(
    builder: Builder,
    x: Tensor,
    nbytes: int,
    factor: Callable[[Tensor], Sequence[Formula]],
    shapes: Sequence[Shape],
    dtype: DType,
) -> list[Tensor]:
    """The results of `factor`, which takes one batch axis and gives those `shapes` for each matrix.

    The largest tensor that it binds has `nbytes` for each.
    """
    stack, target = stacks.stack_of(x), builder.target
    in_a_buffer = target.limits["max-buffer-size"] // (_MOST_PARTS * nbytes)
    most = min(stacks.matrices_per_binding(target, stack, nbytes), max(in_a_buffer, 1))

    def results_of(group: range) -> list[Formula]:
        first = group.start * stack.rows * stack.columns
        matrices = x.part(first, len(group), stack.rows, stack.columns)
        return [cast(each, dtype) for each in factor(matrices)]

    wholes = [(*stack.batch, *shape) for shape in shapes]
    if stack.count <= most:
        return [
            each.reshape(*shape) if isinstance(each, Tensor) else builder.evaluate(each, shape)
            for each, shape in zip(results_of(range(stack.count)), wholes, strict=True)
        ]
    results = [builder.new(shape, dtype) for shape in wholes]
    for group in stacks.groups(stack.count, most):
        for each, result, shape in zip(results_of(group), results, shapes, strict=True):
            builder.store(each, result.part(group.start * math.prod(shape), len(group), *shape))
    return results

"""How much may go into one shader. Drivers inline every call, and compile large ones slowly."""

from collections.abc import Iterable, Sequence
from functools import lru_cache

from wgrt.dtypes import F64, TRAITS, DType, carrier_of, part_of
from wgrt.planning.formulas import (
    Apply,
    Code,
    Formula,
    Index,
    Leaf,
    Strided,
    leaves,
    nodes,
    steps_in,
    tensor_of,
)
from wgrt.planning.library import library_files, with_called_files
from wgrt.planning.pixels import is_pixel
from wgrt.planning.splitting import can_bind
from wgrt.planning.target import Target
from wgrt.wgsl import loader

# In operators. FXC takes about three seconds for this many, and its time grows as their square.
MAX_SIZE = 2600
# Where compiling is slow, a larger formula is compiled once and looped over the lanes of a quad.
MOST_UNROLLED, MOST_UNROLLED_BESIDE = 600, 150
# Each may have a scalar in the uniform.
_MAX_STEPS = 128
# Each binding costs the host time at every dispatch, and some drivers report no limit to speak of.
_MAX_BINDINGS = 24
_LOAD_SIZE, _QUOTIENT_SIZE = 4, 20


def size(target: Target, formula: Formula) -> int:
    """The operators in one copy of it."""
    return size_of_nodes(target, nodes(formula))


def size_of_nodes(target: Target, parts: Iterable[Formula]) -> int:
    """As `size`, for each of `parts` without its arguments."""
    total = 0
    for node in parts:
        if isinstance(node, Apply):
            dtypes = [each.dtype for each in node.arguments]
            total += _step_size(target, node.code, node.dtype, *dtypes)
        elif isinstance(node, (Strided, Index)):
            total += sum(_LOAD_SIZE + _QUOTIENT_SIZE * (len(view.axes) - 1) for view in node.views)
    return total


@lru_cache(1024)
def _step_size(target: Target, code: Code, dtype: DType, *arguments: DType) -> int:
    names = ["S"] * len(arguments)
    text = TRAITS[dtype].settle.format(code.expression.format(*names))
    text += loader.without_comments(code.definitions)
    library = library_files(frozenset(map(carrier_of, (dtype, *arguments))), target)
    files = with_called_files((*(file.format(*names) for file in code.files), *library), text)
    operators = loader.inlined_size(files, text) + 1
    # Most of their operators are on vectors, or in a loop over their parts.
    return operators * (2 if is_pixel(dtype) or dtype.kind == "c" else 1)


def is_software_f64(target: Target, dtype: DType) -> bool:
    return part_of(dtype) == F64 and not target.native_f64


def is_slow_to_compile(target: Target, formula: Formula) -> bool:
    return _has_slow_node(target, nodes(formula))


def _has_slow_node(target: Target, parts: Sequence[Formula]) -> bool:
    dtypes = {node.dtype for node in parts}
    return target.may_use_fxc or any(is_software_f64(target, dtype) for dtype in dtypes)


def fits_alone(target: Target, formula: Formula) -> bool:
    """Whether one shader can store it. Where that is slow, its four lanes share one copy."""
    steps = len(steps_in(formula))
    # Sizing a first step means parsing the library.
    return steps <= 1 or is_small_enough(steps, size(target, formula))


def is_small_enough(steps: int, operators: int) -> bool:
    return steps <= 1 or (steps <= _MAX_STEPS and operators <= MAX_SIZE)


def fits_beside(target: Target, formulas: Sequence[Formula], dtype: DType) -> bool:
    """Whether a shader that computes in `dtype` can take them too, as it loads and stores."""
    parts = [node for formula in formulas for node in nodes(formula)]
    if len([node for node in parts if isinstance(node, Apply)]) > _MAX_STEPS // 4:
        return False
    operators = size_of_nodes(target, parts)
    # With FXC an image filter stores at most two quads, whose pixels it takes as vectors.
    if (8 if is_pixel(dtype) else 16) * operators <= MAX_SIZE:
        return True
    # Software f64 is looped, and what else is slow to compile has its copies counted in full.
    has_few_copies = is_software_f64(target, dtype) or not _has_slow_node(target, parts)
    return has_few_copies and 4 * operators <= MAX_SIZE


def bindings(target: Target, formula: Formula) -> int:
    return _bindings_of(target, leaves(formula))


def _bindings_of(target: Target, own: Sequence[Leaf]) -> int:
    if len(own) <= 1:
        return len(own)
    return len(
        {
            # Past the limit, each leaf may get a part of its own.
            (tensor.region, tensor.dtype) if can_bind(target, tensor := tensor_of(leaf)) else leaf
            for leaf in own
        }
    )


def fits_bindings(target: Target, formulas: Iterable[Formula], others: int) -> bool:
    return fits_leaves(target, [leaves(formula) for formula in formulas], others)


def fits_leaves(target: Target, own: Sequence[Sequence[Leaf]], others: int) -> bool:
    """As `fits_bindings`, given the leaves of each formula."""
    room = min(target.max_bindings, _MAX_BINDINGS) - others
    # Counting leaves is quick, and none takes more than one binding.
    return sum(map(len, own)) <= room or sum(_bindings_of(target, each) for each in own) <= room

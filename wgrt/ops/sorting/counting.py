"""Sorts a few long rows of one-byte values, such as an image's, by counting them."""

from wgrt.dtypes import U32
from wgrt.ops.reduction.passes import summing
from wgrt.ops.scan.passes import scan
from wgrt.ops.scatter.launches import Places
from wgrt.ops.scatter.methods import add, counting
from wgrt.ops.sorting import rows
from wgrt.ops.sorting.launches import Order
from wgrt.ops.sorting.search import search
from wgrt.planning.builder import Builder
from wgrt.planning.casts import cast
from wgrt.planning.formulas import Apply, Argument, Code, Index, scalar
from wgrt.planning.operations import Output, Zero
from wgrt.planning.tensor import Tensor
from wgrt.planning.views import View

# All rows share one table of counts, and scatters add fastest to a small one.
_MOST_ROWS, _SHORTEST_ROW = 4, 2**14
_SLOT, _KEY = Code("({0} * 256u + {1})"), Code("({0} % 256u)")


def sort_values(builder: Builder, x: Tensor, shape: rows.Rows, descending: bool = False) -> Tensor:
    """As `rows.sort_values`, which it leaves other dtypes and shapes to."""
    if not _should_count(builder, x, shape):
        return rows.sort_values(builder, x, shape, descending)
    order = Order(x.dtype, descending, has_values=True, has_places=False)
    row = Index((View.of((shape[0], 1)).broadcast(shape),))
    slots, counts = Apply(_SLOT, (row, order.to_moved(x)), U32), builder.new([256 * shape[0]], U32)
    builder.add(Zero(counts))
    add(builder, counts, Places.in_row(x.size, counts.size), slots, scalar(1, U32), may_repeat=True)
    # Each position takes the first slot whose values end after it.
    ends, result = scan(builder, counts, counts.shape, 0, summing(U32)), builder.new(shape, x.dtype)
    value = cast(order.to_bits(Apply(_KEY, (Argument(U32),), U32)), x.dtype)
    search(builder, ends, counts.size, counting(x.size), "right", Output(result, value))
    return result


def _should_count(builder: Builder, x: Tensor, shape: rows.Rows) -> bool:
    if x.dtype.itemsize > 1 or shape[0] > _MOST_ROWS or shape[1] < _SHORTEST_ROW:
        return False
    # On a software driver the one pass of `digits` is faster than counting and searching.
    variants = ["moves", "counts"] if builder.target.software else ["counts", "moves"]
    return builder.choose("sort_bytes", shape, variants) == "counts"

"""What all passes of a sort have in common, and how one is launched. See `sort/items.wgsl`."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from wgrt.dtypes import C128, U32, DType
from wgrt.ops.sorting import keys
from wgrt.planning.builder import Builder
from wgrt.planning.formulas import Argument, Formula
from wgrt.planning.operations import Output
from wgrt.planning.target import Target
from wgrt.planning.tensor import Tensor
from wgrt.spec import ceil_div

# The most items that an invocation goes through.
LONGEST_SHARE = 2**14


@dataclass(frozen=True)
class Order:
    """How values of `dtype` are sorted, and whether they and their places are wanted afterwards."""

    dtype: DType
    descending: bool
    has_values: bool
    has_places: bool

    @property
    def moves_keys(self) -> bool:
        """Otherwise passes move the values' bits, and make the keys anew."""
        return keys.is_reversible(self.dtype) or not self.has_values

    @property
    def moved_dtype(self) -> DType:
        return keys.key_dtype(self.dtype)

    @property
    def seats(self) -> int:
        """How many items an invocation keeps in registers. It merges half as many runs."""
        return 8 if self.moved_dtype == C128 else 16

    def to_moved(self, values: Formula) -> Formula:
        """What passes move for `values`."""
        bits = keys.bits_in(values)
        return keys.key_of(bits, self.dtype, self.descending) if self.moves_keys else bits

    def to_bits(self, moved: Formula) -> Formula:
        return keys.key_of(moved, self.dtype, self.descending) if self.moves_keys else moved


class Items(NamedTuple):
    """What one pass hands to the next."""

    moved: Formula
    places: Formula | None = None


class Outputs(NamedTuple):
    moved: Output | None = None
    places: Output | None = None


def new_items(builder: Builder, order: Order, count: int) -> tuple[Items, Outputs]:
    moved = builder.new([count], order.moved_dtype)
    places = builder.new([count], U32) if order.has_places else None
    return Items(moved, places), Outputs(Output.to(moved), Output.to(places) if places else None)


class Groups(NamedTuple):
    """Rows cut into groups of `span`. A pass keeps `kept` items of each, after `skipped`."""

    rows: int
    length: int
    span: int
    kept: int
    skipped: int = 0

    @staticmethod
    def of(rows: int, length: int, span: int, kept: int) -> "Groups":
        return Groups(rows, length, min(span, length), min(kept, span, length))

    @property
    def in_row(self) -> int:
        return ceil_div(self.length, self.span)

    @property
    def kept_in_row(self) -> int:
        whole, rest = divmod(self.length, self.span)
        return whole * self.kept + min(rest, self.kept)


class Pass(NamedTuple):
    shader: str
    groups: Groups
    # The items in a share, and the shares that a workgroup makes.
    chunk: int
    shares: int
    params: Mapping[str, int]
    constants: Mapping[str, int]


def threads_alone(target: Target) -> int:
    # Small workgroups spread a few long shares over a CPU's cores.
    return 16 if target.software else 64


def launch(
    builder: Builder,
    order: Order,
    step: Pass,
    items: Items,
    to: Outputs,
    first_place: int = 0,
    counters: Tensor | None = None,
) -> None:
    groups, dtype = step.groups, order.moved_dtype
    parts = ceil_div(groups.kept, step.chunk)
    shares = groups.rows * groups.in_row * parts
    inputs = {"x": items.moved, "places": items.places, "counters": counters}
    outputs = {"y": to.moved, "y_places": to.places, "y_counters": counters and Output.to(counters)}
    functions = {"is_less": keys.is_less(Argument(dtype, 0), Argument(dtype, 1))}
    if not order.moves_keys:
        functions["key_of"] = keys.key_of(Argument(dtype), order.dtype, order.descending)
    builder.launch(
        step.shader,
        grid=(ceil_div(shares, step.shares), 1, 1),
        work=8 * groups.rows * (groups.length + groups.kept_in_row),
        inputs={name: formula for name, formula in inputs.items() if formula is not None},
        outputs={name: output for name, output in outputs.items() if output is not None},
        params={
            "length": groups.length,
            "span": groups.span,
            "skipped": groups.skipped,
            "kept": groups.kept,
            "kept_in_row": groups.kept_in_row,
            "groups": groups.in_row,
            "chunk": step.chunk,
            "parts": parts,
            "shares": shares,
            "first_place": first_place,
            **step.params,
        },
        constants={
            "ARE_KEYS": order.moves_keys,
            "HAS_PLACES": order.has_places,
            "STORES_BITS": to.moved is not None,
            "STORES_PLACES": to.places is not None,
            **step.constants,
        },
        types={"T": dtype},
        functions=functions,
        # It stores single elements, and so nothing past the last.
        is_partial=True,
    )

"""Lets planners, which know only tensors, read and write arrays that are views."""

from dataclasses import dataclass

from wgrt.errors import ArgumentError
from wgrt.planning import fusion
from wgrt.planning.builder import Builder
from wgrt.planning.delivery import overwrites
from wgrt.planning.formulas import view_of
from wgrt.planning.operations import Operation, Store, place_in
from wgrt.planning.tensor import Tensor
from wgrt.planning.views import View


@dataclass(frozen=True, slots=True)
class Window:
    """What an `xp.Array` is in a plan: all of a tensor, or the elements of it in a view."""

    tensor: Tensor
    view: View | None = None

    def in_slot(self, slot: int) -> "Window":
        return Window(self.tensor.in_slot(slot), self.view)


class Staging:
    """Gives one call a copy of each view. Fusion then takes most of the copies away again."""

    def __init__(self, builder: Builder) -> None:
        self._builder, self._since = builder, builder.mark()
        self._copies: list[tuple[Tensor, Tensor, View]] = []

    def tensor(self, window: Window) -> Tensor:
        if window.view is None:
            return window.tensor
        copy = self._builder.new(window.view.shape, window.tensor.dtype)
        self._copies.append((copy, window.tensor, window.view))
        return copy

    def finish(self) -> None:
        """Fills the copies that the call reads, and stores back those that it writes."""
        operations, first = self._builder.operations, self._since[0]
        first_users: dict[int, Operation] = {}
        written = set()
        for operation in operations[first:]:
            written |= {tensor.slot for tensor in operation.writes}
            for tensor in operation.reads + operation.writes:
                first_users.setdefault(tensor.slot, operation)
        fills = []
        # Without labels, so that a fused step keeps the name of its kernel.
        for copy, tensor, view in self._copies:
            if copy.slot in first_users and not overwrites(first_users[copy.slot], copy):
                fills.append(Store(view_of(tensor, view), copy, ""))
            if copy.slot in written:
                _require_own_addresses(view)
                operations.append(Store(copy, place_in(tensor, view), ""))
        operations[first:first] = fills

    def fuse(self, results: set[int]) -> None:
        """The slots in `results` keep their contents, unless they are copies."""
        if self._copies:
            kept = results - {copy.slot for copy, _, _ in self._copies}
            fusion.fuse(self._builder, self._since, kept)

    def label_copies(self) -> None:
        """Names those that are left."""
        operations = self._builder.operations
        for index in range(self._since[0], len(operations)) if self._copies else ():
            if isinstance(store := operations[index], Store) and not store.label:
                operations[index] = Store(store.formula, store.place, "copy")


def _require_own_addresses(view: View) -> None:
    if any(axis.length > 1 and not axis.stride for axis in view.axes):
        raise ArgumentError(
            f"cannot write to all of a broadcast array of shape {view.shape}, whose elements share "
            "memory; write to the array that was broadcast, or to a .copy()"
        )

"""The object that a planner describes its work to."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypeAlias

from wgrt.dtypes import DType, as_dtype
from wgrt.errors import LimitError, OutOfMemoryError
from wgrt.plan import PADDING, Variant
from wgrt.planning.formulas import Formula
from wgrt.planning.operations import Launch, Operation, Output, Place, Store, Task, Write
from wgrt.planning.target import Target
from wgrt.planning.tensor import Tensor
from wgrt.spec import Array, as_shape, format_bytes, round_up

# How many operations and how many slots a builder had at some point.
Mark: TypeAlias = tuple[int, int]


def check_allocation(target: Target, nbytes: int) -> None:
    """Refuses at the call what could never be allocated."""
    largest = target.limits["max-buffer-size"]
    if round_up(nbytes, PADDING) > largest:
        raise LimitError(
            f"a buffer of {format_bytes(nbytes)} is past the device's max-buffer-size of "
            f"{largest:,} bytes"
        )
    if nbytes > target.memory_limit:
        raise OutOfMemoryError(
            f"a buffer of {format_bytes(nbytes)} is past the device's memory_limit of "
            f"{format_bytes(target.memory_limit)}"
        )


class Builder:
    def __init__(
        self, target: Target, avoided: frozenset[Variant] = frozenset(), is_general: bool = False
    ) -> None:
        self.target, self._avoided, self._is_general = target, avoided, is_general
        self.has_general_form = False
        self.slot_sizes: list[int] = []
        self.operations: list[Operation] = []
        # The kernel being planned, which names its launches in errors and profiles.
        self.label = ""
        # Its latest choice, which its next launches come of.
        self._variant: Variant | None = None
        # The slots of buffers that are not arguments, such as those a traced function closes over.
        self.outside: dict[Any, int] = {}
        self._outside_slots: set[int] = set()

    def begin(self, kernel: str) -> Mark:
        """Starts on the operations of one call, or on expanding one."""
        self.label, self._variant = kernel, None
        return self.mark()

    def slot(self, nbytes: int) -> int:
        self.slot_sizes.append(nbytes)
        return len(self.slot_sizes) - 1

    def put_outside(self, memory: Any, slot: int) -> None:
        self.outside[memory] = slot
        self._outside_slots.add(slot)

    def new(self, shape: Iterable[int], dtype: DType) -> Tensor:
        """A tensor with unspecified contents."""
        shape = as_shape(tuple(shape))
        nbytes = math.prod(shape) * dtype.itemsize
        check_allocation(self.target, nbytes)
        return Tensor(self.slot(nbytes), 0, shape, dtype)

    def constant(self, values: Array) -> Tensor:
        """A small table, uploaded on every run."""
        tensor = self.new(values.shape, as_dtype(values.dtype))
        self.add(Write(tensor, values.tobytes()))
        return tensor

    def add(self, operation: Operation) -> None:
        """Appends `operation`, unless it has nothing to write."""
        if any(tensor.size for tensor in operation.writes):
            self.operations.append(operation)

    def store(self, formula: Formula, place: Place) -> None:
        if place.size:
            self.operations.append(Store(formula, place, self.label))

    def fill(self, output: Output, results: Formula) -> None:
        self.store(output.of(results), output.place)

    def evaluate(self, formula: Formula, shape: Iterable[int]) -> Tensor:
        """A new tensor that holds `formula`."""
        result = self.new(shape, formula.dtype)
        self.store(formula, result)
        return result

    def task(
        self,
        expand: Callable[..., None],
        output: Output,
        inputs: Mapping[str, Formula],
        takes_head: Callable[[str, Formula], bool] = lambda name, formula: False,
        **fields: Any,
    ) -> None:
        fields |= {"takes_head": takes_head, "label": self.label}
        self.add(Task(expand=expand, output=output, inputs=inputs, **fields))

    def launch(self, shader: str, **fields: Any) -> None:
        """Only for a task's `expand`."""
        self.add(Launch(shader=shader, label=self.label, variant=self._variant, **fields))

    def choose(
        self, family: str, sizes: Sequence[int], variants: Sequence[str], tunable: bool = True
    ) -> str:
        """The tuned or forced one of `variants`, or else the first that the driver has not refused.

        All must be able to run, and one must need no shared memory. Without `tunable`, the others
        are only there in case of a refusal.
        """
        if self._avoided:
            variants = [
                name for name in variants if (family, name) not in self._avoided
            ] or variants
        offered = variants if tunable else variants[:1]
        bucket = "x".join(str(1 << max(size - 1, 0).bit_length()) for size in sizes)
        chosen = self.target.chooser(family, bucket, offered)
        self._variant = family, chosen if chosen is not None and chosen in offered else offered[0]
        return self._variant[1]

    def may_specialize(self) -> bool:
        """For a task that can also run in general shaders, which no size or parameter changes.

        Where this is false it must take those. They run while the special ones compile.
        """
        self.has_general_form = True
        return not self._is_general

    def can_write(self, tensor: Tensor, start: int, end: int) -> bool:
        """Whether it starts on a multiple of `start`, and may be written up to one of `end`."""
        is_last = tensor.offset + tensor.nbytes >= self.slot_sizes[tensor.slot]
        return tensor.offset % start == 0 and (is_last or tensor.nbytes % end == 0)

    def is_whole(self, tensor: Tensor) -> bool:
        return tensor.nbytes == self.slot_sizes[tensor.slot]

    def is_private(self, slot: int, since: Mark) -> bool:
        """Whether it was made after `since`, and no buffer is behind it."""
        return slot >= since[1] and slot not in self._outside_slots

    def is_new(self, tensor: Tensor, since: Mark) -> bool:
        """Whether it is all of a private slot."""
        return self.is_private(tensor.slot, since) and self.is_whole(tensor)

    def mark(self) -> Mark:
        return len(self.operations), len(self.slot_sizes)

"""The object that a planner describes its work to."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from wgrt.dtypes import DType, as_dtype
from wgrt.errors import LimitError, OutOfMemoryError
from wgrt.plan import PADDING, Variant
from wgrt.planning.operations import Launch, Move, Operation, Write
from wgrt.planning.target import Target
from wgrt.planning.tensor import Formula, Tensor, broadcast, nodes, quads, reads_in_step
from wgrt.spec import Array, Shape, as_shape, ceil_div, format_bytes, round_up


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
    def __init__(self, target: Target, avoided: frozenset[Variant] = frozenset()) -> None:
        self.target, self._avoided = target, avoided
        self.slot_sizes: list[int] = []
        self.operations: list[Operation] = []
        # The kernel being planned, which names its launches in errors and profiles.
        self.label = ""
        # Its latest choice, which its next launches come of.
        self._variant: Variant | None = None
        # The slots of buffers that are not arguments, such as those a traced function closes over.
        self.outside: dict[Any, int] = {}

    def begin(self, kernel: str) -> "Mark":
        """Starts on the operations of one call."""
        self.label, self._variant = kernel, None
        return self.mark()

    def slot(self, nbytes: int) -> int:
        self.slot_sizes.append(nbytes)
        return len(self.slot_sizes) - 1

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
            if isinstance(operation, Launch) and not operation.label:
                operation = replace(operation, label=self.label, variant=self._variant)
            self.operations.append(operation)

    def launch(self, shader: str, **fields: Any) -> None:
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

    def broadcast(self, tensor: Tensor, shape: Shape) -> Formula:
        """`tensor` as read by the flat indexes of `shape`, to which it must broadcast."""
        if tensor.nbytes > self.target.max_binding and 0 not in shape:
            # No window holds both ends of a long block, so such blocks are repeated by copying.
            tensor = tensor.reshape(*(1,) * (len(shape) - tensor.ndim), *tensor.shape)
            for axis, length in reversed(list(enumerate(shape))):
                block = math.prod(tensor.shape[axis + 1 :])
                is_long = block * tensor.dtype.itemsize > self.target.max_binding // 4
                if is_long and tensor.shape[axis] < length:
                    wider = (*tensor.shape[:axis], length, *tensor.shape[axis + 1 :])
                    source, tensor = tensor, self.new(wider, tensor.dtype)
                    for index in range(tensor.size // block):
                        old = source.part(index // length * block, block)
                        self.add(Move(old, tensor.part(index * block, block)))
        return broadcast(tensor, shape)

    def evaluate(self, formula: Formula, shape: Iterable[int]) -> Tensor:
        """A new tensor that holds `formula`."""
        result = self.new(shape, formula.dtype)
        self.store(formula, result)
        return result

    def store(self, formula: Formula, result: Tensor, position: int | None = None) -> None:
        if isinstance(formula, Tensor):
            at = len(self.operations) if position is None else position
            self.operations[at:at] = [Move(formula, result)] * bool(result.size)
            return
        count = quads(result.size)
        variants = ["run", "coalesced"] if self.target.software else ["coalesced", "run"]
        in_runs = self.choose("elementwise", [result.size], variants) == "run"
        threads, run = (64, 4) if in_runs else (256, 1)
        while not self.target.fits_workgroup(threads):
            threads //= 2
        while run > 1 and threads * run * 4 * 8 > self.target.max_binding // 2:
            run //= 2
        span = threads * run * 4
        self.launch(
            "elementwise",
            grid=(ceil_div(count, threads * run), 1, 1),
            work=result.size * 2 * len(nodes(formula)),
            inputs={"x": formula},
            outputs={"y": result},
            params={"quads": count},
            constants={"THREADS": threads, "RUN": run},
            reach=lambda first, stop: dict.fromkeys(
                "xy", (first[0] * span, min(stop[0] * span, result.size))
            ),
            fusable=frozenset("x"),
            elementwise=True,
        )

    def is_whole(self, tensor: Tensor) -> bool:
        return tensor.nbytes == self.slot_sizes[tensor.slot]

    def is_new(self, tensor: Tensor, since: "Mark") -> bool:
        """Whether it is all of a slot that was made after `since`, and that no buffer is behind."""
        is_outside = tensor.slot < since[1] or tensor.slot in self.outside.values()
        return not is_outside and self.is_whole(tensor)

    def mark(self) -> "Mark":
        return len(self.operations), len(self.slot_sizes)


Mark = tuple[int, int]


def runs_in_place(operation: Operation, out: Tensor) -> bool:
    """Whether `operation` reads `out`'s slot only at the very element that it then writes."""
    if not (isinstance(operation, Launch) and operation.elementwise):
        return False
    return reads_in_step(operation.inputs["x"], out)

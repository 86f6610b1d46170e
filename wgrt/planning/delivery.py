"""Gets the results of a call to where its caller wants them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TypeAlias

from wgrt.errors import ArgumentError, DTypeError, ShapeError
from wgrt.planning.builder import Builder, Mark
from wgrt.planning.operations import Claim, Operation, Store
from wgrt.planning.tensor import Tensor

Results: TypeAlias = Tensor | tuple[Tensor, ...] | None


def tensors_of(results: Results) -> list[Tensor]:
    return list(results) if isinstance(results, tuple) else [] if results is None else [results]


def deliver(builder: Builder, since: Mark, results: Results, out: Results) -> Results:
    """Puts the results of the operations after `since` in `out`, or each in new memory."""
    tensors = tensors_of(results)
    for result in tensors:
        if builder.is_new(result, since):
            _claim(builder, result, since)
    if out is None:
        tensors = _in_own_slots(builder, tensors, since)
    else:
        _check_fit(tensors, tensors_of(out))
        redirect(builder, tensors, tensors_of(out), since)
        tensors = tensors_of(out)
    return tuple(tensors) if isinstance(results, tuple) else tensors[0] if tensors else None


def redirect(
    builder: Builder, results: Sequence[Tensor], outs: Sequence[Tensor], since: Mark
) -> None:
    """Makes the results of the operations after `since` end up in `outs`.

    A result is computed where it belongs, unless that would change what an operation reads.
    """
    first, copies = since[0], []
    for result, out in zip(results, outs, strict=True):
        later = builder.operations[first:]
        is_own = (
            builder.is_new(result, since)
            and sum(other.slot == result.slot for other in results) == 1
            and all(other.slot != out.slot for other in results)
        )
        if is_own and _can_compute_into(later, result, out):

            def relocate(tensor: Tensor, old: Tensor = result, new: Tensor = out) -> Tensor:
                if tensor.slot != old.slot:
                    return tensor
                return replace(tensor, slot=new.slot, offset=new.offset + tensor.offset)

            builder.operations[first:] = [step.with_tensors(relocate, relocate) for step in later]
        elif result.region != out.region:
            # An earlier copy could overwrite it.
            is_at_risk = any(other.slot == result.slot for other in outs)
            copies.append((builder.evaluate(result, result.shape) if is_at_risk else result, out))
    for source, out in copies:
        builder.store(source, out)


def _check_fit(results: list[Tensor], outs: list[Tensor]) -> None:
    if len(outs) != len(results) or None in outs:
        raise ArgumentError(f"out must hold {len(results)} buffers, one for each result")
    for result, out in zip(results, outs, strict=True):
        if out.shape != result.shape:
            raise ShapeError(f"out has shape {out.shape}, and the result {result.shape}")
        if out.dtype != result.dtype:
            raise DTypeError(f"out has dtype {out.dtype}, and the result {result.dtype}")


def _in_own_slots(builder: Builder, results: list[Tensor], since: Mark) -> list[Tensor]:
    owned: dict[int, Tensor] = {}
    for result in results:
        if result.slot in owned or not builder.is_new(result, since):
            result = builder.evaluate(result, result.shape)
        owned[result.slot] = result
    return list(owned.values())


def _claim(builder: Builder, result: Tensor, since: Mark) -> None:
    """Says that the operations after `since` write all of `result`, if only piece by piece."""
    for index, operation in enumerate(builder.operations[since[0] :], since[0]):
        if any(tensor.slot == result.slot for tensor in operation.writes):
            is_whole = any(tensor.region == result.region for tensor in operation.writes)
            if not is_whole or any(tensor.slot == result.slot for tensor in operation.reads):
                builder.operations.insert(index, Claim(result))
            return


def _can_compute_into(operations: Sequence[Operation], result: Tensor, out: Tensor) -> bool:
    writers = [
        index
        for index, operation in enumerate(operations)
        if any(tensor.slot == result.slot for tensor in operation.writes)
    ]
    if not writers:
        return False
    for index, operation in enumerate(operations[writers[0] :], writers[0]):
        if any(tensor.slot == out.slot for tensor in operation.writes):
            return False
        reads_out = any(tensor.slot == out.slot for tensor in operation.reads)
        writes_result = index == writers[0] and operation.writes[0].region == result.region
        if reads_out and not (writes_result and _would_run_in_place(operation, out)):
            return False
    return True


def _would_run_in_place(operation: Operation, out: Tensor) -> bool:
    if not (isinstance(operation, Store) and isinstance(operation.place, Tensor)):
        return False
    return replace(operation, place=out.reinterpret(operation.place.dtype)).runs_in_place

"""Gets the results of a call to where its caller wants them."""

from collections import Counter, defaultdict
from collections.abc import Sequence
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
    new = {result.slot: result for result in tensors if builder.is_new(result, since)}
    _claim(builder, new, since)
    if out is None:
        if len(new) < len(tensors):
            tensors = _in_own_slots(builder, tensors, since)
    else:
        _check_fit(tensors, tensors_of(out))
        _redirect(builder, tensors, tensors_of(out), since)
        tensors = tensors_of(out)
    return tuple(tensors) if isinstance(results, tuple) else tensors[0] if tensors else None


def _redirect(
    builder: Builder, results: Sequence[Tensor], outs: Sequence[Tensor], since: Mark
) -> None:
    """Makes the results of the operations after `since` end up in `outs`.

    A result is computed where it belongs, unless that would change what an operation reads.
    """
    operations, copies = builder.operations, []
    users: defaultdict[int, list[int]] = defaultdict(list)
    first_writers: dict[int, int] = {}
    for index in range(since[0], len(operations)):
        writes = operations[index].writes
        for slot in {tensor.slot for tensor in operations[index].reads + writes}:
            users[slot].append(index)
        for tensor in writes:
            first_writers.setdefault(tensor.slot, index)
    last_users = {slot: indexes[-1] for slot, indexes in users.items()}
    counts, out_slots = Counter([result.slot for result in results]), {out.slot for out in outs}
    for result, out in zip(results, outs, strict=True):
        is_own = builder.is_new(result, since) and counts[result.slot] == 1 and not counts[out.slot]
        first, last = first_writers.get(result.slot, -1), last_users.get(out.slot, -1)
        if is_own and (
            last < first or (last == first >= 0 and _can_update(operations[first], result, out))
        ):

            def move(tensor: Tensor, old: Tensor = result, new: Tensor = out) -> Tensor:
                return tensor.in_slot(new.slot, new.offset) if tensor.slot == old.slot else tensor

            for index in users[result.slot]:
                operations[index] = operations[index].with_tensors(move, move)
            last_users[out.slot] = last_users[result.slot]
        elif result.region != out.region:
            # An earlier copy could overwrite it.
            is_at_risk = result.slot in out_slots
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


def _claim(builder: Builder, results: dict[int, Tensor], since: Mark) -> None:
    """Says that the operations after `since` write all of `results`, if only piece by piece."""
    unwritten, operations = dict(results), list[Operation]()
    for operation in builder.operations[since[0] :]:
        for tensor in operation.writes:
            if (result := unwritten.pop(tensor.slot, None)) and not overwrites(operation, result):
                operations.append(Claim(result))
        operations.append(operation)
    builder.operations[since[0] :] = operations


def overwrites(operation: Operation, whole: Tensor) -> bool:
    """Whether it writes all of that slot, and reads none of it."""
    for tensor in operation.reads:
        if tensor.slot == whole.slot:
            return False
    return any(t.slot == whole.slot and t.nbytes == whole.nbytes for t in operation.writes)


def _can_update(operation: Operation, result: Tensor, out: Tensor) -> bool:
    """Whether `operation`, which writes `result` and uses `out`, could run in place on `out`."""
    if not (isinstance(operation, Store) and isinstance(place := operation.place, Tensor)):
        return False
    in_place = Store(operation.formula, out.reinterpret(place.dtype), operation.label)
    return place.region == result.region and in_place.runs_in_place

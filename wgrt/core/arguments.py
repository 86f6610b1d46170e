"""Takes a call's arguments apart: the buffers, and a key for all that its plan depends on."""

import dataclasses
import numbers
import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any, SupportsIndex, TypeAlias, cast

import numpy as np

from wgrt.core import pictures
from wgrt.core.buffer import Buffer, warn_if_slice_copy
from wgrt.core.creation import upload_array
from wgrt.core.handles import Handle, Viewed, allocation_of, parts_of, strided_view_of
from wgrt.core.upward import upward
from wgrt.errors import ArgumentError
from wgrt.planning.tensor import Tensor
from wgrt.planning.windows import Window
from wgrt.runtime.channel import Channel
from wgrt.runtime.engine import Engine, mixed_devices
from wgrt.runtime.layout import Layout
from wgrt.scheduler.command import Command
from wgrt.scheduler.job import Allocation
from wgrt.spec import Array

Out: TypeAlias = Handle | tuple[Handle, ...] | None
# Arguments that need no uploading or converting, and hold no buffer inside them.
PLAIN_TYPES = frozenset({Buffer, int, float, bool, str, type(None)})
# What handles are in a plan.
PLANNED = (Tensor, Window)
# They divide a key into parts, and equal no argument.
_PARAMS, _OUT, _OUTS = object(), object(), object()


class Arguments:
    """Those of one call, once its arrays are buffers. Calls with equal `key`s share a plan."""

    __slots__ = ("allocations", "buffers", "engine", "given", "key")

    def __init__(
        self, name: str, engine: Engine, inputs: Sequence[Any], params: dict[str, Any], out: Out
    ) -> None:
        # Every submit comes through here, and loops cost less than comprehensions.
        key: list[Any] = [engine.target]
        buffers: list[Handle] = []
        for value in inputs:
            if isinstance(value, Handle):
                buffers.append(value)
            else:
                # The count of buffers so far tells `f(x, 2)` from `f(2, x)`.
                key += len(buffers), key_of(value, buffers)
        if params:
            key.append(_PARAMS)
            for keyword, value in params.items():
                key += keyword, key_of(value, buffers)
        if isinstance(out, Handle):
            key.append(_OUT)
            buffers.append(out)
        elif out is not None:
            key += _OUTS, key_of(out, buffers)

        slots: dict[Allocation, int] = {}
        for buffer in buffers:
            home, allocation, layout = parts_of(buffer)
            if home is not engine:
                raise mixed_devices(name, engine, home)
            key.append((layout, strided_view_of(buffer)) if isinstance(buffer, Viewed) else layout)
            if allocation in slots:
                key.append(slots[allocation])
            else:
                slots[allocation] = len(slots)

        self.engine = engine
        self.given = inputs, params, out
        self.buffers = buffers
        # Each once, in the order of the plan's slots.
        self.allocations = [*slots]
        self.key = tuple(key)


def is_plain(value: Any) -> bool:
    return type(value) in PLAIN_TYPES or isinstance(value, Viewed)


def in_plan(handle: Handle, tensor: Tensor) -> Tensor | Window:
    """What stands for `handle` in a plan, given the tensor of its layout."""
    return Window(tensor, strided_view_of(handle)) if isinstance(handle, Viewed) else tensor


def like_the_others(given: Any, made: Any) -> Any:
    """`made` is `given` with some values as new buffers. Beside an array, those become arrays."""
    if next(find_all(given, Viewed), None) is None:
        return made
    own = set(find_all(given, Buffer))
    return replace_all(made, Buffer, lambda b: b if b in own else upward.array_class(*parts_of(b)))


class Constant:
    """An array that never changes, and so is uploaded once per device for as long as it lives."""

    def __init__(self, values: Array) -> None:
        self.values = values


def replace_all(value: Any, kind: Any, change: Callable[[Any], Any]) -> Any:
    """`value` with `change` applied to each `kind` in it, inside tuples, lists and dicts too.

    What holds no `kind` stays the same object.
    """
    if isinstance(value, kind):
        return change(value)
    if not isinstance(value, tuple | list | dict):
        return value
    old = value.values() if isinstance(value, dict) else value
    new = [replace_all(item, kind, change) for item in old]
    if all(map(operator.is_, old, new)):
        return value
    if isinstance(value, dict):
        return dict(zip(value, new, strict=True))
    return new if isinstance(value, list) else getattr(value, "_make", tuple)(new)


def find_all(value: Any, kind: Any) -> Iterator[Any]:
    """Each `kind` in `value`, in the order of `replace_all`."""
    if isinstance(value, kind):
        yield value
    elif isinstance(value, tuple | list):
        for item in value:
            yield from find_all(item, kind)
    elif isinstance(value, dict):
        for item in value.values():
            yield from find_all(item, kind)


def arrange_like(form: Any, items: Iterator[Any]) -> Any:
    """The tuples, lists and dicts of `form`, all new, with `items` in place of what they hold."""
    if isinstance(form, dict):
        return {key: arrange_like(each, items) for key, each in form.items()}
    if not isinstance(form, (tuple, list)):
        return None if form is None else next(items)
    new = [arrange_like(each, items) for each in form]
    return new if isinstance(form, list) else getattr(form, "_make", tuple)(new)


def upload_arrays(value: Any, engine: Engine, channel: Channel) -> Any:
    """`value` with its arrays, pictures and tables as buffers."""

    def upload(data: Any) -> Buffer:
        if not isinstance(data, Constant):
            samples = pictures.samples_of(data) if pictures.is_pillow_image(data) else data
            return upload_array(engine, channel, samples)
        allocation, values = engine.tables.get(data), data.values
        if allocation is None or allocation.spoiled:
            allocation = allocation_of(upload_array(engine, engine.service_channel, values))
            engine.tables[data] = allocation
        return Buffer(engine, allocation, Layout(values.shape, values.dtype, 0, values.nbytes))

    return replace_all(value, (np.ndarray, Constant, *pictures.types()), upload)


def check_out(name: str, out: Any) -> None:
    """Refuses what cannot be written to, and warns where the write would be lost."""
    for each in out if isinstance(out, tuple) else (out,):
        if type(each) is Buffer:
            warn_if_slice_copy(each)
        elif not (each is None or isinstance(each, Viewed)):
            raise ArgumentError(
                f"{name}: out must be a buffer or a tuple of them, not {type(out).__name__}"
            )


def key_of(value: Any, buffers: list[Handle]) -> Any:
    """A hashable that is equal only for values that plan alike, given buffers that do.

    The buffers in `value` are appended to `buffers`, and only their places count.
    """
    kind = type(value)
    if kind is Buffer:
        buffers.append(value)
        return kind
    if kind is int or kind is str or value is None:
        return value
    # 1, 1.0 and True are equal, as are 0.0 and -0.0, and NaN equals nothing.
    if kind is float:
        return kind, value.hex()
    if kind is bool:
        return kind, value
    if isinstance(value, Viewed):
        buffers.append(value)
        return Viewed, strided_view_of(value)
    if isinstance(value, tuple | list):
        return kind, *[key_of(item, buffers) for item in value]
    if isinstance(value, dict):
        return kind, *[(name, key_of(item, buffers)) for name, item in value.items()]
    if isinstance(value, np.ndarray | np.generic):
        return kind, value.dtype, value.shape, value.tobytes()
    if kind is slice:
        bounds = value.start, value.stop, value.step
        return kind, *[key_of(_as_bound(each), buffers) for each in bounds]
    if isinstance(value, Command):
        raise ArgumentError("a command is not a buffer; pass its .output, or await it first")
    try:
        hash(value)
    except TypeError:
        raise ArgumentError(
            f"an argument must be a buffer, an array or hashable, and {kind.__name__} is not; "
            "wgrt.array() converts other arrays"
        ) from None
    return kind, value, _numbers_in(value)


def _as_bound(value: Any) -> Any:
    """Planners take a slice's bound by its value, so that of an array belongs in the key."""
    return operator.index(cast(SupportsIndex, value)) if isinstance(value, Viewed) else value


def _numbers_in(value: Any) -> Any:
    """Tells apart equal objects that hold different numbers, such as 2 and 2.0, or 0.0 and -0.0."""
    if isinstance(value, numbers.Number | np.bool_):
        return type(value), value if isinstance(value, int) else repr(value)
    compare: object = type(value).__eq__
    if compare is object.__eq__ or isinstance(value, str | bytes):
        return None
    if isinstance(value, tuple | frozenset):
        return (tuple if isinstance(value, tuple) else frozenset)(map(_numbers_in, value))
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        # Only what is hashed, since all else may change, be large or hold a cycle.
        hashed = (f for f in dataclasses.fields(value) if f.compare and f.hash is not False)
        return tuple(_numbers_in(getattr(value, field.name, None)) for field in hashed)
    # Nothing says what another class compares, so only the kinds of its own numbers count.
    state: Any = object.__getstate__(value)
    attributes = state if isinstance(state, tuple) else [state]
    items = (item for each in attributes if each for item in each.values())
    return tuple(type(item) for item in items if isinstance(item, numbers.Number | np.bool_))

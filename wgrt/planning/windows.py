"""Turns a launch into dispatches: one, or several if a tensor is past the binding limit."""

from collections.abc import Iterator

from wgrt.dtypes import DType
from wgrt.errors import LimitError
from wgrt.language.snippets import LOOPS_FOLLOW_DATA
from wgrt.plan import Dispatch, Grid, Loops, Region, Shader
from wgrt.planning.operations import Launch
from wgrt.planning.prelude import Prelude
from wgrt.planning.target import Target
from wgrt.planning.tensor import Broadcast, Tensor, leaves
from wgrt.spec import format_bytes, round_up

_Windows = dict[tuple[Region, DType], Region]


def padded(tensor: Tensor) -> Region:
    nbytes = round_up(max(tensor.nbytes, 1), 4 * tensor.dtype.itemsize)
    return Region(tensor.slot, tensor.offset, tensor.offset + nbytes)


def dispatches(launch: Launch, target: Target) -> Iterator[Dispatch]:
    prelude = Prelude(launch, target)
    tensors = [access.tensor for access in prelude.accesses]
    if len(tensors) > target.max_bindings:
        raise LimitError(
            f"needs {len(tensors)} storage bindings, and the device's "
            f"max-storage-buffers-per-shader-stage is {target.max_bindings}"
        )
    whole = tuple(map(padded, tensors))
    if all(region.nbytes <= target.max_binding for region in whole):
        shader = prelude.shader(windowed=False)
        yield _dispatch(launch, shader, whole, prelude.uniform([]), (0, 0, 0), launch.grid)
        return
    shader = prelude.shader(windowed=True)
    for first, stop, windows in _boxes(launch, target, (0, 0, 0), launch.grid):
        regions = tuple(windows[tensor.region, tensor.dtype] for tensor in tensors)
        bases = [
            (region.start - tensor.offset) // (4 * tensor.dtype.itemsize)
            for region, tensor in zip(regions, tensors, strict=True)
        ]
        grid = (stop[0] - first[0], stop[1] - first[1], stop[2] - first[2])
        yield _dispatch(launch, shader, regions, prelude.uniform(bases), first, grid)


def _dispatch(
    launch: Launch,
    shader: Shader,
    regions: tuple[Region, ...],
    uniform: bytes,
    first: Grid,
    grid: Grid,
) -> Dispatch:
    work, loops = launch.work * _volume(grid) / _volume(launch.grid), None
    if not shader.trusted:
        threads = launch.constants.get("THREADS", 64)
        loops = Loops((grid, work), LOOPS_FOLLOW_DATA in shader.source, threads)
    return Dispatch(
        shader, regions, (uniform,), grid, first, work, launch.label, loops, launch.variant
    )


def _volume(grid: Grid) -> int:
    return grid[0] * grid[1] * grid[2]


def _boxes(
    launch: Launch, target: Target, first: Grid, stop: Grid
) -> Iterator[tuple[Grid, Grid, _Windows]]:
    """Halves the box of workgroups until all that each part touches can be bound."""
    windows = _windows(launch, target, first, stop)
    if not _excess(windows, target):
        yield first, stop, windows
        return
    cuts = []
    for axis in (2, 1, 0):
        if stop[axis] - first[axis] > 1:
            middle = (first[axis] + stop[axis]) // 2
            halves = (first, _with(stop, axis, middle)), (_with(first, axis, middle), stop)
            cuts.append((_excess(_windows(launch, target, *halves[0]), target), halves))
    if not cuts:
        largest = max(window.nbytes for window in windows.values())
        raise LimitError(
            f"one workgroup spans {format_bytes(largest)}, and the device's "
            f"max-storage-buffer-binding-size is {target.max_binding:,} bytes"
        )
    for half in min(cuts, key=lambda cut: cut[0])[1]:
        yield from _boxes(launch, target, *half)


def _with(grid: Grid, axis: int, value: int) -> Grid:
    x, y, z = (value if index == axis else old for index, old in enumerate(grid))
    return x, y, z


def _excess(windows: _Windows, target: Target) -> int:
    return sum(max(window.nbytes - target.max_binding, 0) for window in windows.values())


def _windows(launch: Launch, target: Target, first: Grid, stop: Grid) -> _Windows:
    reach = launch.reach(first, stop) if launch.reach else {}
    windows: _Windows = {}
    for group in (launch.inputs, launch.outputs, launch.updates, launch.tails):
        for name, formula in group.items():
            for leaf in leaves(formula):
                tensor = leaf.tensor if isinstance(leaf, Broadcast) else leaf
                window = padded(tensor)
                if name in reach and window.nbytes > target.max_binding:
                    span = leaf.span(*reach[name]) if isinstance(leaf, Broadcast) else reach[name]
                    window = _window(tensor, *span, target.alignment)
                other = windows.get((tensor.region, tensor.dtype), window)
                windows[tensor.region, tensor.dtype] = Region(
                    window.slot, min(window.start, other.start), max(window.stop, other.stop)
                )
    return windows


def _window(tensor: Tensor, first: int, stop: int, alignment: int) -> Region:
    itemsize = tensor.dtype.itemsize
    first = min(max(first, 0), tensor.size - 1)
    stop = max(min(stop, tensor.size), first + 1)
    start = first * itemsize // alignment * alignment
    return Region(tensor.slot, tensor.offset + start, tensor.offset + round_up(stop, 4) * itemsize)

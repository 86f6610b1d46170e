"""Views against NumPy, with no GPU: an array of addresses goes through the same steps."""

import numpy as np
import pytest

from wgrt.dtypes import F32
from wgrt.planning.formulas import Strided, view_of
from wgrt.planning.tensor import Tensor
from wgrt.planning.views import View

PADDING = -1


def addresses(view):
    result, inside = np.full(view.shape, view.offset), np.ones(view.shape, bool)
    for positions, axis in zip(np.indices(view.shape), view.axes, strict=True):
        result += positions * axis.stride
        inside &= (axis.inside.start <= positions) & (positions < axis.inside.stop)
    return np.where(inside, result, PADDING).ravel()


def follow(views):
    result = np.arange(views[0].size)
    for view in views:
        result = np.where(result == PADDING, PADDING, addresses(view)[result])
    return result


def random_shape(random, size):
    shape = []
    for _ in range(random.integers(3)):
        shape.append(int(random.choice([n for n in range(1, size + 1) if size % n == 0])))
        size //= shape[-1]
    return tuple(random.permutation([*shape, size]).tolist())


def random_step(random, values):
    """A view of `values`, flat or reshaped, and what NumPy makes of them with it."""
    if random.random() < 0.4:
        values = values.reshape(random_shape(random, values.size))
    view, kind = View.of(values.shape), random.integers(4)
    if kind == 0:
        order = random.permutation(values.ndim).tolist()
        return view.transpose(order), values.transpose(order)
    if kind == 1:
        shape = (2, *(3 if length == 1 else length for length in values.shape))
        return view.broadcast(shape), np.broadcast_to(values, shape)
    if kind == 2:
        widths = random.integers(0, 3, (values.ndim, 2)).tolist()
        box = [range(-a, n + b) for n, (a, b) in zip(values.shape, widths, strict=True)]
        return view.select(box), np.pad(values, widths, constant_values=PADDING)
    steps = random.choice([1, 1, 2, 3, -1, -2], values.ndim).tolist()
    index = [
        slice(int(random.integers(n)), None, s) for n, s in zip(values.shape, steps, strict=True)
    ]
    box = [range(n)[own] for n, own in zip(values.shape, index, strict=True)]
    return view.select(box), values[tuple(index)]


@pytest.mark.parametrize("seed", range(8))
def test_a_chain_of_views_reads_what_numpy_does(seed):
    random = np.random.default_rng(seed)
    for _ in range(150):
        values = np.arange(120).reshape(random_shape(random, 120))
        leaf = Tensor(0, 0, values.shape, F32)
        for _ in range(4):
            view, values = random_step(random, values)
            assert (addresses(view.simplify()) == addresses(view)).all()
            leaf, expected = view_of(leaf, view), values.ravel()
            if isinstance(leaf, Tensor):
                assert (leaf.offset // 4 + np.arange(leaf.size) == expected).all()
                continue
            own = follow(leaf.views)
            assert (np.where(own == PADDING, own, own + leaf.tensor.offset // 4) == expected).all()
            assert all(int(address) in leaf.span for address in np.unique(own[own != PADDING]))
            if values.size > 2000:
                break


def test_views_without_a_reshape_between_them_become_one():
    leaf, view = Tensor(0, 0, (6, 8, 10), F32), View.of((6, 8, 10))
    for step in (
        lambda view: view.select([range(1, 6), range(7, -1, -2), range(-2, 12)]),
        lambda view: view.transpose([2, 0, 1]),
        lambda view: view.select([range(1, 14, 3), range(5), range(1, 3)]),
        lambda view: view.broadcast((3, *view.shape)),
    ):
        view = step(View.of(view.shape))
        leaf = view_of(leaf, view)
        assert isinstance(leaf, Strided) and len(leaf.views) == 1


def test_a_transpose_undoes_itself():
    x = Tensor(0, 0, (35,), F32)
    there, back = (View.of(shape).transpose([1, 0]) for shape in ((5, 7), (7, 5)))
    assert view_of(view_of(x, there), back) == x


def test_only_aligned_runs_are_counted_in_units():
    rows = View.of((5, 12))
    assert addresses(rows.select([range(1, 3), range(3, 9)]).in_units(3)).tolist() == [5, 6, 9, 10]
    for columns in (range(1, 7), range(3, 8), range(0, 12, 2)):
        assert rows.select([range(1, 3), columns]).in_units(3) is None

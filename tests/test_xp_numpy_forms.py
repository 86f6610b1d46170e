"""Ways to call the standard's functions that only NumPy defines, and that libraries use."""

import numpy as np
import pytest

import wgrt
from wgrt import xp

pytestmark = pytest.mark.one_driver
VALUES = np.array([[0, 3, 0, 1], [4, 0, 9, 2], [1, 1, 0, 0]], np.float32)


def test_where_with_only_a_condition_gives_indices():
    rows, columns = xp.where(xp.asarray(VALUES))
    assert [rows.tolist(), columns.tolist()] == [each.tolist() for each in np.where(VALUES)]


def test_where_with_only_a_condition_cannot_be_traced():
    with pytest.raises(wgrt.CaptureError, match=r"^where: .*cannot be used in a traced"):
        wgrt.pipeline(lambda x: xp.where(x))(xp.asarray(VALUES))


def test_where_refuses_one_choice_and_a_condition_alone_without_axes():
    with pytest.raises(TypeError, match="where: give both of x1 and x2, or neither"):
        xp.where(xp.asarray(VALUES), 0)
    with pytest.raises(ValueError, match=r"^where: x has shape \(\), and needs an axis"):
        xp.where(3)


@pytest.mark.parametrize("arguments", [(2,), (2, 0)])
def test_diff_takes_its_order_and_axis_by_position(arguments):
    assert xp.diff(VALUES, *arguments).tolist() == np.diff(VALUES, *arguments).tolist()

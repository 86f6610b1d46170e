"""`Lut` as a value: what it accepts, and that it never changes."""

import pickle
import weakref

import numpy as np
import pytest

from wgrt.errors import ArgumentError, DTypeError, LimitError, ShapeError
from wgrt.lut import Lut

RAMP = [[0, 0, 0], [1, 1, 1]]


def test_the_table_is_copied_as_float32():
    table = np.random.default_rng(0).random((3, 3, 3, 3), np.float32).transpose(2, 1, 0, 3)
    lut, expected = Lut(table), table.copy()
    table[:] = 0
    np.testing.assert_array_equal(lut.cube, expected, strict=True)
    assert lut.cube.flags.c_contiguous and lut.curve is None
    assert Lut(RAMP).curve.dtype == np.float32 and Lut(RAMP).cube is None


@pytest.mark.parametrize("copy", [lambda lut: lut, lambda lut: pickle.loads(pickle.dumps(lut))])
def test_a_lut_cannot_be_changed_even_after_pickling(copy):
    lut = copy(Lut(RAMP, domain=(-1, 2), title="ramp"))
    assert (lut.curve.tolist(), lut.title) == (RAMP, "ramp")
    assert lut.curve_domain == ((-1, -1, -1), (2, 2, 2))
    with pytest.raises(ValueError, match="WRITEABLE"):
        lut.curve.flags.writeable = True
    with pytest.raises(AttributeError):
        lut.title = "other"


def test_a_lut_is_a_weak_key_that_equals_only_itself():
    first, second = Lut(RAMP), Lut(RAMP)
    cache = weakref.WeakKeyDictionary({first: 1, second: 2})
    assert len(cache) == 2
    del first
    assert list(cache.values()) == [2]


def test_repr_gives_the_title_and_the_size():
    assert repr(Lut(np.zeros((2, 2, 2, 3)), title="Night")) == "<Lut 'Night' cube=2x2x2>"


@pytest.mark.parametrize(
    ("table", "error", "message"),
    [
        ("look.cube", ArgumentError, r"use Lut.load\('look.cube'\)"),
        (None, DTypeError, "real numbers"),
        (np.zeros((2, 3), np.uint8), DTypeError, "divide .* by 255"),
        ([[0, 0, 0], [1, 1]], ShapeError, "not a regular array"),
        (1.0, ShapeError, r"not \(\)"),
        (np.zeros((1, 3)), ShapeError, "2 or more"),
        (np.zeros((2, 3, 2, 3)), ShapeError, r"not \(2, 3, 2, 3\)"),
        ([[0, 0, 0], [1, np.nan, 1]], ArgumentError, r"table\[1, 1\] is nan"),
        ([[0, 0, 1e40], [1, 1, 1]], ArgumentError, r"table\[0, 2\] is 1e\+40"),
        (np.broadcast_to(0.0, (257, 257, 257, 3)), LimitError, "256"),
        (np.broadcast_to(0.0, (65_537, 3)), LimitError, "65,536"),
    ],
)
def test_a_bad_table_is_refused(table, error, message):
    with pytest.raises(error, match=message):
        Lut(table)


@pytest.mark.parametrize("domain", [1, (1, 1), (0, np.inf), (0, np.nan), ((0, 0), (1, 1)), "ab"])
def test_a_bad_domain_is_refused(domain):
    with pytest.raises(ArgumentError, match="domain must be"):
        Lut(RAMP, domain=domain)

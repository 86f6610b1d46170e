"""The short cut for `x[i] = y[j]`."""

import numpy as np
import pytest
from support import held

import wgrt
from wgrt import xp
from wgrt.xp.methods import subscripts

pytestmark = pytest.mark.one_driver


def test_a_loop_over_a_diagonal_is_not_planned(monkeypatch):
    matrix, values = xp.zeros((5, 5)), xp.asarray(np.arange(1, 6, dtype=np.float32))
    monkeypatch.setattr(subscripts, "setitem", None)
    for index in range(5):
        matrix[index, index] = values[index]
    assert matrix.tolist() == np.diag(np.arange(1, 6)).tolist()


@pytest.mark.parametrize("is_traced", [False, True])
def test_it_and_the_long_way_agree_with_numpy(is_traced):
    def assign(x, y, signed):
        x[0:4] = y[8:12]
        x[5:9] = y[4:8]
        x[12:16] = y[1:5]
        x[16:19] = y[0:3]
        x[20:24] = y[0:8:2]
        x[24:32:2] = y[0:4]
        x[32:36] = y[4:5]
        x[36:40] = signed[0:1]
        x[40:44] = x[0:4]
        x[44:44] = y[0:0]

    expected = np.zeros(48, np.uint8), np.arange(1, 13, dtype=np.uint8), np.int32([-1])
    arrays = list(map(xp.asarray, expected))
    assign(*expected)
    (wgrt.pipeline(assign) if is_traced else assign)(*arrays)
    assert arrays[0].tolist() == expected[0].tolist()


def test_a_cancelled_one_spoils_only_its_own_elements():
    x, y, stream = xp.asarray([1, 2, 3]), xp.asarray([7, 8]), wgrt.Stream()
    with stream.use(), held():
        x[1] = y[1]
        assert stream.cancel() == 1
    with pytest.raises(wgrt.Error, match="setitem was cancelled"):
        x[1].item()
    assert x[2].item() == 3
    x[1] = y[0]
    assert x.tolist() == [1, 7, 3]


def test_a_capture_records_it():
    x, y = xp.asarray([1, 2]), xp.asarray([7, 8])
    with wgrt.Stream() as stream, stream.capture() as pipeline:
        x[0] = y[1]
    assert x.tolist() == [1, 2]
    pipeline()
    assert x.tolist() == [8, 2]

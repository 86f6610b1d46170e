"""`xp.random`: published vectors, distributions, and drawing anew in pipelines."""

import copy
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy import stats
from support import held

import wgrt
from wgrt import xp
from wgrt.checks.random import drawn, philox
from wgrt.ops import random as kernels

pytestmark = pytest.mark.one_driver

# The known answers of Random123, by D. E. Shaw Research: a counter, a key, and the block.
VECTORS = [
    ("0 0 0 0", "0 0", "6627e8d5 e169c58d bc57ac4c 9b00dbd8"),
    ("ffffffff " * 4, "ffffffff " * 2, "408f276d 41c83b0e a20bc7c6 6d5451fd"),
    (
        "243f6a88 85a308d3 13198a2e 03707344",
        "a4093822 299f31d0",
        "d16cfe09 94fdcceb 5001e420 24126ea1",
    ),
]


@pytest.mark.parametrize("vector", VECTORS)
def test_the_generator_gives_the_published_blocks(vector, each_device):
    counter, key, block = ([int(word, 16) for word in words.split()] for words in vector)
    assert philox(counter, key).tolist() == block
    state = np.array(counter + key, np.uint32)
    # A draw counts itself first.
    state[2:4].view(np.uint64)[:] -= 1
    bits = kernels.random_bits(state, 2)
    assert bits.numpy().view(np.uint32).tolist() == block


def test_a_seed_keeps_its_numbers(each_device):
    state = np.zeros(6, np.uint32)
    state[[4, 5, 1]] = np.random.SeedSequence(7).generate_state(3)
    rng = xp.random.default_rng(7)
    # A range of more than 2**32 values takes two draws.
    for number in (1, 3):
        bits = rng.integers(2**64, size=9001, dtype=xp.uint64)
        assert (bits.numpy() == drawn(state, 9001, np.uint64, number)).all()


@pytest.mark.parametrize("dtype", [xp.float32, xp.float64], ids=str)
def test_floats_follow_their_distributions(dtype):
    rng = xp.random.default_rng(1)
    for values, distribution in [
        (rng.random(200_000, dtype), stats.uniform()),
        (rng.uniform(-2, 3, 200_000, dtype=dtype), stats.uniform(-2, 5)),
        (rng.normal(1, 2, 200_000, dtype=dtype), stats.norm(1, 2)),
        (rng.standard_normal(200_000, dtype), stats.norm()),
    ]:
        values = values.numpy()
        assert values.dtype == dtype and stats.kstest(values, distribution.cdf).pvalue > 0.001
        assert abs(np.corrcoef(values[1:], values[:-1])[0, 1]) < 0.01


def test_rounding_never_reaches_the_upper_bound():
    rng = xp.random.default_rng(2)
    assert set(rng.uniform(1, 1 + 2**-22, 999).tolist()) == {1, 1 + 2**-23}
    assert rng.random(99_999, xp.float16).numpy().max() == 1 - 2**-11


def test_integers_and_permutations_are_even():
    rng = xp.random.default_rng(3)
    counts = np.bincount(rng.integers(1, 6, 60_000, endpoint=True).numpy())
    assert len(counts) == 7 and not counts[0] and stats.chisquare(counts[1:]).pvalue > 0.001
    orders = xp.stack([rng.permutation(3) for _ in range(300)]).numpy()
    kinds, counts = np.unique(orders, axis=0, return_counts=True)
    assert (np.sort(kinds) == [0, 1, 2]).all() and len(kinds) == 6
    assert stats.chisquare(counts).pvalue > 0.001


def test_a_permutation_moves_whole_slices():
    x = np.arange(60).reshape(3, 20)
    shuffled = xp.random.default_rng(4).permutation(x, axis=-1).numpy()
    assert (shuffled != x).any() and (shuffled[:, np.argsort(shuffled[0])] == x).all()


def test_parameters_broadcast():
    rng = xp.random.default_rng(5)
    assert rng.random().shape == () and rng.normal(size=(2, 0)).shape == (2, 0)
    assert rng.normal([[1], [2]], xp.zeros(3)).tolist() == [[1] * 3, [2] * 3]
    assert (rng.uniform([0, 10], [1, 11], (50, 2)).numpy() // 1 == [0, 10]).all()


def test_lists_keep_their_digits_in_float64():
    rng = xp.random.default_rng(5)
    assert rng.normal([0.1], 0, dtype=xp.float64).tolist() == [0.1]
    assert rng.uniform([xp.zeros(()), 0.1], [0, 0.1], dtype=xp.float64).tolist() == [0, 0.1]


@pytest.mark.parametrize("place", [np.asarray, xp.asarray])
def test_integers_take_arrays_of_bounds(place):
    rng = xp.random.default_rng(5)
    values = rng.integers(place([-2, 2**62]), place([1, 2**62 + 2]), np.array([99, 2])).numpy()
    assert [set(column) for column in values.T] == [{-2, -1, 0}, {2**62, 2**62 + 1}]
    values = rng.integers(place([254, 255]), 256, (99, 2), xp.uint8).numpy()
    assert [set(column) for column in values.T] == [{254, 255}, {255}]
    assert set(rng.integers(2**63 - 2, place([2**63] * 99)).tolist()) == {2**63 - 2, 2**63 - 1}


def test_an_empty_range_that_cannot_be_refused_gives_its_start():
    rng = xp.random.default_rng(5)
    assert rng.integers(3, xp.asarray([4, 3, -9])).tolist() == [3, 3, 3]
    assert rng.integers(0, size=0).tolist() == []


def test_new_numbers_need_no_new_plan(monkeypatch):
    def draw(n):
        return rng.normal(n, 0), rng.uniform(n, n + 1) // 1, rng.integers(n, n + 2) // 2 * 2

    rng = xp.random.default_rng(5)
    draw(2)
    monkeypatch.setattr("wgrt.ops.random.draw", None)
    assert [each.item() for each in draw(8)] == [8, 8, 8]


def test_a_draw_that_is_cancelled_or_fails_leaves_the_generator_as_it_was():
    def draw(x):
        return x + rng.random(2)

    with wgrt.Stream().use() as stream, held():
        rng = xp.random.default_rng(7)
        cancelled = rng.random(2)
        assert stream.cancel() == 1
    for lost in (cancelled, wgrt.pipeline(draw)(cancelled)):
        with pytest.raises(wgrt.CommandCancelledError):
            lost.numpy()
    assert rng.random(2).tolist() == xp.random.default_rng(7).random(2).tolist()


def test_threads_and_streams_share_out_the_draws():
    def draw(rng):
        with wgrt.Stream():
            return [rng.random(2) for _ in range(20)]

    rng, alone = xp.random.default_rng(8), xp.random.default_rng(8)
    with ThreadPoolExecutor(3) as pool:
        shared = [each.tolist() for draws in pool.map(draw, [rng] * 3) for each in draws]
    assert sorted(shared) == sorted(alone.random(2).tolist() for _ in range(60))


def test_a_generator_stays_on_its_device(kernel_devices):
    other = kernel_devices["baseline"]
    rng = xp.random.default_rng(0, device=other)
    draws = rng.normal([1, 2]), rng.integers(5), rng.permutation([1, 2])
    assert {each.device for each in draws} == {other}
    with pytest.raises(wgrt.ArgumentError, match="cannot move"):
        xp.random.default_rng(rng, device=wgrt.device())
    with pytest.raises(wgrt.ArgumentError, match="another device"):
        wgrt.pipeline(lambda: xp.random.default_rng(0, device=other).random())()


def test_a_pipeline_draws_what_plain_calls_would():
    def draw(rng):
        return rng.random(99) * 2, rng.normal(1, 2, 9), rng.integers(-3, 9), rng.permutation(9)

    plain, traced, pipeline = (
        xp.random.default_rng(6),
        xp.random.default_rng(6),
        wgrt.pipeline(draw),
    )
    runs = [[each.tolist() for each in pipeline(traced)] for _ in range(3)]
    assert runs == [[each.tolist() for each in draw(plain)] for _ in range(3)]
    assert runs[0] != runs[1]


def test_a_generator_made_in_a_pipeline_repeats_only_with_a_seed():
    pipeline = wgrt.pipeline(lambda seed: xp.random.default_rng(seed).random(9))
    assert pipeline(None).tolist() != pipeline(None).tolist()
    assert pipeline(8).tolist() == pipeline(8).tolist() != pipeline(9).tolist()


def test_a_draw_and_what_follows_it_share_a_dispatch():
    rng = xp.random.default_rng(0)
    pipeline = wgrt.pipeline(lambda: rng.random(999) * 2 < 1)
    pipeline()
    # The other counts the draw.
    assert len(pipeline.steps) == 2


def test_a_copy_goes_on_by_itself():
    rng = xp.random.default_rng(9)
    assert copy.deepcopy(rng).random(9).tolist() == rng.random(9).tolist()
    assert xp.random.default_rng(rng) is rng is copy.copy(rng)
    with pytest.raises(TypeError, match="send a seed"):
        pickle.dumps(rng)


@pytest.mark.parametrize(
    ("call", "kind", "message"),
    [
        (lambda rng: xp.random.default_rng(-1), ValueError, "default_rng: a seed .* not -1"),
        (lambda rng: xp.random.default_rng(1.5), TypeError, "default_rng: a seed"),
        (lambda rng: rng.random(-1), ValueError, "random: .*negative"),
        (lambda rng: rng.random(3, xp.int32), TypeError, "random: .* not int32"),
        (lambda rng: rng.uniform(0, np.inf), OverflowError, "uniform: .* not finite"),
        (lambda rng: rng.uniform(2, 1), ValueError, "uniform: high is 1"),
        (lambda rng: rng.uniform([[0], [0]], 1, 3), ValueError, r"uniform: .*\(2, 1\).*\(3,\)"),
        (lambda rng: rng.normal(0, -1), ValueError, "normal: scale must not be negative"),
        (lambda rng: rng.normal(0, [1, -1]), ValueError, "normal: scale must not be negative"),
        (lambda rng: rng.uniform([0, 2], 1), ValueError, "uniform: high is 1"),
        (lambda rng: rng.integers([1, 3], 3), ValueError, "integers: no integer"),
        (lambda rng: rng.integers([1, 2], [3] * 3), ValueError, "integers: shapes"),
        (lambda rng: rng.integers([-1, 0], 3, dtype=xp.uint8), ValueError, "integers: low -1"),
        (lambda rng: rng.integers(xp.ones(2)), TypeError, "integers: high must be an integer"),
        (lambda rng: rng.normal(1j), TypeError, "normal: loc must be real"),
        (lambda rng: rng.integers(3, 3), ValueError, "integers: no integer"),
        (lambda rng: rng.integers(257, dtype=xp.uint8), ValueError, "integers: .* 256 does not"),
        (lambda rng: rng.permutation([1, 2], axis=1), IndexError, "permutation: axis 1"),
        (lambda rng: rng.poisson, AttributeError, "NumPy's Generator has 'poisson'"),
        (lambda rng: xp.random.randn, AttributeError, "which NumPy has; use .*default_rng"),
    ],
)
def test_bad_arguments_are_refused_and_draw_nothing(call, kind, message):
    rng = xp.random.default_rng(0)
    with pytest.raises(kind, match=message):
        call(rng)
    assert rng.random().item() == xp.random.default_rng(0).random().item()

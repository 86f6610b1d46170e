import numpy as np
import pytest
from support import check_case

import wgrt
from wgrt import ops, xp
from wgrt.checks.attention import attended, case, gelu_tanh, operands, with_special_values
from wgrt.checks.case import Random, variants
from wgrt.ops.attention import passes

pytestmark = pytest.mark.one_driver


def normal(*shape, dtype=np.float32):
    return np.random.default_rng(shape).normal(size=shape).astype(dtype)


def names(pipeline):
    return [step.name for step in pipeline.steps]


def test_the_reference_is_the_formula():
    q, k, v, mask = normal(3, 4), normal(5, 4), normal(5, 2), normal(3, 5)
    weights = np.exp(q @ k.T / 2 + mask) * np.tri(3, 5)
    expected = weights / weights.sum(1, keepdims=True) @ v
    np.testing.assert_allclose(attended(q, k, v, mask, True).values, expected, atol=1e-6)


def test_leading_axes_and_the_mask_broadcast(kernel_devices):
    q, k, v = Random((2, 1, 3, 4, 8)), Random((2, 1, 600, 8)), Random((2, 1, 1, 600, 8))
    check_case(case(q, k, v, Random((2, 1, 1, 1, 600), "bool")), kernel_devices["native"])


def test_causal_counts_queries_and_keys_from_the_start():
    for queries, keys in [(2, 4), (5, 4)]:
        v = np.eye(keys, dtype=np.float32)
        seen = ops.attention(normal(queries, 4), normal(keys, 4), v, causal=True).numpy() > 0
        assert (seen == np.tri(queries, keys)).all()


def test_minus_infinity_hides_as_false_does(kernel_devices):
    q, k, v, mask = with_special_values(20, 60).inputs
    biases = np.where(mask, 0, -np.inf).astype(np.float32)
    expected = case().expected([q, k, v, biases]).values
    assert (expected[:, 1] == 0).all() and np.isnan(expected).sum() == 9
    check_case(case(q, k, v, biases), kernel_devices["native"])


def test_huge_and_steadily_rising_scores_over_many_parts(kernel_devices):
    keys = 140_000
    rising = np.linspace(0, [1, 300, -1e4, 1e30], keys, axis=1, dtype=np.float32).copy()
    q, k, v = np.zeros((4, 4), np.float32), normal(keys, 4), normal(keys, 4) + 3
    device = kernel_devices["native"]
    for variant in variants(device):
        error = ops.attention(q, k, v, rising).numpy() - attended(q, k, v, rising).values
        assert np.abs(error).max() < 1e-5, variant


def test_software_f64_over_several_parts_and_tiles(kernel_devices):
    q, k, v, mask = with_special_values(4, 600, np.float64).inputs
    check_case(case(q, k, np.tile(v, 9)[..., :67], mask), kernel_devices["baseline"])


def test_queries_go_in_groups_that_keep_the_diagonal(kernel_devices, monkeypatch):
    monkeypatch.setattr(passes, "_MOST_STATE_BYTES", 128)
    check_case(case(*operands((2,), 3, 300, 4, 4), causal=True), kernel_devices["native"])


def test_the_scores_are_never_stored():
    q = np.zeros((2048, 4), np.float32)
    with wgrt.Device(memory_limit=2**22):
        means = ops.attention(q, q, q + np.arange(2048, dtype=np.float32)[:, None], causal=True)
        np.testing.assert_allclose(means.numpy()[:, 0], np.arange(2048) / 2, rtol=1e-5)


def test_transposed_heads_are_fused_in_and_out(fresh_device):
    @wgrt.pipeline
    def mix(packed, gain):
        q, k, v = packed.reshape(2, 20, 3, 3, 8).transpose(2, 0, 3, 1, 4)
        return ops.attention(q, k, v, causal=True).swapaxes(1, 2).reshape(2, 20, 24) * gain

    packed, gain = normal(2, 20, 72), normal(24)
    heads = packed.reshape(2, 20, 3, 3, 8).transpose(2, 0, 3, 1, 4)
    expected = attended(*heads, causal=True).values.swapaxes(1, 2).reshape(2, 20, 24) * gain
    for variant in variants(fresh_device):
        actual = mix(xp.asarray(packed), xp.asarray(gain)).numpy()
        np.testing.assert_allclose(actual, expected, atol=1e-5, err_msg=variant)
        assert len(mix.steps) == 1


def test_a_product_reads_the_merged_heads_in_order():
    @wgrt.pipeline
    def project(q, weights):
        return ops.attention(q, q, q).swapaxes(0, 1).reshape(5, 12) @ weights

    q, weights = normal(3, 5, 4), normal(12, 4)
    expected = attended(q, q, q).values.swapaxes(0, 1).reshape(5, 12) @ weights
    np.testing.assert_allclose(project(xp.asarray(q), weights).numpy(), expected, atol=1e-5)
    assert len(project.steps) == 2 and names(project)[1] == "matmul"


def test_heads_are_reordered_past_the_binding_limit(kernel_devices):
    def scatter(attend, q, k, out):
        out.reshape(5, -1, 8).swapaxes(0, 1)[...] = attend(q, k, k).swapaxes(0, 1).reshape(-1, 5, 8)
        return out

    q, k = normal(3, 325, 8), normal(3, 9, 8)
    expected = scatter(lambda *inputs: attended(*inputs).values, q, k, np.empty_like(q))
    with kernel_devices["cramped"].use():
        pipeline = wgrt.pipeline(lambda *arrays: scatter(ops.attention, *arrays))
        actual = pipeline(xp.asarray(q), xp.asarray(k), xp.zeros(q.shape)).numpy()
    np.testing.assert_allclose(actual, expected, atol=1e-5)


@pytest.mark.parametrize(
    "view", [lambda x: x.swapaxes(0, 1), lambda x: x[::-1], lambda x: x.mT], ids=range(3)
)
def test_views_as_operands_and_as_out(view):
    q, out = normal(4, 4, 4), xp.zeros((4, 4, 4))
    own = view(xp.asarray(q))
    ops.attention(own, own, own, out=view(out))
    assert attended(*[view(q)] * 3).mismatch(view(out.numpy())) is None


@pytest.mark.parametrize(
    ("shapes", "message"),
    [
        ([(4,), (3, 4), (3, 4)], r"shapes \(4,\), \(3, 4\) and \(3, 4\), and must be"),
        ([(2, 4), (3, 5), (3, 4)], "must be"),
        ([(2, 4), (3, 4), (2, 4)], "must be"),
        ([(2, 2, 4), (3, 3, 4), (3, 4)], "do not broadcast"),
        ([(2, 4), (3, 4), (3, 4), (3, 2)], r"mask has shape \(3, 2\).*\(2, 3\)"),
        ([(2, 4), (3, 4), (3, 4), (2, 2, 3)], "mask has shape"),
    ],
)
def test_wrong_shapes_are_refused(shapes, message):
    with pytest.raises(wgrt.ShapeError, match=f"attention: .*{message}"):
        ops.attention(*(normal(*shape) for shape in shapes))


def test_wrong_dtypes_and_options_are_refused():
    x = normal(4, 4)
    with pytest.raises(wgrt.DTypeError, match="attention: k must be f16, f32 or f64, not i32"):
        ops.attention(x, x.astype(np.int32), x)
    with pytest.raises(wgrt.DTypeError, match=r"attention: mask must be bool.*not u8"):
        ops.attention(x, x, x, np.ones((4, 4), np.uint8))
    with pytest.raises(wgrt.ArgumentError, match="attention: causal must be True or False"):
        ops.attention(x, x, x, causal="yes")
    with pytest.raises(wgrt.ArgumentError, match="gelu: approximate must be 'none' or 'tanh'"):
        ops.gelu(x, approximate=True)


def test_the_reference_of_gelu_is_the_formula():
    x = np.linspace(-2, 5, 50)
    formula = x * (1 + np.tanh(np.sqrt(2 / np.pi) * (x + 0.044715 * x**3))) / 2
    np.testing.assert_allclose(gelu_tanh(x, "tanh").values, formula, rtol=1e-13)


def test_a_costly_step_between_two_products_is_computed_once():
    @wgrt.pipeline
    def feed_forward(x, w):
        return ops.gelu(x @ w, approximate="tanh") @ ops.transpose(w)

    x, w = normal(1, 256), normal(256, 256) / 16
    expected = gelu_tanh((x @ w)[0], "tanh").values @ w.T
    np.testing.assert_allclose(feed_forward(x, w).numpy()[0], expected, atol=1e-5)
    assert names(feed_forward) == ["matmul+gelu", "transpose+matmul"]

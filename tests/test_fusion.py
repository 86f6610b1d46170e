"""What folds into one dispatch in a traced pipeline, and that it changes no result."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support import CRAMPED

import wgrt
from wgrt import ops
from wgrt.checks.case import choosing, variants
from wgrt.core.device import engine_of
from wgrt.dtypes import F32
from wgrt.ops.elementwise.rows import apply
from wgrt.planning.builder import Builder
from wgrt.planning.formulas import Argument, broadcast
from wgrt.planning.fusion import fuse
from wgrt.planning.operations import Output

RANDOM = np.random.default_rng(0)
X, ROW = RANDOM.random((70, 90), np.float32), RANDOM.random(90, np.float32)
Q = RANDOM.integers(-128, 127, (90, 90), np.int8)
RGB = RANDOM.integers(0, 255, (40, 64, 3), np.uint8)
CUBE = wgrt.Lut(RANDOM.random((5, 5, 5, 3), np.float32))

ONE_DISPATCH = {
    "difference": (lambda x: x[:, 1:] - x[:, :-1], X),
    "rows": (lambda x: x[1:] - x[:-1], X),
    "transpose": (lambda x: ops.transpose(x + 1) * 2, X),
    "transposed sum": (lambda x: ops.transpose(x + x[::-1]) + ops.transpose(x), X),
    "broadcast": (lambda x, row: x + ops.exp(row), X, ROW),
    "flip": (lambda x: ops.exp(x)[::-1, ::-2] * 2, X),
    "pad": (lambda x: ops.pad(x + 1, ((1, 2), (3, 0)), 7) * 2, X),
    "stencil": (lambda x: (p := ops.pad(x, 1))[2:, 1:-1] + p[:-2, 1:-1] - p[1:-1, 2:], X),
    "reshape": (lambda x: ops.reshape(ops.transpose(x), (35, -1))[:, 3:] + 1, X),
    "mask": (lambda x, row: ops.where(ops.less(x, row), x, 0), X, ROW),
    "product": (lambda a: a @ ops.transpose(a), X),
    "product of a transpose": (lambda a: ops.transpose(a) @ a, X),
    "product of slices": (lambda a: a[:, 1:71] @ a[::-1, ::2], X),
    "vector by transpose": (lambda h, w: h @ ops.transpose(w), ROW, X),
    "quantized": (lambda a, q, scale: a @ (q.astype("f32") * scale), X, Q, ROW),
    "convolution": (
        lambda x: ops.relu(ops.conv2d(x[None, None, 3:, ::-1], x[None, None, :3, :3])),
        X,
    ),
    "reduction": (lambda x: ops.reduce_sum(x[:, 1:] * x[:, :-1], axis=1) + 1, X),
    "search": (lambda x: ops.argmax(x[:, ::-1] * 2, axis=1) + 1, X),
    "softmax": (lambda x: ops.softmax(x[:, 5:] * 2).astype("f16"), X),
    "take": (lambda x, q: ops.take(x[::-1], q[0] + 1, axis=0), X, Q),
    "blur": (lambda x: ops.blur(x) * 2, X),
    "blur of bytes": (lambda x: ops.blur(x) * 2, RGB),
    "blur to floats": (lambda x: ops.blur(x).astype("f32") / 255, RGB),
    "high pass": (lambda x, gain: (x - ops.blur(x)) * gain, RGB, np.uint8([1, 2, 3])),
    "graded": (lambda x: ops.grayscale(ops.lut(ops.blur(x) + 1, CUBE)) * 2, RGB),
    "cropped": (lambda x: ops.grayscale(x[3:, 5:] + 1) * 2, RGB),
    "swapped channels": (lambda x: ops.lut(x[..., ::-1], CUBE), RGB),
}


@pytest.mark.parametrize("name", ONE_DISPATCH)
def test_it_is_one_dispatch(name, kernel_devices):
    function, *inputs = ONE_DISPATCH[name]
    with kernel_devices["native"].use() as device:
        if name in ("blur to floats", "graded") and engine_of(device).target.may_use_fxc:
            pytest.skip("a filter with this much after it would be slow for FXC to compile")
        fused = wgrt.pipeline(function)
        fused(*inputs).numpy()
    assert len(fused.steps) == 1, fused.steps


@pytest.mark.parametrize("name", ONE_DISPATCH)
def test_fusing_changes_no_result(name, each_device):
    function, *inputs = ONE_DISPATCH[name]
    fused, apart = wgrt.pipeline(function)(*inputs), function(*map(wgrt.array, inputs))
    # A product's terms may be added in another order.
    is_sum = "product" in name or name in ("vector by transpose", "reduction")
    assert_allclose(fused.numpy(), apart.numpy(), rtol=1e-6 * is_sum, strict=True)


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ((67,), (67, 300)),
        ((3, 68), (68, 45)),
        ((12, 67), (67, 45)),
        ((45, 68), (68, 5)),
        ((132, 72), (72, 136)),
        ((61, 101), (101, 47)),
        ((20, 260), (260, 90)),
        ((2, 1, 9, 33), (3, 33, 40)),
        ((4, 9001), (9001, 20)),
    ],
)
@pytest.mark.parametrize("each_device", ["native", CRAMPED], indirect=True)
def test_transposed_operands_in_every_variant(each_device, a, b):
    # Whole numbers, whose sums are exact in any order.
    a, b = (RANDOM.integers(-4, 5, shape).astype(np.float32) for shape in (a, b))

    def turn(x):
        return ops.transpose(x, [*range(x.ndim - 2), -1, -2]) if x.ndim > 1 else x

    turned_a, turned_b = turn(a), turn(b)
    for variant in variants(each_device):
        for function, inputs in [
            (lambda a, b: a @ turn(b) + 1, (a, turned_b)),
            (lambda a, b: turn(a) @ b + 1, (turned_a, b)),
        ]:
            assert_array_equal(wgrt.pipeline(function)(*inputs).numpy(), a @ b + 1, variant)


@pytest.mark.parametrize("shape", [(36, 40), (33, 41), (130, 101)])
def test_a_formula_around_a_transpose_in_every_variant(each_device, shape):
    x, y = RANDOM.random(shape, np.float32), RANDOM.random(shape[::-1]).astype(np.float16)
    for variant in variants(each_device):
        result = wgrt.pipeline(lambda x, y: (ops.transpose(x + 1) * y).astype("f16"))(x, y)
        assert_array_equal(result.numpy(), ((x + 1).T * y).astype(np.float16), variant)


def test_a_copy_is_made_where_it_is_faster():
    def steps(function, *shapes):
        pipeline = wgrt.pipeline(function)
        wgrt.Pipeline().add(pipeline, *map(wgrt.zeros, shapes))
        return [step.name for step in pipeline.steps]

    across = steps(lambda x: ops.softmax(ops.transpose(x)), (512, 512))
    assert across == ["transpose", "softmax"]
    costly = steps(lambda x, row: x + ops.gelu(ops.tanh(ops.exp(row))), (2048, 2048), (2048,))
    assert len(costly) == 2


def test_an_assignment_takes_its_value_as_a_formula(each_device):
    @wgrt.pipeline
    def heat(u):
        u[1:-1, 1:-1] += 0.25 * (u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2])

    u, expected = wgrt.array(X), X.copy()
    for _ in range(2):
        heat(u)
        heat.__wrapped__(expected)
    assert_array_equal(u.numpy(), expected)
    if each_device.limits["max-storage-buffer-binding-size"] > X.nbytes:
        assert [step.name for step in heat.steps][:-1] == ["move"]


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64, np.complex64])
def test_values_that_are_only_picked_keep_every_bit(each_device, dtype):
    x = RANDOM.integers(0, 256, (9, 256), np.uint8)
    x[:, 1::2] |= 0xFC
    x, mask = x.view(dtype), RANDOM.random((9, 1)) < 0.5
    result = wgrt.pipeline(lambda x, mask: ops.where(mask, ops.pad(x, (0, 1))[:9, 1:], x))(x, mask)
    assert result.numpy().tobytes() == np.where(mask, np.pad(x, (0, 1))[:9, 1:], x).tobytes()


def test_steps_leave_out_the_copies_that_alignment_needs():
    pipeline = wgrt.pipeline(lambda x: ops.softmax(x[1:5]))
    pipeline(ROW)
    assert [step.name for step in pipeline.steps] == ["softmax"]


@pytest.mark.one_driver
def test_distances_over_a_few_coordinates_are_never_stored():
    points, centres = (RANDOM.integers(99, size=(n, 3)).astype(np.float32) for n in (3001, 7))

    @wgrt.pipeline
    def nearest(points, centres):
        gaps = points[:, None] - centres
        return ops.argmin(ops.reduce_sum(gaps * gaps, axis=-1), axis=1)

    expected = ((points[:, None] - centres) ** 2).sum(-1).argmin(1)
    assert_array_equal(nearest(points, centres).numpy(), expected)
    assert len(nearest.steps) == 2 - engine_of(wgrt.device()).target.software, nearest.steps


@pytest.mark.parametrize(("kind", "stores"), [("software", 2), ("integrated", 1), ("discrete", 1)])
def test_only_a_cpu_stores_a_row_s_exponentials_for_many_rows(kind, stores):
    builder = Builder(replace(engine_of(wgrt.device()).target, kind=kind))
    x, row, since = builder.new([8000, 90], F32), builder.new([90], F32), builder.mark()
    factors = broadcast(builder.evaluate(apply("exp", row), [90]), x.shape)
    fuse(builder, since, {builder.evaluate(apply("mul", x, factors), x.shape).slot})
    assert len(builder.operations) == stores


PAIRS = {
    "squares": (lambda a, b: ops.reduce_sum((a - b) * (a - b), axis=-1) * 2, 70, 9, 132, "f4"),
    "rounded steps": (lambda a, b: ops.reduce_sum(a * b[::-1], axis=-1), 5, 3100, 7, "f2"),
}


@pytest.mark.one_driver
@pytest.mark.parametrize("name", PAIRS)
@pytest.mark.parametrize("each_device", ["native", CRAMPED], indirect=True)
def test_pairs_of_rows_are_reduced_in_tiles_to_the_same_bits(name, each_device):
    function, rows, columns, length, dtype = PAIRS[name]
    a, b = (RANDOM.random(shape).astype(dtype) for shape in [(rows, 1, length), (columns, length)])
    families = set()

    def chooser(family, bucket, names):
        families.add(family)
        return next((each for each in names if each in ("tiles", "alone")), None)

    with choosing(each_device, chooser):
        fused = wgrt.pipeline(function)(a, b).numpy()
        assert "reduce_pairs" in families and "reduce_rows" not in families
        assert_array_equal(fused, function(wgrt.array(a), wgrt.array(b)).numpy(), strict=True)


def test_a_store_stays_if_a_task_s_tail_reads_it():
    builder = Builder(engine_of(wgrt.device()).target)
    x, result = builder.new([8], F32), builder.new([8], F32)
    since = builder.mark()
    doubled = builder.evaluate(apply("add", x, x), [8])
    output = Output(result, apply("mul", Argument(F32), doubled))
    builder.task(lambda *_, **__: None, output, {"x": x})
    fuse(builder, since, {result.slot})
    assert [each.writes for each in builder.operations] == [[doubled], [result]]

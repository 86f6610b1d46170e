"""Kernels, pipelines and streams take an array wherever they take a buffer."""

import gc
import io
from collections import namedtuple

import numpy as np
import pytest
from support import held

import wgrt
from wgrt import ops, xp

pytestmark = pytest.mark.one_driver

VALUES = np.random.default_rng(0).integers(0, 16, (12, 12)).astype("f4") / 16
VIEWS = {"whole": lambda a: a, "strided": lambda a: a[::-1, 1:].T}
ACCUMULATE = wgrt.Kernel(
    """
    @group(0) @binding(0) var<storage, read> x: array<f32>;
    @group(0) @binding(1) var<storage, read_write> total: array<f32>;
    @group(0) @binding(2) var<storage, read_write> twice: array<f32>;

    @compute @workgroup_size(64)
    fn main(@builtin(global_invocation_id) id: vec3u) {
      if id.x >= arrayLength(&x) { return; }
      total[id.x] += x[id.x];
      twice[id.x] = 2.0 * x[id.x];
    }
    """
)
TEXTURED = wgrt.Kernel(
    """
    @group(0) @binding(0) var source: texture_2d<f32>;
    @group(0) @binding(1) var result: texture_storage_2d<r32float, write>;

    @compute @workgroup_size(8, 8)
    fn main(@builtin(global_invocation_id) id: vec3u) {
      if any(id.xy >= textureDimensions(result)) { return; }
      textureStore(result, id.xy, 1.0 - textureLoad(source, id.xy, 0));
    }
    """
)
KERNELS = {
    "add": (ops.add, 2, {}),
    "reduce_sum": (ops.reduce_sum, 1, {"axis": 1}),
    "softmax": (ops.softmax, 1, {}),
    "transpose": (ops.transpose, 1, {}),
    "median": (ops.median, 1, {"radius": 1}),
    "warp": (ops.warp, 1, {"matrix": [[1, 0, 2], [0, 1, 1]], "filter": "nearest"}),
    "elementwise": (wgrt.elementwise("x * y + 1.0", ("x", "y")), 2, {}),
    "reduction": (wgrt.reduction("x * x", "a + b", 0), 1, {"axis": 0}),
    "pixelwise": (wgrt.pixelwise("at(1, 0)", radius=1), 1, {}),
    "textures": (TEXTURED, 1, {}),
    "pipeline": (wgrt.pipeline(lambda x: ops.relu(x - 0.5)), 1, {}),
}


def assert_array(actual, expected):
    assert type(actual) is xp.Array
    np.testing.assert_array_equal(actual.numpy(), expected, strict=True)


@pytest.mark.parametrize("view", VIEWS.values(), ids=VIEWS)
@pytest.mark.parametrize("name", KERNELS)
def test_work_reads_and_writes_arrays_as_it_does_buffers(name, view):
    work, count, params = KERNELS[name]
    expected = work(*[wgrt.array(view(VALUES))] * count, **params).numpy()
    inputs = [view(xp.asarray(VALUES))] * count
    assert_array(work(*inputs, **params), expected)
    pairs = xp.full((*expected.shape, 2), 7.0)
    out = pairs[..., 0]
    assert wgrt.submit(work, *inputs, out=out, **params).result() is out
    assert_array(pairs, np.stack([expected, np.full_like(expected, 7)], axis=-1))


def test_one_array_among_the_arguments_gives_arrays_and_out_stays_what_it_is():
    x, buffer = xp.asarray(VALUES), wgrt.array(VALUES)
    assert_array(ops.add(buffer, b=x.T), VALUES + VALUES.T)
    assert_array(ops.concatenate([buffer, x[:, :2]], 1), np.hstack([VALUES, VALUES[:, :2]]))
    assert ops.add(x.T, 1, out=buffer) is buffer
    assert type(ops.add(buffer, buffer)) is wgrt.Buffer
    buffer += x
    buffer[0] = x[:, 0]
    assert type(buffer) is wgrt.Buffer
    np.testing.assert_array_equal(buffer, [VALUES[:, 0], *(VALUES.T + 1 + VALUES)[1:]])


def test_an_array_answers_a_buffers_comparison():
    x, buffer = xp.asarray(VALUES), wgrt.array(VALUES)
    assert_array(buffer < x.T, VALUES < VALUES.T)
    assert_array(buffer == x.T, VALUES == VALUES.T)


def test_a_list_of_floats_keeps_its_digits_where_the_result_is_double():
    assert_array(xp.zeros(1, dtype=xp.float64) + [0.1], np.array([0.1]))  # noqa: RUF005
    assert_array(xp.add([0.1j], xp.zeros(1, dtype=xp.int32)), np.array([0.1j]))
    assert_array(xp.add([0.1], xp.zeros(1)), np.array([0.1], "f4"))


def test_errors_name_dtypes_as_numpy_does_only_in_xp():
    x = xp.zeros(2, dtype=xp.uint8)
    with pytest.raises(OverflowError, match=r"300 does not fit uint8"):
        x[0] = 300
    with pytest.raises(OverflowError, match=r"of 20,001 bits does not fit uint8"):
        xp.full_like(x, 2**20000)
    with pytest.raises(OverflowError, match=r"300 does not fit u8"):
        ops.add(x, 300)
    if np.dtype(np.longdouble).itemsize > 8:
        with pytest.raises(wgrt.DTypeError, match=r"^add: .* use one of float16"):
            xp.add(x, np.zeros(2, np.longdouble))


def test_a_custom_kernel_keeps_the_contents_of_a_strided_out(each_device):
    x, expected = xp.asarray(VALUES), VALUES.copy()
    column = x[:, 1]
    total, twice = ACCUMULATE(x[::-1, 1], out=(column, None))
    expected[:, 1] += VALUES[::-1, 1]
    assert total is column
    assert_array(x, expected)
    assert_array(twice, 2 * VALUES[::-1, 1])


def test_a_broadcast_array_is_no_out():
    x = xp.broadcast_to(xp.zeros(3), (2, 3))
    with pytest.raises(wgrt.ArgumentError, match=r"^add: cannot write to all of a broadcast"):
        ops.add(x, 1, out=x)


def test_a_slices_bound_counts_by_its_value():
    buffer, start = wgrt.array(VALUES), xp.asarray(2)
    for first in (2, 3):
        np.testing.assert_array_equal(buffer[:, start:], VALUES[:, first:])
        start += 1


@pytest.mark.parametrize("view", VIEWS.values(), ids=VIEWS)
def test_wgrt_array_gives_a_buffer_with_a_copy(view):
    x = xp.asarray(VALUES)
    with wgrt.Stream(), held():
        same, narrow = wgrt.array(view(x)), wgrt.array(view(x), "f16")
        x += 1
    assert type(same) is type(narrow) is wgrt.Buffer
    np.testing.assert_array_equal(same.numpy(), view(VALUES), strict=True)
    np.testing.assert_array_equal(narrow.numpy(), view(VALUES).astype("f2"), strict=True)


def test_a_matrix_on_the_device_is_refused_and_not_waited_for():
    with pytest.raises(wgrt.ArgumentError, match=r"^warp: matrix must be a NumPy array"):
        ops.warp(VALUES, xp.zeros((2, 3)))


async def test_saving_an_array_does_not_wait_for_it():
    pixels = (VALUES * 255).astype("u1")
    x, file = xp.asarray(pixels), io.BytesIO()
    async with wgrt.Stream():
        with held():
            saving = wgrt.image.save(file, x.T, format="png")
    await saving
    np.testing.assert_array_equal((await wgrt.image.load(file.getvalue())).pixels, pixels.T)


def test_host_functions_take_arrays(each_device):
    x, stream = xp.asarray(VALUES), wgrt.current_stream()
    seen = stream.call(lambda *given: given, x.T, {"a": x[1], "b": x[:, 2]}, x[:0])
    x += 1
    np.testing.assert_equal(
        seen.result(), (VALUES.T, {"a": VALUES[1], "b": VALUES[:, 2]}, VALUES[:0])
    )
    raw = stream.call_raw(lambda device, buffer: bytes(device.queue.read_buffer(buffer, 0, 8)), x)
    assert raw.result() == (VALUES[0, :2] + 1).tobytes()
    with pytest.raises(wgrt.ArgumentError, match=r"strided view .* pass its \.copy"):
        stream.call_raw(print, x.T)


Pair = namedtuple("Pair", "first second")


def nested(x):
    return {"pair": Pair(x + 1, x.T), "list": [x[0], (x,)]}


def test_a_pipeline_returns_nested_arrays_with_memory_of_their_own():
    x, pipeline = xp.asarray(VALUES), wgrt.pipeline(nested)
    for result in (pipeline(x), wgrt.pipeline(lambda a: pipeline(a))(x)):
        assert type(result["pair"]) is Pair and type(result["list"]) is list
        result["list"][0] += 1
        np.testing.assert_equal(result["pair"].first.numpy(), VALUES + 1)
        assert_array(result["pair"].second, VALUES.T)
        assert_array(result["list"][1][0], VALUES)
    assert_array(x, VALUES)
    with pytest.raises(wgrt.ArgumentError, match="a pipeline returns"):
        wgrt.pipeline(lambda a: {"a": a, "size": a.size})(x)


def test_each_run_has_lists_and_dicts_of_its_own_even_if_they_are_empty():
    log = []
    x, pipeline = xp.asarray(VALUES), wgrt.pipeline(lambda a: (a, log, {}))
    _, first_log, first_dict = pipeline(x)
    log.append(1), first_log.append(2), first_dict.update(a=3)
    assert pipeline(x)[1:] == ([], {})


def test_beside_an_array_a_numpy_argument_is_an_array_and_a_buffer_stays_one():
    @wgrt.pipeline
    def product(x, weights, buffer):
        assert type(buffer) is wgrt.Buffer
        return x * weights.T + buffer

    assert_array(product(xp.asarray(VALUES), VALUES, wgrt.zeros(12)), VALUES * VALUES.T)


@pytest.mark.parametrize("fuse", [True, False])
def test_writes_through_views_land_in_arguments_and_in_what_is_closed_over(fuse, each_device):
    def change(state, left, right):
        left += right
        state[::2, 0] = left[1::2]
        right[...] = state[3, ::-1]
        local = state * 2
        local[:, 1] = 0
        return local[1:].T + left[1:]

    state, expected = xp.asarray(VALUES), VALUES.copy()
    pipeline = wgrt.pipeline(lambda left, right: change(state, left, right), fuse=fuse)
    for left, right in [(0, 1), (5, 0), (2, 2)]:
        result = pipeline(state[:, left], state[:, right])
        assert_array(result, change(expected, expected[:, left], expected[:, right]))
        assert_array(state, expected)


def test_columns_share_a_trace_and_its_shaders(fresh_device):
    values, traces = np.arange(600, dtype="f4").reshape(6, 100), []

    @wgrt.pipeline
    def double(column):
        traces.append(column.shape)
        column *= 2
        return ops.reduce_sum(column)

    with fresh_device.use():
        x = xp.asarray(values)
        double(x[:, 0]).numpy()
        compiles = fresh_device.stats().compiles
        for index in (1, 4, 64, 99):
            assert_array(double(x[:, index]), 2 * values[:, index].sum())
    assert len(traces) == 1 and fresh_device.stats().compiles == compiles


def test_fixed_pipelines_keep_arrays_and_their_views():
    x, added = xp.asarray(VALUES), wgrt.Pipeline()
    column = added.add("mul", x[:, 0], 2)
    with wgrt.Stream() as stream, stream.capture() as captured:
        x[:, 0] += 1
        doubled = x.T * 2
    with pytest.raises(wgrt.CaptureError, match="has not been run"):
        doubled.T.numpy()
    expected = VALUES.copy()
    for _ in range(2):
        expected[:, 0] += 1
        assert captured() is doubled and added() is column
        assert_array(doubled, expected.T * 2)
        assert_array(column, expected[:, 0] * 2)


@pytest.mark.parametrize("read", [False, True])
async def test_imap_takes_arrays(read):
    x = xp.asarray(VALUES)
    async with wgrt.imap(wgrt.pipeline(lambda a: {"next": a + 1}), x.T, read=read) as results:
        columns = [result["next"] async for result in results]
    assert {type(each) for each in columns} == {np.ndarray if read else xp.Array}
    np.testing.assert_array_equal(columns, VALUES.T + 1)


def test_prepared_arrays_trace_and_compile_no_more(fresh_device):
    traces = []
    pipeline = wgrt.pipeline(lambda a, b: traces.append(1) or a + b.T)
    with fresh_device.use():
        wgrt.prepare(pipeline, xp.empty((12, 12)).T, wgrt.Spec((12, 12))).result()
        compiles = fresh_device.stats().compiles
        assert_array(pipeline(xp.asarray(VALUES).T, xp.asarray(VALUES)), 2 * VALUES.T)
    assert len(traces) == 1 and fresh_device.stats().compiles == compiles


def test_a_cancelled_write_spoils_all_that_its_view_spans_until_that_is_overwritten():
    x = xp.asarray(VALUES)
    with wgrt.Stream().use(), held():
        assert wgrt.submit("add", x[2:5, 1], 1, out=x[2:5, 1]).cancel()
        later = x[:, 1] * 2
    for spoiled in (x, x[2:5, 1], x[3], later):
        with pytest.raises(wgrt.CommandCancelledError):
            spoiled.numpy()
    assert_array(x[5:].T, VALUES[5:].T)
    x[2:5] = VALUES[2:5]
    assert_array(x, VALUES)


def test_memory_lives_as_long_as_a_view_and_no_longer(fresh_device):
    def in_use():
        gc.collect()
        wgrt.synchronize().result()
        return fresh_device.memory().live

    pipeline = wgrt.pipeline(nested)
    with fresh_device.use():
        before, x = in_use(), xp.asarray(VALUES)
        column = pipeline(x.T)["pair"].first[:, 0]
        del x
        assert_array(column, VALUES[0] + 1)
        assert in_use() > before
        del column
        assert in_use() == before


def test_an_array_outlives_the_release_of_the_buffer_that_it_was_made_of():
    buffer = wgrt.array(VALUES)
    x = xp.asarray(buffer)
    buffer.release()
    assert_array(x.T, VALUES.T)
    with pytest.raises(wgrt.BufferReleasedError):
        xp.asarray(buffer).T.numpy()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: xp.full_like(x, [1, 2]), "full_like: the data"),
        (lambda x: x.fill([1, 2]), "fill: the data"),
        (lambda x: xp.asarray(x * 1j, dtype=x.dtype), "asarray: complex64"),
        (lambda x: xp.concat(x[0]), "concat: axis 0"),
    ],
)
def test_an_error_names_only_the_function_that_was_called(call, message):
    with pytest.raises(wgrt.Error, match=f"^{message}"):
        call(xp.zeros(3))


def test_an_earlier_kernels_failure_keeps_its_name_and_its_source():
    broken = wgrt.Kernel(ACCUMULATE.source.replace("2.0 *", "2u *"), name="sort")
    with pytest.raises(wgrt.ShaderError) as direct:
        broken(xp.zeros(3))[0].numpy()
    with pytest.raises(wgrt.ShaderError) as later:
        xp.nonzero(broken(xp.zeros(3))[0])
    assert str(later.value) == f"nonzero: {direct.value}"


def test_a_view_that_is_too_large_to_gather_is_refused_by_name():
    with wgrt.Device(memory_limit=2**22) as device, device.use():
        x = xp.broadcast_to(xp.zeros(1), (2**12, 2**12))
        with pytest.raises(wgrt.OutOfMemoryError, match=r"^read: a buffer of 64 MiB"):
            x.read()

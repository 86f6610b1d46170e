"""`wgrt.Kernel`: buffers, outputs, grids and errors."""

import pickle
import warnings

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from support import run_script

import wgrt
from wgrt import ops
from wgrt.gpu import pacing

pytestmark = pytest.mark.filterwarnings("ignore:.*has a loop")


def shader(body, *variables, size="64", declarations="", takes=""):
    """Each of `variables` is like "read x: array<f32>"."""
    spaces = {"read": "storage, read", "write": "storage, read_write", "uniform": "uniform"}
    lines = [
        f"@group(0) @binding({number}) var<{spaces[variable.split()[0]]}> "
        f"{variable.split(maxsplit=1)[1]};"
        for number, variable in enumerate(variables)
    ]
    entry = f"fn main(@builtin(global_invocation_id) id: vec3u, {takes})"
    return "\n".join(
        [declarations, *lines, f"@compute @workgroup_size({size}) {entry} {{", body, "}"]
    )


def each(statement, x="f32", y="f32", **options):
    body = f"if id.x < arrayLength(&y) {{ let i = id.x; {statement} }}"
    return wgrt.Kernel(shader(body, f"read x: array<{x}>", f"write y: array<{y}>"), **options)


SAXPY = wgrt.Kernel(
    shader(
        "if id.x < arrayLength(&z) { z[id.x] = params.alpha * x[id.x] + y[id.x]; }",
        *("read x: array<f32>", "read y: array<f32>", "write z: array<f32>", "uniform params: P"),
        declarations="struct P { alpha: f32 }",
    ),
    name="saxpy",
)
REVERSE = each("y[i] = x[arrayLength(&x) - 1 - i];")
X = np.arange(1000, dtype=np.float32)


def test_saxpy(each_device):
    x = X.reshape(10, 100)
    for alpha in (5, 5.0, np.float64(5)):
        assert_array_equal(SAXPY(x, wgrt.array(x), alpha=alpha).numpy(), 6 * x, strict=True)
    assert_array_equal(SAXPY(y=x, x=-x, alpha=2).numpy(), -x)


def test_views_and_aliased_outputs(each_device):
    buffer, expected = wgrt.array(X), X.copy()
    assert REVERSE(buffer, out=buffer) is buffer
    expected[:] = expected[::-1].copy()
    for source, target in [(3, 5), (0, 128), (128, 0), (0, 500)]:
        REVERSE(buffer[source : source + 301], out=buffer[target : target + 301])
        expected[target : target + 301] = expected[source : source + 301][::-1].copy()
    assert_array_equal(buffer.numpy(), expected)


def test_a_new_output_is_zero_and_a_given_one_keeps_its_contents(each_device):
    accumulate = each("y[i] += x[i];")
    total = accumulate(X)
    accumulate(X[:7], out=total[1:8])
    assert_array_equal(total.numpy(), X + np.pad(X[:7], (1, 992)))


def test_several_outputs_and_inout():
    source = shader(
        "if id.x < arrayLength(&pos) { pos[id.x] += vec2(1, 2); far[id.x] = pos[id.x].y; }",
        *("write pos: array<vec2f>", "write far: array<f32>"),
    )
    kernel = wgrt.Kernel(source, inout=("pos",), outputs=lambda pos: wgrt.Spec(pos.shape[0]))
    pos = wgrt.array(np.ones((70, 2), np.float32))
    same, far = kernel(out=(pos, None))
    assert (
        same is pos and pos.numpy().tolist() == [[2, 3]] * 70 and far.numpy().tolist() == [3] * 70
    )
    for call, message in [
        (lambda: kernel(), "pos is updated in place"),
        (lambda: kernel(pos), "no inputs, not 1; its read_write bindings are pos, far"),
        (lambda: kernel(out=pos), "None asks for a new buffer"),
        (lambda: kernel(out=(pos, pos[35:].reshape(70))), "pos and far overlap"),
        (lambda: kernel(out=(pos, far[1:])), r"out has Spec\(\(69,\)"),
        (lambda: wgrt.Kernel(source, inout=["vel"]), "inout names 'vel'"),
        (lambda: wgrt.Kernel(source)(), "nothing says how large pos is"),
        (lambda: wgrt.Kernel(source, outputs=lambda: (3, 4))(), "a wgrt.Spec for each"),
        (lambda: wgrt.Kernel(source, outputs=lambda x: x)(), "called with 0 specs"),
    ]:
        with pytest.raises(wgrt.Error, match=f"^main: .*{message}"):
            call()


@pytest.mark.parametrize(
    ("x", "given", "y", "expected"),
    [
        ("vec4f", wgrt.Spec((5, 4)), "vec4f", wgrt.Spec((5, 4))),
        ("vec4f", wgrt.Spec(20), "vec4f", wgrt.Spec(20)),
        ("f32", wgrt.Spec((2, 5)), "u32", wgrt.Spec((2, 5), "u32")),
        ("f32", wgrt.Spec(5), "vec3f", wgrt.Spec((5, 4))),
        ("u32", wgrt.Spec((2, 5, 4), "u8"), "u32", wgrt.Spec((2, 5, 4), "u8")),
        ("u32", wgrt.Spec((2, 5, 4), "u8"), "f32", wgrt.Spec((2, 5))),
        ("u32", wgrt.Spec((5, 5), "u8"), "u32", wgrt.Spec((5, 5), "u8")),
        ("i32", wgrt.Spec(3, "i32"), "mat2x3f", wgrt.Spec((3, 2, 4))),
    ],
)
def test_the_default_output(x, given, y, expected):
    result = each("", x, y)(wgrt.zeros(given.shape, given.dtype))
    assert wgrt.Spec(result.shape, result.dtype) == expected


def test_a_histogram_runs_over_its_input(each_device):
    body = "if id.x < arrayLength(&x) { atomicAdd(&bins[x[id.x]], 1u); }"
    kernel = wgrt.Kernel(shader(body, "read x: array<u32>", "write bins: array<atomic<u32>, 7>"))
    values = (X**2 % 7).astype(np.uint32)
    assert_array_equal(kernel(values).numpy(), np.bincount(values, minlength=7))
    assert kernel(values[:0]).numpy().tolist() == [0] * 7


def test_workgroup_memory_with_a_size_that_is_an_override(each_device):
    source = shader(
        """part[lane] = select(0.0, x[min(id.x, arrayLength(&x) - 1)], id.x < arrayLength(&x));
        for (var half = SIZE / 2; half > 0; half /= 2) {
          workgroupBarrier();
          if lane < half { part[lane] += part[lane + half]; }
        }
        if lane == 0 { sums[id.x / SIZE] = part[0]; }""",
        *("read x: array<f32>", "write sums: array<f32>"),
        size="SIZE",
        declarations="@id(9) override SIZE = 64u; var<workgroup> part: array<f32, SIZE>;",
        takes="@builtin(local_invocation_index) lane: u32",
    )
    kernel = wgrt.Kernel(
        source, outputs=lambda x, SIZE: wgrt.Spec(-(-x.size // SIZE)), threads=lambda x: x.size
    )
    assert_array_equal(kernel(X).numpy(), np.add.reduceat(X, range(0, 1000, 64)))
    assert_array_equal(kernel(X, SIZE=8).numpy(), X.reshape(-1, 8).sum(1))
    with pytest.raises(wgrt.LimitError, match="max-compute-workgroup-size-x"):
        kernel(X, SIZE=2**16)


IDS = wgrt.Kernel("""
struct Ids { @builtin(workgroup_id) group: vec3u, @builtin(num_workgroups) count: vec3u }
@group(0) @binding(0) var<storage, read_write> seen: array<array<vec3u, 3>>;
@compute @workgroup_size(2, 1, 3)
fn main(ids: Ids, @builtin(global_invocation_id) id: vec3u) {
  let size = ids.count * vec3(2, 1, 3);
  seen[(id.z * size.y + id.y) * size.x + id.x] = array(id, ids.group, ids.count);
}""")


def check_ids(count):
    ids = np.indices(np.multiply(count, (2, 1, 3))[::-1]).reshape(3, -1).T[:, ::-1]
    seen = IDS(workgroups=count, out=wgrt.zeros((len(ids), 3, 4), "u32")).numpy()[..., :3]
    assert_array_equal(
        seen, np.stack([ids, ids // (2, 1, 3), np.broadcast_to(count, ids.shape)], 1)
    )


@pytest.mark.parametrize("count", [(1, 1, 1), (7, 2, 1), (2, 8, 4), (4, 4, 4)])
def test_ids_are_those_of_the_whole_grid(each_device, count):
    check_ids(count)


def test_a_grid_past_65535_workgroups():
    check_ids((70_000, 1, 1))


def test_a_long_kernel_runs_in_slices(fresh_device, monkeypatch):
    monkeypatch.setattr(pacing, "CUT_SECONDS", 0)
    monkeypatch.setattr(pacing, "BATCH_SECONDS", 0)
    check_ids((5, 3, 2))
    assert fresh_device.stats().dispatches >= 15


def test_a_buffer_past_the_binding_limit_is_refused(kernel_devices):
    with kernel_devices["cramped"].use():
        assert REVERSE(wgrt.zeros(5001)).numpy().size == 5001
        with pytest.raises(wgrt.LimitError, match=r"x has 19\.54 KiB, past .* of 20,004 bytes"):
            REVERSE(wgrt.zeros(5002))


def test_a_grid_that_cannot_be_split_is_refused():
    limits = {"max-uniform-buffers-per-shader-stage": 1, "max-compute-workgroups-per-dimension": 3}
    with wgrt.Device(limits=limits):
        assert_array_equal(SAXPY(X[:192], X[:192], alpha=1).numpy(), 2 * X[:192])
        with pytest.raises(wgrt.LimitError, match="max-compute-workgroups-per-dimension of 3"):
            SAXPY(X, X, alpha=1)


@pytest.mark.parametrize(
    ("size", "index", "guard"),
    [
        ("16", "id.x", "id.x < 630"),
        ("4, 4", "id.x", "id.x < 630 && lane < 4"),
        ("16", "id.y * 21 + id.x", "id.x < 21 && id.y < 30"),
        ("4, 4", "id.y * 21 + id.x", "all(id < vec3(21, 30, 1))"),
        ("4, 4", "(id.z * 10 + id.y) * 21 + id.x", "all(id < vec3(21, 10, 3))"),
    ],
)
def test_the_default_grid_covers_the_output(size, index, guard):
    body, lane = f"if {guard} {{ y[{index}] += 1; }}", "@builtin(local_invocation_index) lane: u32"
    kernel = wgrt.Kernel(shader(body, "write y: array<f32>", size=size, takes=lane))
    assert (kernel(out=wgrt.zeros((3, 10, 21))).numpy() == 1).all()


def test_threads_and_workgroups():
    source = shader("atomicAdd(&count, 1u);", "write count: atomic<u32>", size="4, 2")
    kernel = wgrt.Kernel(source, threads=(5, 3))
    calls = [{}, {"threads": 9}, {"workgroups": (2, 3, 4)}, {"threads": 0}, {"workgroups": (1, 0)}]
    assert [kernel(**call).numpy().item() for call in calls] == [32, 24, 192, 0, 0]
    assert wgrt.Kernel(shader("y[0] = 1;", "write y: array<f32>"))(threads=(3, 2)).shape == (2, 3)


def test_a_shader_of_several_entry_points_with_gaps_in_its_groups():
    source = """
    @group(3) @binding(5) var<storage, read_write> y: array<f32>;
    @group(1) @binding(9) var<storage> x: array<f32>;
    @group(1) @binding(9) var<storage> other: array<u32>;
    @group(2) @binding(0) var picture: texture_2d<f32>;
    @group(1) @binding(0) var<uniform> shift: f32;
    override unset: u32;
    @compute @workgroup_size(1) fn add(@builtin(workgroup_id) at: vec3u) {
      y[at.x] = x[at.x] + shift;
    }
    @compute @workgroup_size(unset) fn first() { y[0] = f32(other[0]); }
    @fragment fn show() -> @location(0) vec4f { return textureLoad(picture, vec2(0), 0); }"""
    add, first = (wgrt.Kernel(source, entry_point=name) for name in ("add", "first"))
    assert (add.inputs, [*add.params], first.inputs) == (("x",), ["shift"], ("other",))
    assert_array_equal(add(X, shift=1).numpy(), X + 1)
    assert first(np.uint32([7, 8]), unset=1).numpy().tolist() == [7, 0]
    with pytest.raises(wgrt.ArgumentError, match="entry_point must be 'add' or 'first'"):
        wgrt.Kernel(source)


def test_bindings_that_are_unused_or_absent():
    assert wgrt.submit(wgrt.Kernel(shader(""))).result() is None
    kernel = wgrt.Kernel(shader("", "read x: array<f32>", "write y: array<f32>", "uniform u: f32"))
    assert not kernel(X).numpy().any()


def test_a_struct_that_ends_in_a_runtime_array(each_device):
    source = shader(
        """y.size = x.size;
        if id.x < arrayLength(&x.numbers) { y.numbers[id.x] = -x.numbers[id.x]; }""",
        *("read x: Matrix", "write y: Matrix"),
        declarations="struct Matrix { size: vec2f, numbers: array<f32> }",
    )
    kernel = wgrt.Kernel(source)
    assert_array_equal(kernel(X[:131]).numpy(), [0, 1, *-X[2:131]])
    with pytest.raises(wgrt.ShapeError, match="of 8 bytes; it needs at least 16"):
        kernel(X[:2])


@pytest.mark.parametrize(
    ("enable", "statement", "kind", "feature"),
    [
        ("f16", "y[id.x] = f16(arrayLength(&x)) + x[id.x];", "f16", "shader-f16"),
        ("subgroups", "y[id.x] = subgroupMax(f32(arrayLength(&x))) + x[id.x];", "f32", "subgroup"),
    ],
)
def test_extensions_run_or_name_the_missing_feature(each_device, enable, statement, kind, feature):
    variables = (f"read x: array<{kind}>", f"write y: array<{kind}>")
    kernel = wgrt.Kernel(shader(statement, *variables, size="5", declarations=f"enable {enable};"))
    x = wgrt.array(X[:5], kind)
    if feature in each_device.features:
        assert_array_equal(kernel(x).numpy(), X[:5] + 5)
    else:
        with pytest.raises(wgrt.DTypeError, match=f"lacks the feature {feature}"):
            kernel(x)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (
            lambda: SAXPY(X, alpha=1),
            wgrt.ArgumentError,
            r"saxpy: it takes 2 inputs \(x, y\), not 1",
        ),
        (lambda: SAXPY(X, X), wgrt.ArgumentError, "missing parameter 'alpha'"),
        (lambda: SAXPY(X, X, alpah=1), wgrt.ArgumentError, "'alpah'; did you mean 'alpha'"),
        (lambda: SAXPY(X, X, x=X, alpha=1), wgrt.ArgumentError, "x is given twice"),
        (lambda: SAXPY(X, X, alpha=wgrt.zeros(1)), wgrt.ArgumentError, "alpha must be a plain"),
        (lambda: SAXPY(X, [1.0], alpha=1), wgrt.ArgumentError, "y must be a buffer"),
        (lambda: REVERSE(np.ones(3)), wgrt.DTypeError, "x is array<f32>, and the buffer holds f64"),
        (lambda: REVERSE(X, out=wgrt.zeros(9, "i32")), wgrt.DTypeError, "y is array<f32>"),
        (lambda: each("", "vec3f")(wgrt.zeros((4, 3))), wgrt.ShapeError, "room of four"),
        (lambda: REVERSE(X[:0], out=wgrt.zeros(3)), wgrt.ShapeError, "x is empty"),
        (lambda: REVERSE(X, threads=-1), wgrt.ArgumentError, "threads is a count"),
        (lambda: REVERSE(X, workgroups=2.5), wgrt.ArgumentError, "workgroups is a count"),
        (lambda: REVERSE(X, threads=1, workgroups=1), wgrt.ArgumentError, "not both"),
        (lambda: REVERSE(X, workgroups=2**30), wgrt.LimitError, r"2\*\*32 ids"),
        (lambda: wgrt.Kernel(b"fn"), wgrt.ArgumentError, "source is WGSL text"),
        (lambda: each("", name=""), wgrt.ArgumentError, "name must be"),
    ],
)
def test_bad_calls_raise_at_once(call, error, message):
    with pytest.raises(error, match=message):
        call()


@pytest.mark.parametrize(
    ("source", "limit"),
    [
        (shader("", size="32, 32"), "invocations-per-workgroup"),
        (shader("w[0] = 1;", declarations="var<workgroup> w: array<f32, 5000>;"), "storage-size"),
        (shader("y = 1;", "write y: f32").replace("group(0)", "group(4)"), "max-bind-groups"),
        (shader("y = 1;", "write y: f32").replace("binding(0)", "binding(1000)"), "per-bind-group"),
        (shader("a = b + c + d + e + f;", *(f"write {v}: f32" for v in "abcdef")), "buffers-per"),
        (shader("y[0] = 1;", "write y: array<f32, 6000>"), "binding-size"),
    ],
    ids=range(6),
)
def test_device_limits_are_named(kernel_devices, source, limit):
    with kernel_devices["cramped"].use(), pytest.raises(wgrt.LimitError, match=limit):
        wgrt.Kernel(source)()


@pytest.mark.parametrize("statement", ["let a: flaot = 1;", "y[0] = y[0] + id.x;", "y[0] = 1 1;"])
def test_a_compile_error_shows_the_file_and_line_and_fails_only_its_command(tmp_path, statement):
    path = tmp_path / "broken.wgsl"
    source = shader(f"/* é */ {statement} // device lost", "write y: array<f32>")
    path.write_text(source, encoding="utf-8-sig", newline="\r\n")
    kernel = wgrt.Kernel.from_file(path, threads=1)
    for command in (wgrt.submit(kernel), wgrt.submit(pickle.loads(pickle.dumps(kernel)))):
        with pytest.raises(wgrt.ShaderError) as raised:
            command.result()
        assert str(raised.value).startswith(f"broken: {path}:4:")
        assert statement in str(raised.value).splitlines()[1]
    assert_array_equal(ops.add(X, X).numpy(), 2 * X)


def test_equal_source_compiles_once_whatever_the_sizes_and_uniforms(fresh_device):
    for count in (3, 200, 1000):
        kernel = pickle.loads(pickle.dumps(SAXPY))
        assert kernel(X[:count], X[:count], alpha=count).numpy()[1] == count + 1
    assert fresh_device.stats().compiles == 1


def test_a_loop_gets_one_warning_where_the_driver_cuts_it_short(fresh_device):
    kernel = each("for (var n = 0u; n < x[i]; n++) { y[i] += n % 2 + 1; }", "u32", "u32")
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        REVERSE(X)
        kernel(np.uint32([1, 2]))
        total = kernel(np.uint32([100_000])).numpy().item()
    assert [each.filename for each in caught] == [
        __file__
    ] * fresh_device._engine.target.cuts_long_loops
    assert caught or total == 150_000


def test_a_variable_in_a_loop_starts_every_turn_at_zero():
    loop = "for (var n = 0; n < 3; n++) { var sum: array<f32, 2>; sum[1] += x[i]; y[i] += sum[1]; }"
    assert_array_equal(each(loop)(X).numpy(), 3 * X)


async def test_in_pipelines_captures_and_streams():
    x = wgrt.array(X)
    traced = wgrt.pipeline(lambda x, alpha: REVERSE(SAXPY(ops.neg(x), x, alpha=alpha)) + 1)
    assert_array_equal(await traced(x, alpha=3).read(), 1 - 2 * X[::-1])
    fixed = wgrt.Pipeline()
    fixed.add(REVERSE, fixed.add(SAXPY, x, x, alpha=2))
    for _ in range(2):
        assert_array_equal(await (await wgrt.submit(fixed)).read(), 3 * X[::-1])
    async with wgrt.Stream() as stream:
        with stream.capture() as graph:
            stream.submit(SAXPY, x, x, alpha=1, out=x)
        stream.submit(graph)
        stream.submit(graph)
    assert_array_equal(await x.read(), 4 * X)


def test_shaders_at_the_limits_and_driver_errors_leave_the_process_alive():
    bodies = [
        f"y[id.x] = x{' + x' * 1000};",
        f"y[id.x] = {'- ' * 1000}x;",
        f"y[id.x] = {'abs(' * 60}x{')' * 60};",
        f"if x > 0 {{}}{' else if x < 0 {}' * 250}",
        f"{'if x == 0 {' * 60}y[1] = 1;{'}' * 60}",
        "y[4000000000u + id.x] = 1;",
        "y[0] = f32(1u / zero);",
        "var few: array<f32, 2>; y[0] = few[zero + 5];",
        "const_assert 1 > 2;",
    ]
    variable, override = "write y: array<f32>", "override zero = 0u;"
    sources = [shader(f"let x = y[0]; {body}", variable, declarations=override) for body in bodies]
    result = run_script(f"""
        errors = [wgrt.submit(wgrt.Kernel(source), threads=1).exception() for source in {sources!r}]
        assert list(map(type, errors)) == [type(None)] * 6 + [wgrt.ShaderError] * 3, errors
    """)
    assert (result.returncode, result.stderr) == (0, "")

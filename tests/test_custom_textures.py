"""Textures and samplers in `wgrt.Kernel`."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage
from support import run_script

import wgrt
from wgrt import ops
from wgrt.gpu import native, pacing
from wgrt.language import rewriting
from wgrt.language.reflection import reflect
from wgrt.language.textures import FORMATS
from wgrt.plan import Listing

CORE_FORMATS = [
    *(
        f"{size}{kind}"
        for size in ("r32", "rg32", "rgba16", "rgba32")
        for kind in ("float", "uint", "sint")
    ),
    *(f"rgba8{kind}" for kind in ("unorm", "snorm", "uint", "sint")),
]
RGBA8 = "texture_storage_2d<rgba8unorm, write>"
RGBA32 = "texture_storage_2d<rgba32float, write>"
COPY = "textureStore(y, id.xy, textureLoad(x, id.xy, 0));"


def kernel(body, options=(), /, **bindings):
    """A binding is a type, after its address space if it has one."""
    lines = [
        f"@group({number % 2}) @binding({number}) var{space} {name}: {kind};"
        for number, (name, written) in enumerate(bindings.items())
        for space, _, kind in [written.rpartition("|")]
    ]
    entry = "@compute @workgroup_size(8, 8) fn main(@builtin(global_invocation_id) id: vec3u)"
    return wgrt.Kernel("\n".join([*lines, f"{entry} {{ {body} }}"]), **dict(options))


def noise(shape, dtype="u1"):
    random, dtype = np.random.default_rng(0), np.dtype(dtype)
    if dtype.kind == "f":
        return random.normal(size=shape).astype(dtype)
    # In a signed normalized format, the two lowest values are one.
    limits = np.iinfo(dtype)
    return random.integers(-limits.max if limits.min else 0, limits.max, shape, dtype, True)


def is_opengl():
    return wgrt.device().adapter.backend == "OpenGL"


copy = kernel(COPY, x="texture_2d<f32>", y=RGBA8)
as_floats = kernel(COPY, x="texture_2d<f32>", y=RGBA32)
invert = kernel(
    "textureStore(y, id.xy, 1 - textureLoad(x, id.xy, 0));", x="texture_2d<f32>", y=RGBA8
)
# It samples 3 x 3 copies of the image, 16 texels each way in all.
sample = kernel(
    "textureStore(y, id.xy, textureSampleLevel(x, s, (vec2f(id.xy) + 0.5) * 3 / 16 - 1, 0));",
    {"outputs": wgrt.Spec((16, 16, 4))},
    x="texture_2d<f32>",
    s="sampler",
    y=RGBA32,
)


def sampled(image, order, modes):
    """What `sample` gives for a grey image, by SciPy. `modes` are NumPy's, for x and for y."""
    height, width = image.shape
    wide = np.pad(image.astype(float), [(0, 0), (2 * width,) * 2], modes[0])
    padded = np.pad(wide, [(2 * height,) * 2, (0, 0)], modes[1])
    places = (np.arange(16) + 0.5) * 3 / 16 + 1
    grid = np.meshgrid(places * height - 0.5, places * width - 0.5, indexing="ij")
    return ndimage.map_coordinates(padded, grid, order=order)


@pytest.mark.parametrize("name", CORE_FORMATS)
def test_each_core_format_is_read_and_written(name):
    texel = FORMATS[name]
    move = kernel(
        "let value = select(textureLoad(x, id.xy, 0), textureLoad(z, id.xy), id.y > 0);"
        "textureStore(y, id.xy, value);",
        x=f"texture_2d<{texel.scalar}>",
        z=f"texture_storage_2d<{name}, read>",
        y=f"texture_storage_2d<{name}, write>",
    )
    x = noise((2, 64, texel.channels), texel.dtype).squeeze()
    if is_opengl() and name.startswith(("rg32", "rgba8snorm")):
        with pytest.raises(wgrt.Error, match=f"(?i){name}"):
            wgrt.submit(move, x, x).result()
    else:
        assert_array_equal(move(x, x[::-1]).numpy(), x[[0, 0]], strict=True)


@pytest.mark.parametrize(
    ("shape", "dtype"),
    [((3, 5), "u1"), ((3, 5, 3), "u1"), ((2, 67, 2), "u2"), ((3, 1, 3), "i2"), ((1, 7, 3), "f2")],
)
def test_any_image_reads_as_rgba(each_device, shape, dtype):
    image = noise(shape, dtype)
    expected = np.zeros((*shape[:2], 4)) + np.array([0, 0, 0, 1])
    values = np.atleast_3d(image) / (1 if dtype == "f2" else np.iinfo(dtype).max)
    expected[..., : values.shape[2]] = values
    result = as_floats(image).numpy()
    assert_allclose(result, expected, rtol=2**-22)
    assert_array_equal(result[..., 3], 1)


def test_an_image_past_the_binding_limit(each_device):
    image = noise((90, 101, 3))
    assert_array_equal(invert(image, out=wgrt.array(image)).numpy(), 255 - image)


@pytest.mark.parametrize("width", [5, 64])
def test_a_new_output_starts_at_zero_and_out_keeps_its_contents(each_device, width):
    dot = kernel("textureStore(y, vec2(1, 1), vec4f(1));", y=RGBA8)
    image = noise((4, width, 4))
    # The pool's texture now holds an image.
    copy(image[:3]).numpy()
    expected = np.zeros((3, width, 4), np.uint8)
    expected[1, 1] = 255
    assert_array_equal(dot(threads=(width, 3)).numpy(), expected, strict=True)
    whole = wgrt.array(image)
    dot(out=whole[1:])
    image[2, 1] = 255
    assert_array_equal(whole.numpy(), image)


@pytest.mark.parametrize("width", [5, 64])
def test_an_image_may_be_its_own_output(width):
    image = noise((3, width, 4))
    flip = kernel(
        "textureStore(y, id.xy, textureLoad(x, vec2(id.x, 2 - id.y), 0));",
        x="texture_2d<f32>",
        y=RGBA8,
    )
    buffer = wgrt.array(image)
    assert flip(buffer, out=buffer) is buffer
    assert_array_equal(buffer.numpy(), image[::-1])


def test_read_write_access(each_device):
    def counter(name):
        body = "textureStore(y, id.xy, textureLoad(y, id.xy).argb + 1);"
        return kernel(body, y=f"texture_storage_2d<{name}, read_write>")

    assert_array_equal(counter("r32uint")(threads=(5, 3)).numpy(), np.full((3, 5), 2))
    if "texture-adapter-specific-format-features" not in each_device.features:
        with pytest.raises(wgrt.DTypeError, match=r"read_write>, and the device lacks the feature"):
            counter("rgba32uint")(threads=(5, 3))
        return
    # It lacks blue, which is 0, and alpha, which is 1.
    pairs = counter("rgba32uint")(out=wgrt.array(np.uint32([[[5, 7], [8, 9]]])))
    assert pairs.numpy().tolist() == [[[2, 6], [2, 9]]]


@pytest.mark.parametrize(
    ("sampler", "order", "modes"),
    [
        (None, 1, ("edge", "edge")),
        ("mirror", 1, ("symmetric", "symmetric")),
        (("nearest", "repeat"), 0, ("wrap", "wrap")),
        ({"s": ["repeat", "clamp"]}, 1, ("wrap", "edge")),
    ],
)
def test_filters_and_edges_match_scipy(sampler, order, modes):
    image = noise((3, 5))
    result = sample(image, sampler=sampler).numpy()[..., 0]
    # Each weight has 8 bits, and each of the two mixes may be rounded to 8 bits.
    assert_allclose(result * 255, sampled(image, order, modes), atol=3 if order else 1e-4)


def test_a_sample_that_clamps_ignores_the_samplers_edge():
    clamped = kernel(
        "textureStore(y, id.xy, textureSampleBaseClampToEdge(x, s, vec2(1.25)));",
        {"sampler": "repeat"},
        x="texture_2d<f32>",
        s="sampler",
        y="texture_storage_2d<r32float, write>",
    )
    ramp = np.arange(64, dtype=np.float16)[None].repeat(2, 0)
    if is_opengl():
        with pytest.raises(wgrt.LimitError, match="needs sampler='clamp'"):
            clamped(ramp)
    assert_array_equal(clamped(ramp, sampler="clamp" if is_opengl() else None).numpy(), 63)


def test_filtering_f32_needs_a_feature(each_device):
    image = noise((3, 5), "f4")
    nearest = sample(image, sampler="nearest").numpy()[..., 0]
    assert_array_equal(nearest, sampled(image, 0, ("edge", "edge")))
    if "float32-filterable" in each_device.features:
        expected = sampled(image, 1, ("edge", "edge"))
        assert_allclose(sample(image).numpy()[..., 0], expected, atol=np.ptp(image) / 128)
    else:
        with pytest.raises(wgrt.DTypeError, match="float32-filterable; pass sampler='nearest'"):
            sample(image)


def test_only_the_texture_that_is_filtered_must_allow_it(each_device):
    both = kernel(
        "textureStore(y, id.xy, textureSampleLevel(x, s, vec2(0.5), 0) + "
        "textureSampleLevel(z, t, vec2(-0.1), 0) + textureLoad(z, vec2(0), 0));",
        {"sampler": {"t": "nearest"}},
        x="texture_2d<f32>",
        y=RGBA32,
        z="texture_2d<f32>",
        s="sampler",
        t="sampler",
    )
    # The call's option leaves the filters as the kernel has them.
    result = both(np.float16([[0, 1]]), np.float32([[10, 200]]), sampler="repeat")
    assert result.numpy()[..., 0].tolist() == [[210.5, 210.5]]


@pytest.mark.parametrize(
    ("kind", "shape", "at"),
    [("1d", (9,), "id.x"), ("3d", (2, 3, 5), "id"), ("2d_array", (2, 3, 5), "id.xy, id.z")],
)
def test_lines_volumes_and_arrays(monkeypatch, kind, shape, at):
    monkeypatch.setattr("wgrt.gpu.textures._PIECE_BYTES", 512)
    move = kernel(
        f"textureStore(y, {at}, textureLoad(x, {at}, 0));",
        x=f"texture_{kind}<f32>",
        y=f"texture_storage_{kind}<rgba8unorm, write>",
    )
    x = noise((*shape, 4))
    if is_opengl() and kind != "2d_array":
        with pytest.raises(wgrt.LimitError, match="OpenGL cannot take"):
            move(x)
    else:
        assert_array_equal(move(x).numpy(), x)


def test_each_array_tells_its_own_layers():
    count = kernel(
        "textureStore(y, id.xy, id.z, vec4(textureNumLayers(x), textureNumLayers(y), 0, 0));"
        "if textureNumLayers(x) > 2 { textureStore(y, id.xy, 1 / (textureNumLayers(x) - 2), "
        "vec4u()); }",
        {"outputs": wgrt.Spec((3, 1, 32, 4), "u32")},
        x="texture_2d_array<f32>",
        y="texture_storage_2d_array<rgba32uint, write>",
    )
    assert (count(noise((2, 1, 128, 4))).numpy() == [2, 3, 0, 0]).all()


@pytest.mark.one_driver
def test_layers_are_written_in_where_it_is_clear_whose_they_are():
    source = kernel(
        "_ = layers(x) + layers(z);", x="texture_2d_array<f32>", z="texture_2d_array<f32>"
    ).source
    source += "fn layers(x: texture_2d_array<f32>) -> u32 { return textureNumLayers(x); }"
    reflection = reflect(Listing("<source>", source), None)
    version = rewriting.Version("main", (), (8, 8, 1), False, False, ())
    alike = rewriting.shader(reflection, version._replace(layers=(("x", 5), ("z", 5))))
    assert "return (5u + " in alike.source
    with pytest.raises(wgrt.LimitError, match="must name a binding"):
        rewriting.shader(reflection, version._replace(layers=(("x", 5), ("z", 6))))


def test_textures_beside_buffers_and_uniforms():
    histogram = kernel(
        "if all(id.xy < textureDimensions(x)) "
        "{ atomicAdd(&bins[textureLoad(x, id.xy, 0).r >> shift], 1); }",
        {"outputs": wgrt.Spec(4, "u32")},
        bins="<storage, read_write>|array<atomic<u32>>",
        shift="<uniform>|u32",
        x="texture_2d<u32>",
    )
    image = noise((11, 13))
    assert_array_equal(histogram(x=image, shift=6).numpy(), np.bincount(image.ravel() >> 6))
    paint = kernel(
        "textureStore(y, id.xy, vec4(x[id.y * textureDimensions(y).x + id.x]));",
        x="<storage>|array<f32>",
        y="texture_storage_2d<r32float, write>",
    )
    values = noise((3, 64), "f4")
    assert_array_equal(paint(values).numpy(), values, strict=True)


def test_a_sampler_that_the_entry_point_does_not_use_is_left_out():
    source = """
    @group(0) @binding(7) var s: sampler;
    fn tap(at: vec2f) -> vec4f { return textureSampleLevel(x, s, at, 0); }
    @must_use fn centre() -> vec4f { return tap(vec2(0.5)); }"""
    image = noise((3, 64, 4))
    assert_array_equal(wgrt.Kernel(copy.source + source)(image).numpy(), image)


@pytest.mark.one_driver
def test_a_shader_may_have_a_texture_sample_of_its_own():
    source = copy.source.replace("textureLoad(x, id.xy, 0)", "textureSample(id.xy)")
    source += "fn textureSample(at: vec2u) -> vec4f { return textureLoad(x, at, 0); }"
    assert wgrt.Kernel(source).inputs == ("x",)


def test_a_texture_may_have_an_alias_and_be_passed_on():
    source = """
    alias Image = texture_2d<Sample>; alias Sample = f32;
    @group(0) @binding(0) var x: Image;
    @group(0) @binding(1) var<storage, read_write> y: array<f32>;
    fn red(image: Image, at: vec2u) -> f32 { return textureLoad(image, at, 0).r; }
    @compute @workgroup_size(1) fn main(@builtin(global_invocation_id) id: vec3u) {
      y[id.y * 16 + id.x] = red(x, id.xy);
    }"""
    image = noise((2, 16, 4), "f4")
    assert_array_equal(wgrt.Kernel(source)(image).numpy(), image[..., 0], strict=True)


@pytest.mark.filterwarnings("ignore:.*this kernel has a loop")
def test_a_run_in_slices_keeps_its_textures_while_others_use_the_pool(monkeypatch):
    monkeypatch.setattr("wgrt.gpu.textures._PIECE_BYTES", 4096)
    monkeypatch.setattr(pacing, "SECONDS_PER_BYTE", 2e-6)
    looping = kernel(
        "var sum = vec4f(); for (var i = 0; i < 2; i++) { sum += textureLoad(x, id.xy, 0) / 2; }"
        "textureStore(y, id.xy, sum);",
        x="texture_2d<f32>",
        y=RGBA8,
    )
    image = noise((128, 64, 4))
    with wgrt.Device(limits={"max-compute-workgroups-per-dimension": 8}) as device:
        first = wgrt.Stream().submit(looping, image)
        others = [wgrt.Stream().submit(invert, image) for _ in range(3)]
        assert_array_equal(first.result().numpy(), image)
        assert all((other.result().numpy() == 255 - image).all() for other in others)
        assert device.stats().dispatches >= 8 and device.stats().submissions > 8


@pytest.mark.one_driver
def test_every_copy_and_layer_starts_where_dx12_needs_no_buffer_of_its_own(monkeypatch):
    monkeypatch.setattr("wgrt.gpu.textures._PIECE_BYTES", 768)
    copies, record = [], native.copy_texels
    monkeypatch.setattr(native, "copy_texels", lambda *a: copies.append(a[1]) or record(*a))
    image = noise((8, 64, 4))
    result = copy(wgrt.array(image)[1:], out=wgrt.zeros(image.shape, "u8")[1:])
    assert_array_equal(result.numpy(), image[1:])
    layers = kernel("_ = x;", x="texture_2d_array<f32>")
    wgrt.submit(layers, noise((3, 1, 64, 4))).result()
    strides = [each.pitch * each.size[1] for each in copies if each.size[2] > 1]
    assert len(copies) > 6 and not any(n % 512 for n in [*strides, *(c.offset for c in copies)])


def test_pipelines_and_their_replays():
    @wgrt.pipeline
    def five_times(image):
        for _ in range(5):
            image = invert(ops.maximum(image, 1))
        return image

    image = noise((3, 5, 4)).clip(1, 254)
    source = wgrt.array(image)
    with wgrt.Stream() as stream, stream.capture() as captured:
        result = invert(source)
    for turn in range(4):
        changed = np.roll(image, turn)
        assert_array_equal(five_times(changed).numpy(), 255 - changed)
        source.write(changed)
        wgrt.submit(captured).result()
        assert_array_equal(result.numpy(), 255 - changed)


@pytest.mark.one_driver
def test_prepare_compiles_all_and_a_profile_names_each_step(fresh_device):
    wgrt.prepare(copy, wgrt.Spec((3, 5, 4), "u8")).result()
    compiles = fresh_device.stats().compiles
    with wgrt.profile() as report:
        copy(noise((3, 5, 4)))
    kernels = [record.name for record in report.records if record.kind == "kernel"]
    assert kernels == ["to_texture", "main", "from_texture"]
    assert fresh_device.stats().compiles == compiles


@pytest.mark.one_driver
def test_textures_are_counted_reused_evicted_and_freed():
    def live_textures():
        counts = native.live_objects()
        return counts["textures"], counts["textureViews"], counts["samplers"]

    before, size = live_textures(), 2**20
    with wgrt.Device(memory_limit=int(4.5 * size)) as device:
        image = wgrt.array(noise((512, 512, 4)))
        for _ in range(3):
            wgrt.submit(copy, image).result()
        memory = device.memory()
        assert (memory.live, memory.peak) == (size, 4 * size)
        assert live_textures() == (before[0] + 2, before[1] + 2, before[2])
        # This needs the textures' memory, and leaves too little for them.
        ballast = wgrt.array(np.ones(2 * size, np.uint8))
        with pytest.raises(wgrt.OutOfMemoryError, match="memory_limit"):
            wgrt.submit(copy, image).result()
        del ballast
        assert_array_equal(copy(image).numpy(), image.numpy())
        sample(noise((3, 5))).numpy()
    assert live_textures() == before


@pytest.mark.one_driver
def test_sampler_is_an_option_that_gives_way_to_a_parameter_and_pickles():
    plain = kernel("y[0] = sampler;", y="<storage, read_write>|array<f32>", sampler="<uniform>|f32")
    assert plain(sampler=3, threads=1).numpy().tolist() == [3]
    with pytest.raises(wgrt.ArgumentError, match="unknown parameter 'sampler'"):
        copy(noise((3, 5)), sampler="linear")
    source = """
    struct Params { sampler: f32 }
    @group(0) @binding(0) var x: texture_2d<f32>;
    @group(0) @binding(1) var s: sampler;
    @group(0) @binding(2) var<uniform> params: Params;
    @group(0) @binding(3) var<storage, read_write> y: f32;
    @compute @workgroup_size(1) fn main() {
      y = textureSampleLevel(x, s, vec2(params.sampler), 0).r;
    }"""
    both = pickle.loads(pickle.dumps(wgrt.Kernel(source, sampler=("nearest", "repeat"))))
    assert both(np.float32([[5, 7]]), sampler=1.4).numpy().item() == 5


@pytest.mark.one_driver
@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: copy(np.zeros((2, 2))), wgrt.DTypeError, "holds f64; it takes u8, u16"),
        (lambda: copy(noise(4)), wgrt.ShapeError, r"takes \(H, W\), or \(H, W, C\)"),
        (lambda: copy(noise((2, 2, 5))), wgrt.ShapeError, "C up to 4"),
        (lambda: copy(noise((2, 2, 0))), wgrt.ShapeError, "C up to 4"),
        (lambda: copy(noise((2, 2)), out=wgrt.zeros((2, 2))), wgrt.DTypeError, "it takes u8$"),
        (lambda: copy(noise((0, 2)), threads=1), wgrt.ShapeError, "x is empty"),
        (lambda: copy(noise((1, 8193))), wgrt.LimitError, "max-texture-dimension-2d of 8,192"),
        (
            lambda: kernel("_ = x;", x="texture_3d<f32>")(noise((1024, 1024, 1))),
            wgrt.LimitError,
            "in rows of 512 bytes, x has 512 MiB, past the device's max-buffer-size",
        ),
        (
            lambda: kernel("_ = textureSample(x, s, vec2f());", x="texture_2d<f32>", s="sampler"),
            wgrt.ShaderError,
            r":3:\d+: textureSample is for fragment shaders; use textureSampleLevel",
        ),
        (
            lambda: wgrt.Kernel(kernel("put(y);", y=RGBA8).source + f"fn put(to: {RGBA8}) {{}}"),
            wgrt.ShaderError,
            "a storage texture cannot be passed to a function",
        ),
        (lambda: kernel("_ = y;", y=RGBA8)(), wgrt.ArgumentError, "nothing says how large"),
        (lambda: sample(noise((2, 2)), sampler="cubic"), wgrt.ArgumentError, "not 'cubic'"),
        (lambda: sample(noise((2, 2)), sampler=np.ones(2)), wgrt.ArgumentError, "is a filter"),
        (lambda: sample(noise((2, 2)), sampler={"t": ()}), wgrt.ArgumentError, "shader has s"),
        (lambda: kernel("", {"sampler": "linear"}), wgrt.ArgumentError, "uses no sampler"),
        (
            lambda: kernel(
                "_ = textureGather(0, x, s, vec2f());", x="texture_2d<u32>", s="sampler"
            )(noise((2, 2))),
            wgrt.DTypeError,
            "cannot be filtered",
        ),
        (
            lambda: kernel("_ = y;", y="texture_storage_2d<r8unorm, write>")(threads=(1, 1)),
            wgrt.DTypeError,
            "lacks the feature",
        ),
        (
            lambda: kernel("_ = a; _ = b; _ = c; _ = d; _ = e;", **dict.fromkeys("abcde", RGBA8))(
                threads=(1, 1)
            ),
            wgrt.LimitError,
            "5 storage textures",
        ),
    ],
)
def test_a_wrong_call_raises_at_once(kernel_devices, call, error, message):
    with kernel_devices["baseline"].use(), pytest.raises(error, match=message):
        call()


@pytest.mark.one_driver
def test_an_empty_image_gives_an_empty_one():
    assert copy(noise((0, 5, 3))).numpy().shape == (0, 5, 4)


def test_a_misused_texture_fails_only_its_command():
    wrong = kernel("textureStore(y, id.xy, textureLoad(y, id.xy));", y=RGBA8)
    image = noise((3, 64, 4))
    with pytest.raises(wgrt.ShaderError, match="<source>"):
        wgrt.submit(wrong, threads=(64, 3)).result()
    assert_array_equal(copy(image).numpy(), image)


@pytest.mark.one_driver
def test_a_lost_device_fails_work_on_old_textures_and_on_new_ones():
    result = run_script(f"""
        import threading
        copy, stream = wgrt.Kernel({copy.source!r}), wgrt.Stream()
        images = [wgrt.zeros((height, 64, 4), "u8") for height in (2, 3)]
        stream.submit(copy, images[0]).result()
        held = threading.Event()
        stream.call(held.wait)
        stream.call_raw(lambda raw: raw.destroy())
        commands = [stream.submit(copy, image) for image in images]
        held.set()
        for command in commands:
            try:
                command.result()
            except wgrt.DeviceLostError:
                print("lost")
        print(copy(np.uint8([[9]])).numpy().tolist())
    """)
    assert (result.returncode, result.stdout.splitlines()[-3:]) == (
        0,
        ["lost", "lost", "[[[9, 0, 0, 255]]]"],
    ), result.stderr

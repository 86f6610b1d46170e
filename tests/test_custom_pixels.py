"""`wgrt.pixelwise`. Most expressions only pick samples, so their results are exact."""

import pickle
from unittest import mock

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support import CRAMPED

import wgrt
from wgrt import ops, pixelwise
from wgrt.checks import pictures

pytestmark = pytest.mark.filterwarnings("ignore:.*has a loop")

TINT = pixelwise("vec4f(p.rgb * tint * gain, p.a)", {"gain": 1, "tint": (1, 1, 1)}, name="tint")
# Red comes from a neighbour, and green from the position.
PICK = "vec4f(at({}).r, (xy.x + 2.0 * xy.y) % 256.0 / 255.0, p.ba)"
NEAR = pixelwise(PICK.format("2, -1"), radius=2)
FAR = pixelwise(PICK.format("i32(dx), i32(dy)"), ["dx", "dy"], radius=5)


def noise(*shape, dtype="u8"):
    return pictures.noise(dtype, *shape).values(np.random.default_rng(0))


def picked(image, dx, dy):
    height, width = image.shape[-3:-1]
    y, x = np.indices((height, width))
    result = image.copy()
    result[..., 0] = image[..., (y + dy).clip(0, height - 1), (x + dx).clip(0, width - 1), 0]
    result[..., 1] = (x + 2 * y) % 256
    return result


@pytest.mark.one_driver
@pytest.mark.parametrize(("channels", "dtype"), [(1, "u8"), (2, "u16"), (3, "u8"), (4, "f32")])
def test_a_pixel_is_rgba_in_every_layout(channels, dtype):
    image = noise(2, 5, 8, channels, dtype=dtype)
    peak = pictures.peak_of(image)
    rgba = np.ones((2, 5, 8, 4))
    rgba[..., :3] = image[..., : 3 if channels > 2 else 1] / peak
    if channels % 2 == 0:
        rgba[..., 3] = image[..., -1] / peak
    values = rgba[..., [1, 3, 0, 2]] * 1.5 - 0.25
    if channels < 3:
        values = np.stack([values[..., :3] @ [0.299, 0.587, 0.114], values[..., 3]], -1)
    # A few roundings of numbers up to 1.5.
    error = 16 * pictures.EPSILON * peak
    expected = pictures.expected(image, values[..., :channels] * peak, error, flat=False)
    assert expected.mismatch(pixelwise("p.garb * 1.5 - 0.25")(image).numpy()) is None


@pytest.mark.one_driver
def test_every_level_comes_back_and_nan_is_black():
    kernel = pixelwise("p * k", ["k"])
    levels = np.arange(2**16, dtype=np.uint16).reshape(256, 256)
    assert_array_equal(kernel(levels, k=1).numpy(), levels, strict=True)
    assert not kernel(levels, k=np.nan).numpy().any()
    assert_array_equal(kernel(levels, k=3e38).numpy(), (levels > 0) * 65535)


@pytest.mark.parametrize("each_device", ["native", CRAMPED], indirect=True)
def test_neighbours_and_positions_do_not_depend_on_the_split(each_device):
    # Wide and tall enough for a cramped device to cut both ways.
    image = noise(2, 41, 301, 4)
    assert_array_equal(NEAR(image).numpy(), picked(image, 2, -1))
    assert_array_equal(FAR(image, dx=-2e9, dy=3).numpy(), picked(image, -5, 3))


@pytest.mark.one_driver
@pytest.mark.parametrize("kind", ["native", "cramped"])
def test_the_geometry_without_neighbours(kernel_devices, kind):
    y, x = np.indices((60, 75))
    expected = np.dstack([(x + 0.5) / 75, (y + 0.5) / 60, x + 100 * y, np.full(x.shape, 75060)])
    kernel = pixelwise("vec4f(uv, xy.x + 100.0 * xy.y, 1000.0 * size.x + size.y)")
    with kernel_devices[kind].use():
        result = kernel(np.zeros((2, 60, 75, 4), np.float32)).numpy()
    # WGSL's division is within 2.5 units in the last place.
    assert_allclose(result, [expected] * 2, rtol=3 * 2.0**-23)


@pytest.mark.one_driver
@pytest.mark.parametrize("shape", [(1, 1, 4), (7, 1, 4), (0, 5, 4), (5, 0, 4), (0, 2, 2, 4)])
def test_tiny_and_empty_images(shape):
    image = noise(*shape)
    assert_array_equal(NEAR(image).numpy(), picked(image, 2, -1), strict=True)
    assert_array_equal(TINT(image).numpy(), image, strict=True)


@pytest.mark.one_driver
def test_definitions_may_loop_over_neighbours():
    definitions = """fn brightest(reach: i32) -> vec4f {
      var most = vec4f();
      for (var dy = -reach; dy <= reach; dy++) {
        for (var dx = -reach; dx <= reach; dx++) { most = max(most, at(dx, dy)); }
      }
      return most;
    }"""
    image = noise(9, 12, 3)
    result = pixelwise("brightest(2)", radius=2, definitions=definitions)(image)
    assert_array_equal(result.numpy(), ops.dilate(image, 2).numpy())


@pytest.mark.one_driver
@pytest.mark.parametrize(("bound", "follows_data"), [("3", False), ("i32(at(1, 0).r)", True)])
def test_a_loop_that_a_neighbour_steers_is_paced_on_every_run(bound, follows_data):
    definitions = f"""fn f() -> vec4f {{
      var sum = vec4f();
      for (var n = 0; n < {bound}; n++) {{ sum += at(n, 0); }}
      return sum;
    }}"""
    kernel, image = pixelwise("f()", radius=3, definitions=definitions), wgrt.zeros((4, 4), "f32")
    with mock.patch.object(wgrt.device()._engine.default_channel, "run") as run:
        kernel(image)
    (step,) = run.call_args.args[1].steps
    assert step.loops.follow_data is follows_data


@pytest.mark.one_driver
def test_linear_light_for_the_pixel_and_its_neighbours():
    image = noise(6, 8, 3)
    light = pictures.to_light(image.astype(float), 255)
    mean = (light + np.concatenate([light[1:], light[-1:]])) / 2
    values, error = pictures.from_light(mean, pictures.CURVE_ERROR * mean, 255)
    result = pixelwise("(p + at(0, 1)) / 2.0", radius=1)(image, linear=True).numpy()
    assert pictures.expected(image, values, error, flat=False).mismatch(result) is None


@pytest.mark.one_driver
def test_many_neighbours_are_converted_once_and_keep_every_bit(kernel_devices):
    few = pixelwise("max(at(3, 0), at(0, -1))", radius=3)
    many = pixelwise("max(at(3, 0), " * 19 + "at(0, -1)" + ")" * 19, radius=3)
    image, passes = noise(40, 44, 4), wgrt.pipeline(lambda image: many(image, linear=True))
    # It fits one binding, and its converted pixels do not.
    with kernel_devices["cramped"].use():
        assert_array_equal(passes(image).numpy(), few(image, linear=True).numpy())
    assert len(passes.steps) >= 4


def test_a_loop_after_a_filter_has_all_its_turns():
    # Some drivers end an invocation's loops after 65,535, and one of `median` makes 128 pixels.
    definitions = "fn f(n: f32) -> f32 { var i = 0.0; while i < n { i += 1.0; } return i / n; }"
    kernel = pixelwise("vec4f(f(n))", ["n"], definitions=definitions)
    chain = wgrt.pipeline(lambda image: kernel(ops.median(image), n=16_000))
    assert (chain(noise(32, 4)).numpy() == 255).all()


def test_it_fuses_after_a_neighbourhood_and_keeps_every_bit():
    vignette = pixelwise("vec4f(p.rgb * (1.0 - distance(uv, vec2f(0.5))), p.a)")

    def edit(image):
        return ops.adjust(vignette(TINT(NEAR(image), gain=1.3, tint=(1, 0.7, 0.4))), contrast=1.2)

    image, fused = noise(9, 12, 3, dtype="f32"), wgrt.pipeline(edit)
    assert_array_equal(fused(image).numpy(), edit(image).numpy())
    assert len(fused.steps) == 1


@pytest.mark.one_driver
def test_a_users_names_are_their_own():
    definitions = """const xy = 0.5; const params = 2.0;
    fn main(held: vec4f) -> vec4f { let at = held; return at * params; }
    fn unused() -> vec4f { return at(9, 9); }"""
    first = pixelwise("main(p) * xy * size", {"size": 3}, definitions=definitions)
    second = pixelwise(
        "main(1)", radius=1, definitions="fn main(Spot: i32) -> vec4f { return at(Spot, 0); }"
    )
    chain = wgrt.pipeline(lambda image: first(second(image)))
    assert chain(np.float32([[1, 2, 4]])).numpy().tolist() == [[6, 12, 12]]
    assert len(chain.steps) == 1


@pytest.mark.one_driver
def test_pickling_registering_and_new_values_compile_nothing(fresh_device):
    image = noise(4, 4, 4) // 8
    kernel = wgrt.register(pickle.loads(pickle.dumps(TINT)))
    try:
        for gain, tint in [(2.0, (1, 2, 0)), (3.0, (1, 2, 0)), (4.0, (1, 2, 0)), (1, np.ones(3))]:
            result = wgrt.submit("tint", image, gain=gain, tint=tint).result()
            assert_array_equal(result.numpy(), image * [*np.multiply(tint, gain), 1])
    finally:
        wgrt.unregister("tint")
    assert fresh_device.stats().compiles == 1
    assert kernel.inputs == ("image",)
    assert kernel.params == {"gain": 1, "tint": (1, 1, 1), "linear": False}
    far, buffer = pickle.loads(pickle.dumps(FAR)), wgrt.array(image)
    assert far(buffer, dx=1, dy=9, out=buffer) is buffer
    assert_array_equal(buffer.numpy(), picked(image, 1, 5))


@pytest.mark.one_driver
@pytest.mark.parametrize(
    ("kernel", "message"),
    [
        (pixelwise("nope(p)", name="k"), r"k: <expression>:1: .*`nope`.*\n  nope\(p\)"),
        (pixelwise("p.rgb"), r"<expression>:1: .*`expression` .*vec4<f32>.*vec3<f32>"),
        (pixelwise("p.r"), r"<expression>:1: .*vec4<f32>.*f32"),
        (pixelwise("at(p.r, 0)", radius=1), r"1: argument #1 .* i32\(x\).*\n  at\(p.r, 0\)"),
        (pixelwise("pow(p, 2.2)"), r"`pow` \(argument #2 has .*\n.*\n  it takes vec4<f32>"),
        (pixelwise("p * k", {"k": (1, 1, 1)}), "can't work with vec4<f32> and vec3<f32>"),
        (pixelwise("p[4] * p"), "<expression>: Index 4 is out of bounds"),
        (pixelwise("dpdx(p)"), "<expression>: .*forbidden at this stage"),
        (pixelwise("f()", definitions="\nfn f() -> vec4f { return p; }"), "<definitions>:2: "),
    ],
)
def test_a_compile_error_shows_the_expression(kernel, message):
    with pytest.raises(wgrt.ShaderError, match=message):
        wgrt.submit(kernel, noise(4, 4, 3)).result()


DOUBLING = "fn f0() -> vec4f { return at(1, 0); }" + "".join(
    f"fn f{n + 1}() -> vec4f {{ return f{n}() + f{n}(); }}" for n in range(8)
)
IMAGE = np.zeros((2, 2, 3), np.uint8)


@pytest.mark.one_driver
@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: pixelwise("p * z"), wgrt.ShaderError, "unknown name 'z'; it has p, xy, size, uv"),
        (lambda: pixelwise("p +"), wgrt.ShaderError, "expected an expression"),
        (lambda: pixelwise("p" + " + p" * 30_000), wgrt.ShaderError, "chained operators"),
        (lambda: pixelwise("p +\nat(0, -2)", radius=1), wgrt.ShaderError, ":2:1: .*needs radius=2"),
        (lambda: pixelwise("at(i32(p.r), 0)"), wgrt.ShaderError, "needs a larger radius"),
        (lambda: pixelwise("at(1)", radius=1), wgrt.ShaderError, "takes two integers"),
        (lambda: pixelwise("at", radius=1), wgrt.ShaderError, "takes two integers"),
        (lambda: pixelwise("at(0.5, 0)", radius=1), wgrt.ShaderError, "type i32, not 0.5"),
        (lambda: pixelwise("f0()", definitions=DOUBLING), wgrt.ShaderError, "<definitions>:1:27"),
        (lambda: pixelwise("f8()", (), 1, definitions=DOUBLING), wgrt.LimitError, "limit of 64"),
        (lambda: pixelwise("p", definitions="const at = 1;"), wgrt.ShaderError, "'at' is taken"),
        (lambda: pixelwise("p", definitions="const p = 1;"), wgrt.ShaderError, "'p' is taken"),
        (lambda: pixelwise("p", definitions="var<private> a: f32;"), wgrt.ShaderError, "plain fun"),
        (lambda: pixelwise("p", radius=1025), wgrt.LimitError, "past the limit of 1,024"),
        (lambda: pixelwise("p", radius=-1), wgrt.ArgumentError, "radius must be at least 0"),
        (lambda: pixelwise(abs), wgrt.ArgumentError, "expression must be a string"),
        (lambda: pixelwise("p", ["p"]), wgrt.ArgumentError, "'p' would hide the pixels"),
        (lambda: pixelwise("p", ["linear"]), wgrt.ArgumentError, "'linear' clashes"),
        (lambda: pixelwise("p", {"k": "1"}), wgrt.ArgumentError, "default of k"),
        (lambda: pixelwise("p", {"k": [1] * 5}), wgrt.ArgumentError, "2 to 4 numbers"),
        (lambda: FAR(IMAGE, dx=1), wgrt.ArgumentError, "missing parameter 'dy'"),
        (lambda: TINT(IMAGE, gian=1), wgrt.ArgumentError, "tint: .*did you mean 'gain'"),
        (lambda: TINT(IMAGE, tint=1), wgrt.ArgumentError, "tint must be 3 numbers"),
        (lambda: TINT(IMAGE, gain=(1, 1)), wgrt.ArgumentError, "gain must be a number"),
        (lambda: TINT(IMAGE, linear="yes"), wgrt.ArgumentError, "linear must be True or False"),
        (lambda: TINT(1.0), wgrt.ArgumentError, "image must be a buffer"),
        (lambda: TINT(IMAGE[0, 0]), wgrt.ShapeError, r"image must be \(H, W\)"),
        (lambda: TINT(IMAGE.astype(float)), wgrt.DTypeError, "u8, u16 or f32"),
    ],
)
def test_bad_arguments_raise_at_once(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_an_elementwise_loop_after_a_filter_has_all_its_turns():
    definitions = "fn f(n: f32) -> f32 { var i = 0.0; while i < n { i += 1.0; } return i / n; }"
    kernel = wgrt.elementwise("f(n + 0.0 * x)", ["x"], ["n"], definitions=definitions)
    chain = wgrt.pipeline(lambda image: kernel(ops.median(image), n=2000))
    assert (chain(noise(32, 4, dtype="f32")).numpy() == 1).all()

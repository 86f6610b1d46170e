"""`xp.fft` against NumPy's in a wider precision."""

import dataclasses
import math

import numpy as np
import pytest
from support import CRAMPED_LIMITS

import wgrt
from wgrt import xp
from wgrt.checks.case import Random, choosing, widen
from wgrt.checks.fourier import allowed_error
from wgrt.core.builtin import Builtin
from wgrt.core.device import engine_of
from wgrt.dtypes import C64, C128, F32, F64, part_of
from wgrt.ops.fourier import radices, roots
from wgrt.planning.formulas import view_of
from wgrt.planning.views import View

pytestmark = pytest.mark.one_driver

ALONG_ONE = ["fft", "ifft", "rfft", "irfft", "hfft", "ihfft"]
ALONG_MANY = ["fftn", "ifftn", "rfftn", "irfftn"]
TAKE_REAL = {"rfft", "ihfft", "rfftn", "rfft2"}


def random(shape, dtype="c64"):
    return Random(shape, dtype).values(np.random.default_rng(0))


def input_for(name, shape, is_double=False):
    dtypes = ("f32", "f64") if name in TAKE_REAL else ("c64", "c128")
    return random(shape, dtypes[is_double])


def assert_close(actual, expected, precision=F32):
    actual = actual.numpy()
    dtype = np.promote_types(precision, C64) if np.iscomplexobj(expected) else precision
    assert (actual.shape, actual.dtype) == (expected.shape, dtype)
    assert np.abs(actual - expected).max() <= allowed_error(expected, dtype)


def check(name, x, **options):
    precision = F64 if part_of(x.dtype) == F64 else F32
    expected = getattr(np.fft, name)(widen(x), **options)
    assert_close(getattr(xp.fft, name)(x, **options), expected, precision)


def test_every_short_length():
    for length in [*range(1, 70), 121, 127, 128, 131, 257, 262, 1021]:
        check("fft", random((2, length)))


@pytest.mark.parametrize("name", ALONG_ONE)
def test_lengths_axes_and_norms(name):
    x = input_for(name, (6, 5, 4))
    for axis, n, norm in [
        (-1, None, "backward"),
        (0, None, "ortho"),
        (1, 8, "forward"),
        (0, 3, None),
        (2, 9, "ortho"),
        (2, 2, "forward"),
        (1, 1, "backward"),
    ]:
        check(name, x, n=n, axis=axis, norm=norm)


@pytest.mark.parametrize("name", ALONG_MANY)
def test_several_axes(name):
    x = input_for(name, (6, 5, 4))
    check(name, x)
    check(name, x, s=(3, 8), axes=(2, 0), norm="ortho")
    check(name, x, axes=(1, 1, 0), norm="forward")
    check(name.replace("n", "2"), x)


def test_the_default_lengths_and_axes():
    x = random((6, 5, 4))
    assert_close(xp.fft.fftn(x, s=(-1, 3)), np.fft.fftn(widen(x), (5, 3), (1, 2)))
    assert_close(xp.fft.irfftn(x, s=(-1, -1), axes=(0, 2)), np.fft.irfftn(widen(x), axes=(0, 2)))
    assert_close(xp.fft.fftn(x.real, axes=()), widen(x.real) + 0j)


@pytest.mark.parametrize("dtype", ["bool", "u8", "i64", "f16", "f32", "f64"])
def test_other_dtypes_become_complex(dtype):
    check("fft", random((3, 8), dtype))


@pytest.mark.parametrize("name", ["ifft", "rfft", "irfft"])
def test_double_precision(name):
    check(name, input_for(name, (2, 262), is_double=True), n=262)


def test_double_precision_in_software(kernel_devices):
    with kernel_devices["baseline"].use():
        check("rfft", random((2, 48), "f64"))


def test_tiles_of_any_shape(kernel_devices):
    with choosing(kernel_devices["baseline"], lambda *_: "tiles"):
        for shape in [(1, 2048, 1), (700, 3, 1), (3, 1000, 3), (2, 35, 70), (1, 3**8, 1)]:
            check("ifft", random(shape), axis=1)


def test_a_gpu_with_f64_loads_its_roots_from_one_table(kernel_devices):
    engine = engine_of(kernel_devices["native"])
    gpu = dataclasses.replace(engine.target, kind="discrete")
    with kernel_devices["native"].use(), engine.planning_for(gpu):
        check("rfft", random((2, 2 * 3**7), "f64"))


def test_no_pass_of_a_length_is_lost_or_too_large(kernel_devices):
    target = engine_of(kernel_devices["baseline"]).target
    for variant in ("tiles", "registers", "sums"):
        for length in [*filter(radices.is_smooth, range(2, 300)), 3**7, 10**7, 2**31]:
            passes = radices.Method(target, variant, C64, inner=3).passes(length)
            assert math.prod(each.radix for each in passes) == length
            assert all(each.radix <= each.tile for each in passes if each.shader == "tiles")


@pytest.mark.parametrize(
    ("name", "shape", "axis"),
    [
        ("fft", (60, 90), 1),
        ("fft", (60, 90), 0),
        ("ifft", (2, 3000), 1),
        ("fft", (2503,), 0),
        ("rfft", (3, 4000), 1),
        ("irfft", (3001,), 0),
    ],
)
def test_past_the_binding_limit(kernel_devices, name, shape, axis):
    with choosing(kernel_devices["cramped"], lambda *_: "tiles"):
        check(name, input_for(name, shape), axis=axis)


@pytest.mark.parametrize(("shape", "axis"), [((300, 45), 1), ((45, 300), 0)])
def test_odd_real_lines_whose_whole_spectra_fit_no_buffer(shape, axis):
    limits = {**CRAMPED_LIMITS, "max-buffer-size": 2**16}
    with wgrt.Device(baseline=True, limits=limits) as device, device.use():
        check("rfft", random(shape, "f32"), axis=axis)


def evaluate(formula, count):
    def plan(builder):
        return builder.evaluate(formula, [count])

    def declaration(*, out=None): ...

    return Builtin(declaration, plan, (), 0, None, False, False)().numpy()


def exact_turns(steps, order):
    return np.exp(-8j * np.arctan(np.longdouble(1)) * np.array(steps, np.longdouble) / order)


@pytest.mark.skipif(np.finfo(np.longdouble).nmant < 63, reason="it needs a long double")
@pytest.mark.parametrize("dtype", [C64, C128])
@pytest.mark.parametrize("length", [1009, 2**29 - 3])
def test_a_chirp_is_right_to_the_last_place(dtype, length):
    places = range(length - 1, -1, -(length // 1000))
    chirp = view_of(roots.chirp(length, dtype), View.of((length,)).select([places]))
    expected = exact_turns([k * k % (2 * length) for k in places], 2 * length)
    assert np.abs(evaluate(chirp, len(places)) - expected).max() <= np.finfo(dtype).eps


def test_a_real_spectrum_has_real_ends():
    for length in (14, 15):
        spectrum = xp.fft.rfft(random((length,), "f32")).numpy()
        assert np.flatnonzero(spectrum.imag == 0).tolist() == ([0] if length % 2 else [0, 7])
        noisy = np.where(spectrum.imag == 0, spectrum + np.complex64(1e30j), spectrum)
        assert_close(xp.fft.irfft(noisy, n=length), np.fft.irfft(widen(spectrum), length))


@pytest.mark.parametrize("length", [12, 131])
def test_a_nan_spoils_only_its_own_line(length):
    x = random((3, length))
    x[1, 0] = np.nan
    result = xp.fft.fft(x)
    assert np.isnan(result[1].numpy()).all()
    assert_close(result[::2], np.fft.fft(widen(x[::2])))


def test_views():
    x = random((9, 8))
    for view in (lambda x: x.T, lambda x: x[1:, ::-2], lambda x: x[3]):
        assert_close(xp.fft.fft(view(xp.asarray(x))), np.fft.fft(widen(view(x))))
    row = x.real.ravel()
    assert_close(xp.fft.rfft(xp.asarray(row)[1:-1]), np.fft.rfft(widen(row[1:-1])))


def test_a_pipeline_fuses_formulas_into_the_first_and_last_pass(kernel_devices):
    def filtered(lib, x, window):
        return lib.fft.irfft(lib.fft.rfft(x * window) * 0.5)

    x, window = random((5, 32), "f32"), random((32,), "f32")
    pipeline = wgrt.pipeline(lambda x, window: filtered(xp, x, window))
    with choosing(kernel_devices["native"], lambda *_: "registers"):
        arrays = xp.asarray(x), xp.asarray(window)
        with wgrt.profile() as report:
            assert_close(pipeline(*arrays), filtered(np, widen(x), widen(window)))
    assert [record.kind for record in report.records].count("kernel") == 4


def test_empty_arrays():
    assert xp.fft.rfft(xp.zeros((0, 8))).shape == (0, 5)
    assert xp.fft.fft(xp.zeros((2, 0)), n=3).tolist() == [[0j] * 3] * 2
    assert xp.fft.irfft(xp.zeros(0), n=4).tolist() == [0.0] * 4
    assert xp.fft.fftshift(xp.zeros((0, 3))).shape == (0, 3)


@pytest.mark.parametrize("name", ["fftfreq", "rfftfreq"])
def test_frequencies(name):
    ours, theirs = getattr(xp.fft, name), getattr(np.fft, name)
    for n in (1, 8, 9):
        assert ours(n, d=0.3, dtype=xp.float64).tolist() == theirs(n, 0.3).tolist()
        assert ours(n).tolist() == theirs(n).astype(F32).tolist()
    for d in (xp.asarray(0.25), np.array(0.25)):
        assert ours(9, d=d).tolist() == theirs(9, 0.25).astype(F32).tolist()


@pytest.mark.parametrize("name", ["fftshift", "ifftshift"])
def test_shifts(name):
    x = np.arange(60, dtype=np.int32).reshape(3, 4, 5)
    for axes in (None, -1, (0, 1), ()):
        assert (
            getattr(xp.fft, name)(x, axes=axes).tolist() == getattr(np.fft, name)(x, axes).tolist()
        )


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: xp.fft.fft(x, n=0), ValueError, "fft: n must be at least 1"),
        (lambda x: xp.fft.fft(x, n=10**400), wgrt.LimitError, "fft: "),
        (lambda x: xp.fft.ifft(x, axis=2), IndexError, r"ifft: axis 2 .* \(4, 1\)"),
        (lambda x: xp.fft.fft(x, norm="both"), ValueError, "fft: norm must be"),
        (lambda x: xp.fft.irfft(x), ValueError, "irfft: axis 1 .* no points"),
        (lambda x: xp.fft.rfft(x + 1j), TypeError, "rfft: x must be real, not complex64"),
        (lambda x: xp.fft.fftn(x, s=(2,), axes=(0, 1)), ValueError, "fftn: s has 1 lengths"),
        (lambda x: xp.fft.fft2(x, (2, 0)), ValueError, "fft2: each of s must be at least 1"),
        (lambda x: xp.fft.rfftn(x, axes=()), ValueError, "rfftn: a real transform needs an axis"),
        (lambda x: xp.fft.fftfreq(4, d=0), ValueError, "fftfreq: d must not be zero"),
        (lambda x: xp.fft.fftfreq(4, d=x), ValueError, "fftfreq: d must be a number"),
        (lambda x: xp.fft.rfftfreq(4, dtype=xp.int32), TypeError, "rfftfreq: dtype must be"),
    ],
)
def test_bad_arguments(call, error, message):
    with pytest.raises(error, match=message):
        call(xp.ones((4, 1)))

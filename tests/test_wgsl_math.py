"""The WGSL arithmetic library against NumPy, on seeded random bits and edge values.

platforms/metal runs every test here again, with a `run` and a `features` of its own.
"""

import functools

import numpy as np
import pytest

import wgrt
from wgrt.core.work import Work
from wgrt.plan import Binding, Shader
from wgrt.planning.library import with_called_files
from wgrt.planning.operations import CustomLaunch
from wgrt.wgsl.loader import unroll, used_part, with_aliases_replaced


def run(shader, inputs, output, uniform):
    """Runs `shader` once for each element of `output`. The arguments are in binding order."""

    # Not a `Kernel`, which would rightly refuse buffers of words for the other types.
    class Evaluate(Work):
        name = "math"

        def _plan(self, builder, tensors, params, out):
            grid = (-(-len(output) // 64), 1, 1)
            fields = {"uniforms": (uniform,), "grid": grid, "origin": None, "work": 1}
            builder.add(CustomLaunch(shader=shader, tensors=(*tensors, out), **fields))
            return out

    *words, out = (wgrt.array(np.ascontiguousarray(x).view(np.uint32)) for x in (*inputs, output))
    return Evaluate()(*words, out=out).numpy().view(output.dtype)


DTYPES = {"f32": np.float32, "i32": np.int32, "u32": np.uint32, "F64": np.float64, "I64": np.int64}
DTYPES |= {"U64": np.uint64}
COMPLEX = {"C64": np.complex64, "C128": np.complex128}
NAMES = {np.dtype(dtype): name for name, dtype in (DTYPES | COMPLEX).items()}
COUNT = 40_000
pytestmark = pytest.mark.filterwarnings("ignore:.* encountered in:RuntimeWarning")

# The 64-bit files of each build of the library.
BUILDS = {
    "soft": ("math/f64_soft", "math/f64_soft_division", "math/int64_soft"),
    "mixed": ("math/f64_soft", "math/f64_soft_division", "math/int64_native"),
    "native": ("math/f64_native", "math/f64_soft_division", "math/int64_native"),
    "processor": ("math/f64_native", "math/f64_native_division", "math/int64_native"),
}
WIDENINGS = {"halves": "math/f16_native", "processor's halves": "math/f16_cpu"}
NEEDED_FEATURES = {
    "halves": {"shader-f16"},
    "processor's halves": {"shader-f16", "a software adapter"},
    "mixed": {"shader-int64"},
    "native": {"shader-int64", "shader-f64"},
    "processor": {"shader-int64", "shader-f64", "a software adapter"},
}


@pytest.fixture
def features():
    device = wgrt.device()
    return device.features | (
        {"a software adapter"} if device.adapter.kind == "software" else set()
    )


@pytest.fixture(autouse=True)
def skip_builds_that_cannot_run(request, features):
    build = request.getfixturevalue("build") if "build" in request.fixturenames else None
    if missing := NEEDED_FEATURES.get(build, set()) - features:
        pytest.skip(f"needs {' and '.join(sorted(missing))}")


def variants(*names):
    """Each type with each of its implementations, as `(name, build)`."""
    wide = {"F64": ["soft", "native"], "I64": ["soft", "mixed"]}
    wide |= {"U64": wide["I64"], "C128": wide["F64"]}
    return [(name, build) for name in names for build in wide.get(name, [None])]


# A device compiles each object anew, and many tests evaluate the same expression.
interned_shader = functools.lru_cache(128)(Shader)


def shader_for(expression, dtype, inputs, build):
    files = ["math/f32", "math/int32", "math/f16", "math/c64"]
    files += [WIDENINGS.get(build, "math/f16_soft")]
    files += ["math/f32_native_root" if build == "processor" else "math/f32_soft_root"]
    if build in BUILDS:
        files += [*BUILDS[build], "math/f64_functions", "math/convert64", "math/c128"]
    files += ["math/f32_exact", "math/f64_exact"]
    lines = []
    for i, x in enumerate(inputs):
        lines += [f"@group(0) @binding({i}) var<storage> input{i}: array<{NAMES[x.dtype]}>;"]
    lines += [
        f"@group(0) @binding({len(inputs)})",
        f"var<storage, read_write> results: array<{NAMES[np.dtype(dtype)]}>;",
        f"@group(0) @binding({len(inputs) + 1}) var<uniform> zero: vec4u;",
        "fn opaque_zero() -> u32 { return zero.x; }",
        "@compute @workgroup_size(64)",
        "fn main(@builtin(global_invocation_id) id: vec3u) {",
        "if id.x >= arrayLength(&results) { return; }",
        *(f"let {'abcd'[i]} = input{i}[id.x];" for i in range(len(inputs))),
        f"results[id.x] = {expression};",
        "}",
    ]
    bindings = [Binding(0, index, "read") for index in range(len(inputs))]
    bindings += [Binding(0, len(inputs), "read_write"), Binding(0, len(inputs) + 1, "uniform")]
    source = "\n".join(lines)
    files = with_called_files(tuple(files), source)
    library = unroll(used_part(files, source), is_quick="math/f64_native" in files)
    source = with_aliases_replaced(f"{source}\n{library}")
    return interned_shader("math", source, tuple(bindings))


def evaluate(expression, dtype, *inputs, build=None):
    """A WGSL expression of `a`, `b` and `c`, for each element of the inputs."""
    shader = shader_for(expression, dtype, inputs, build)
    return run(shader, inputs, np.zeros(len(inputs[0]), dtype), bytes(16))


def unsigned(dtype):
    return np.dtype(f"u{np.dtype(dtype).itemsize}")


def edges(dtype):
    """The values where a type or a cast changes behaviour, with their neighbours."""
    if np.issubdtype(dtype, np.integer):
        powers = [0, 1, 15, 16, 23, 24, 25, 31, 32, 33, 52, 53, 54, 62, 63]
        exact = [s * 2**p + step for p in powers for s in (1, -1) for step in (-1, 0, 1)]
        return np.array([value % 2**64 for value in exact], np.uint64).astype(dtype)
    centres = [0, 0.5, 1, 1.5, 2, 3, 2**24, 2**31, 2**32, 2**53, 2**63, 2**64, 65520, np.inf]
    for info in map(np.finfo, (np.float16, np.float32, np.float64)):
        least = float(info.smallest_subnormal)
        centres += [float(info.max), float(info.tiny), least, least / 2]
    x = np.array(centres).astype(dtype)
    # The neighbours by bits include a signalling NaN, next to infinity.
    near = np.concatenate([x.view(unsigned(dtype)) + 1, x[x > 0].view(unsigned(dtype)) - 1])
    x = np.concatenate([x, near.view(dtype), [dtype(np.nan)]])
    return np.concatenate([x, -x])


def random_values(dtype, seed):
    """Random bits; the same with runs of zeros or ones, for ties and carries; and usual sizes."""
    rng = np.random.default_rng(seed)
    kind = unsigned(dtype)
    width = 8 * kind.itemsize
    bits = rng.integers(0, 2**width, COUNT, kind)
    usual = rng.standard_normal(COUNT) * 2.0 ** rng.integers(-30, 66, COUNT)
    if np.issubdtype(dtype, np.integer):
        usual = bits.view(dtype) >> rng.integers(0, width, COUNT).astype(dtype)
    else:
        usual[::8] = rng.standard_normal(COUNT // 8) * float(np.finfo(dtype).tiny)
    bits = np.concatenate([bits, usual.astype(dtype).view(kind)])
    start, stop = np.sort(rng.integers(0, width, (2, len(bits)), kind), axis=0)
    runs = (1 << stop) - (1 << start)
    return np.concatenate([bits, bits & ~runs, bits | runs]).view(dtype)


@functools.cache
def values(dtype):
    return np.concatenate([edges(dtype), random_values(dtype, 0)])


@functools.cache
def pairs(dtype):
    """Every pair of edges, random pairs, and close pairs, which cancel."""
    left, right = (grid.ravel() for grid in np.meshgrid(edges(dtype), edges(dtype)))
    a, b = random_values(dtype, 1), random_values(dtype, 2)
    kind = unsigned(dtype)
    shifts = np.random.default_rng(3).integers(1, 8 * kind.itemsize, len(a), kind)
    close = (a.view(kind) ^ (b.view(kind) >> shifts)).view(dtype)
    close[::2] = -close[::2]
    return np.concatenate([left, a, a]), np.concatenate([right, b, close])


def is_subnormal(x):
    return (x != 0) & (np.abs(x) < np.finfo(x.dtype).tiny) if x.dtype.kind == "f" else x != x


def assert_all(good, actual, expected, inputs):
    rows = [
        f"{[x[i].item() for x in inputs]} gave {actual[i].item()}, not {expected[i].item()}"
        for i in np.flatnonzero(~good)[:8]
    ]
    assert not rows, f"{np.count_nonzero(~good)} wrong results:\n" + "\n".join(rows)


def assert_same(actual, expected, *inputs, hardware=False):
    """Bit for bit, with all NaNs alike. Hardware floats may flush subnormals and lose -0."""
    kind = unsigned(actual.dtype)
    good = (actual.view(kind) == expected.view(kind)) | (np.isnan(actual) & np.isnan(expected))
    if hardware:
        good |= actual == expected
        for x in (expected, *inputs):
            good |= is_subnormal(x)
        if actual.dtype.kind == "f":  # It may have been subnormal before rounding.
            good |= (actual == 0) & (np.abs(expected) == np.finfo(actual.dtype).tiny)
    assert_all(good, actual, expected, inputs)


def assert_close(actual, exact, relative, *inputs):
    """Within a relative error of a more exact result, or zero where that is subnormal."""
    expected = exact.astype(actual.dtype)
    info = np.finfo(actual.dtype)
    good = np.abs(actual - exact) <= relative * np.abs(exact) + info.smallest_subnormal
    good = np.where(np.isfinite(expected), good, np.isnan(actual) & np.isnan(expected))
    good |= actual == expected
    good |= (actual == 0) & (np.abs(exact) <= info.tiny * (1 + relative))
    assert_all(good, actual, expected, inputs)


def in_hardware(name, build):
    return name in ("f32", "C64") or (name in ("F64", "C128") and build == "native")


EVERY_TYPE = pytest.mark.parametrize(("name", "build"), variants(*DTYPES))
BINARY = {"add": np.add, "sub": np.subtract, "mul": np.multiply}
BINARY |= {"max": np.maximum, "min": np.minimum}
UNARY = {"neg": np.negative, "abs": np.abs, "relu": lambda x: np.where(x <= 0, 0, x)}


@EVERY_TYPE
@pytest.mark.parametrize("operation", BINARY)
def test_binary_operations_match_numpy(operation, name, build):
    a, b = pairs(DTYPES[name])
    actual = evaluate(f"{operation}_{name}(a, b)", a.dtype, a, b, build=build)
    expected = BINARY[operation](a, b)
    if operation in ("max", "min"):  # Which of two zeros NumPy picks depends on the processor.
        actual, expected = actual + 0, expected + 0
    assert_same(actual, expected, a, b, hardware=in_hardware(name, build))


@EVERY_TYPE
@pytest.mark.parametrize("operation", UNARY)
def test_unary_operations_match_numpy_bit_for_bit(operation, name, build):
    a = values(DTYPES[name])
    actual = evaluate(f"{operation}_{name}(a)", a.dtype, a, build=build)
    assert_same(actual, UNARY[operation](a), a)


@EVERY_TYPE
def test_comparisons_match_numpy(name, build):
    a, b = pairs(DTYPES[name])
    flags = "u32(less_T(a, b)) + 2u * u32(equal_T(a, b)) + 4u * u32(is_nan_T(a))"
    actual = evaluate(flags.replace("_T", f"_{name}"), np.uint32, a, b, build=build)
    expected = ((a < b) + 2 * (a == b) + 4 * np.isnan(a)).astype(np.uint32)
    assert_same(actual, expected, a, b, hardware=in_hardware(name, build))


@EVERY_TYPE
def test_only_zeros_are_zero(name, build):
    a = values(DTYPES[name])
    actual = evaluate(f"u32(is_zero_{name}(a))", np.uint32, a, build=build)
    assert_same(actual, (a == 0).astype(np.uint32), a)


@EVERY_TYPE
def test_mul_add_is_a_product_and_a_sum(name, build):
    dtype = DTYPES[name]
    if np.issubdtype(dtype, np.integer):
        a, b, c = (random_values(dtype, seed) for seed in range(3))
    else:  # These products are exact, so fusing makes no difference.
        a, b, c = np.random.default_rng(0).integers(-4096, 4096, (3, COUNT)).astype(dtype) / 8
    actual = evaluate(f"mul_add_{name}(a, b, c)", dtype, a, b, c, build=build)
    assert_same(actual, a * b + c, a, b, c, hardware=in_hardware(name, build))


@EVERY_TYPE
def test_constants(name, build):
    dtype = DTYPES[name]
    limits = [-np.inf, np.inf]
    if np.issubdtype(dtype, np.integer):
        limits = [np.iinfo(dtype).min, np.iinfo(dtype).max]
    ends = f"select(lowest_{name}(), highest_{name}(), a == 3u)"
    expression = f"select(select({name}(), one_{name}(), a == 1u), {ends}, a > 1u)"
    actual = evaluate(expression, dtype, np.arange(4, dtype=np.uint32), build=build)
    assert_same(actual, np.array([0, 1, *limits], dtype))


@pytest.mark.parametrize("build", ["soft", "native", "processor"])
def test_f64_division_and_square_root_are_correctly_rounded(build):
    a, b = pairs(np.float64)
    # Dividing a product by its factor leaves little or no remainder.
    a, b = np.concatenate([a, a * b]), np.concatenate([b, b])
    quotient = evaluate("div_F64(a, b)", np.float64, a, b, build=build)
    # The processor may flush a quotient that is subnormal before it is rounded.
    is_flushed = (build == "processor") & (quotient == 0) & (abs(a / b) <= np.finfo(a.dtype).tiny)
    assert_same(quotient, np.where(is_flushed, np.copysign(0, a / b), a / b), a, b)
    # Squares and their neighbours have the roots that are hardest to round.
    a = np.concatenate([values(np.float64), np.square(values(np.float64))])
    a = np.concatenate([a, np.nextafter(a, 0)])
    root = evaluate("sqrt_F64(a)", np.float64, a, build=build)
    assert_same(root, np.sqrt(a), a)


@pytest.mark.parametrize(("name", "build"), variants("f32", "F64"))
def test_algebra_is_not_simplified(name, build):
    a, b = np.array([[1, 2.5, np.inf, np.nan], [1e20, np.nan, 1, 1]], DTYPES[name])
    assert_same(evaluate(f"sub_{name}(a, a)", a.dtype, a, build=build), a - a, a)
    expression = "sub_T(fenced_T(add_T(a, b)), b)".replace("T", name)
    assert_same(evaluate(expression, a.dtype, a, b, build=build), (a + b) - b, a, b)


def test_f32_division_holds_over_the_whole_range():
    a, b = pairs(np.float32)
    actual = evaluate("div_f32(a, b)", np.float32, a, b)
    assert_close(actual, a.astype(np.float64) / b, 2.5 * 2.0**-23, a, b)
    signed = ~np.isnan(actual)
    assert np.array_equal(np.signbit(actual)[signed], np.signbit(a / b)[signed])


@pytest.mark.parametrize(("name", "build"), variants("f32", "F64"))
def test_functions_reach_their_limits_exactly(name, build):
    a = np.array([1000, -1000, np.inf, -np.inf, 0, -0.0], DTYPES[name])
    tanh = evaluate(f"tanh_{name}(a)", a.dtype, a, build=build)
    assert_same(tanh, np.array([1, -1, 1, -1, 0, -0.0], a.dtype), a)
    logistic = evaluate(f"sigmoid_{name}(a)", a.dtype, a, build=build)
    assert logistic.tolist() == [1, 0, 1, 0, 0.5, 0.5]
    exp = evaluate(f"exp_{name}(a)", a.dtype, a, build=build)
    assert exp.tolist() == [np.inf, 0, np.inf, 0, 1, 1]


@pytest.mark.parametrize(("name", "build"), variants("f32", "F64"))
def test_special_values_survive_constant_folding(name, build):
    cases = {
        "div_T(one_T(), T())": np.inf,
        "div_T(T(), T())": np.nan,
        "log_T(T())": -np.inf,
        "sqrt_T(neg_T(one_T()))": np.nan,
        "exp_T(lowest_T())": 0,
        "max_T(lowest_T(), neg_T(one_T()))": -1,
        "max_T(div_T(T(), T()), highest_T())": np.nan,
    }
    expression = "T()"
    for i, case in enumerate(cases):
        expression = f"select({expression}, {case}, a == {i}u)"
    rows = np.arange(len(cases), dtype=np.uint32)
    actual = evaluate(expression.replace("T", name), DTYPES[name], rows, build=build)
    assert_same(actual, np.array(list(cases.values()), DTYPES[name]), rows)


def cast(x, dtype):
    """NumPy's `astype`, except that floats saturate as integers, and NaN gives 0."""
    if x.dtype.kind != "f" or not np.issubdtype(dtype, np.integer):
        return x.astype(dtype)
    info = np.iinfo(dtype)
    x = np.nan_to_num(x.astype(np.float64))
    result = x.astype(dtype)
    result[x >= info.max] = info.max
    result[x <= info.min] = info.min
    return result


def casts():
    for to in DTYPES:
        for source in DTYPES:
            # Casts between 64-bit integers and floats go through F64.
            widest = "F64" if "F64" in (to, source) else to
            builds = [build for _, build in variants(widest)]
            if {"I64", "U64"} & {to, source}:
                builds = ["soft", "mixed", "native"]
            yield from ((to, source, build) for build in builds)


@pytest.mark.parametrize(("to", "source", "build"), list(casts()))
def test_casts_match_numpy_bit_for_bit(to, source, build):
    a = values(DTYPES[source])
    actual = evaluate(f"{to}_from_{source}(a)", DTYPES[to], a, build=build)
    assert_same(actual, cast(a, DTYPES[to]), a)


@pytest.mark.parametrize(("name", "build"), variants("F64", "I64", "U64"))
def test_words_are_the_bytes_in_memory_low_word_first(name, build):
    a = values(DTYPES[name])
    low, high = a.view(np.uint32).reshape(-1, 2).T.copy()
    joined = evaluate(f"{name}_from_words(vec2(a, b))", a.dtype, low, high, build=build)
    assert_same(joined, a)
    assert_same(evaluate(f"words_of_{name}(a).y", np.uint32, a, build=build), high)


@pytest.mark.parametrize("build", [None, *WIDENINGS])
def test_every_f16_widens_exactly(build):
    halves = np.arange(2**16, dtype=np.uint16)
    actual = evaluate(
        "f32_from_f16_bits(a)", np.float32, halves + np.uint32(0xABCD0000), build=build
    )
    assert_same(actual, halves.view(np.float16).astype(np.float32), halves)


@pytest.mark.parametrize("build", ["halves"])
def test_widening_is_exact_on_a_driver_that_flushes_subnormals(build):
    halves = np.arange(2**16, dtype=np.uint16)
    inputs = [halves.astype(np.uint32)]
    shader = shader_for("f32_from_f16_bits(a)", np.float32, inputs, build)
    flushing = "unpack2x16float(select(bits, 0u, (bits & 0x7c00u) == 0u))"
    source = shader.source.replace("unpack2x16float(bits)", flushing)
    assert source != shader.source
    shader = Shader("flushing", source, shader.bindings)
    actual = run(shader, inputs, np.zeros(len(halves), np.float32), bytes(16))
    assert_same(actual, halves.view(np.float16).astype(np.float32), halves)


@pytest.mark.parametrize(("name", "build"), variants("f32", "F64"))
def test_narrowing_to_f16_rounds_once(name, build):
    dtype = DTYPES[name]
    finite = np.arange(0x7C00, dtype=np.uint16).view(np.float16).astype(dtype)
    ties = (finite[:-1] + finite[1:]) / 2
    a = np.concatenate([finite, -ties, np.nextafter(ties, 0), np.nextafter(ties, np.inf)])
    a = np.concatenate([a, values(dtype)])
    bits = evaluate(f"f16_bits_from_{name}(a)", np.uint32, a, build=build)
    assert bits.max() < 2**16
    assert_same(bits.astype(np.uint16).view(np.float16), a.astype(np.float16), a)

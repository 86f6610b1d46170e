"""Reading WGSL. Nothing here needs a device."""

import contextlib
import inspect
import re
import struct

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import wgrt
from wgrt.language import layout, rewriting
from wgrt.language.reflection import reflect
from wgrt.plan import Listing

MAIN = "@compute @workgroup_size(1) fn main() { %s }"
FULL = """
enable f16 ; diagnostic ( off , derivative_uniformity ) ;
const_assert 1 < 2 ;
alias Pair = vec2 < f32 > ; alias Pairs = array < array < Pair , 2 > > ;
const SIDE : u32 = 1u << 2u ; const GROUP = SIDE / 4 ; const TILE = vec2 ( 8u , SIDE ) ;
@ id ( 3 ) override depth : u32 = GROUP + 1 ; override gain : f32 ;
struct Inner { @ size ( 16 ) weight : f32 , }
struct Params { offset : vec3f , count : u32 , @ align ( 32 ) inner : Inner }
@ binding ( 0 ) @ group ( GROUP ) var < storage , read_write > result : Pairs ;
@ group ( 0 ) @ binding ( 0x10 ) var < storage > second : array < u32 > ;
@ group ( 0 ) @ binding ( 2u ) var < storage , read > first : array < f16 , SIDE * 2 > ;
@ group ( 2 ) @ binding ( 0 ) var < uniform > params : Params ;
var < workgroup > tile : array < f32 , TILE . x * depth > ;
fn helper ( at : u32 ) -> f32 { return f32 ( first [ at ] ) * gain + f32 ( second [ at ] ) ; }
@ workgroup_size ( TILE . x , TILE . y , depth ) @ compute
fn blend ( @ builtin ( global_invocation_id ) id : vec3u , ) {
  for ( var at = 0u ; at < params . count ; at ++ ) { tile [ at ] = helper ( at ) ; }
  result [ id . x ] [ 0 ] = Pair ( tile [ 0 ] ) ;
}
"""
WORDS = FULL.split()
GAPS = [" ", "\n", "\r\n", "\t", " /* @binding(7) /* nested */ fn */ ", " // var<storage> é: /*\n"]
REQUIRED = inspect.Parameter.empty


def reflected(source, entry_point=None):
    return reflect(Listing("<source>", source), entry_point)


def type_of(written, declarations=""):
    source = f"{declarations} @group(0) @binding(0) var<storage> x: {written}; {MAIN % ''}"
    return reflected(source).resources[0].type


@settings(max_examples=30)
@given(st.integers(0, 2**32))
def test_comments_and_spacing_change_nothing(seed):
    gaps = np.random.default_rng(seed).choice(GAPS, len(WORDS))
    source = "".join(gap + word for gap, word in zip(gaps, WORDS, strict=True))
    kernel, reflection = wgrt.Kernel(source), reflected(source)
    assert (kernel.name, kernel.source, kernel.inputs) == ("blend", source, ("first", "second"))
    required = dict.fromkeys(["offset", "count", "inner", "gain"], REQUIRED)
    assert kernel.params == {**required, "depth": 2}
    assert [(r.name, *r.binding, r.type.size) for r in reflection.resources] == [
        ("first", 0, 2, "read", 16),
        ("second", 0, 16, "read", 4),
        ("result", 1, 0, "read_write", 16),
        ("params", 2, 0, "uniform", 64),
    ]
    assert reflection.workgroup({}) == ((8, 4, 2), 64)
    assert reflection.workgroup({"depth": np.uint32(3)}) == ((8, 4, 3), 96)
    assert [override.key for override in reflection.overrides] == ["3", "gain"]


@settings(max_examples=600)
@given(
    st.lists(
        st.tuples(
            st.integers(0, len(WORDS) - 1),
            st.sampled_from(["", "", "-1", "0", "1.5", "1e999", "true", *sorted(set(WORDS))]),
        ),
        min_size=1,
        max_size=3,
    )
)
def test_a_damaged_shader_is_read_or_refused(changes):
    words = list(WORDS)
    for index, word in changes:
        words[index] = word
    source = " ".join(words)
    with contextlib.suppress(wgrt.Error):
        wgrt.Kernel(source)
        size, _ = reflected(source).workgroup({})
        version = rewriting.Version("damaged", (), size, True, True, ())
        assert rewriting.shader(reflected(source), version).bindings


@given(st.text() | st.lists(st.sampled_from(sorted(set(WORDS))), max_size=12).map(" ".join))
def test_anything_else_is_a_shader_error(source):
    with pytest.raises(wgrt.ShaderError, match="<source>"):
        wgrt.Kernel(source)


def _arithmetic(parts):
    (left, a), sign, (right, b) = parts
    if sign in "/%" and b == 0:
        sign = "+"
    quotient = int(a / b) if b else 0
    value = {"+": a + b, "-": a - b, "*": a * b, "/": quotient, "%": a - quotient * b}[sign]
    return f"({left} {sign} {right})", value


@given(
    st.recursive(
        st.integers(-9, 9).map(lambda value: (f"({value})", value)),
        lambda inner: st.tuples(inner, st.sampled_from("+-*/%"), inner).map(_arithmetic),
        max_leaves=7,
    )
)
def test_integer_arithmetic_truncates_as_wgsl_does(case):
    text, value = case
    assert type_of("array<u32, N + 10000000>", f"const N = {text};").count == value + 10000000


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("2 + 3 * 4 - 1", 13),
        ("(256 >> 2) | 1", 65),
        ("~0u & 0xffu", 255),
        ("u32(ceil(2.5f))", 3),
        ("max(4, min(9, 7))", 7),
        ("select(2, 5, 3 >= 3 && !false)", 5),
        ("vec3u(vec2(1u, 2u), 6).zy.x", 6),
        ("array(4, 5, 6)[1]", 5),
        ("Size(3, 9).height", 9),
        ("firstTrailingBit(64u) + countOneBits(7u)", 9),
        ("i32(0x1.8p2 + 1e1)", 16),
    ],
)
def test_constant_expressions(text, value):
    declarations = f"const N = {text}; struct Size {{ width: u32, height: u32 }}"
    assert type_of("array<u32, N>", declarations).count == value


# From the table "Alignment and size for host-shareable types" of the WGSL specification.
@pytest.mark.parametrize(
    ("written", "align", "size"),
    [
        ("f16", 2, 2),
        ("atomic<i32>", 4, 4),
        ("vec2f", 8, 8),
        ("vec3<u32>", 16, 12),
        ("vec3h", 8, 6),
        ("mat2x2f", 8, 16),
        ("mat3x2<f32>", 8, 24),
        ("mat2x3f", 16, 32),
        ("mat3x3f", 16, 48),
        ("mat4x3h", 8, 32),
        ("array<vec3f,3>", 16, 48),
        ("array<array<vec2<f32>,2>,3>", 8, 48),
    ],
)
def test_sizes_and_alignments(written, align, size):
    kind = type_of(written)
    assert (kind.align, kind.size) == (align, size)


def test_nested_structs_are_laid_out_and_packed():
    kind = type_of(
        "B",
        """struct A { u: f32, v: f32, w: vec2f, @size(16) x: f32 }
        struct B { a: vec2f, b: vec3f, c: f32, d: i32, @align(16) e: A, m: mat2x3f }""",
    )
    assert [member.offset for member in kind.members] == [0, 16, 28, 32, 48, 80]
    value = {
        "a": (1, 2),
        "b": np.arange(3),
        "c": 5,
        "d": -1,
        "e": [6, 7, (8, 9), 10],
        "m": range(6),
    }
    layout.pack(kind, value, "value", data := bytearray(kind.size), 0)
    numbers = (1, 2, 0, 1, 2, 5, -1, 6, 7, 8, 9, 10, 0, 1, 2, 3, 4, 5)
    assert data == struct.pack("<2f8x4fi12x5f12x3f4x3f4x", *numbers)


@pytest.mark.parametrize(
    ("body", "is_used"),
    [
        ("let x = 1; let y = x;", False),
        ("let y = vec2(1).x;", False),
        ("let x = x[0];", True),
        ("{ let x = 1; } let y = x[0];", True),
        ("for (var x = 0; x < 2; x++) { let y = x; }", False),
        ("for (var x = 0; x < 2; x++) { } let y = x[0];", True),
        ("let y = own(1);", False),
        ("let y = outer();", True),
    ],
)
def test_local_names_hide_bindings(body, is_used):
    source = f"""@group(0) @binding(0) var<storage> x: array<u32>;
    fn own(x: u32) -> u32 {{ return x; }} fn outer() -> u32 {{ return x[0]; }} {MAIN % body}"""
    assert reflected(source).resources[0].is_used == is_used


BOUND = "@group(0) @binding(0) var"
USES_X = MAIN % "_ = &x;"


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (f"{BOUND}<storage> x: array<float>; {USES_X}", "unknown type 'float'"),
        (f"{BOUND}<storage> x: array<f32> {USES_X}", "expected ';', found '@'"),
        (f"{BOUND}<storage> x: array<bool>; {USES_X}", "cannot hold a bool"),
        (f"{BOUND}<storage> x: array<f32, 0>; {USES_X}", "length is an integer from 1"),
        (f"{BOUND}<storage> x: array<f32, 1 / 0>; {USES_X}", "not a valid constant"),
        (f"{BOUND}<storage> x: array<array<f32>>; {USES_X}", "can only end a binding"),
        (f"{BOUND}<storage, write> x: f32; {USES_X}", "<storage, read_write>"),
        (f"{BOUND}<uniform> x: array<vec4f>; {USES_X}", "a uniform cannot hold"),
        (f"{BOUND} x: texture_cube<f32>; {USES_X}", "texture_cube is not supported"),
        (f"{BOUND} x: texture_depth_2d; {USES_X}", "texture_depth_2d is not supported"),
        (f"{BOUND} x: texture_multisampled_2d<f32>; {USES_X}", "multisampled_2d is not supported"),
        (f"{BOUND} x: texture_external; {USES_X}", "texture_external is not supported"),
        (f"{BOUND} x: sampler_comparison; {USES_X}", "sampler_comparison is not supported"),
        (f"{BOUND} x: binding_array<sampler, 2>; {USES_X}", "binding_array is not supported"),
        (f"{BOUND} x: texture_2d; {USES_X}", "takes one of f32, u32, i32"),
        (f"{BOUND} x: texture_2d<vec4f>; {USES_X}", "takes one of f32, u32, i32"),
        (f"{BOUND} x: texture_storage_2d<r32uint>; {USES_X}", "takes a format and then"),
        (f"{BOUND} x: texture_storage_2d<r32uint, atomic>; {USES_X}", "takes a format and then"),
        (f"{BOUND} x: texture_storage_2d<rgb10a2unorm, write>; {USES_X}", "rgb10a2unorm is not"),
        (f"{BOUND} x: texture_storage_2d<bgra8unorm, read>; {USES_X}", "can only be written"),
        (f"var x: sampler; {USES_X}", "needs a @group"),
        (f"var<storage> x: f32; {USES_X}", "needs a @group and a @binding"),
        (
            f"{BOUND}<uniform> x: f32; {BOUND}<uniform> y: f32; {MAIN % '_ = x + y;'}",
            "@binding of x",
        ),
        ("struct S { a: f32; b: f32; }", "expected ',', found ';'"),
        ("struct S { next: S }", "uses itself"),
        ("const a = 1; const a = 2;", "declared twice"),
        ("#define N 4", "no preprocessor"),
        ("/* /* */", "comment is not closed"),
        ("fn main() { (", "is not closed"),
        ("fn main() { ) }", "expected '}'"),
        ("@compute fn main() {}", "needs a @workgroup_size"),
        ("@compute @workgroup_size(0) fn main() {}", "size is an integer from 1"),
        ("@compute @workgroup_size(N) fn main() {}", "'N' is not a const"),
        ("@compute @workgroup_size(1) fn main(id: u32) {}", "needs a @builtin"),
        ("@compute @workgroup_size(1) fn f(@builtin(global_id) a: u32) {}", "unknown @builtin"),
        ("@compute @workgroup_size(1) fn f(@builtin(workgroup_id) a: u32) {}", "is a vec3<u32>"),
        (MAIN % "\0", "cannot hold"),
        (MAIN % "\ud800", "cannot hold"),
    ],
    ids=lambda value: ascii(value)[-40:],
)
def test_mistakes_raise_at_once_with_their_line(source, message):
    with pytest.raises(wgrt.ShaderError, match=rf"^mine: <source>:3:\d+: .*{re.escape(message)}"):
        wgrt.Kernel(f"// Two lines\n\n{source}", name="mine")


def chain(first, link, count):
    return first + "".join(
        link.replace("A", f"n{n + 1}").replace("B", f"n{n}") for n in range(count)
    )


TOO_MUCH = {
    "parentheses": MAIN % f"let a = {'(' * 100_000}1{')' * 100_000};",
    "blocks": MAIN % ("{" * 100_000 + "}" * 100_000),
    "sum": MAIN % f"let a = 1{' + 1' * 30_000};",
    "nested sums": MAIN % f"let a = {'(1 + 1 + 1 + ' * 40}1{(' + 1' * 900 + ')') * 40};",
    "negations": MAIN % f"let a = {'- ' * 30_000}1;",
    "negated constant": f"const a = {'- ' * 30_000}1;",
    "swizzles": MAIN % f"let a = vec2(1){'.yx' * 30_000};",
    "else ifs": MAIN % f"if true {{}}{' else if true {}' * 5000}",
    "types": MAIN % f"var a: {'array<' * 5000}f32{', 1>' * 5000};",
    "aliases": chain("alias n0 = f32;", "alias A = B;", 5000),
    "calls": chain("fn n0() {}", "fn A() { B(); }", 5000),
    "doubling calls": chain("fn n0() {}", "fn A() { B(); B(); }", 40),
    "doubling constants": chain("const n0 = 1;", "const A = array(B, B);", 40),
    "local array": MAIN % "const N = 1000; var a: array<f32, N * N>;",
    "private array": f"var<private> x: array<f32, 100000>; {USES_X}",
    "copy": f"struct S {{ all: array<f32, 100000> }} {BOUND}<storage> x: S; {MAIN % '_ = x.all;'}",
    "type": f"{BOUND}<storage> x: array<vec4f, 4000000000>; {USES_X}",
    "length": MAIN % (" " * 2**20),
}


@pytest.mark.parametrize("case", TOO_MUCH)
def test_what_would_overwhelm_a_compiler_is_refused(case):
    with pytest.raises((wgrt.ShaderError, wgrt.LimitError), match="the limit of") as raised:
        wgrt.Kernel(TOO_MUCH[case])
    assert len(str(raised.value)) < 600


def test_long_and_flat_source_is_accepted():
    table = f"const table = array({'-1.0, ' * 4000});"
    body = "if true {} else if true {} let a = 1 + 1;" * 2000
    assert wgrt.Kernel((table + MAIN % body).ljust(2**20)).name == "main"


def test_many_mistakes_inside_functions_are_left_to_the_compiler():
    assert wgrt.Kernel((MAIN % ("var a: array<q>;" * 10_000)).ljust(2**20)).name == "main"


def test_rewriting_keeps_every_line_in_place():
    source = FULL.replace("@ compute", "@\ncompute")
    version = rewriting.Version("blend", (), (8, 4, 2), True, True, ())
    lines = rewriting.shader(reflected(source), version).source.split("\n")
    kept = [(old, new) for old, new in zip(source.split("\n"), lines, strict=False) if ";" in old]
    assert len(kept) == 13 and all(old == new for old, new in kept if "Pair" not in old)
    assert kept[-1][1] == "  result [ id . x ] [ 0 ] = vec2 < f32 > ( tile [ 0 ] ) ;"

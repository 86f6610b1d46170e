"""The stand-in shows the faults that it is there to show, and adds none of its own."""

import re
from types import SimpleNamespace

import numpy as np
import pytest

from wgrt.plan import Shader

from .naga import TranslationError
from .type_checker import TypeChecker


def shader(statement, declarations=""):
    source = f"""{declarations}
        @group(0) @binding(0) var<storage> input: array<u32>;
        @group(0) @binding(1) var<storage, read_write> output: array<u32>;
        @group(0) @binding(2) var<uniform> given: vec4u;
        @compute @workgroup_size(64)
        fn main(@builtin(global_invocation_id) id: vec3u) {{
            let a = input[id.x];
            output[id.x] = {statement};
        }}"""
    return Shader("probe", source, ())


def evaluate(cpu, expression, *values, given=0, declarations=""):
    inputs = np.array(values, np.uint32)
    uniform = np.full(4, given, np.uint32).tobytes()
    return cpu.run(
        shader(expression, declarations), [inputs], np.zeros_like(inputs), uniform
    ).tolist()


def test_an_alias_that_reaches_naga_is_ill_typed(type_checker):
    function = "fn twice(a: u32) -> {} {{ return array(a, a); }}"
    plain = shader("twice(a)[1]", function.format("array<u32, 2>"))
    aliased = shader("twice(a)[1]", "alias Pair = array<u32, 2>;" + function.format("Pair"))
    errors = type_checker.errors([plain, aliased])
    assert list(errors) == [aliased]
    assert "no viable conversion" in errors[aliased]


def test_wgsl_that_naga_rejects_is_an_error(naga):
    with pytest.raises(TranslationError, match="missing"):
        naga.translate(shader("missing(a)"))


# A statement that MSL allows, and a like one that it does not.
STRICTNESS = {
    "float2 a = float2(uint2());": "float2 a = uint2();",
    "float3 a = 1.0;": "float3 a = float4();",
    "uint2() + uint2();": "uint2() + int2();",
    "float4(float2(), 1.0, 1.0);": "float4(float2(), 1.0);",
    "float2().yx;": "float2().xz;",
    "uint2() & uint2();": "float2() & float2();",
    "max(1u, 2u);": "max(1u, 2);",
    "select(int2(), int2(), bool2());": "select(int2(), int2(), int2());",
    "as_type<uint2>(1L);": "as_type<uint2>(1);",
    "simd_shuffle_xor(1, 1u);": "simd_shuffle_xor(1L, 1u);",
    "float a;": "double a;",
}


def test_the_header_is_as_strict_as_msl(tmp_path):
    verbatim = SimpleNamespace(translate="using namespace metal; void f() {{ {} }}\n".format)
    errors = TypeChecker(verbatim, tmp_path).errors([*STRICTNESS, *STRICTNESS.values()])
    assert list(errors) == list(STRICTNESS.values())


def test_the_optimiser_assumes_that_there_is_no_nan(cpu):
    assert evaluate(cpu, "u32(bitcast<f32>(a) == bitcast<f32>(a))", 0x7FC00000) == [1]


def test_the_optimiser_drops_a_choice_of_infinity(cpu):
    functions = """
        fn from_bits(bits: u32) -> f32 { return bitcast<f32>(bits); }
        fn capped(a: u32) -> f32 { return select(f32(a), from_bits(0x7f800000u), a > 5u); }"""
    bits = evaluate(cpu, "bitcast<u32>(capped(a))", 1, 8, declarations=functions)
    assert np.uint32(bits).view(np.float32).tolist() == [1, 8]


INSTRUCTIONS = {
    "max(x, y)": "call fast .*llvm.maxnum",
    "min(x, y)": "call fast .*llvm.minnum",
    "sqrt(x)": "call fast .*llvm.sqrt",
    "abs(x)": "call fast .*llvm.fabs",
    "fma(x, y, y)": "call fast .*llvm.fma",
    "select(x * y, x + y, a > 9u)": "select fast",
    "select(vec2(x * y), vec2(x + y), vec2(a > 9u)).y": "select fast",
}


@pytest.mark.parametrize("call", INSTRUCTIONS)
def test_built_in_functions_carry_the_fast_math_flags(cpu, call):
    function = f"fn f(a: u32, x: f32, y: f32) -> f32 {{ return {call}; }}"
    probe = shader("bitcast<u32>(f(a, bitcast<f32>(a), bitcast<f32>(given.x)))", function)
    assert re.search(INSTRUCTIONS[call], cpu.llvm_ir(probe))


def test_the_uniform_is_read_when_the_shader_runs(cpu):
    assert evaluate(cpu, "a | given.x", 1, 2, given=4) == [5, 6]


def test_a_shift_uses_the_low_bits_of_its_count(cpu):
    # Knowing that the count is too large, C++ could give anything.
    assert evaluate(cpu, "(1u << (a | 32u)) + (vec2(64u) >> vec2(a | 32u)).y", 1, 2) == [34, 20]


def test_subnormals_are_flushed_in_the_shader_and_not_in_python(cpu):
    assert evaluate(cpu, "bitcast<u32>(bitcast<f32>(a) * 0.5)", 0x00800000) == [0]
    assert (np.finfo(np.float32).tiny * np.float32(0.5)).view(np.uint32) == 0x00400000

"""What wgrt changes in a user's WGSL: aliases are written out, and workgroup memory is zeroed."""

import re

import numpy as np
import pytest

import wgrt
from wgrt.checks.table import CASES
from wgrt.gpu.programs import Programs

pytestmark = pytest.mark.filterwarnings("ignore:.*has a loop")
OUTPUT = "@group(0) @binding(0) var<storage, read_write> y: array<u32>;"


@pytest.fixture
def compiled(fresh_device, monkeypatch):
    """The sources that reach the compiler, without their comments."""
    sources, compile_shader = [], Programs.compile

    def watched(self, shader):
        sources.append(re.sub("//.*", "", shader.source))
        return compile_shader(self, shader)

    monkeypatch.setattr(Programs, "compile", watched)
    yield sources
    assert sources and not any(re.search(r"\balias\b", source) for source in sources)


def test_no_alias_of_a_built_in_reaches_the_compiler(compiled):
    for kernel in ("matmul", "lut", "conv2d"):
        case = next(case for case in CASES if case.kernel == kernel)
        case.run(case.values()).numpy()
    assert (wgrt.array([1], "f64") + wgrt.array([2], "i64")).numpy() == 3


def test_aliases_of_a_kernel_mean_what_they_did(compiled):
    kernel = wgrt.Kernel("""
        const N = 2; struct Ids { @builtin(global_invocation_id) id: Id }
        alias Word = u32; alias Pair = array<Word, (N >> 0)>; alias Id = vec3<Word>;
        alias Input = Ids; alias Unused = array<u32, 2>;
        @group(0) @binding(0) var<storage, read_write> y: array<Pair>;
        fn swapped(pair: Pair) -> array<u32, 2> { return array(pair[1], pair[0]); }
        fn shadowed(N: Word) -> Pair { let u32 = 5u; return Pair(N, u32); }
        @compute @workgroup_size(1) fn main(input: Input) {
          for (var turn = 0; turn < 2; turn++) { var zero: Pair; zero[0] += 1u; y[0] = zero; }
          let Word = swapped(shadowed(input.id.x + y[0][0]));
          y[1] = Word;
        }""")
    assert kernel(out=wgrt.zeros((2, 2), "u32"), threads=1).numpy().tolist() == [[1, 0], [5, 1]]


def test_aliases_of_an_expression_mean_what_they_did(compiled):
    definitions = """alias Pair = array<T, 2>;
        fn total(pair: Pair) -> T { let Quad = pair[0]; return Quad + pair[1]; }"""
    kernel = wgrt.elementwise("total(array(x, T(2))) + total(Pair(x, x))", definitions=definitions)
    # Fused into a shader that has an alias named Quad of its own.
    product = wgrt.pipeline(lambda a: kernel(a @ a))(np.eye(2, dtype=np.float32))
    assert product.numpy().tolist() == [[5, 2], [2, 5]]


def test_aliases_in_assertions_and_of_overridable_arrays(compiled):
    kernel = wgrt.Kernel(f"""
        {OUTPUT} override N = 4u; alias Word = u32; alias vec2 = vec2f;
        const_assert Word(4) == 4u;
        alias Shared = array<vec2,
                             Word(N) * 2,>;
        var<workgroup> kept: Shared;
        @compute @workgroup_size(1) fn main() {{
          let all: ptr<workgroup, Shared> = &kept; y[0] = u32((*all)[9].y) + 1u;
        }}""")
    assert kernel(threads=1, N=5).numpy() == 1
    assert (
        wgrt.elementwise("x + 1", definitions="const_assert T(1) == 1;")(np.uint32([1])).numpy()
        == 2
    )


def test_an_error_after_an_alias_points_at_its_column():
    line = "@compute @workgroup_size(1) fn main() { let a: Long = Long(); let b = flaot(1); }"
    with pytest.raises(wgrt.ShaderError, match=f"<source>:2:{line.index('flaot') + 1}:"):
        wgrt.submit(wgrt.Kernel(f"alias Long = array<vec4<f32>, 2>;\n{line}")).result()


def test_aliases_that_would_fill_the_memory_are_refused():
    name = "S" * 20_000
    uses = "let a = A();" * 1000
    with pytest.raises(wgrt.LimitError, match="aliases are past the limit"):
        wgrt.Kernel(
            f"struct {name} {{ a: u32 }} alias A = {name}; "
            f"@compute @workgroup_size(1) fn main() {{ {uses} }}"
        )


def test_a_histogram_through_workgroup_memory():
    histogram = wgrt.Kernel("""
        @group(0) @binding(0) var<storage, read> x: array<u32>;
        @group(0) @binding(1) var<storage, read_write> counts: array<atomic<u32>, 16>;
        var<workgroup> local: array<atomic<u32>, 16>;
        @compute @workgroup_size(64)
        fn main(@builtin(global_invocation_id) id: vec3u,
                @builtin(local_invocation_index) own: u32) {
          if id.x < arrayLength(&x) { atomicAdd(&local[x[id.x]], 1u); }
          workgroupBarrier();
          if own < 16u { atomicAdd(&counts[own], atomicLoad(&local[own])); }
        }""")
    assert histogram(np.arange(6400, dtype=np.uint32) % 16).numpy().tolist() == [400] * 16


@pytest.mark.parametrize(
    ("kind", "word"),
    [
        ("u32", "kept"),
        ("array<u32, count>", "kept[count - 1u]"),
        ("array<array<vec3u, 5>, 7>", "kept[6][4].z"),
        ("array<Cell, 3>", "kept[2].words[1]"),
        ("array<Turned, 2>", "kept[1].word"),
        ("Outer", "kept.cells[1].words[2]"),
    ],
)
@pytest.mark.parametrize("uniforms", [12, 1])
def test_every_workgroup_finds_its_memory_zeroed(kind, word, uniforms):
    kernel = wgrt.Kernel(f"""
        {OUTPUT} @group(0) @binding(1) var<uniform> mark: u32;
        override count = 3u;
        struct Cell {{ flag: bool, total: atomic<i32>, turn: mat2x2f, words: array<u32, 3> }}
        struct Turned {{ turn: mat2x2f, word: u32 }}
        struct Outer {{ first: f32, cells: array<Cell, 2> }}
        var<workgroup> kept: {kind};
        @compute @workgroup_size(2, 3)
        fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_id) own: vec3u) {{
          if own.x + own.y == 0u {{ y[group.x] = {word} + 1u; {word} = mark; }}
        }}""")
    # With one uniform, there is no room for the one that splits the grid.
    with wgrt.Device(limits={"max-uniform-buffers-per-shader-stage": uniforms}):
        y = wgrt.array(np.zeros(300, np.uint32))
        assert (kernel(out=y, workgroups=300, mark=7, count=41).numpy() == 1).all()

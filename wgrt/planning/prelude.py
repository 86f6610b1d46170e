"""Completes a built-in shader: its parameters, bindings, fused formulas and arithmetic."""

import re
import struct
from functools import cache, lru_cache
from typing import Any

import numpy as np

from wgrt.dtypes import F16, F32, F64, U8, U16, DType, carrier_of, dtype_name
from wgrt.language import diagnostics
from wgrt.plan import Binding, Shader
from wgrt.planning import costs
from wgrt.planning.access import Access
from wgrt.planning.library import arithmetic_files
from wgrt.planning.operations import Launch
from wgrt.planning.target import Target
from wgrt.planning.tensor import (
    WGSL_TYPE,
    Apply,
    Broadcast,
    Formula,
    Scalar,
    Stored,
    Tensor,
    as_divisor,
    nodes,
)
from wgrt.wgsl import loader

_CALL = re.compile(r"\b(load_word|store_word|load4?|store4?)_(\w+)\(")
# Where compiling is slow, a formula of more operators is compiled once, and not for each lane.
_MOST_REPEATED = 600
# Gives a step the value that it would have after a trip through memory, so fusing changes no bit.
_AS_STORED = {
    U8: "({}) & 0xffu",
    U16: "({}) & 0xffffu",
    F16: "f32_from_f16_bits(f16_bits_from_f32({}))",
    F32: "fenced_f32({})",
    F64: "fenced_F64({})",
}


class Uniform:
    """The struct `params`, less the origin and the zero that open it.

    An int is a u32 and a float an f32. A 32-bit NumPy scalar keeps its type, and a 64-bit one is
    its two words. A 32-bit array of shape (4,) is a vec4, and one of (n, 4) an array of them.
    """

    def __init__(self) -> None:
        # The zero is also padding, since wgpu's OpenGL back end ignores `@size`.
        self.fields = ["origin: vec3<u32>", "zero: u32"]
        self.data = b""

    def add(self, name: str, value: Any) -> str:
        if isinstance(value, np.ndarray):
            kind, data = f"vec4<{dtype_name(value.dtype)}>", value.tobytes()
            kind = kind if value.ndim == 1 else f"array<{kind}, {len(value)}>"
        elif isinstance(value, np.generic):
            kind = "vec2<u32>" if value.itemsize == 8 else dtype_name(value.dtype)
            data = value.tobytes()
        elif isinstance(value, float):
            kind, data = "f32", struct.pack("<f", value)
        else:
            kind, data = "u32", struct.pack("<I", value)
        self.data += bytes(-len(self.data) % min(len(data), 16)) + data
        self.fields.append(f"{name}: {kind}")
        return f"params.{name}"


class Prelude:
    """The generated part of one launch's shader."""

    def __init__(self, launch: Launch, target: Target) -> None:
        self._launch = launch
        self._target = target
        self._uniform = Uniform()
        self._functions: dict[str, None] = {launch.definitions: None}
        self._files = dict.fromkeys((launch.shader, *launch.imports))
        self._dtypes = set(launch.types.values())
        self._accesses: dict[tuple[Any, DType], Access] = {}
        for name, value in launch.params.items():
            self._uniform.add(name, value)
        calls = _calls(launch.shader, launch.imports, launch.definitions)
        # Outputs are bound first, so that a launch in place reads through them.
        for name, tensor in {**launch.outputs, **launch.updates}.items():
            access = self._bind(tensor, writable=True)
            if name in launch.tails:
                self._tail(name, launch.tails[name], access, calls.get(name, ()))
            else:
                self._forward(name, access, calls.get(name, ()))
        for name, formula in launch.inputs.items():
            if isinstance(formula, Tensor):
                self._forward(name, self._bind(formula), calls.get(name, ()))
            else:
                self._head(name, formula, calls.get(name, ()))

    @property
    def accesses(self) -> list[Access]:
        return list(self._accesses.values())

    def uniform(self, bases: list[int]) -> bytes:
        data = self._uniform.data + struct.pack(f"<{len(bases)}I", *bases)
        return data + bytes(-len(data) % 16)

    def shader(self, windowed: bool) -> Shader:
        launch, accesses = self._launch, self.accesses
        fields = self._uniform.fields + [f"{a.name}_base: u32" for a in accesses if windowed]
        lines = [
            *(f"const {name} = {_literal(value)};" for name, value in launch.constants.items()),
            f"struct Params {{ {', '.join(fields)} }}",
            f"@group(0) @binding({len(accesses)}) var<uniform> params: Params;",
            "fn opaque_zero() -> u32 { return params.zero; }",
            *(access.wgsl(index, windowed) for index, access in enumerate(accesses)),
            *self._functions,
        ]
        return _assemble(
            tuple(self._files),
            "\n".join(lines),
            tuple((letter, WGSL_TYPE[dtype]) for letter, dtype in launch.types.items()),
            arithmetic_files({carrier_of(dtype) for dtype in self._dtypes}, self._target),
            tuple(access.writable for access in accesses),
            # Other compilers cope with a kernel's own few operations, which then run faster.
            is_quick=not (F64 in launch.types.values() and self._target.backend == "D3D12"),
        )

    def _bind(self, tensor: Tensor, writable: bool = False) -> Access:
        self._dtypes.add(tensor.dtype)
        wide = self._target.software and self._target.native_i64
        access = Access(f"binding{len(self._accesses)}", tensor, writable, wide)
        return self._accesses.setdefault((tensor.region, tensor.dtype), access)

    def _define(self, text: str) -> None:
        self._functions[text] = None

    def _forward(self, name: str, access: Access, calls: tuple[str, ...]) -> None:
        for call in calls:
            value = "u32" if call.endswith("word") else WGSL_TYPE[access.tensor.dtype]
            value = f"array<{value}, 4>" if call.endswith("4") else value
            inner = access.call(call)
            if call.startswith("load"):
                self._define(f"fn {call}_{name}(at: u32) -> {value} {{ return {inner}(at); }}")
            else:
                self._define(f"fn {call}_{name}(at: u32, value: {value}) {{ {inner}(at, value); }}")

    def _head(self, name: str, formula: Formula, calls: tuple[str, ...]) -> None:
        leaves = self._formula(name, formula)
        for call in calls:
            in_quads = call == "load4"
            loads, result = self._evaluation(name, formula, leaves, in_quads)
            value = WGSL_TYPE[formula.dtype]
            value = f"array<{value}, 4>" if in_quads else value
            self._define(f"fn {call}_{name}(at: u32) -> {value} {{ {loads} return {result}; }}")

    def _tail(self, name: str, formula: Formula, access: Access, calls: tuple[str, ...]) -> None:
        leaves = self._formula(name, formula)
        stored = next(leaf for leaf in leaves if isinstance(leaf, Stored))
        for call in calls:
            in_quads = call == "store4"
            loads, result = self._evaluation(name, formula, leaves, in_quads)
            value = WGSL_TYPE[stored.dtype]
            value = f"array<{value}, 4>" if in_quads else value
            self._define(
                f"fn {call}_{name}(at: u32, value: {value}) "
                f"{{ {loads} {access.call(call)}(at, {result}); }}"
            )

    def _formula(self, name: str, formula: Formula) -> list[Tensor | Broadcast | Stored]:
        """Defines `formula_NAME`, which takes one element of each of the returned leaves."""
        leaves: list[Tensor | Broadcast | Stored] = []
        values: dict[Formula, str] = {}
        lines = []
        for node in nodes(formula):
            self._dtypes.add(node.dtype)
            if isinstance(node, Scalar):
                expression = self._scalar(f"{name}_scalar{len(values)}", node)
            elif isinstance(node, Apply):
                self._define(node.definitions)
                expression = node.template.format(*(values[each] for each in node.arguments))
            else:
                expression = f"leaf{len(leaves)}"
                if isinstance(node, Broadcast):
                    self._index(f"{name}_leaf{len(leaves)}", node)
                leaves.append(node)
            if isinstance(node, Apply | Stored):
                expression = _AS_STORED.get(node.dtype, "{}").format(expression)
            values[node] = f"value{len(values)}"
            lines.append(f"  let {values[node]} = {expression};\n")
        arguments = ", ".join(f"leaf{n}: {WGSL_TYPE[leaf.dtype]}" for n, leaf in enumerate(leaves))
        self._define(
            f"fn formula_{name}({arguments}) -> {WGSL_TYPE[formula.dtype]} {{\n"
            f"{''.join(lines)}  return {values[formula]};\n}}"
        )
        return leaves

    def _scalar(self, name: str, node: Scalar) -> str:
        kind = WGSL_TYPE[node.dtype]
        if node.dtype.itemsize == 8:
            return f"{kind}_from_words({self._uniform.add(name, node.value)})"
        return self._uniform.add(name, node.value.astype(f"{kind[0]}4"))

    def _index(self, name: str, leaf: Broadcast) -> None:
        lines, terms = [], []
        for n, (divisor, length, stride) in enumerate(leaf.terms):
            turns = "at"
            if divisor > 1:
                turns = f"quotient(at, {self._uniform.add(f'{name}_step{n}', as_divisor(divisor))})"
            period = self._uniform.add(f"{name}_period{n}", as_divisor(length))
            lines.append(f"let turns{n} = {turns};")
            terms.append(f"(turns{n} - quotient(turns{n}, {period}) * {period}.x)")
            if stride > 1:
                terms[-1] += f" * {self._uniform.add(f'{name}_stride{n}', stride)}"
            self._files["quotient"] = None
        body = f"{' '.join(lines)} return {' + '.join(terms) or '0u'};"
        self._define(f"fn index_{name}(at: u32) -> u32 {{ {body} }}")

    def _evaluation(
        self, name: str, formula: Formula, leaves: list[Tensor | Broadcast | Stored], in_quads: bool
    ) -> tuple[str, str]:
        """Statements that load the leaves at `at`, and the expression for the result."""
        names = [f"leaf{number}" for number in range(len(leaves))]
        loads = " ".join(
            f"var {own} = {self._load(f'index_{name}_{own}', leaf, in_quads)};"
            for own, leaf in zip(names, leaves, strict=True)
        )

        def value(lane: str) -> str:
            return f"formula_{name}({', '.join(own + lane for own in names)})"

        if not in_quads:
            return loads, value("")
        is_slow = costs.is_slow_to_compile(formula, self._target)
        most = _MOST_REPEATED if self._launch.elementwise else _MOST_REPEATED // 4
        if not is_slow or costs.inlined_size(formula) <= most:
            return loads, f"array({', '.join(value(f'[{lane}]') for lane in range(4))})"
        # The lanes move down, because FXC indexes floats by multiplying, which spreads a NaN.
        moves = " ".join(
            f"{quad} = array({quad}[1], {quad}[2], {quad}[3], {last});"
            for quad, last in [("results", value("[0]")), *((own, f"{own}[0]") for own in names)]
        )
        return (
            f"{loads} var results = array<{WGSL_TYPE[formula.dtype]}, 4>(); "
            f"for (var lane = 0u; lane < 4u + opaque_zero(); lane++) {{ {moves} }}"
        ), "results"

    def _load(self, index: str, leaf: Tensor | Broadcast | Stored, in_quads: bool) -> str:
        if isinstance(leaf, Stored):
            return "value"
        if isinstance(leaf, Tensor):
            return f"{self._bind(leaf).call('load4' if in_quads else 'load')}(at)"
        access = self._bind(leaf.tensor)
        if not in_quads:
            return f"{access.call('load')}({index}(at))"
        divisor, length, _ = leaf.terms[0] if leaf.terms else (4, 1, 1)
        if divisor == 1 and length % 4 == 0:
            return f"{access.call('load4')}({index}(4u * at) / 4u)"
        # Where the four share an element, the compiler merges the equal loads.
        lanes = [0] * 4 if divisor % 4 == 0 else range(4)
        loads = (f"{access.call('load')}({index}(4u * at + {lane}u))" for lane in lanes)
        return f"array({', '.join(loads)})"


def _literal(value: int | bool) -> str:
    return str(value).lower() if isinstance(value, bool) else f"{value}u"


@cache
def _text(*files: str) -> str:
    return loader.without_comments(loader.load(*files))


@lru_cache(1024)
def _calls(shader: str, imports: tuple[str, ...], definitions: str) -> dict[str, tuple[str, ...]]:
    calls: dict[str, tuple[str, ...]] = {}
    for call, name in dict.fromkeys(_CALL.findall(_text(shader, *imports) + definitions)):
        calls[name] = (*calls.get(name, ()), call)
    return calls


@lru_cache(1024)
def _assemble(
    files: tuple[str, ...],
    prelude: str,
    types: tuple[tuple[str, str], ...],
    arithmetic: tuple[str, ...],
    writable: tuple[bool, ...],
    is_quick: bool,
) -> Shader:
    own = loader.unrolled(f"{loader.with_types(_text(*files), dict(types))}\n{prelude}", is_quick)
    library = loader.unrolled(loader.used_part(arithmetic, own), "math/f64_native" in arithmetic)
    source = loader.with_aliases_replaced(f"{own}\n{library}")
    bindings = [Binding(0, n, "read_write" if w else "read") for n, w in enumerate(writable)]
    bindings.append(Binding(0, len(bindings), "uniform"))
    return Shader(
        files[0], source, tuple(bindings), trusted=not diagnostics.has_marked_loop(prelude)
    )

"""Completes a built-in shader: its parameters, bindings, fused formulas and arithmetic."""

import re
from collections.abc import Sequence
from functools import lru_cache

from wgrt.dtypes import BOOL, F64, TRAITS, accumulator_of, carrier_of, part_of
from wgrt.errors import LimitError, named
from wgrt.plan import Binding, Dispatch, Loops, Region, Shader
from wgrt.planning import costs
from wgrt.planning.access import Access, signature
from wgrt.planning.addressing import Addressing, keeps_quads
from wgrt.planning.formulas import (
    Apply,
    Argument,
    Code,
    Formula,
    Index,
    Scalar,
    Strided,
    Table,
    nodes,
    tensor_of,
)
from wgrt.planning.library import library_files, with_called_files
from wgrt.planning.operations import Launch, Output, Place
from wgrt.planning.pixels import is_pixel
from wgrt.planning.splitting import bound_region
from wgrt.planning.target import Target
from wgrt.planning.tensor import Tensor
from wgrt.planning.uniform import Uniform
from wgrt.wgsl import loader

# What a formula takes as parameters: all that differs from index to index.
_Varying = Tensor | Strided | Index | Argument


def dispatch(launch: Launch, target: Target) -> Dispatch:
    prelude = _Prelude(launch, target)
    regions = tuple(bound_region(access.tensor) for access in prelude.accesses.values())
    if len(regions) > target.max_bindings:
        problem = (
            f"needs {len(regions)} storage bindings, and the device's "
            f"max-storage-buffers-per-shader-stage is {target.max_bindings}"
        )
        raise named(launch.label, LimitError(problem))
    assert all(region.nbytes <= target.max_binding for region in regions), "it was not split"
    grid, work, loops = launch.grid, launch.work, None
    if any(code.has_loops for code in prelude.codes):
        follow_data = any(code.loops_follow_data for code in prelude.codes)
        loops = Loops((grid, work), follow_data, launch.constants.get("THREADS", 64))
    shader, data = prelude.shader(trusted=loops is None), prelude.uniform.data
    uniforms = (data + bytes(-len(data) % 16),)
    return Dispatch(
        shader, regions, uniforms, grid, (0, 0, 0), work, launch.label, loops, launch.variant
    )


def program_of(launch: Launch) -> loader.Program:
    return loader.program(
        (launch.shader, *launch.imports),
        tuple((letter, carrier_of(dtype)) for letter, dtype in launch.types.items()),
        tuple(item for item in launch.constants.items() if isinstance(item[1], bool)),
    )


class _Prelude:
    """The generated part of one launch's shader."""

    def __init__(self, launch: Launch, target: Target) -> None:
        self._launch, self._target = launch, target
        self.uniform = Uniform()
        self.accesses: dict[tuple[Region, str], Access] = {}
        self.codes: list[Code] = []
        self._addressing = Addressing(self.uniform)
        self._functions: dict[str, None] = {}
        self._library: dict[str, None] = {}
        self._carriers = set(map(carrier_of, launch.types.values()))
        # The bindings that the shader's own text calls directly, by its names for them.
        self._direct: dict[str, str] = {}
        self._program = program_of(launch)
        for name, kind in self._program.params.items():
            self.uniform.add(name, launch.params[name], kind)
        # Outputs are bound first, so that a launch in place reads through them.
        for output in launch.outputs.values():
            self._bind(tensor_of(output.place), writable=True)
        for name, calls in self._program.outputs.items():
            self._output(name, launch.outputs[name], calls)
        for name, calls in self._program.inputs.items():
            self._input(name, launch.inputs[name], calls)
        for name, formula in launch.functions.items():
            self._formula(name, formula, settles=False)

    def shader(self, trusted: bool) -> Shader:
        launch, accesses = self._launch, self.accesses.values()
        fields = ", ".join(f"{name}: {kind}" for name, kind in self.uniform.fields.items())
        lines = [
            *(f"const {n} = {_literal(launch.constants[n])};" for n in self._program.constants),
            f"struct Params {{ {fields} }}",
            f"@group(0) @binding({len(accesses)}) var<uniform> params: Params;",
            "fn opaque_zero() -> u32 { return params.zero; }",
            *(access.wgsl(index) for index, access in enumerate(accesses)),
            *self._addressing.functions,
            *self._functions,
        ]
        # Other compilers cope with a kernel's own few operations, which then run faster.
        has_f64 = any(part_of(dtype) == F64 for dtype in launch.types.values())
        return _assemble(
            launch.shader,
            self._program.text,
            tuple(self._direct.items()),
            "\n".join(lines),
            (*self._library, *library_files(frozenset(self._carriers), self._target)),
            tuple(access.writable for access in accesses),
            is_quick=not (has_f64 and self._target.backend == "D3D12"),
            trusted=trusted,
        )

    def _define(self, text: str) -> None:
        self._functions[text] = None

    def _bind(self, tensor: Tensor, writable: bool = False) -> Access:
        key = tensor.region, TRAITS[tensor.dtype].name
        if key not in self.accesses:
            self._carriers.add(carrier_of(tensor.dtype))
            wide = self._target.software and self._target.native_i64
            any_size = bool(self._launch.constants.get("ANY_SIZE"))
            access = self.accesses[key] = Access(
                f"binding{len(self.accesses)}", tensor, writable, wide, any_size
            )
            if is_pixel(tensor.dtype):
                self.uniform.add(f"last_word_{access.name}", max(access.words.size - 1, 0))
        return self.accesses[key]

    def _forward(self, name: str, tensor: Tensor, calls: Sequence[str]) -> None:
        access = self._bind(tensor)
        access.calls.update(calls)
        self._direct[name] = access.name

    def _input(self, name: str, formula: Formula, calls: Sequence[str]) -> None:
        if isinstance(formula, Tensor):
            return self._forward(name, formula, calls)
        # A store settles what it is given.
        varying = self._formula(f"formula_{name}", formula, not self._launch.is_elementwise)
        for call in calls:
            statements, result = self._evaluate(name, formula, varying, call)
            head = signature(call, name, carrier_of(formula.dtype))
            self._define(f"{head} {{ {statements} return {result}; }}")
        return None

    def _output(self, name: str, output: Output, calls: Sequence[str]) -> None:
        place, tail = output
        if isinstance(place, Tensor) and isinstance(tail, Argument):
            return self._forward(name, place, calls)
        varying = self._formula(f"formula_{name}", tail, settles_last=False)
        for call in calls:
            statements, result = self._evaluate(name, tail, varying, call)
            head = signature(call, name, carrier_of(output.dtype))
            self._define(
                f"{head} {{ {statements} let last = {result}; {self._store(place, call)} }}"
            )
        return None

    def _formula(
        self, name: str, formula: Formula, settles_last: bool = True, settles: bool = True
    ) -> list[_Varying]:
        """Defines the function `name`, which takes one element of each of the returned parts."""
        varying = [node for node in nodes(formula) if isinstance(node, _Varying)]
        varying.sort(key=lambda node: node.place if isinstance(node, Argument) else -1)
        values: dict[Formula, str] = {}
        lines = []
        for node in nodes(formula):
            self._carriers.add(carrier_of(node.dtype))
            own = f"{name}_value{len(values)}"
            if isinstance(node, Table):
                values[node] = self._table(own, node)
                continue
            if isinstance(node, Scalar):
                expression = self._scalar(own, node)
            elif isinstance(node, Apply):
                expression = self._step(node.code, [values[each] for each in node.arguments])
            else:
                expression = f"leaf{varying.index(node)}"
            is_settled = settles and (settles_last or node is not formula)
            is_result = isinstance(node, Apply) and not node.code.is_inner
            if is_settled and (is_result or isinstance(node, Argument)):
                expression = TRAITS[node.dtype].settle.format(f"({expression})")
            values[node] = f"value{len(values)}"
            lines.append(f"  let {values[node]} = {expression};\n")
        parameters = (f"leaf{n}: {carrier_of(node.dtype)}" for n, node in enumerate(varying))
        self._define(
            f"fn {name}({', '.join(parameters)}) -> {carrier_of(formula.dtype)} {{\n"
            f"{''.join(lines)}  return {values[formula]};\n}}"
        )
        return varying

    def _step(self, code: Code, arguments: Sequence[str]) -> str:
        self.codes.append(code)
        self._define(code.definitions)
        self._library |= dict.fromkeys(file.format(*arguments) for file in code.files)
        return code.expression.format(*arguments)

    def _scalar(self, name: str, node: Scalar) -> str:
        carrier = carrier_of(node.dtype)
        if is_pixel(node.dtype):
            return self.uniform.add(name, node.value, "vec4f")
        data = node.value.astype(accumulator_of(node.dtype)).tobytes()
        if len(data) == 4:
            return self.uniform.add_bytes(name, data, carrier)
        words = self.uniform.add_bytes(name, data, f"vec{len(data) // 4}<u32>")
        return words if node.dtype.kind == "c" else f"{carrier}_from_words({words})"

    def _table(self, name: str, table: Table) -> str:
        load, carrier = self._bind(table.tensor).call("load"), carrier_of(table.dtype)
        value = f"{load}(at)"
        if table.first is not None:
            index = f"at - {self.uniform.add(f'{name}_first', table.first)}"
            last = self.uniform.add(f"{name}_last", table.tensor.size - 1)
            value = f"select({carrier}(), {load}(min({index}, {last})), {index} <= {last})"
        self._define(f"fn entry_{name}(at: u32) -> {carrier} {{ return {value}; }}")
        return name

    def _evaluate(
        self, name: str, formula: Formula, varying: Sequence[_Varying], call: str
    ) -> tuple[str, str]:
        """Statements that load what varies at `at`, and the expression for the result."""
        names = [f"leaf{number}" for number in range(len(varying))]
        loads = " ".join(
            f"var {own} = {self._load(node, call)};"
            for own, node in zip(names, varying, strict=True)
        )

        def value(lane: str) -> str:
            return f"formula_{name}({', '.join(own + lane for own in names)})"

        if call in ("load", "store"):
            return loads, value("")
        most = costs.MOST_UNROLLED if self._launch.is_elementwise else costs.MOST_UNROLLED_BESIDE
        is_slow = costs.is_slow_to_compile(self._target, formula)
        if not is_slow or costs.size(self._target, formula) <= most:
            return loads, _quad([value(f"[{lane}]") for lane in range(4)])
        # The lanes move down, because FXC indexes floats by multiplying, which spreads a NaN.
        moves = " ".join(
            f"{quad} = array({quad}[1], {quad}[2], {quad}[3], {last});"
            for quad, last in [("results", value("[0]")), *((own, f"{own}[0]") for own in names)]
        )
        return (
            f"{loads} var results = array<{carrier_of(formula.dtype)}, 4>(); "
            f"for (var lane = 0u; lane < 4u + opaque_zero(); lane++) {{ {moves} }}"
        ), "results"

    def _load(self, node: _Varying, call: str) -> str:
        """What `node` is at `at`, in the unit that `call` moves."""
        if isinstance(node, Argument):
            return "value"
        if call in ("load", "store"):
            return self._element(node, "at")
        if call == "store_run":
            return _quad([self._element(node, f"at + min({n}u, count - 1u)") for n in range(4)])
        if isinstance(node, Tensor):
            return f"{self._bind(node).call('load4')}(at)"
        if isinstance(node, Strided) and keeps_quads(node.views):
            return f"{self._bind(node.tensor).call('load4')}({self._address(node, '4u * at')} / 4u)"
        # Where the four share an element, the compiler merges the equal loads.
        return _quad([self._element(node, "4u * at", lane) for lane in range(4)])

    def _element(self, node: Tensor | Strided | Index, index: str, lane: int = 0) -> str:
        if isinstance(node, Index):
            if node.dtype == BOOL:
                return f"u32{self._addressing.is_inside(node.views, index, lane)}"
            return self._addressing.address(node.views, index, lane)
        address = self._address(node, index, lane) if isinstance(node, Strided) else index
        return f"{self._bind(tensor_of(node)).call('load')}({address})"

    def _address(self, leaf: Strided, index: str, lane: int = 0) -> str:
        """It is kept inside the tensor, for padding and for the surplus of the last quad."""
        last = self.uniform.add(f"last_{self._bind(leaf.tensor).name}", leaf.tensor.size - 1)
        return f"min({self._addressing.address(leaf.views, index, lane)}, {last})"

    def _store(self, place: Place, call: str) -> str:
        """Statements that store `last` at `at`."""
        access = self._bind(tensor_of(place))
        if isinstance(place, Tensor):
            return f"{access.call(call)}(at, {'count, ' * (call == 'store_run')}last);"
        assert call == "store4", "only the elementwise shader stores through a view"
        if keeps_quads(place.views) and place.size % 4 == 0:
            return f"{access.call(call)}({self._address(place, '4u * at')} / 4u, last);"
        size = self.uniform.add(f"size_{access.name}", place.size)
        return " ".join(
            f"if 4u * at + {lane}u < {size} "
            f"{{ {access.call('store')}({self._address(place, '4u * at', lane)}, last[{lane}]); }}"
            for lane in range(4)
        )


def _quad(lanes: Sequence[str]) -> str:
    return f"array({', '.join(lanes)})"


def _literal(value: int | bool) -> str:
    return str(value).lower() if isinstance(value, bool) else f"{value}u"


@lru_cache(1024)
def _assemble(
    name: str,
    program: str,
    direct: tuple[tuple[str, str], ...],
    prelude: str,
    library: tuple[str, ...],
    writable: tuple[bool, ...],
    is_quick: bool,
    trusted: bool,
) -> Shader:
    for own, binding in direct:
        program = re.sub(rf"\b({loader.ACCESSORS})_{own}\(", rf"\1_{binding}(", program)
    text = loader.unroll(f"{program}\n{prelude}", is_quick)
    library = with_called_files(library, text)
    used = loader.unroll(loader.used_part(library, text), "math/f64_native" in library)
    bindings = [Binding(0, n, "read_write" if w else "read") for n, w in enumerate(writable)]
    bindings.append(Binding(0, len(bindings), "uniform"))
    source = loader.with_aliases_replaced(f"{text}\n{used}")
    return Shader(name, source, tuple(bindings), trusted=trusted)

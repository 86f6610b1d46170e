"""Generates the WGSL through which a built-in shader reads and writes one binding."""

from dataclasses import dataclass, field

from wgrt.dtypes import F16
from wgrt.planning.tensor import WGSL_TYPE, Tensor


@dataclass
class Access:
    """A storage binding, and which of its functions are called."""

    name: str
    tensor: Tensor
    writable: bool
    # A software driver pays for each component that it loads or stores, so two go in one u64.
    wide: bool
    calls: set[str] = field(default_factory=set)

    def call(self, function: str) -> str:
        self.calls.add(function)
        return f"{function}_{self.name}"

    def wgsl(self, index: int, windowed: bool) -> str:
        """With `windowed`, the binding starts at the quad `params.NAME_base` of its tensor."""
        itemsize = self.tensor.dtype.itemsize
        if itemsize < 4 or self.calls & {"load_word", "store_word"}:
            element, bodies = self._packed()
        else:
            element, bodies = self._plain()
        value = WGSL_TYPE[self.tensor.dtype]
        quad = f"array<{value}, 4>"
        signatures = {
            "load": (f") -> {value}", 4),
            "load4": (f") -> {quad}", 1),
            "load_word": (") -> u32", itemsize),
            "store": (f", value: {value})", 4),
            "store4": (f", value: {quad})", 1),
            "store_word": (", value: u32)", itemsize),
        }
        mode = "read_write" if self.writable else "read"
        lines = [
            f"@group(0) @binding({index}) var<storage, {mode}> {self._data}: array<{element}>;"
        ]
        for function in sorted(self.calls):
            signature, per_quad = signatures[function]
            base = f" - {per_quad}u * params.{self.name}_base" if windowed else ""
            lines.append(
                f"fn {function}_{self.name}(index: u32{signature} "
                f"{{ let at = index{base}; {bodies[function]} }}"
            )
        return "\n".join(lines)

    @property
    def _data(self) -> str:
        return f"{self.name}_data"

    def _plain(self) -> tuple[str, dict[str, str]]:
        data, value = self._data, WGSL_TYPE[self.tensor.dtype]
        # A store to one component may rewrite the whole vector, and race with its neighbours.
        in_vectors = (
            self.tensor.dtype.itemsize == 4
            and "store" not in self.calls
            and self.calls & {"load4", "store4"}
        )
        if in_vectors and self.wide:
            halves = [
                f"bitcast<{value}>(u32(v.{pair}{shift}))"
                for pair in "xy"
                for shift in ("", " >> 32u")
            ]
            low, high = (
                f"u64(bitcast<u32>(value[{lane}])) | (u64(bitcast<u32>(value[{lane + 1}])) << 32u)"
                for lane in (0, 2)
            )
            if "load" in self.calls:
                return "u64", {
                    "load": f"return bitcast<{value}>(u32({data}[at / 2u] >> (at % 2u * 32u)));",
                    "load4": f"let v = vec2({data}[2u * at], {data}[2u * at + 1u]); "
                    f"return array({', '.join(halves)});",
                    "store4": f"{data}[2u * at] = {low}; {data}[2u * at + 1u] = {high};",
                }
            return "vec2<u64>", {
                "load4": f"let v = {data}[at]; return array({', '.join(halves)});",
                "store4": f"{data}[at] = vec2({low}, {high});",
            }
        if in_vectors:
            return f"vec4<{value}>", {
                "load": f"return {data}[at / 4u][at % 4u];",
                "load4": f"let v = {data}[at]; return array(v.x, v.y, v.z, v.w);",
                "store4": f"{data}[at] = vec4(value[0], value[1], value[2], value[3]);",
            }
        places = [f"{data}[4u * at + {lane}u]" for lane in range(4)]
        return value, {
            "load": f"return {data}[at];",
            "load4": f"return array({', '.join(places)});",
            "store": f"{data}[at] = value;",
            "store4": " ".join(f"{place} = value[{lane}];" for lane, place in enumerate(places)),
        }

    def _packed(self) -> tuple[str, dict[str, str]]:
        data, dtype = self._data, self.tensor.dtype
        bits, per_word = dtype.itemsize * 8, 4 // dtype.itemsize
        mask = f"{2**bits - 1}u"
        # Invocations that store single elements share words.
        atomic = "store" in self.calls and per_word > 1

        def get(word: str) -> str:
            return f"atomicLoad(&{data}[{word}])" if atomic else f"{data}[{word}]"

        def put(word: str, value: str) -> str:
            return (
                f"atomicStore(&{data}[{word}], {value});"
                if atomic
                else f"{data}[{word}] = {value};"
            )

        def decode(word: str, shift: str) -> str:
            if per_word == 1:
                return f"bitcast<{WGSL_TYPE[dtype]}>({word})"
            field = f"(({word} >> {shift}) & {mask})"
            return f"f32_from_f16_bits{field}" if dtype == F16 else field

        def encode(value: str) -> str:
            if per_word == 1:
                return f"bitcast<u32>({value})"
            return f"f16_bits_from_f32({value})" if dtype == F16 else f"({value} & {mask})"

        words = [f"{dtype.itemsize}u * at + {word}u" for word in range(dtype.itemsize)]
        shifts = [f"{lane % per_word * bits}u" for lane in range(4)]
        loads = " ".join(f"let word{n} = {get(word)};" for n, word in enumerate(words))
        lanes = [decode(f"word{lane // per_word}", shifts[lane]) for lane in range(4)]
        fields = [f"({encode(f'value[{lane}]')} << {shifts[lane]})" for lane in range(4)]
        word, shift = f"at / {per_word}u", f"(at % {per_word}u * {bits}u)"
        store = put(word, encode("value"))
        if atomic:
            store = (
                f"atomicAnd(&{data}[{word}], ~({mask} << {shift})); "
                f"atomicOr(&{data}[{word}], {encode('value')} << {shift});"
            )
        return "atomic<u32>" if atomic else "u32", {
            "load": f"return {decode(get(word), shift)};",
            "load4": f"{loads} return array({', '.join(lanes)});",
            "load_word": f"return {get('at')};",
            "store": store,
            "store4": " ".join(
                put(word, " | ".join(fields[n * per_word : (n + 1) * per_word]))
                for n, word in enumerate(words)
            ),
            "store_word": put("at", "value"),
        }

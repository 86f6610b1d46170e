"""Generates the WGSL through which a built-in shader reads and writes one binding."""

from dataclasses import dataclass, field, replace

from wgrt.dtypes import F32, TRAITS, U32, carrier_of
from wgrt.planning.pixels import channels_of, is_packed, is_pixel, sample_of
from wgrt.planning.splitting import quad_bytes
from wgrt.planning.tensor import Tensor
from wgrt.spec import ceil_div
from wgrt.wgsl import loader

_ATOMICS = frozenset({"atomic_add", "atomic_max"})


@dataclass
class Access:
    """A storage binding, and which of its functions are called."""

    name: str
    tensor: Tensor
    writable: bool
    # A software driver pays for each component that it loads or stores, so two go in one u64.
    wide: bool
    # Whether the text must serve every count of pixels, and not only those like the tensor's.
    any_size: bool = False
    calls: set[str] = field(default_factory=set)

    def call(self, function: str) -> str:
        self.calls.add(function)
        return f"{function}_{self.name}"

    @property
    def words(self) -> Tensor:
        return replace(self.tensor, shape=(ceil_div(self.tensor.nbytes, 4),), dtype=U32)

    def wgsl(self, index: int) -> str:
        if is_pixel(self.tensor.dtype):
            return self._pixels(index)
        if not _ATOMICS.isdisjoint(self.calls):
            element, bodies = self._atomic()
        else:
            element, bodies = self._packed() if self.tensor.dtype.itemsize < 4 else self._plain()
        mode = "read_write" if self.writable else "read"
        lines = [
            f"@group(0) @binding({index}) var<storage, {mode}> {self._data}: array<{element}>;"
        ]
        for function in sorted(self.calls):
            head = signature(function, self.name, carrier_of(self.tensor.dtype))
            lines.append(f"{head} {{ {bodies[function]} }}")
        return "\n".join(lines)

    @property
    def _data(self) -> str:
        return f"{self.name}_data"

    def _pixels(self, index: int) -> str:
        name, pixel = self.name, self.tensor.dtype
        may_end_short = self.any_size or self.tensor.size % 4 != 0
        switches = {
            "PACKED": is_packed(pixel),
            "FLOATS": sample_of(pixel) == F32,
            "MAY_OVERRUN": may_end_short and quad_bytes(pixel) % (4 * pixel.itemsize) != 0,
            "IN_PAIRS": self.wide and pixel.itemsize % 4 == 2 and not may_end_short,
            "IS_VECTOR": pixel.itemsize == 16,
        }
        text = loader.specialize(
            (f"image/access S={name}",),
            tuple((f"{switch}_{name}", value) for switch, value in switches.items()),
            tuple(f"{call}_{name}" for call in sorted(self.calls)),
        )
        words = replace(self, name=f"{name}_words", tensor=self.words)
        words.calls = set(loader.calls(text).get(words.name, ()))
        return (
            f"const CHANNELS_{name} = {channels_of(pixel)}u;\n"
            f"const BITS_{name} = {8 * sample_of(pixel).itemsize}u;\n{text}\n{words.wgsl(index)}"
        )

    def _plain(self) -> tuple[str, dict[str, str]]:
        data, value = self._data, carrier_of(self.tensor.dtype)
        # A store to one component may rewrite the whole vector, and race with its neighbours.
        in_vectors = (
            self.tensor.dtype.itemsize == 4
            and "store" not in self.calls
            and self.calls & {"load4", "store4"}
        )
        has_pairs = self.calls & {"load2", "store2"}
        if (in_vectors and self.wide) or has_pairs:
            halves = [
                f"bitcast<{value}>(u32(v.{pair}{shift}))"
                for pair in "xy"
                for shift in ("", " >> 32u")
            ]
            low, high = (
                f"u64(bitcast<u32>(value[{lane}])) | (u64(bitcast<u32>(value[{lane + 1}])) << 32u)"
                for lane in (0, 2)
            )
            if has_pairs or "load" in self.calls:
                return "u64", {
                    "load2": f"let v = {data}[at]; return array(u32(v), u32(v >> 32u));",
                    "store2": f"{data}[at] = {low};",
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

    def _atomic(self) -> tuple[str, dict[str, str]]:
        data = self._data
        if self.tensor.dtype == U32:
            return "atomic<u32>", {
                "atomic_add": f"atomicAdd(&{data}[at], value);",
                "atomic_max": f"atomicMax(&{data}[at], value);",
            }
        # WebGPU has no wider atomics. Whoever makes the low word wrap carries, so the sum is right
        # once all have finished, in whatever order.
        return "atomic<u32>", {
            "atomic_add": "let words = words_of_U64(value); "
            f"let low = atomicAdd(&{data}[2u * at], words.x); "
            "let high = words.y + u32(low + words.x < low); "
            f"if high != 0u {{ atomicAdd(&{data}[2u * at + 1u], high); }}"
        }

    def _packed(self) -> tuple[str, dict[str, str]]:
        data, dtype = self._data, self.tensor.dtype
        decode, encode = TRAITS[dtype].decode.format, TRAITS[dtype].encode.format
        bits, per_word = dtype.itemsize * 8, 4 // dtype.itemsize
        # Invocations that store single elements share words.
        is_atomic = "store" in self.calls
        get = f"atomicLoad(&{data}[{{}}])" if is_atomic else f"{data}[{{}}]"
        put = f"atomicStore(&{data}[{{}}], {{}});" if is_atomic else f"{data}[{{}}] = {{}};"
        words = [f"{dtype.itemsize}u * at + {word}u" for word in range(dtype.itemsize)]
        shifts = [f"{lane % per_word * bits}u" for lane in range(4)]
        loads = " ".join(f"let word{n} = {get.format(word)};" for n, word in enumerate(words))
        lanes = [decode(f"(word{lane // per_word} >> {shifts[lane]})") for lane in range(4)]
        fields = [f"({encode(f'value[{lane}]')} << {shifts[lane]})" for lane in range(4)]
        word, shift = f"at / {per_word}u", f"(at % {per_word}u * {bits}u)"
        return "atomic<u32>" if is_atomic else "u32", {
            "load": f"return {decode(f'({get.format(word)} >> {shift})')};",
            "load4": f"{loads} return array({', '.join(lanes)});",
            "store": f"atomicAnd(&{data}[{word}], ~({2**bits - 1}u << {shift})); "
            f"atomicOr(&{data}[{word}], {encode('value')} << {shift});",
            "store4": " ".join(
                put.format(word, " | ".join(fields[n * per_word : (n + 1) * per_word]))
                for n, word in enumerate(words)
            ),
        }


def signature(function: str, name: str, carrier: str) -> str:
    count = 2 if function in ("load2", "store2") else 4
    value = carrier if function in ("load", "store", *_ATOMICS) else f"array<{carrier}, {count}>"
    if function.startswith("load"):
        return f"fn {function}_{name}(at: u32) -> {value}"
    most = "count: u32, " if function == "store_run" else ""
    return f"fn {function}_{name}(at: u32, {most}value: {value})"

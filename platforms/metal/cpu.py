"""Runs the MSL of a shader whose invocations are independent, on the CPU under fast-math."""

import platform
import re
import subprocess
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from wgrt.plan import Shader

from .clang import MslCompiler, run_clang
from .naga import Naga

# As on a GPU, every call is inlined, products fuse with sums, and subnormals are flushed. Linking
# with -ffast-math flushes them in the whole process, which is why each shader is a program.
_OPTIONS = ["-O2", "-ffast-math", "-mllvm", "-inline-threshold=1000000"]
# x86's estimate of a reciprocal, even refined, is far less exact than WGSL asks of a division.
_OPTIONS += ["-mfma", "-mrecip=none"] if platform.machine() == "x86_64" else []

_KERNEL = re.compile(r"\bkernel void (\w+)\((.*?)\n\) \{", re.DOTALL)
_ATTRIBUTE = re.compile(r"\[\[(\w+)(?:\((\d+)\))?\]\]")
_SHIFT = re.compile(r" (<<|>>) ")
_PROGRAM = """\
namespace {{
{msl}
struct Buffer {{
    void* memory;
    template <class T> operator T&() const {{ return *static_cast<T*>(memory); }}
}};
}}
void invoke(uint id, void* const* buffers) {{ {kernel}({arguments}); }}
"""


class Cpu:
    def __init__(self, naga: Naga, folder: Path) -> None:
        self._naga = naga
        self._compiler = MslCompiler(_OPTIONS, folder)
        self._dispatch, self._program = folder / "dispatch.o", folder / "program"
        run_clang("-O2", "-c", Path(__file__).with_name("dispatch.cpp"), "-o", self._dispatch)

    def run(
        self, shader: Shader, inputs: Sequence[np.ndarray], output: np.ndarray, uniform: bytes
    ) -> np.ndarray:
        """Invokes it once for each element of `output`. The arguments are in binding order."""
        self._compiler.compile(self._as_cpp(shader), self._dispatch, "-o", self._program)
        arrays = [*inputs, output]
        lengths = np.array([each.nbytes for each in arrays], np.uint32)
        buffers = [*(each.tobytes() for each in arrays), uniform, lengths.tobytes()]
        numbers = [len(output), len(inputs), *map(len, buffers)]
        command = [self._program, *map(str, numbers)]
        done = subprocess.run(command, input=b"".join(buffers), stdout=subprocess.PIPE, check=True)
        return np.frombuffer(done.stdout, output.dtype).copy()

    def llvm_ir(self, shader: Shader) -> str:
        """What is left of the shader once it is optimised."""
        return self._compiler.compile(self._as_cpp(shader), "-S", "-emit-llvm", "-o", "-")

    def _as_cpp(self, shader: Shader) -> str:
        msl = _SHIFT.sub(r" \1 metal::wrap * ", self._naga.translate(shader))
        kernel, parameters = _KERNEL.search(msl).groups()
        arguments = [_argument(*attribute) for attribute in _ATTRIBUTE.findall(parameters)]
        return _PROGRAM.format(msl=msl, kernel=kernel, arguments=", ".join(arguments))


def _argument(attribute: str, slot: str) -> str:
    if attribute == "buffer":
        return f"Buffer{{buffers[{slot}]}}"
    if attribute == "thread_position_in_grid":
        return "metal::uint3(id, 0, 0)"
    raise ValueError(f"only buffers and global_invocation_id can be given, not {attribute}")

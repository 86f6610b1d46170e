"""Reads what Mesa's compilers print about one shader: RADV's for AMD, and NVK's for NVIDIA."""

import re
from typing import NamedTuple

_AMD_MULTIPLY_ADD = re.compile(r"v_(pk_)?(fma|mac|mad)\w*_f(16|32|64)")
_NVIDIA_MULTIPLY_ADD = {"ffma", "dfma", "hfma2"}
_NVIDIA_MEMORY = {"ld", "ldc", "st", "atom", "red"}
_NVIDIA_CONTROL = {"bar", "bclear", "bra", "break", "bssy", "bsync", "exit", "membar", "nop"}
_NVIDIA_INSTRUCTION = re.compile(r"\s*(?:@\S+\s+)?(?:(\w+)[^=]*= )?([a-z]\w*)(?:\S* (L\d+))?")


class Instruction(NamedTuple):
    # multiply-add, arithmetic, memory, or scalar: control, and what runs once for a whole wave.
    kind: str
    # The label of its block, and of the block that it may jump to.
    block: str
    jump: str | None


class Loop(NamedTuple):
    """The instructions of one turn. Moves and comparisons are arithmetic too."""

    multiply_adds: int
    other_arithmetic: int
    memory: int

    @property
    def share(self):
        return self.multiply_adds / (self.multiply_adds + self.other_arithmetic)


class Compiled(NamedTuple):
    registers: int
    # How many waves a SIMD can hold at once. NVIDIA's compiler does not say.
    waves: int | None
    # Spilled registers, and bytes of arrays that did not stay in registers.
    spills: int
    instructions: int
    inner_loop: Loop | None


def read_amd(text):
    """`text` is what `RADV_DEBUG=cs,asm,shaderstats` prints."""
    stats = {name: int(value) for name, value in re.findall(r"(?m)^([\w ]+): (\d+)$", text)}
    instructions, block = [], ""
    for label, name, jump in re.findall(r"(?m)^(BB\d+):|^\t([a-z]\w+)(?: (BB\d+))?", text):
        block = label or block
        if name:
            instructions.append(Instruction(_amd_kind(name), block, jump or None))
    spills = stats["Spilled SGPRs"] + stats["Spilled VGPRs"] + stats["Scratch size"]
    waves = stats["Subgroups per SIMD"]
    return Compiled(stats["VGPRs"], waves, spills, len(instructions), inner_loop(instructions))


def _amd_kind(name):
    if _AMD_MULTIPLY_ADD.match(name):
        return "multiply-add"
    return {"v": "arithmetic", "s": "scalar"}.get(name.partition("_")[0], "memory")


def read_nvidia(text):
    """`text` is what `NAK_DEBUG=print` prints: the code after each pass, and then its counts."""
    code, _, counts = text.rpartition("NAK IR after ")[2].partition("Stage: compute")
    stats = {name: int(value) for name, value in re.findall(r"(?m)^([\w ]+): (\d+)$", counts)}
    instructions, block = [], ""
    for line in code.splitlines()[1:]:
        if line.startswith("block"):
            block = line.split()[2]
        elif match := _NVIDIA_INSTRUCTION.match(line.partition("//")[0]):
            result, name, jump = match.groups()
            kind = _nvidia_kind(name, result or "")
            instructions.append(Instruction(kind, block, jump if name == "bra" else None))
    registers, spills = stats["Num GPRs"], stats["SLM size"]
    return Compiled(registers, None, spills, len(instructions), inner_loop(instructions))


def _nvidia_kind(name, result):
    if name in _NVIDIA_MULTIPLY_ADD:
        return "multiply-add"
    if name in _NVIDIA_CONTROL or result.startswith("u"):
        return "scalar"
    return "memory" if name in _NVIDIA_MEMORY else "arithmetic"


def inner_loop(instructions):
    """The loop with the most multiply-adds, of those with no such loop inside. None if none has."""
    starts, ends = {}, {}
    for index, (_, block, jump) in enumerate(instructions):
        starts.setdefault(block, index)
        if jump in starts:
            ends[starts[jump]] = index + 1
    loops = {}
    for start, end in ends.items():
        kinds = [instruction.kind for instruction in instructions[start:end]]
        if "multiply-add" in kinds:
            loops[start, end] = Loop(*map(kinds.count, ("multiply-add", "arithmetic", "memory")))
    innermost = (
        loop
        for (start, end), loop in loops.items()
        if not any(start < inner and inner_end <= end for inner, inner_end in loops)
    )
    return max(innermost, default=None)

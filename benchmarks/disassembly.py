"""Reads what Mesa's compilers print about one shader: RADV's for AMD, and NVK's for NVIDIA."""

import re
from collections import defaultdict
from typing import NamedTuple

_AMD_MULTIPLY_ADD = re.compile(r"v_(pk_)?(fma|mac|mad)\w*_f(16|32|64)")
_NVIDIA_MULTIPLY_ADD = {"ffma", "dfma", "hfma2"}
_NVIDIA_MEMORY = {"ld", "ldc", "st", "atom", "red"}
_NVIDIA_CONTROL = {"bar", "bclear", "bra", "break", "bssy", "bsync", "exit", "membar", "nop"}
_NVIDIA_INSTRUCTION = re.compile(r"\s*(?:@\S+\s+)?(?:(\w+)[^=]*= )?([a-z]\w*)(?:\S* (L\d+))?")


class Instruction(NamedTuple):
    # multiply-add, arithmetic, memory, label, or scalar: control, and what a wave runs only once.
    kind: str
    # The label of its block, and of the block that it may jump to.
    block: str
    jump: str | None
    # Whether the next instruction can follow it.
    may_go_on: bool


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
            may_go_on = name not in ("s_branch", "s_endpgm")
            instructions.append(Instruction(_amd_kind(name), block, jump or None, may_go_on))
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
            # It may be empty, and still be jumped to.
            instructions.append(Instruction("label", block, None, may_go_on=True))
        elif match := _NVIDIA_INSTRUCTION.match(line.partition("//")[0]):
            result, name, jump = match.groups()
            kind = _nvidia_kind(name, result or "")
            may_go_on = name not in ("bra", "exit") or line.lstrip().startswith("@")
            instructions.append(
                Instruction(kind, block, jump if name == "bra" else None, may_go_on)
            )
    registers, spills = stats["Num GPRs"], stats["SLM size"]
    return Compiled(registers, None, spills, stats["Instruction count"], inner_loop(instructions))


def _nvidia_kind(name, result):
    if name in _NVIDIA_MULTIPLY_ADD:
        return "multiply-add"
    if name in _NVIDIA_CONTROL or result.startswith("u"):
        return "scalar"
    return "memory" if name in _NVIDIA_MEMORY else "arithmetic"


def inner_loop(instructions):
    """The loop with the most multiply-adds, of those with no such loop inside. None if none has."""
    loops = {}
    for body in _loop_bodies(instructions):
        kinds = [instructions[index].kind for index in body]
        if "multiply-add" in kinds:
            loops[body] = Loop(*map(kinds.count, ("multiply-add", "arithmetic", "memory")))
    innermost = (loop for body, loop in loops.items() if not any(other < body for other in loops))
    return max(innermost, default=None)


def _loop_bodies(instructions):
    """For each loop, the indexes of the instructions from which its head can be reached again."""
    starts, sources = {}, defaultdict(list)
    for index, instruction in enumerate(instructions):
        starts.setdefault(instruction.block, index)
    for index, instruction in enumerate(instructions):
        if instruction.may_go_on:
            sources[index + 1].append(index)
        if instruction.jump in starts:
            sources[starts[instruction.jump]].append(index)
    for head in starts.values():
        body, pending = {head}, [index for index in sources[head] if index >= head]
        while pending:
            if (index := pending.pop()) not in body:
                body.add(index)
                pending += sources[index]
        # A jump back from a block that was only placed late leads on to the entry.
        if len(body) > 1 and (head == 0 or 0 not in body):
            yield frozenset(body)

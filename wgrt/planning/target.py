"""What a planner may know about a device."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeAlias

from wgrt.dtypes import DType, part_of
from wgrt.plan import PADDING

# (family, shape bucket, the variants that can run) -> one of them, or None for the default.
Chooser: TypeAlias = Callable[[str, str, Sequence[str]], str | None]


def _defaults(family: str, bucket: str, variants: Sequence[str]) -> None:
    return None


@dataclass(frozen=True, eq=False)
class Target:
    """Plans are cached by the identity of their target, so a new target plans afresh."""

    # discrete, integrated or software, or None where the driver does not say.
    kind: str | None
    features: frozenset[str]
    limits: Mapping[str, int]
    memory_limit: int
    # Vulkan, Metal, D3D12 or OpenGL.
    backend: str
    cuts_long_loops: bool = False
    chooser: Chooser = field(default=_defaults)
    # Who made the chip: amd, apple, arm, intel, nvidia or qualcomm, or None for any other.
    vendor: str | None = None
    # Whether a user chose `memory_limit`, and so may count on every byte of it.
    has_chosen_limit: bool = False
    # How many invocations a software driver runs side by side, where it says.
    simd_lanes: int | None = None

    @property
    def software(self) -> bool:
        return self.kind == "software"

    @cached_property
    def max_binding(self) -> int:
        return self.limits["max-storage-buffer-binding-size"]

    @property
    def max_buffers(self) -> int | None:
        """Storage bindings and uniforms together. Metal has 31 slots, one for a table of sizes."""
        return 30 if self.backend == "Metal" else None

    @cached_property
    def max_bindings(self) -> int:
        """The storage bindings of a built-in shader, which also has one uniform."""
        most = self.limits["max-storage-buffers-per-shader-stage"]
        return most if self.max_buffers is None else min(most, self.max_buffers - 1)

    @cached_property
    def alignment(self) -> int:
        """Where a binding may start: never inside a group of four elements."""
        return max(self.limits["min-storage-buffer-offset-alignment"], PADDING)

    @property
    def native_i64(self) -> bool:
        return "shader-int64" in self.features

    @property
    def native_f64(self) -> bool:
        # NaN can only be told from its bits, and only SPIR-V is known to give those as an integer.
        return "shader-f64" in self.features and self.native_i64 and self.backend == "Vulkan"

    @property
    def may_use_fxc(self) -> bool:
        """DX12's old compiler. Only the other one has 64-bit integers."""
        return self.backend == "D3D12" and not self.native_i64

    def computes_natively(self, dtype: DType) -> bool:
        """Otherwise each operation is many on 32-bit integers."""
        if part_of(dtype).itemsize < 8:
            return True
        return self.native_i64 if dtype.kind in "iu" else self.native_f64

    def fits_workgroup(self, x: int, y: int = 1, *, shared_bytes: int = 0) -> bool:
        return (
            x <= self.limits["max-compute-workgroup-size-x"]
            and y <= self.limits["max-compute-workgroup-size-y"]
            and x * y <= self.limits["max-compute-invocations-per-workgroup"]
            and shared_bytes <= self.limits["max-compute-workgroup-storage-size"]
        )

"""How invocations team up on one row, for reductions and normalization."""

from collections.abc import Sequence
from dataclasses import dataclass

from wgrt.dtypes import DType
from wgrt.gpu.pacing import FULL_LOAD
from wgrt.planning.builder import Builder
from wgrt.planning.target import Target

MOST_THREADS = 256


def share_to_fill(target: Target, elements: int, most: int) -> int:
    """How many of `elements` an invocation can take, from a quad to `most`, on a full GPU."""
    share = most
    while not target.software and share > 4 and elements < share * FULL_LOAD[target.kind]:
        share //= 2
    return share


@dataclass(frozen=True)
class Teams:
    """Workgroups of `threads` invocations, in teams of `size`. `kind` names a file of `team/`."""

    kind: str
    threads: int
    size: int = 1

    @classmethod
    def choose(
        cls, builder: Builder, family: str, sizes: Sequence[int], dtype: DType, wanted: int
    ) -> "Teams":
        """The variant for `family`, where a team of `wanted` invocations would suit a GPU."""
        target = builder.target
        # Shuffles of 64-bit values are a further feature.
        has_shuffles = "subgroup" in target.features and dtype.itemsize <= 4
        kinds = ["subgroups", "shared"] if has_shuffles else ["shared"]
        is_alone = target.software or wanted == 1
        kind = builder.choose(family, sizes, ["alone", *kinds] if is_alone else [*kinds, "alone"])
        if kind == "alone":
            return cls.alone(target)
        fits = target.fits_workgroup(MOST_THREADS, shared_bytes=MOST_THREADS * 48)
        threads = MOST_THREADS if fits else 64
        return cls(kind, threads, min(threads, 1 << (wanted - 1).bit_length()))

    @classmethod
    def alone(cls, target: Target) -> "Teams":
        # Small workgroups spread a few long rows over a CPU's cores.
        return cls("alone", 32 if target.software else 64)

    @property
    def per_group(self) -> int:
        return self.threads // self.size

    @property
    def file(self) -> str:
        return f"team/{self.kind}"

    @property
    def params(self) -> dict[str, int]:
        return {"team_bits": self.size.bit_length() - 1}

"""Launches a shader that works in phases, as `wgsl/factor/phases.wgsl` describes."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from wgrt.dtypes import DType
from wgrt.planning import costs
from wgrt.planning.builder import Builder
from wgrt.planning.operations import Output
from wgrt.planning.target import Target
from wgrt.planning.tensor import Tensor
from wgrt.spec import ceil_div

# Half of what some drivers allow all the loops of an invocation. It also keeps a dispatch short.
_MOST_TURNS = 2**15
_MOST_THREADS, _SOFTWARE_THREADS = 256, 32


def most_turns(target: Target, dtype: DType) -> int:
    """How many multiply-adds an invocation may make, one after another, in one dispatch."""
    turns = _MOST_TURNS * (32 if target.software and not target.cuts_long_loops else 1)
    # A complex one in software is itself a loop.
    return turns // 8 if dtype.kind == "c" and not target.computes_natively(dtype) else turns


def most_threads(target: Target) -> int:
    return _MOST_THREADS if target.fits_workgroup(_MOST_THREADS) else 64


def updating(**tensors: Tensor) -> dict[str, Output]:
    return {name: Output.to(tensor) for name, tensor in tensors.items()}


@dataclass(frozen=True)
class Roster:
    """`members` invocations, of which each `team` neighbours read one another's results."""

    members: int
    team: int
    threads: int
    # Whether a dispatch may run several phases.
    has_loop: bool

    @classmethod
    def choose(
        cls, builder: Builder, family: str, dtype: DType, members: int, team: int
    ) -> "Roster":
        target = builder.target
        few = _SOFTWARE_THREADS if target.software else 64
        # FXC takes half as long again over each loop that is around software f64.
        may_loop = not (target.may_use_fxc and costs.is_software_f64(target, dtype))
        if not (may_loop and 1 < team <= most_threads(target)):
            return cls(members, team, few, has_loop=may_loop and team == 1)
        if builder.choose(family, [members, team], ["barriers", "dispatches"]) == "dispatches":
            return cls(members, team, few, has_loop=False)
        # Small workgroups spread over a CPU's cores.
        threads = few if target.software and team <= few else most_threads(target)
        return cls(members, team, threads, has_loop=True)

    @property
    def has_barriers(self) -> bool:
        return self.has_loop and self.team > 1

    def runs(self, phases: int, most: int) -> list[range]:
        """The phases of each dispatch, if an invocation has the time for `most`."""
        step = max(most, 1) if self.has_loop else 1
        return [range(first, min(first + step, phases)) for first in range(0, phases, step)]

    def launch(
        self,
        builder: Builder,
        shader: str,
        runs: Iterable[range],
        phase_work: int,
        params: Mapping[str, int],
        constants: Mapping[str, int | bool] | None = None,
        **fields: Any,
    ) -> None:
        """`phase_work` is that of one member in one phase."""
        seats = self.threads // self.team * self.team if self.has_barriers else self.threads
        params = {**params, "members": self.members, "seats": seats}
        own = {
            "THREADS": self.threads,
            "HAS_LOOP": self.has_loop,
            "HAS_BARRIERS": self.has_barriers,
        }
        for run in runs:
            builder.launch(
                shader,
                grid=(ceil_div(self.members, seats), 1, 1),
                work=self.members * len(run) * phase_work,
                params={**params, "first_phase": run.start, "phases": len(run)},
                constants={**(constants or {}), **own},
                is_partial=True,
                **fields,
            )

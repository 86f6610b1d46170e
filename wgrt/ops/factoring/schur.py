"""Takes general matrices to Schur form: balancing, Hessenberg's reduction, and QR sweeps."""

from dataclasses import dataclass

import numpy as np

from wgrt.dtypes import I32, U32, DType, carrier_of, part_of
from wgrt.ops.factoring import scaling
from wgrt.ops.factoring.phases import Roster, most_threads, most_turns, updating
from wgrt.planning import costs
from wgrt.planning.builder import Builder
from wgrt.planning.operations import Zero
from wgrt.planning.target import Target
from wgrt.planning.tensor import Tensor
from wgrt.spec import ceil_div

SHADERS = ("factor/balance", "factor/hessenberg", "factor/francis")
_MOST_SCALING_ROUNDS = 64
# Up to this size, a workgroup would have little to share out.
_MOST_ALONE = 8
# The loop turns of one step of a sweep, apart from those over rows and columns.
_STEP_TURNS = 12
# Each costs the host time, also after convergence.
_MOST_DISPATCHES = 4096


def stride_for(size: int) -> int:
    """An odd one spreads a column over the sets of a cache."""
    return size | 1


def step_budget(size: int) -> int:
    """A matrix that takes more steps of QR sweeps than this is given up."""
    return 4 * size * size + 300 * size


@dataclass(frozen=True)
class Schur:
    """The state of a stack, as `wgsl/factor/similar.wgsl` and `balanced.wgsl` read it."""

    count: int
    size: int
    has_vectors: bool
    work: Tensor
    balance: Tensor
    progress: Tensor

    @property
    def dtype(self) -> DType:
        return self.work.dtype

    @property
    def lines(self) -> int:
        """The most rows and columns that one step of a sweep changes."""
        return (1 + self.has_vectors) * self.size + 4

    @property
    def params(self) -> dict[str, int]:
        return {
            "count": self.count,
            "size": self.size,
            "stride": stride_for(self.size),
            "digits": np.finfo(self.dtype).nmant + 1,
            "last_binade": scaling.last_binade(self.dtype),
            "working_binade": scaling.working_binade(self.dtype),
        }

    @property
    def constants(self) -> dict[str, int | bool]:
        return {"HAS_VECTORS": self.has_vectors, "IS_COMPLEX": self.dtype.kind == "c"}


def reduce_to_schur(builder: Builder, matrices: Tensor, has_vectors: bool) -> Schur:
    """Only for a task's `expand`."""
    count, size, _ = matrices.shape
    work = builder.new((count, (1 + has_vectors) * size, stride_for(size)), matrices.dtype)
    balance, progress = builder.new((count, size, 3), I32), builder.new((count, 4), U32)
    schur = Schur(count, size, has_vectors, work, balance, progress)
    _balance(builder, schur, matrices)
    _reduce_to_hessenberg(builder, schur, matrices)
    _sweep(builder, schur)
    return schur


def _roster_of(builder: Builder, schur: Schur, dtype: DType) -> Roster:
    return Roster.choose(builder, "eig reduction", dtype, schur.count * schur.size, schur.size)


def _balance(builder: Builder, schur: Schur, matrices: Tensor) -> None:
    binades = builder.evaluate(scaling.binades(matrices), matrices.shape)
    rounds, size = builder.new((schur.count, 2, schur.size, 3), I32), schur.size
    # A round halves the imbalance of a full matrix, but passes it along a sparse one by one row.
    scaling_rounds = min(10 + 2 * size, _MOST_SCALING_ROUNDS)
    roster = _roster_of(builder, schur, I32)
    roster.launch(
        builder,
        "factor/balance",
        roster.runs(size + scaling_rounds + 1, most_turns(builder.target, I32) // (2 * size + 4)),
        4 * size,
        {**schur.params, "scaling_rounds": scaling_rounds},
        inputs={"binades": binades, "rounds": rounds},
        outputs=updating(rounds=rounds, balance=schur.balance),
    )


def _reduce_to_hessenberg(builder: Builder, schur: Schur, matrices: Tensor) -> None:
    roster, size = _roster_of(builder, schur, schur.dtype), schur.size
    tensors = {"work": schur.work, "reflectors": builder.new((schur.count, size), schur.dtype)}
    most = most_turns(builder.target, schur.dtype) // (3 * size + 8)
    roster.launch(
        builder,
        "factor/hessenberg",
        roster.runs(1 + 3 * max(size - 2, 0), most),
        4 * size,
        schur.params,
        schur.constants,
        inputs={"source": matrices, "balance": schur.balance, **tensors},
        outputs=updating(**tensors),
        types=scaling.entry_types(schur.dtype),
        imports=scaling.entry_files(schur.dtype),
    )


def _threads_for(builder: Builder, schur: Schur) -> tuple[int, bool]:
    """Those of a workgroup, and whether they are a team."""
    target, count, size = builder.target, schur.count, schur.size
    lanes = target.simd_lanes or 8
    prefers_alone = size <= _MOST_ALONE or (target.software and count >= lanes and size <= 64)
    variants = ["alone", "teams"] if prefers_alone else ["teams", "alone"]
    if builder.choose("eig sweeps", [count, size], variants, tunable=size <= 64) == "alone":
        return lanes if target.software else 64, False
    if target.software:
        # Barriers cost least within one vector, but a larger team needs fewer turns.
        return 64 if target.cuts_long_loops and size > 64 else lanes, True
    return 32 if size <= 32 else 64 if size <= 96 else most_threads(target), True


def _steps_per_dispatch(target: Target, schur: Schur, threads: int, in_teams: bool) -> int:
    own_lines = ceil_div(schur.lines, threads) + 1 if in_teams else schur.lines + schur.size
    turns = own_lines + _STEP_TURNS
    if not target.computes_natively(schur.dtype):
        # In software the terms of a line are a loop too.
        turns = 8 * own_lines + 4 * _STEP_TURNS
    steps, budget = max(most_turns(target, schur.dtype) // turns, 1), step_budget(schur.size)
    if in_teams and not target.cuts_long_loops:
        steps = max(steps, ceil_div(budget, _MOST_DISPATCHES))
    return min(steps, budget)


def _sweep(builder: Builder, schur: Schur) -> None:
    threads, in_teams = _threads_for(builder, schur)
    steps = _steps_per_dispatch(builder.target, schur, threads, in_teams)
    # Software f64 has one copy of a multiply-add, in as few loops as can be: FXC is slow over both.
    sides, terms = (1, 1) if costs.is_software_f64(builder.target, schur.dtype) else (2, 7)
    constants = {"THREADS": threads, "IN_TEAMS": in_teams, "SIDES": sides, "TERMS": terms}
    tensors = {"work": schur.work, "progress": schur.progress}
    rough = f"factor/rough_{carrier_of(part_of(schur.dtype))}"
    builder.add(Zero(schur.progress))
    for _ in range(ceil_div(step_budget(schur.size), steps)):
        builder.launch(
            "factor/francis",
            grid=(schur.count if in_teams else ceil_div(schur.count, threads), 1, 1),
            work=schur.count * steps * (12 * schur.lines + 100),
            inputs=tensors,
            outputs=updating(**tensors),
            params={**schur.params, "turns": 2 * steps // sides},
            constants={**schur.constants, **constants},
            types=scaling.entry_types(schur.dtype),
            imports=(*scaling.entry_files(schur.dtype), rough),
            is_partial=True,
        )

"""The values of real tridiagonal or bidiagonal matrices, each by a bisection of its own."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from wgrt.dtypes import DType
from wgrt.planning.builder import Builder
from wgrt.planning.operations import Output, Zero
from wgrt.planning.target import Target
from wgrt.planning.tensor import Tensor
from wgrt.spec import ceil_div

# Each term has a division, and counts as this many multiply-adds.
_WORK_PER_TERM = 8
# What one invocation sums in a dispatch. Old drivers end all loops after 65,535 turns.
_MOST_TERMS, _MOST_SOFTWARE_TERMS = 2**15, 2**13


@dataclass(frozen=True)
class Bands:
    """Real symmetric tridiagonal matrices or, for an SVD, upper bidiagonal ones."""

    # (count, size, 2): each element of the diagonal and its neighbour, of which the last is zero.
    elements: Tensor
    is_svd: bool

    @property
    def count(self) -> int:
        return self.elements.shape[0]

    @property
    def size(self) -> int:
        return self.elements.shape[1]

    @property
    def sides(self) -> int:
        """How many sets of vectors a matrix has."""
        return 1 + self.is_svd


def passes(target: Target, dtype: DType, terms: int) -> Iterator[tuple[dict[str, int], int]]:
    """For each dispatch of a bisection, the params of `spectra/bisect` and the sums of `terms`."""
    info = np.finfo(dtype)
    most = _MOST_TERMS if target.computes_natively(dtype) else _MOST_SOFTWARE_TERMS
    # One more sum finds the direction.
    turns, top = max(most // terms - 1, 2), info.bits - 2
    for first in range(top, -1, -turns):
        last = max(first - turns + 1, 0)
        bits = {"first_bit": first, "last_bit": last, "fraction_bits": info.nmant}
        yield bits | {"resumes": first < top}, first - last + 2


def launch_each(
    builder: Builder,
    shader: str,
    bands: Bands,
    invocations: int,
    terms: int,
    params: Mapping[str, int],
    inputs: Mapping[str, Tensor],
    outputs: Mapping[str, Tensor],
) -> None:
    """Runs a shader whose invocations each sum about `terms`, and update `outputs` in place."""
    # They are few and long, so small workgroups spread them over more cores.
    threads = 32
    builder.launch(
        f"spectra/{shader}",
        grid=(ceil_div(invocations, threads), 1, 1),
        work=invocations * terms * _WORK_PER_TERM,
        inputs=inputs,
        outputs={name: Output.to(tensor) for name, tensor in outputs.items()},
        params={**params, "count": invocations},
        constants={"THREADS": threads, "IS_SVD": bands.is_svd},
        types={"T": bands.elements.dtype},
        is_partial=True,
    )


def values_of(builder: Builder, bands: Bands) -> Tensor:
    """Rising eigenvalues, or falling singular values."""
    dtype, terms = bands.elements.dtype, bands.sides * bands.size
    values = builder.new([bands.count, bands.size], dtype)
    builder.add(Zero(values))
    inputs = {"bands": bands.elements, "values": values}
    for bits, turns in passes(builder.target, dtype, terms):
        params, outputs = bits | {"size": bands.size}, {"values": values}
        launch_each(builder, "values", bands, values.size, turns * terms, params, inputs, outputs)
    return values

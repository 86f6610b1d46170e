"""The values and vectors of tiny matrices, in one dispatch with an invocation for each."""

import numpy as np

from wgrt.dtypes import DType
from wgrt.ops.factoring import scaling
from wgrt.planning.builder import Builder
from wgrt.planning.operations import Output
from wgrt.planning.target import Target
from wgrt.planning.tensor import Tensor
from wgrt.spec import ceil_div

SHADER = "spectra/jacobi"
_THREADS = 64
# The largest side whose three matrices stay in registers, by the bytes of an element.
_LARGEST_SIDES = {4: 4, 8: 3, 16: 2}
_USUAL_SWEEPS = 6


def suits(target: Target, size: int, dtype: DType) -> bool:
    """A rotation is some hundred operations, too many to compile in software f64."""
    return size <= _LARGEST_SIDES[dtype.itemsize] and target.computes_natively(dtype)


def launch(
    builder: Builder, matrices: Tensor, is_svd: bool, values: Tensor, vectors: Tensor
) -> None:
    """`vectors` is empty if they are not wanted."""
    (count, size, _), dtype = matrices.shape, matrices.dtype
    outputs = {"values": values, "vectors": vectors}
    builder.launch(
        SHADER,
        grid=(ceil_div(count, _THREADS), 1, 1),
        work=count * size**2 * _USUAL_SWEEPS * (8 * size + 30),
        inputs={"matrices": matrices},
        outputs={name: Output.to(tensor) for name, tensor in outputs.items() if tensor.size},
        params={"count": count, "fraction_bits": np.finfo(dtype).nmant},
        constants={
            "THREADS": _THREADS,
            "SIZE": size,
            "IS_SVD": is_svd,
            "HAS_VECTORS": vectors.size > 0,
        },
        types=scaling.entry_types(dtype),
        imports=scaling.entry_files(dtype),
        # It stores single elements, so nothing is written past either part.
        is_partial=True,
    )

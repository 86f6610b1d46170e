"""Cases for `xp.fft`."""

import math
from typing import Any

import numpy as np

from wgrt.checks.case import Call, Case, Expected, Random, widen
from wgrt.dtypes import C64, DType, part_of
from wgrt.ops.fourier import standard  # noqa: F401 (it registers its kernels)
from wgrt.spec import Array


def allowed_error(spectrum: Array, dtype: DType) -> float:
    """For each element. Errors are spread evenly, and grow as the root of the number of passes."""
    typical = math.sqrt(np.mean(np.abs(spectrum) ** 2))
    return 3 * float(np.finfo(dtype).eps) * math.sqrt(math.log2(4 * spectrum.size)) * typical


def _case(function: str, x: Random, axes: tuple[int, ...], **flags: bool) -> Case:
    def reference(x: Array, axes: tuple[int, ...], is_inverse: bool) -> Expected:
        values: Any = getattr(np.fft, function)(widen(x), axes=axes)
        dtype = np.promote_types(x.dtype, C64)
        dtype = dtype if np.iscomplexobj(values) else part_of(dtype)
        return Expected(values, dtype, allowed_error(values, dtype))

    kernel = "_fftn" if function == "ifftn" else f"_{function}"
    params = {"axes": axes, "is_inverse": function.startswith("i")}
    return Case(kernel, [x], params, reference=reference, **flags)


CASES = [
    # Between them these have every stage of a tile. The first takes the large one where it fits.
    _case("ifftn", Random((560, 4), "c64"), (0,)),
    _case("rfftn", Random((12, 4)), (0, 1)),
    _case("fftn", Random((6, 3), "c128"), (0,)),
    _case("fftn", Random((2, 131), "c64"), (1,), needs_one_variant=True),
    # More than one tile has room for.
    _case("fftn", Random((11 * 2**13,), "c64"), (0,), is_extra=True),
    _case("irfftn", Random((3, 9), "c128"), (1,), is_extra=True),
    _case("ifftn", Random((131,), "c128"), (0,), is_extra=True, needs_one_variant=True),
]

WORKLOADS = [
    Call("_fftn", [Random((2**10, 2**10), "c64")]),
    Call("_fftn", [Random((2**16, 2**4), "c64")], {"axes": (1,)}),
]

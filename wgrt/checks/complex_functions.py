"""Cases for the functions of complex numbers, and the bounds on their errors."""

from functools import partial
from typing import Any

import numpy as np

from wgrt.checks.case import Call, Case, Expected, rounding, widen
from wgrt.dtypes import C64, C128, DType
from wgrt.ops.elementwise import exact, transcendental  # noqa: F401 (they define the kernels)
from wgrt.spec import Array

# The error of each part, in epsilons of the result's magnitude. The first number holds where
# division is rounded correctly, as it is for c128. The second is what c64 may add,
# since WGSL allows a division to be off by 2.5 units.
_ERRORS = {
    ("abs",): (1.0, 0.0),
    ("sign",): (1.5, 2.0),
    ("sqrt",): (1.5, 2.0),
    ("exp",): (2.0, 0.0),
    ("expm1",): (3.0, 2.0),
    ("sinh", "cosh", "sin", "cos"): (3.0, 2.0),
    ("tanh", "tan"): (4.0, 2.0),
    ("log", "log1p"): (2.0, 2.0),
    ("log2", "log10"): (2.5, 2.0),
    ("asin", "acos", "asinh", "acosh"): (3.0, 3.0),
    ("atanh", "atan"): (2.5, 2.0),
    # Times 1 + max(|b log a|, |b|), which is how much the last bits of b and a move the result.
    ("pow",): (2.5, 2.0),
}
ERRORS = {name: errors for names, errors in _ERRORS.items() for name in names}
# In c128 the reference has errors of its own.
_REFERENCE_ERRORS = 3.0


def allowed_errors(function: str, dtype: DType) -> float:
    rounded, loose = ERRORS[function]
    return rounded + (loose if dtype == C64 else 0)


def join(re: Any, im: Any) -> Array:
    """Without arithmetic, which would spread a NaN."""
    parts = np.stack(np.broadcast_arrays(re, im), axis=-1)
    return parts.view(np.result_type(parts.dtype, np.complex64)).ravel()


def reference(function: str, z: Array, *others: Array) -> Array:
    """NumPy's result, mended where it loses small arguments or spreads an infinity."""
    x, y = z.real, z.imag
    if function == "log1p":
        far = np.log(join(1 + x, y))
        return join(np.where(abs(z) < 0.5, np.log1p(x * (2 + x) + y * y) / 2, far.real), far.imag)
    if function == "expm1":
        far = np.exp(z)
        return join(np.where(abs(x) < 1, np.expm1(z).real, far.real - 1), far.imag)
    if function in ("log2", "log10"):
        logarithm, unit = np.log(z), np.log(x.dtype.type(function.removeprefix("log")))
        return join(logarithm.real / unit, logarithm.imag / unit)
    if function == "sign":
        size = np.where(z == 0, 1, abs(z))
        return join(x / size, y / size)
    name = "arc" + function[1:] if function.startswith(("asin", "acos", "atan")) else function
    return np.asarray(getattr(np, "power" if name == "pow" else name)(z, *others))


def _expect(function: str, *inputs: Array) -> Expected:
    dtype, wide = inputs[0].dtype, [widen(each) for each in inputs]
    values = reference(function, *wide)
    # A case measures the distance, to which both parts add.
    errors = 2**0.5 * (allowed_errors(function, dtype) + _REFERENCE_ERRORS * (dtype == C128))
    growth = 1 + abs(wide[1]) * np.maximum(abs(np.log(wide[0])), 1) if function == "pow" else 1
    return Expected(values, dtype, rounding(values, dtype, errors) * growth)


def _case(function: str, dtype: DType, is_extra: bool = False) -> Case:
    """Around 0 and 1, on both sides of every branch cut, and where a square would overflow."""
    sizes = [1e-20, 1e-4, 0.3, 0.6, 0.8, 1.001, 2.5, 30]
    if function.startswith(("a", "log", "sign", "tan")):
        sizes += [1e12, 1e30]
    parts = np.array([0.0, -0.0, *sizes, *np.negative(sizes)], np.finfo(dtype).dtype)
    z = join(*(each.ravel() for each in np.meshgrid(parts, parts)))
    inputs = [z[z != 0] if function.startswith("log") else z]
    if function == "pow":
        base = z[abs(z) > 1e-10]
        inputs = [base, np.resize(np.array([0, 1, 2, 7, -3, 0.5, -1.5 + 2j], dtype), len(base))]
    expect = partial(_expect, function)
    return Case(f"_{function}", inputs, reference=expect, needs_one_variant=True, is_extra=is_extra)


# checks/arithmetic.py has abs, sqrt, exp, log and tanh. With those, these reach every stage.
_DISTINCT = ("sign", "expm1", "sinh", "log1p", "acos", "atanh", "pow")

CASES = [
    *(_case(function, C64) for function in _DISTINCT),
    # In software each stage of c128 is a shader, and takes FXC seconds.
    *(_case(function, C128, is_extra=function != "acos") for function in (*_DISTINCT, "log2")),
]
WORKLOADS: list[Call] = []

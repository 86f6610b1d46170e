"""Prints the tables of docs/accuracy.md for this adapter. It needs a long double wider than f64.

Usage: python tests/measure_accuracy.py real|complex [FUNCTION...]
"""

import sys

import numpy as np
import test_wgsl_complex_functions as complex_tests
from hard_arguments import errors_in_ulps, hard_arguments
from test_wgsl_accuracy import call_of, evaluate_on_a_poor_gpu
from test_wgsl_complex import parts_of, widen, without_subnormals
from test_wgsl_math import NEEDED_FEATURES, evaluate

import wgrt
from wgrt import xp
from wgrt.checks.accuracy import FUNCTIONS, exact_values
from wgrt.checks.complex_functions import ERRORS, allowed_errors, reference

# About 6 million arguments of f32 and 1.5 million of f64, and twice as many pairs.
F32_COUNT, F64_COUNT = 1_000_000, 250_000
# An invocation takes one argument, and a grid has 65,535 workgroups on an axis.
MOST_AT_ONCE = 125_000
# About 500,000 arguments of c64 and 130,000 of c128.
COMPLEX_COUNTS = {"C64": 20_000, "C128": 5_000}


def largest_errors(function, dtype, count, *ways):
    """For each way of evaluating the function."""
    largest = np.zeros(len(ways))
    for seed in range(count // MOST_AT_ONCE):
        inputs = hard_arguments(function, dtype, MOST_AT_ONCE, seed)
        exact = exact_values(function, *inputs)
        errors = [errors_in_ulps(function, way(inputs), *inputs, exact=exact).max() for way in ways]
        largest = np.maximum(largest, errors)
    return largest


def real_row(function):
    def plainly(name, dtype, build):
        return lambda inputs: evaluate(call_of(function, name), dtype, *inputs, build=build)

    def poorly(units):
        return lambda inputs: evaluate_on_a_poor_gpu(function, inputs, units)

    ways = plainly("f32", np.float32, None), poorly(-2), poorly(2)
    narrow = largest_errors(function, np.float32, F32_COUNT, *ways)
    builds = ["soft", "native"] if NEEDED_FEATURES["native"] <= wgrt.device().features else ["soft"]
    ways = [plainly("F64", np.float64, build) for build in builds]
    wide = largest_errors(function, np.float64, F64_COUNT, *ways)
    bounds = FUNCTIONS[function]
    return (
        f"| `{function}` | {bounds.f32:g} | {narrow[0]:.2f} | {narrow.max():.2f} "
        f"| {bounds.f64:g} | {wide.max():.2f} |"
    )


def largest_complex_error(function, name):
    """Of either part, in epsilons of the magnitude, where the result is in range."""
    z = complex_tests.hard_arguments(name, COMPLEX_COUNTS[name])
    z, info = without_subnormals(z[np.isfinite(z)], name, "native"), np.finfo(z.dtype)
    if function == "pow":
        *inputs, exact, growth = complex_tests.hard_powers(z)
    else:
        inputs, exact, growth = [z], reference(function, widen(z)), 1
    misses = np.asarray(getattr(xp, function)(*inputs)) - exact.astype(widen(z).dtype)
    # A subnormal part may have been flushed.
    errors = (abs(parts_of(misses)).reshape(-1, 2).max(axis=1) - info.tiny) / info.eps / growth
    is_in_range = (abs(exact) > 0) & (abs(exact) * (1 + 8 * info.eps * growth) < info.max)
    return (errors / abs(exact))[is_in_range].max()


def complex_row(function):
    narrow, wide = (largest_complex_error(function, name) for name in COMPLEX_COUNTS)
    return (
        f"| `{function}` | {allowed_errors(function, np.complex64):g} | {narrow:.2f} "
        f"| {allowed_errors(function, np.complex128):g} | {wide:.2f} |"
    )


TABLES = {"real": (real_row, FUNCTIONS), "complex": (complex_row, ERRORS)}

if __name__ == "__main__":
    if len(sys.argv) < 2 or sys.argv[1] not in TABLES:
        sys.exit(__doc__)
    row_of, functions = TABLES[sys.argv[1]]
    with np.errstate(all="ignore"):
        for function in sys.argv[2:] or functions:
            print(row_of(function), flush=True)

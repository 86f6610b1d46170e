"""Prints the table of docs/accuracy.md for this adapter. It needs a long double wider than f64.

Usage: python tests/measure_accuracy.py [FUNCTION...]
"""

import sys

import numpy as np
from hard_arguments import errors_in_ulps, hard_arguments
from test_wgsl_accuracy import call_of, evaluate_on_a_poor_gpu
from test_wgsl_math import NEEDED_FEATURES, evaluate

import wgrt
from wgrt.checks.accuracy import FUNCTIONS, exact_values

# About 6 million arguments of f32 and 1.5 million of f64, and twice as many pairs.
F32_COUNT, F64_COUNT = 1_000_000, 250_000
# An invocation takes one argument, and a grid has 65,535 workgroups on an axis.
MOST_AT_ONCE = 125_000


def largest_errors(function, dtype, count, *ways):
    """For each way of evaluating the function."""
    largest = np.zeros(len(ways))
    for seed in range(count // MOST_AT_ONCE):
        inputs = hard_arguments(function, dtype, MOST_AT_ONCE, seed)
        exact = exact_values(function, *inputs)
        errors = [errors_in_ulps(function, way(inputs), *inputs, exact=exact).max() for way in ways]
        largest = np.maximum(largest, errors)
    return largest


def row_of(function):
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


if __name__ == "__main__":
    with np.errstate(all="ignore"):
        for function in sys.argv[1:] or FUNCTIONS:
            print(row_of(function), flush=True)

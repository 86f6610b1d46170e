"""Evaluates a WGSL expression of `a`, `b` and `c` as MSL under fast-math, with wgsl/math in scope.

python -m platforms.metal 'max_f32(a, b)' f32:nan,-inf,0x7f800001 f32:1
"""

import argparse
import tempfile
from contextlib import closing
from pathlib import Path

import numpy as np

from tests.test_wgsl_math import DTYPES, shader_for, unsigned

from .clang import CompileError
from .cpu import Cpu
from .naga import Naga, TranslationError


def typed_values(text: str) -> np.ndarray:
    name, _, listed = text.partition(":")
    if name not in DTYPES:
        raise argparse.ArgumentTypeError(f"{text!r} must start with one of {', '.join(DTYPES)}")
    dtype = DTYPES[name]
    values = [
        np.array([int(word, 16)], unsigned(dtype)).view(dtype)
        if word.startswith("0x")
        else np.array([dtype(word)])
        for word in listed.split(",")
    ]
    return np.concatenate(values)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "python -m platforms.metal",
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("expression")
    parser.add_argument(
        "inputs", nargs="+", type=typed_values, help="TYPE:VALUE,... where 0x gives the bits"
    )
    parser.add_argument("--result", choices=DTYPES, help="its type; by default that of `a`")
    parser.add_argument("--build", choices=["soft", "mixed"], default="mixed", help="of I64")
    parser.add_argument("--show", choices=["wgsl", "msl", "llvm"], help="print this instead")
    return parser.parse_args()


def print_results(inputs: list[np.ndarray], results: np.ndarray) -> None:
    all_bits = results.view(unsigned(results.dtype))
    for *row, result, bits in zip(*inputs, results, all_bits, strict=True):
        print(f"{', '.join(map(str, row))} -> {result!s} (0x{bits:0{2 * results.itemsize}x})")


def main() -> None:
    options = parse_arguments()
    inputs = np.broadcast_arrays(*options.inputs)
    dtype = DTYPES.get(options.result, inputs[0].dtype)
    shader = shader_for(options.expression, dtype, inputs, options.build)
    with closing(Naga()) as naga, tempfile.TemporaryDirectory() as folder:
        if options.show == "wgsl":
            print(shader.source)
        elif options.show == "msl":
            print(naga.translate(shader))
        elif options.show == "llvm":
            print(Cpu(naga, Path(folder)).llvm_ir(shader))
        else:
            output = np.zeros(len(inputs[0]), dtype)
            print_results(inputs, Cpu(naga, Path(folder)).run(shader, inputs, output, bytes(16)))


if __name__ == "__main__":
    try:
        main()
    except (CompileError, TranslationError, FileNotFoundError) as error:
        raise SystemExit(str(error)) from None

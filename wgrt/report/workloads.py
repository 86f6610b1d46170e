"""The work that is timed, here and by benchmarks/tensors.py. `libraries.py` has the operations."""

import math
from typing import NamedTuple

import numpy as np

from wgrt.checks.case import Expected
from wgrt.spec import Array, Shape

# Each of the frame's three filters may round, and sharpening doubles the blur's error.
_FRAME_LEVELS = 3


class Workload(NamedTuple):
    title: str
    operation: str
    shapes: list[Shape]

    def arrays(self) -> list[Array]:
        generator = np.random.default_rng(0)
        if self.operation == "frame":
            # Squares of strong colours, on which each filter moves pixels by many levels.
            height, width, channels = self.shapes[0]
            squares = generator.choice([10, 245], (height // 5, width // 5, channels))
            return [squares.astype(np.uint8).repeat(5, axis=0).repeat(5, axis=1)]
        return [generator.random(shape, np.float32) - 0.25 for shape in self.shapes]

    def flops(self, result: Array) -> int:
        a, b = self.shapes
        return 2 * result.size * (a[-1] if self.operation == "matmul" else math.prod(b[1:]))

    def rate(self, result: Array, seconds: float) -> str:
        if self.operation in ("matmul", "conv2d"):
            return f"{self.flops(result) / seconds / 1e9:.1f} GFLOP/s"
        if self in (SMALL_ADD, FRAME, LAYERS):
            return f"{1 / seconds:.0f} calls/s"
        return self.traffic(result, seconds)

    def traffic(self, result: Array, seconds: float) -> str:
        """Counts each input and the result once."""
        return f"{(4 * sum(map(math.prod, self.shapes)) + result.nbytes) / seconds / 1e9:.1f} GB/s"


def mismatch(result: Array, reference: Array) -> str | None:
    allowed = _FRAME_LEVELS if reference.dtype == np.uint8 else 1e-4 * np.abs(reference).max()
    return Expected(reference, reference.dtype, allowed).mismatch(result)


def shaped(operation: str, *shapes: Shape) -> Workload:
    sizes = " by ".join("x".join(map(str, shape)) for shape in shapes)
    return Workload(f"{operation} {sizes}", operation, list(shapes))


DEPTH = 50
SMALL_ADD = Workload("small command: add 256", "add", [(256,)] * 2)
FRAME = Workload("1080p RGB frame: blur, sharpen, grayscale", "frame", [(1080, 1920, 3)])
LAYERS = Workload(
    f"pipeline: {DEPTH} x (matmul 8x64, layer_norm)", "layers", [(8, 64), (64, 64), (64,), (64,)]
)

ADD = Workload("add 16M", "add", [(2**24,)] * 2)
CHAIN = Workload("5-op chain 16M", "chain", ADD.shapes)
MATMUL = Workload("matmul 1024³", "matmul", [(1024, 1024)] * 2)
CONV2D = Workload("conv2d 64x56x56, 3x3", "conv2d", [(1, 64, 56, 56), (64, 64, 3, 3)])
BESIDE_PEERS = [
    ADD,
    Workload("sum 16M", "sum", [(2**24,)]),
    MATMUL,
    shaped("softmax", (4096, 1024)),
    Workload("layer_norm 4096x1024", "layer_norm", [(4096, 1024), (1024,), (1024,)]),
    shaped("transpose", (4096, 4096)),
    CONV2D,
    CHAIN,
]
# Each is timed in turn with the round workload of its operation.
SHAPES = [
    shaped("matmul", (1000, 1023), (1023, 997)),
    shaped("matmul", (10240, 1024), (1024, 1024)),
    shaped("matmul", (2208, 2208), (2208, 2208)),
    shaped("matmul", (1024, 384), (384, 1536)),
    shaped("matmul", (8, 12, 128, 32), (8, 12, 32, 128)),
    shaped("matmul", (8, 12, 128, 128), (8, 12, 128, 32)),
    shaped("matmul", (4096, 4096), (4096,)),
    shaped("matmul", (4096,), (4096, 4096)),
    shaped("matmul", (4096, 1024), (1024, 8)),
    shaped("matmul", (8, 1024), (1024, 4096)),
    shaped("matmul", (1000000, 3), (3, 3)),
    shaped("matmul", (100000, 4, 4), (100000, 4, 4)),
    shaped("matmul", (32, 200000), (200000, 32)),
    shaped("conv2d", (1, 61, 55, 57), (67, 61, 3, 3)),
    shaped("conv2d", (10, 64, 56, 56), (64, 64, 3, 3)),
    shaped("conv2d", (1, 512, 7, 7), (512, 512, 3, 3)),
    shaped("conv2d", (1, 3, 224, 224), (64, 3, 7, 7)),
    shaped("conv2d", (1, 256, 56, 56), (64, 256, 1, 1)),
    shaped("conv2d", (1, 128, 112, 112), (128, 1, 3, 3)),
]

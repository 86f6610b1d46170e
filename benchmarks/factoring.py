"""Times `xp.linalg` in f32, beside its own matmul and NumPy.

    python benchmarks/factoring.py [TABLE ...]

The tables are "systems", "stacks" and "spectra". Arguments and results stay on the device. NumPy
factors f32 matrices in f64. Every result is checked by its residual, as LAPACK's tests do.
"""

import os

# Idle threads of OpenBLAS spin for 2 to this many cycles, which would slow the next contender.
os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "20")

import sys
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import harness
import numpy as np

import wgrt
from wgrt import xp

GENERATOR = np.random.default_rng(0)
# LAPACK's, for an error over size * eps * norm.
THRESHOLD = 30


def general(*shape):
    return GENERATOR.standard_normal(shape, np.float32)


def definite(*shape):
    root = general(*shape)
    return root @ root.mT + np.eye(shape[-1], dtype=np.float32)


def norm(x):
    return np.linalg.matrix_norm(x, ord=1)


def distance(a, b):
    return norm(a - b) / norm(a)


def skew(q):
    return norm(q.mT @ q - np.eye(q.shape[-1]))


def solution_error(a, b, x):
    return norm(a @ x - b) / (norm(a) * norm(x))


def determinant_error(a, determinant):
    return abs(determinant - np.linalg.det(a)) / np.linalg.norm(a, axis=-2).prod(axis=-1)


# Each takes the arguments and then the results, and gives relative errors.
ERRORS = {
    "matmul": lambda a, b, c: distance(a @ b, c),
    "solve": solution_error,
    "inv": lambda a, x: solution_error(a, np.eye(a.shape[-1]), x),
    "det": determinant_error,
    "cholesky": lambda a, lower: distance(a, lower @ lower.mT) + norm(np.triu(lower, 1)),
    "qr": lambda a, q, r: distance(a, q @ np.triu(r)) + skew(q),
    "eigh": lambda a, w, v: distance(a, v * w[..., None, :] @ v.mT) + skew(v),
    "svd": lambda a, u, s, vh: distance(a, u * s[..., None, :] @ vh) + skew(u) + skew(vh.mT),
    "eig": lambda a, w, v: norm(a @ v - v * w[..., None, :]) / (norm(a) * norm(v)),
}


class Work(NamedTuple):
    name: str
    arguments: list[np.ndarray]
    # As a share of matmul's on matrices of the same size.
    flops: float | None = None

    @property
    def title(self):
        shapes = ("x".join(f"{n:,}" for n in each.shape) for each in self.arguments)
        return f"{self.name}, {' and '.join(shapes)}"

    def function(self, library) -> Callable:
        options = {"full_matrices": False} if self.name == "svd" else {}
        return partial(getattr(library.linalg, self.name), **options)

    def on_device(self) -> Callable:
        function, arrays = self.function(xp), list(map(xp.asarray, self.arguments))

        def run():
            results = function(*arrays)
            wgrt.synchronize().result()
            return results

        return run

    def check(self, results):
        values = [*self.arguments, *(results if isinstance(results, tuple) else [results])]
        wide = (np.asarray(each) * np.float64(1) for each in values)
        unit = self.arguments[0].shape[-1] * np.finfo(np.float32).eps
        ratio = np.max(ERRORS[self.name](*wide)) / unit
        assert ratio < THRESHOLD, f"{self.title} has an error of {ratio:.3g} times size * eps"


def compare(title, works, rounds):
    contenders = {}
    for work in works:
        contenders[work.title] = work.on_device()
        contenders[work.title, "NumPy"] = partial(work.function(np), *work.arguments)
    race, rows = harness.race(contenders, rounds), []
    for work in works:
        work.check(contenders[work.title]())
        (own, first), (numpy, _) = race[work.title], race[work.title, "NumPy"]
        rows.append([work.title, *(f"{1e3 * each:.1f}" for each in (own, numpy, first))])
        if work.flops:
            rows[-1].append(f"{work.flops * race[works[0].title][0] / own:.2f}")
    header = ["ms", "wgrt", "NumPy", "wgrt's first call", "share of matmul's rate"]
    harness.print_table(title, header[: len(rows[0])], rows)


def systems(n=1024):
    a = general(n, n)
    works = [
        Work("matmul", [a, a], 1),
        Work("solve", [a, general(n, 1)], 1 / 3),
        Work("cholesky", [definite(n, n)], 1 / 6),
        Work("inv", [a], 1),
    ]
    compare("One large matrix (the goal for solve and cholesky is 0.33)", works, rounds=15)


def stacks():
    works = []
    for count, n in ((100_000, 3), (10_000, 8), (1000, 32)):
        a = general(count, n, n)
        works += [Work("solve", [a, general(count, n, 1)]), Work("cholesky", [definite(*a.shape)])]
        works += [Work("inv", [a]), Work("det", [a])] if n == 3 else []
    compare("Stacks of small matrices", works, rounds=5)


def spectra():
    works = [
        Work("qr", [general(512, 512)]),
        *(
            Work("eigh", [definite(*shape)])
            for shape in [(100, 100), (1000, 1000), (100_000, 3, 3)]
        ),
        *(
            Work("svd", [general(*shape)])
            for shape in [(1000, 1000), (20_000, 100), (100_000, 3, 3)]
        ),
        Work("eig", [general(128, 128)]),
    ]
    compare("Orthogonal factors and spectra", works, rounds=3)


TABLES = {"systems": systems, "stacks": stacks, "spectra": spectra}


if __name__ == "__main__":
    harness.run_tables(TABLES, sys.argv[1:])

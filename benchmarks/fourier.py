"""Times `xp.fft` beside NumPy and SciPy, and measures its error.

    python benchmarks/fourier.py [TABLE ...]

The tables are "peers", "primes", "growth" and "accuracy". Every timed result is checked against
NumPy's in double precision. NumPy and SciPy run on one core, as they do by default.
"""

import sys
from functools import partial

import harness
import numpy as np
import scipy.fft

import wgrt
from wgrt import xp
from wgrt.checks.case import Random, widen

# In units of the dtype's epsilon.
MOST_ERROR = 5


def random(shape, dtype="c64"):
    return Random(shape, dtype).values(np.random.default_rng(0))


def error(result, expected):
    """The norm of the difference over that of `expected`, in epsilons."""
    relative = np.sqrt(np.sum(np.abs(result - expected) ** 2) / np.sum(np.abs(expected) ** 2))
    return float(relative / np.finfo(result.dtype).eps)


def on_device(name, x):
    """A contender, whose result has been checked."""
    transform = partial(getattr(xp.fft, name), xp.asarray(x))
    own = error(transform().numpy(), getattr(np.fft, name)(widen(x)))
    assert own < MOST_ERROR, f"{name} of {x.dtype} {x.shape} is off by {own} eps"

    def run():
        transform()
        wgrt.synchronize().result()

    return run


def milliseconds(contenders, rounds=9):
    return [1e3 * median for median, _ in harness.race(contenders, rounds).values()]


def peers():
    rows = []
    for name, shape, dtype in [
        ("fft2", (1024, 1024), "c64"),
        ("fft2", (1024, 1024), "c128"),
        ("rfft2", (1024, 1024), "f32"),
        ("rfft2", (1080, 1920), "f32"),
        ("fft", (2**20,), "c64"),
        ("rfft", (2**20,), "f32"),
        ("fft", (2**20 - 3,), "c64"),
        ("fft", (2**14, 64), "c64"),
    ]:
        x = random(shape, dtype)
        hosts = {host: partial(getattr(host, name), x) for host in (np.fft, scipy.fft)}
        own, *others = milliseconds({"wgrt": on_device(name, x), **hosts})
        times = [f"{each:.1f}" for each in (own, *others)]
        rows.append([f"{name} of {dtype} {shape}", *times, *(f"{t / own:.2f}x" for t in others)])
    header = ["ms", "wgrt", "NumPy", "SciPy", "vs NumPy", "vs SciPy"]
    harness.print_table("Beside native code (the first row's goal is 0.5x NumPy)", header, rows)


def compare(title, header, pairs):
    rows = []
    for shapes in pairs:
        first, second = milliseconds({shape: on_device("fft", random(shape)) for shape in shapes})
        rows.append([*shapes, f"{first:.2f}", f"{second:.2f}", f"{second / first:.1f}x"])
    harness.print_table(title, [*header, "its ms", "the other's", "ratio"], rows)


def primes():
    """Each prime is the last before its power of two, which is the worst case."""
    lengths = [(1, 1024, 1021), (1, 2**16, 65521), (1, 2**20, 2**20 - 3)]
    lengths += [(2**14, 64, 61), (2**10, 1024, 1021)]
    pairs = [((lines, power), (lines, prime)) for lines, power, prime in lengths]
    compare("Prime lengths of c64 (the goal is 8x at most)", ["power of two", "prime"], pairs)


def growth():
    pairs = [((10**5,), (10**6,)), ((10**6,), (10**7,)), ((10**3, 1024), (10**4, 1024))]
    compare("Ten times the values (the goal is 13x at most)", ["shape", "ten times"], pairs)


def accuracy():
    if np.finfo(np.longdouble).eps == np.finfo(np.float64).eps:
        print("\nThe table of errors needs a long double that is wider than a double.")
        return
    rows = []
    for length in (16, 127, 1000, 1021, 1024, 3**9, 65521, 2**16, 10**6, 2**20 - 3, 2**20):
        row = [length]
        for dtype in ("c64", "c128"):
            x = random((max(2**13 // length, 1), length), dtype)
            exact = scipy.fft.fft(x.astype(np.clongdouble))
            results = xp.fft.fft(x).numpy(), scipy.fft.fft(x)
            row += [f"{error(result, exact):.2f}" for result in results]
        rows.append(row)
    header = ["length", "c64", "SciPy's", "c128", "SciPy's"]
    harness.print_table("Relative error of fft beside a long double's, in eps", header, rows)


TABLES = {"peers": peers, "primes": primes, "growth": growth, "accuracy": accuracy}


if __name__ == "__main__":
    harness.run_tables(TABLES, sys.argv[1:])

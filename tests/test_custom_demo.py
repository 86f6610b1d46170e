import subprocess
import sys
from pathlib import Path

import numpy as np
from PIL import Image

DEMO = Path(__file__).parents[1] / "demos" / "custom_kernels.py"


def test_the_demo_draws_the_mandelbrot_set(tmp_path):
    subprocess.run([sys.executable, DEMO], cwd=tmp_path, check=True, capture_output=True)
    with Image.open(tmp_path / "out" / "mandelbrot.png") as picture:
        is_black = ~np.asarray(picture).any(axis=-1)
    y, x = (np.indices(is_black.shape).T + 0.5 - np.divide(is_black.shape, 2)).T * 3.4 / 900
    c = x - 0.65 + 1j * y
    # The main cardioid and the disc beside it, a little shrunk, are inside the set.
    assert is_black[(abs(1 - np.sqrt(1 - 4 * c)) < 0.95) | (abs(c + 1) < 0.24)].all()
    assert not is_black[(c.real > 0.6) | (abs(c.imag) > 1.15)].any()

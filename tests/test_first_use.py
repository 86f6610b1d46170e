"""What the README has a new user run gives the right pixels, at the size of a real photo.

The references are in float64 and never rounded. wgrt may round after each filter, by half a level,
and `sharpen` multiplies an earlier error by at most 1 + 2 * amount.
"""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

README = Path(__file__).parents[1] / "README.md"
LUMA = [0.299, 0.587, 0.114]
# No row adds up to more than 1, so this grade enlarges no error. A cube holds it exactly.
GRADE = np.array([[0.1, 0.2, 0.7], [0.8, 0.0, 0.1], [0.3, 0.5, 0.0]])


@pytest.fixture(scope="module")
def photo():
    """Small squares of strong colours, on which each filter moves pixels by many levels."""
    squares = np.random.default_rng(0).choice(np.uint8([10, 245]), (216, 384, 3))
    return squares.repeat(5, axis=0).repeat(5, axis=1)


def blurred(image, sigma):
    return ndimage.gaussian_filter(image / 1.0, (sigma, sigma, 0), mode="nearest", truncate=3)


def sharpened(image, amount):
    return np.clip(image + amount * (image - blurred(image, 1)), 0, 255)


def test_the_readmes_example(photo, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("demos").mkdir()
    Image.fromarray(photo).save("demos/coffee.jpg")
    with Image.open("demos/coffee.jpg") as saved:
        photo = np.asarray(saved)
    example = re.search(r"```python\n(.*?)```", README.read_text("utf-8"), re.DOTALL)[1]
    namespace = {"__name__": "example"}
    exec(example, namespace)
    result = namespace["look"](photo, amount=0.8).numpy()
    assert np.abs(result - sharpened(blurred(photo, 2), 0.8)).max() <= 0.5 * 2.6 + 0.5
    with Image.open("soft.jpg") as soft:
        assert soft.size == (1920, 1080)
    variances = np.linalg.eigvalsh(np.cov(result.reshape(-1, 3).T / 255, bias=True))
    printed = np.array(capsys.readouterr().out.strip("[]\n").split(), float)
    np.testing.assert_allclose(printed, variances, rtol=1e-5)


def test_the_command_with_all_four_filters(photo, tmp_path):
    Image.fromarray(photo).save(tmp_path / "photo.png")
    blue, green, red = np.indices((33, 33, 33)).reshape(3, -1) / 32
    rows = np.stack([red, green, blue], axis=1) @ GRADE.T
    np.savetxt(tmp_path / "look.cube", rows, "%.6f", header="LUT_3D_SIZE 33", comments="")
    arguments = "photo.png -o result.png --blur 2 --sharpen 0.5 --lut look.cube --grayscale"
    command = [sys.executable, "-m", "wgrt", "filter", *arguments.split()]
    finished = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (finished.returncode, finished.stderr) == (0, "")
    expected = sharpened(blurred(photo, 2), 0.5) @ GRADE.T @ LUMA
    with Image.open(tmp_path / "result.png") as result:
        assert np.abs(np.asarray(result) - expected).max() <= 0.5 * 2 + 3 * 0.5

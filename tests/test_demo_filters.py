import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import wgrt

DEMOS = Path(__file__).parents[1] / "demos"
pytestmark = pytest.mark.one_driver


def run(name, folder, *arguments):
    command = [sys.executable, DEMOS / name, *arguments]
    return subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stdout


@pytest.mark.parametrize("own_photo", [False, True])
def test_the_sheet_shows_six_different_panels(tmp_path, own_photo):
    noise = np.random.default_rng(0).integers(0, 256, (60, 90, 3), np.uint8)
    wgrt.image.save(tmp_path / "my photo.png", noise * np.uint16(257)).result()
    run("filters.py", tmp_path, *["my photo.png"][:own_photo])
    with Image.open(tmp_path / "out/filters.png") as sheet:
        rows = np.split(np.asarray(sheet, float), 2)
    panels = [panel[40:] for row in rows for panel in np.split(row, 3, axis=1)]
    original, blurred, sharpened = (np.abs(np.diff(each, axis=0)).mean() for each in panels[:3])
    assert blurred < original < sharpened
    assert [np.ptp(panel, axis=2).any() for panel in panels[3:]] == [True, False, True]


def test_many_tasks_get_their_totals(tmp_path):
    assert "100 of 100 tasks got the right total" in run("many_tasks.py", tmp_path)

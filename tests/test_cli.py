import contextlib
import os
import re
import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import wgrt
from wgrt import cli, ops
from wgrt.image import read_image

PIXELS = np.random.default_rng(0).integers(0, 256, (12, 18, 3), np.uint8)
INVERT = "LUT_1D_SIZE 2\n1 1 1\n0 0 0\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("warnings.showwarning", warnings.showwarning)
    save("photo.png")
    (tmp_path / "invert.cube").write_text(INVERT)
    return tmp_path


@pytest.fixture
def run(capsys):
    def run(*arguments):
        status = cli.main(["filter", *arguments])
        return status, capsys.readouterr().err.splitlines()

    return run


def save(path, pixels=PIXELS, **options):
    os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
    Image.fromarray(pixels).save(path, **options)


def load(path):
    return read_image(path).pixels


def symlink_or_skip(target, link):
    with contextlib.suppress(OSError):
        os.symlink(target, link)
    if not os.path.islink(link):
        pytest.skip("needs symbolic links, which Windows allows only in developer mode")


def test_filters_apply_in_the_order_given(run):
    flags = "--sharpen 2 --blur 1.5 --lut invert.cube --resize 9x --sharpen 1 --grayscale"
    assert run("photo.png", "-o", "new/result.png", *flags.split()) == (0, [])
    image = ops.lut(ops.blur(ops.sharpen(PIXELS, 2), 1.5), wgrt.Lut.load("invert.cube"))
    expected = ops.grayscale(ops.sharpen(ops.resize(image, (6, 9)), 1)).numpy()
    assert np.abs(load("new/result.png").astype(int) - expected).max() <= 1


@pytest.mark.parametrize(("size", "shape"), [("5x7", (7, 5)), ("x24", (24, 36)), ("1X", (1, 1))])
def test_resize_takes_width_then_height(run, size, shape):
    assert run("photo.png", "-o", "out.png", "--resize", size) == (0, [])
    assert load("out.png").shape == (*shape, 3)


def test_a_panorama_can_be_made_very_wide(run):
    save("wide.png", np.zeros((1, 2400), np.uint8))
    assert run("wide.png", "-o", "out.png", "--resize", "24000x") == (0, [])
    assert load("out.png").shape == (10, 24000)


def test_a_bad_file_is_one_line_and_the_batch_goes_on(run, folder):
    save("in/Été à Nice.PNG")
    save("in/second.TIFF")
    (folder / "in/cut.png").write_bytes((folder / "photo.png").read_bytes()[:200])
    (folder / "in/notes.txt").write_text("not an image")
    (folder / "in/._second.TIFF").write_text("left by macOS")
    (folder / "empty").mkdir()
    status, lines = run("in", "missing.jpg", "empty", "-o", "out", "--lut", "invert.cube")
    assert status == 1
    named = sorted(Path(line.split(": ")[1]).as_posix() for line in lines)
    assert named == ["empty", "in/cut.png", "missing.jpg"]
    assert sorted(os.listdir("out")) == ["second.TIFF", "Été à Nice.PNG"]
    assert np.array_equal(load("out/Été à Nice.PNG"), 255 - PIXELS)


def test_two_inputs_with_one_name_both_arrive(run):
    for index, path in enumerate(["a/x.png", "b/X.png", "c/x-2.png"]):
        save(path, np.full((2, 2), index, np.uint8))
    status, lines = run("a", "b", "c", "a/x.png", "-o", "out")
    assert status == 0 and "written as X-3.png" in lines[0] and len(lines) == 1
    assert [load(f"out/{name}.png")[0, 0] for name in ("x", "X-3", "x-2")] == [0, 1, 2]


@pytest.mark.parametrize("output", ["photo.png", ".", "./link.png"])
def test_an_input_is_overwritten_only_when_asked(run, output):
    if output == "./link.png":
        symlink_or_skip("photo.png", "link.png")
    status, (line,) = run("photo.png", "-o", output, "--grayscale")
    assert status == 1 and "--overwrite" in line and np.array_equal(load("photo.png"), PIXELS)
    assert run("photo.png", "-o", output, "--grayscale", "--overwrite") == (0, [])
    assert load("photo.png" if output == "." else output).ndim == 2


def test_in_place_no_input_replaces_another(run):
    save("other/photo.png", np.zeros((2, 2), np.uint8))
    assert run("other/photo.png", "photo.png", "-o", ".", "--overwrite")[0] == 0
    assert np.array_equal(load("photo.png"), PIXELS) and not load("photo-2.png").any()


def test_a_failed_write_leaves_the_old_file(run, folder, monkeypatch):
    def full(*arguments):
        raise OSError(28, "No space left on device")

    (folder / "out.png").write_text("old")
    monkeypatch.setattr(os, "replace", full)
    status, (line,) = run("photo.png", "-o", "out.png")
    assert status == 1 and "No space left" in line
    assert (folder / "out.png").read_text() == "old" and len(os.listdir()) == 3


def test_sixteen_bits_are_kept_and_losses_are_warned_of(run):
    grey = np.array([[0, 257, 32896, 65535]], np.uint16)
    save("deep.png", grey)
    assert run("deep.png", "-o", "kept.png", "--grayscale") == (0, [])
    assert np.array_equal(load("kept.png"), grey)
    save("clear.png", np.zeros((2, 2, 4), np.uint8))
    for source in ("deep.png", "clear.png"):
        status, (line,) = run(source, "-o", "lossy.jpg")
        assert status == 0 and line.startswith(f"wgrt: {source}: warning: ")


def test_orientation_is_applied_once(run):
    exif = Image.Exif()
    exif[0x0112], exif[0x013B] = 6, "An artist"
    save("turned.jpg", exif=exif)
    run("turned.jpg", "-o", "once.jpg")
    run("once.jpg", "-o", "twice.jpg")
    with Image.open("twice.jpg") as image:
        assert image.size == (12, 18) and image.getexif()[0x013B] == "An artist"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("photo.png -o out.png --blur -1", "blur: sigma"),
        ("photo.png -o out.png --sharpen nan", "sharpen: amount"),
        ("photo.png -o out.png --lut nowhere.cube", "nowhere.cube: No such file"),
        ("photo.png -o out.png --lut photo.png", "photo.png: "),
        ("photo.png -o out.xyz", "out.xyz: cannot write"),
        ("photo.png invert.cube -o out.png", "must be a folder"),
    ],
)
def test_a_bad_request_is_one_line_and_writes_nothing(run, arguments, message):
    status, (line,) = run(*arguments.split())
    assert status == 1 and message in line
    assert sorted(os.listdir()) == ["invert.cube", "photo.png"]


def test_profile_prints_the_table(capsys):
    assert cli.main(["filter", "photo.png", "-o", "out.png", "--blur", "1", "--profile"]) == 0
    kinds = {line.split()[0] for line in capsys.readouterr().out.splitlines()}
    assert {"kernel", "upload", "download", "wait"} <= kinds


def test_python_dash_m_lists_the_devices():
    command = [sys.executable, "-m", "wgrt", "devices"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")
    marked, index = re.search(r"(?m)^(\* (\d+): .*)", result.stdout).groups()
    assert marked == f"* {index}: {wgrt.device().adapter}"
    environment = {**os.environ, "WGRT_DEVICE": index}
    assert marked in subprocess.check_output(command, text=True, env=environment)
    environment = {**os.environ, "WGRT_DEVICE": "abacus"}
    result = subprocess.run(command, capture_output=True, text=True, env=environment)
    assert result.returncode == 1 and "no adapter matches WGRT_DEVICE='abacus'" in result.stderr

import contextlib
import io
import os
import re
import subprocess
import sys
import threading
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
    assert lines.pop() == ("wgrt: left out 1 file (not a type that is read: .txt), 1 file (hidden)")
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
        status, (line,) = run(source, "-o", f"{source}.jpg")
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
        ("-o photo.png invert.cube other.png", "is the name after -o missing?"),
        ("photo.png -o out --format xyz", "unknown format 'xyz'"),
        ("photo.png -o out.png --format jpeg", "contradicts --format jpeg"),
        ("photo.png -o out --rotate nan", "degrees must be finite"),
        ("photo.png -o out --exposure 99", "exposure must be at most"),
        ("photo.png -o out --saturation inf", "saturation must be finite"),
        ("photo.png -o out --crop 18x12+1+0", "outside the image, which is 18x12"),
        ("photo.png -o out --crop 19x12", "--crop 19x12 reaches outside"),
        ("photo.png -o out --lut-strength 0.5", "--lut-strength needs --lut"),
        ("photo.png -o out --lut a --lut-strength 1 --lut-strength 0", "--lut-strength twice"),
        ("photo.png -o out --overlay invert.cube", "invert.cube: "),
        ("photo.png -o out --overlay a --overlay-position 1,1 --overlay-margin 1", "named"),
        ("photo.png - -o out", "must be the only input"),
        ("- -o out", "must be a file or -"),
        (". -o -", "takes one image"),
    ],
)
def test_a_bad_request_is_one_line_and_writes_nothing(run, arguments, message):
    status, (line,) = run(*arguments.split())
    assert status == 1 and message in line
    assert sorted(os.listdir()) == ["invert.cube", "photo.png"]


@pytest.mark.parametrize(
    "flags",
    [
        *(f"--quality {value}" for value in ("0", "101", "0.9")),
        *(f"--crop {value}" for value in ("0x5", "5x5+1", "16:0")),
        *(f"--overlay-opacity {value}" for value in ("50", "101%", "nan")),
        "--fit 800",
        "--lut-strength 50",
        "--lut-layout obs",
        "--overlay-position middle",
        "--overlay-margin 1.5",
        "--overlay-width 0%",
        "--overwrite --skip-existing",
    ],
)
def test_a_bad_value_is_a_usage_error_that_names_the_flag(run, capsys, flags):
    with pytest.raises(SystemExit, match="2"):
        run("photo.png", "-o", "out.png", *flags.split())
    assert flags.split()[0] in capsys.readouterr().err and not os.path.exists("out.png")


def test_the_manual_has_every_flag(capsys):
    with pytest.raises(SystemExit, match="0"):
        cli.main(["filter", "--help"])
    flags = set(re.findall(r"(?m)^  (--[a-z-]+)", capsys.readouterr().out))
    manual = (Path(__file__).parents[1] / "docs/command-line.md").read_text("utf-8")
    assert len(flags) > 20 and flags <= set(re.findall(r"`(--[a-z-]+)", manual))


def filtered(run, flags):
    assert run("photo.png", "-o", "out.png", *flags.split()) == (0, [])
    pixels = load("out.png")
    os.remove("out.png")
    return pixels


@pytest.mark.parametrize(
    ("regions", "expected"),
    [
        ("5x4+13+1", PIXELS[1:5, 13:]),
        ("6x4", PIXELS[4:8, 6:12]),
        ("1:1", PIXELS[:, 3:15]),
        ("3:1", PIXELS[3:9]),
        ("18x12", PIXELS),
        ("9x9+1+1 --crop 2x3+1+0", PIXELS[1:4, 2:4]),
    ],
)
def test_crop(run, regions, expected):
    assert np.array_equal(filtered(run, f"--crop {regions}"), expected)


@pytest.mark.parametrize(("size", "shape"), [("9x9", (6, 9)), ("x4", (4, 6)), ("99x", (12, 18))])
def test_fit_keeps_the_shape_and_never_enlarges(run, size, shape):
    assert filtered(run, f"--fit {size}").shape == (*shape, 3)


@pytest.mark.parametrize("degrees", [90, -90])
def test_a_quarter_turn_keeps_every_pixel(run, degrees):
    assert np.array_equal(filtered(run, f"--rotate {degrees}"), np.rot90(PIXELS, degrees // 90))


def test_a_jpeg_is_decoded_smaller_only_if_nothing_comes_before_fit(run):
    save("large.jpg", np.random.default_rng(0).integers(0, 256, (128, 192, 3), np.uint8))
    assert run("large.jpg", "-o", "first.png", "--fit", "18x") == (0, [])
    smaller = wgrt.image.load("large.jpg", (99, 18)).result().pixels
    assert np.array_equal(load("first.png"), ops.resize(smaller, (12, 18)).numpy())
    assert run("large.jpg", "-o", "later.png", "--crop", "18x12+170+0", "--fit", "18x") == (0, [])
    assert np.array_equal(load("later.png"), load("large.jpg")[:12, 170:188])


def test_tones_in_their_own_order_are_rounded_once(run):
    together = filtered(run, "--exposure 1 --contrast 0.25 --saturation 0.5")
    assert np.array_equal(together, ops.adjust(PIXELS, 1, 0.25, 0.5).numpy())
    expected = ops.adjust(ops.adjust(PIXELS, contrast=0.25), exposure=-1).numpy()
    assert np.array_equal(filtered(run, "--contrast 0.25 --exposure -1"), expected)


@pytest.mark.one_driver
@pytest.mark.parametrize(
    ("flags", "kernel", "arguments"),
    [
        ("--blur 1", "blur", [1]),
        ("--sharpen 1", "sharpen", [1]),
        ("--resize 9x", "resize", [(6, 9)]),
        ("--fit 9x", "resize", [(6, 9)]),
        ("--rotate 30", "rotate", [30, True]),
        ("--exposure 1", "adjust", [1]),
        ("--overlay flat.png --overlay-opacity 0.5", "composite", [0 * PIXELS, (0, 0), 0.5]),
    ],
)
def test_linear_reaches_every_filter_that_mixes_light(run, flags, kernel, arguments):
    save("flat.png", 0 * PIXELS)
    more = {"filter": "bicubic"} if kernel == "rotate" else {}
    expected = getattr(ops, kernel)(PIXELS, *arguments, **more, linear=True).numpy()
    assert np.array_equal(filtered(run, f"{flags} --linear"), expected)


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("--lut invert.cube --lut-strength 25%", 63.75 + PIXELS / 2),
        ("--lut-strength .25 --lut invert.cube", 63.75 + PIXELS / 2),
        ("--lut invert.cube --lut-strength 0 --lut invert.cube", 255 - PIXELS),
    ],
)
def test_a_strength_belongs_to_one_lut(run, flags, expected):
    assert np.abs(filtered(run, flags) - expected).max() < 0.5


def test_a_lut_picture_s_layout_is_found_or_named(run):
    y, x = np.mgrid[:16, :256]
    save("strip.png", np.dstack([x % 16, y, x // 16]).astype(np.uint8) * 17)
    assert np.array_equal(filtered(run, "--lut strip.png"), PIXELS)
    flipped = filtered(run, "--lut strip.png --lut-layout flipped-tiles")
    assert np.array_equal(flipped, PIXELS ^ np.uint8([0, 255, 0]))


@pytest.mark.parametrize(
    ("flags", "place", "opacity"),
    [
        ("", np.s_[:2, :4], 1),
        ("position bottom-right margin 1 opacity 25%", np.s_[9:11, 13:17], 0.25),
        ("position top margin 25%", np.s_[3:5, 7:11], 1),
        ("position centre width 44.4%", np.s_[4:8, 5:13], 1),
        ("position 16,3", np.s_[3:5, 16:], 1),
    ],
)
def test_an_overlay_is_placed_as_asked(run, flags, place, opacity):
    save("mark.png", np.full((2, 4, 4), 255, np.uint8))
    flags = re.sub("position|margin|opacity|width", r"--overlay-\g<0>", flags)
    expected = PIXELS.astype(float)
    expected[place] += opacity * (255 - expected[place])
    assert np.abs(filtered(run, f"--overlay mark.png {flags}") - expected).max() <= 0.5


def test_an_overlay_is_protected_like_an_input_and_its_warnings_are_shown(run):
    Image.new("CMYK", (4, 2)).save("mark.jpg")
    status, (warning, refusal) = run("photo.png", "-o", "mark.jpg", "--overlay", "mark.jpg")
    assert status == 1 and "mark.jpg: warning: " in warning and "--overwrite" in refusal


def tree(top):
    return sorted(path.relative_to(top).as_posix() for path in Path(top).rglob("*.*"))


def test_recursive_keeps_the_tree_and_a_second_run_can_skip_what_is_done(run):
    for name in ("a.png", "x/a.JPEG", "x/y/a.png", ".cache/b.png"):
        save(f"in/{name}")
    assert run("in", "-o", "flat") == (
        0,
        ["wgrt: left out 1 subfolder (hidden), 1 subfolder (no --recursive)"],
    )
    arguments = ["in", "-o", "in/out", "--recursive", "--format", "jpeg"]
    assert run(*arguments) == (0, ["wgrt: left out 1 subfolder (hidden)"])
    assert tree("flat") == ["a.png"] and tree("in/out") == ["a.jpg", "x/a.JPEG", "x/y/a.jpg"]
    assert Path("in/out/a.jpg").read_bytes()[:2] == b"\xff\xd8"
    assert run(*arguments)[1][0] == "wgrt: replaced 3 files in in/out"

    Path("in/out/a.jpg").write_text("done")
    os.remove("in/out/x/a.JPEG")
    status, (line,) = run(*arguments, "--skip-existing")
    assert status == 0 and "left out 2 files (the result exists)" in line
    assert Path("in/out/a.jpg").read_text() == "done" and len(tree("in/out")) == 3


def test_without_its_extra_a_format_is_left_out_or_refused_with_the_remedy(run, monkeypatch):
    monkeypatch.setitem(sys.modules, "pillow_heif", None)
    for name in ("in/a.png", "in/b.HEIC"):
        save(name, format="PNG")
    status, (line,) = run("in", "-o", "out")
    assert status == 0 and re.match(r"wgrt: left out 1 file \(.*pip install", line)
    status, (line,) = run("in/a.png", "photo.png", "-o", "new", "--format", "heic")
    assert status == 1 and "pip install" in line and not os.path.exists("new")


def test_a_link_to_a_folder_is_not_followed(run):
    save("in/a.png")
    symlink_or_skip(os.path.abspath("in"), "in/again")
    assert run("in", "-o", "out", "--recursive") == (0, ["wgrt: left out 1 subfolder (a link)"])
    assert tree("out") == ["a.png"]


def test_converting_within_a_folder_again_skips_what_is_done(run):
    for name in ("in/a.png", "in/a.bmp", "in/b.png"):
        save(name)
    arguments = ["in", "-o", "in", "--format", "tiff", "--skip-existing"]
    assert run(*arguments)[0] == 0
    assert run(*arguments) == (0, ["wgrt: left out 6 files (the result exists)"])
    assert tree("in") == ["a-2.tif", "a.bmp", "a.png", "a.tif", "b.png", "b.tif"]


def test_an_input_that_another_s_result_replaces_is_read_from_a_copy(run, monkeypatch):
    save("in/a.png")
    save("first/in/a.png", 0 * PIXELS)
    # One at a time, so that the input is replaced before its own turn comes.
    monkeypatch.setattr("wgrt.cli.filtering._MAX_WORKERS", 1)
    status, (line,) = run("first", "in", "-o", ".", "--recursive", "--overwrite")
    assert status == 0 and "a.png.bak, since the result of" in line
    assert np.array_equal(load("a.png"), PIXELS) and not load("in/a.png").any()
    assert np.array_equal(load("in/a.png.bak"), PIXELS)


@pytest.mark.parametrize("name", ["a.gif", "a.tif", "a.png", "a.webp"])
def test_an_input_with_more_frames_is_kept_when_its_result_replaces_it(run, name):
    save(f"in/{name}", save_all=True, append_images=[Image.fromarray(255 - PIXELS)])
    save(f"in/still-{name}")
    old = Path("in", name).read_bytes()
    assert run("in", "-o", "elsewhere")[0] == 0 and len(tree(".")) == 6
    status, lines = run("in", "-o", "in", "--overwrite")
    assert status == 0 and f"2 frames, the old file is kept as {Path('in', name)}.bak" in lines[0]
    assert tree("in") == [name, f"{name}.bak", f"still-{name}"]
    assert Path("in", f"{name}.bak").read_bytes() == old != Path("in", name).read_bytes()


def test_quality_and_strip_reach_the_file(run):
    exif = Image.Exif()
    exif[0x013B] = "An artist"
    save("signed.png", exif=exif)
    assert run("signed.png", "-o", "small.jpg", "--quality", "40", "--strip") == (0, [])
    save("peer.jpg", quality=40)
    with Image.open("small.jpg") as image, Image.open("peer.jpg") as peer:
        assert image.quantization == peer.quantization and not image.getexif()


def test_a_photo_that_the_shell_made_the_output_is_kept_however_often(run):
    save("a.png", 0 * PIXELS)
    old = Path("a.png").read_bytes()
    for backup in ("a.png.bak", "a.png.bak2"):
        status, (line,) = run("-o", "a.png", "photo.png")
        assert status == 0 and line.startswith("wgrt: replaced a.png") and line.endswith(backup)
    assert Path("a.png.bak").read_bytes() == old and np.array_equal(load("a.png"), PIXELS)


@pytest.mark.parametrize(
    "form", ["photo.png -o a.png", "-o a.tif photo.png", "-o b/a.png photo.png"]
)
def test_any_other_output_is_replaced_with_a_line_and_no_backup(run, form):
    target = Path(re.search(r"-o (\S+)", form)[1])
    save(str(target), 0 * PIXELS)
    assert run(*form.split()) == (0, [f"wgrt: replaced {target}"])
    assert np.array_equal(load(target), PIXELS) and not list(Path().rglob("*.bak"))


def test_a_failure_leaves_no_backup(run):
    save("a.jpg")
    Image.new("L", (65_501, 1)).save("b.jpg", "PNG")
    status, (line,) = run("-o", "a.jpg", "b.jpg")
    assert status == 1 and "limit" in line and not os.path.exists("a.jpg.bak")


@pytest.mark.parametrize(("flags", "format"), [([], "PNG"), (["--format", "tiff"], "TIFF")])
def test_a_dash_is_a_standard_stream(monkeypatch, capsysbinary, flags, format):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(Path("photo.png").read_bytes())))
    assert cli.main(["filter", "-", "-o", "-", "--lut", "invert.cube", "--profile", *flags]) == 0
    output, errors = capsysbinary.readouterr()
    with Image.open(io.BytesIO(output)) as image:
        assert image.format == format and np.array_equal(image, 255 - PIXELS)
    assert b"upload" in errors and b"upload" not in output and not os.path.exists("-")


def test_real_pipes_carry_every_byte():
    # PNG's signature has CR, LF and Ctrl-Z, which Windows' text mode would change.
    command = [sys.executable, "-m", "wgrt", "filter", "-", "-o", "-"]
    output = subprocess.check_output(command, input=Path("photo.png").read_bytes())
    assert np.array_equal(load(io.BytesIO(output)), PIXELS)


def test_ctrl_c_reaches_the_wait_for_standard_input(run, monkeypatch):
    class Silent(io.BytesIO):
        def read(self, *size):
            assert threading.current_thread() is threading.main_thread()
            raise KeyboardInterrupt

    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(Silent()))
    assert run("-", "-o", "out.png") == (130, [])


def test_with_a_format_a_file_that_exists_needs_no_suffix(run):
    Path("made").touch()
    assert run("photo.png", "-o", "made", "--format", "tiff") == (0, ["wgrt: replaced made"])
    assert read_image("made").format == "TIFF"


def test_an_image_is_not_written_to_a_terminal(run, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    status, (line,) = run("photo.png", "-o", "-")
    assert status == 1 and "standard output is a terminal" in line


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

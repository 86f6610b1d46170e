"""`Lut.load` on the formats that OpenColorIO reads, against its own processor."""

import sys

import numpy as np
import pytest

from wgrt import ops
from wgrt.errors import FormatError, LimitError
from wgrt.lut import Lut

ocio = pytest.importorskip("PyOpenColorIO")
pytestmark = pytest.mark.one_driver

LEVELS = np.random.default_rng(0).integers(0, 4096, (5, 5, 5, 3))
CUBE = (LEVELS / 4096).astype(np.float32)
DEPTHS = 'inBitDepth="32f" outBitDepth="32f"'


def lines(rows):
    return "".join(" ".join(map(repr, row)) + "\n" for row in rows.reshape(-1, 3).tolist())


def clf(*steps):
    head = '<?xml version="1.0" encoding="UTF-8"?>\n'
    head += '<ProcessList id="1" compCLFversion="3" name="Été">\n'
    return head + "\n".join(steps) + "\n</ProcessList>\n"


def array_step(kind, values, dim):
    return f'<{kind} {DEPTHS}><Array dim="{dim}">\n{lines(np.array(values))}</Array></{kind}>'


def range_step(*bounds):
    tags = zip(("minIn", "maxIn", "minOut", "maxOut"), bounds, strict=True)
    return f"<Range {DEPTHS}>{''.join(f'<{t}Value>{v}</{t}Value>' for t, v in tags)}</Range>"


def gamma_step(exponent):
    return f'<Exponent {DEPTHS} style="basicFwd"><ExponentParams exponent="{exponent}"/></Exponent>'


def csp(prelut, kind="3D", table=None):
    table = table or "5 5 5\n" + lines(CUBE.transpose(2, 1, 0, 3))
    return f"CSPLUTV100\n{kind}\n\nBEGIN METADATA\nA look\nEND METADATA\n\n{prelut * 3}\n{table}"


CUBE_STEP = array_step("LUT3D", CUBE, "5 5 5 3")
CURVE_STEP = array_step("LUT1D", [[0, 0.1, 0], [0.7, 0.5, 0.2], [1, 0.9, 1]], "3 3")
MATRIX_STEP = array_step("Matrix", [[1.2, -0.1, -0.1], [0.1, 0.8, 0.1], [0, -0.3, 1.3]], "3 3")
PLAIN = {
    ".3dl": "0 256 512 767 1023\n" + lines(LEVELS),
    ".clf": clf(CUBE_STEP),
    ".csp": csp("2\n0.0 1.0\n0.0 1.0\n"),
    ".spi3d": "SPILUT 1.0\n3 3\n5 5 5\n"
    + "".join("{} {} {} ".format(*index) + lines(CUBE[index]) for index in np.ndindex(5, 5, 5)),
}
EXACT = {f"plain{suffix}": text for suffix, text in PLAIN.items()} | {
    "rows_only.3dl": lines(LEVELS),
    "shaper.3dl": "3DMESH\nMesh 2 12\n0 100 400 800 1023\n" + lines(LEVELS) + "LUT8\ngamma 1.0\n",
    "shaper.csp": csp("4\n-0.5 0 1 2\n0 0.2 0.8 1\n"),
    "curve.csp": csp("2\n0 1\n0 1\n", "1D", "3\n0 0 0\n0.2 0.5 0.7\n1 1 1\n"),
    "domain.clf": clf(range_step(-0.25, 2, 0, 1), CUBE_STEP),
    "curve.clf": clf(range_step(-0.25, 2, 0, 1), CURVE_STEP, range_step(0, 1, 0.1, 0.9)),
    "video_range.clf": clf(range_step(0, 1, 0.0625, 0.92), CUBE_STEP),
    "everything.clf": clf(CURVE_STEP, CUBE_STEP, MATRIX_STEP),
    "curve_and_matrix.clf": clf(CURVE_STEP, MATRIX_STEP),
    "gamma.clf": clf(gamma_step(2.2), CUBE_STEP),
}


def greatest_error(lut, path, low=-1, high=3):
    colours = np.random.default_rng(1).uniform([[[0]], [[low]]], [[[1]], [[high]]], (2, 2000, 3))
    expected = colours.astype(np.float32)
    got = ops.lut(expected, lut).numpy()
    transform = ocio.FileTransform(str(path), interpolation=ocio.INTERP_BEST)
    processor = ocio.Config.CreateRaw().getProcessor(transform)
    processor.getOptimizedCPUProcessor(ocio.OPTIMIZATION_NONE).applyRGB(expected)
    return np.abs(got - expected).max()


@pytest.mark.parametrize("name", EXACT)
def test_the_kernel_gives_opencolorio_s_result_also_outside_the_domain(tmp_path, name):
    (tmp_path / name).write_text(EXACT[name], "utf-8")
    assert greatest_error(Lut.load(tmp_path / name), tmp_path / name) < 1 / 65_535


@pytest.mark.parametrize("suffix", [".clf", ".csp", ".spi3d"])
def test_a_plain_cube_is_copied_bit_for_bit(suffix):
    lut = Lut.load(PLAIN[suffix].encode())
    np.testing.assert_array_equal(lut.cube, CUBE, strict=True)
    assert (lut.curve, lut.title) == (None, "Été" if suffix == ".clf" else "")


SAVED_OTHERWISE = {
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "CR": lambda text: text.replace("\n", "\r").encode(),
    "BOM": lambda text: text.encode("utf-8-sig"),
    "UTF-16": lambda text: text.replace("UTF-8", "UTF-16").encode("utf-16"),
    "Latin-1": lambda text: text.replace("UTF-8", "ISO-8859-1").encode("latin-1"),
    "padded": lambda text: ("\n  " + text.replace("\n", " \n\n ") + "\x1a").encode(),
    "no-break spaces": lambda text: text.replace(" ", "\xa0").encode(),
    "no final newline": lambda text: text.rstrip().encode(),
    "kind spelled loosely": lambda text: text.replace("\n3D\n", "\n3d LUT\n").encode(),
    "decimal commas": lambda text: (text if "<" in text else text.replace(".", ",")).encode(),
}


@pytest.mark.parametrize("suffix", PLAIN)
def test_a_file_saved_otherwise_loads_as_the_clean_one(suffix):
    clean = Lut.load(PLAIN[suffix].encode())
    for form, save in SAVED_OTHERWISE.items():
        lut = Lut.load(save(PLAIN[suffix]))
        assert np.array_equal(lut.cube, clean.cube) and lut.curve is None, form


def test_a_changed_file_is_read_anew(tmp_path):
    for text, has_cube in ((clf(CUBE_STEP), True), (clf(CURVE_STEP), False)):
        (tmp_path / "look.clf").write_text(text, "utf-8")
        assert (Lut.load(tmp_path / "look.clf").cube is not None) == has_cube


@pytest.mark.parametrize(
    ("steps", "warning", "bound"),
    [
        ([MATRIX_STEP], "inputs outside 0 to 1 are clamped", 1e-6),
        ([CUBE_STEP, gamma_step(2)], r"\(Lut3D, Exponent\) were resampled.* 0\.1\d of", 0.2 / 255),
    ],
)
def test_what_a_lut_nearly_holds_gives_a_warning(tmp_path, steps, warning, bound):
    (tmp_path / "look.clf").write_text(clf(*steps), "utf-8")
    with pytest.warns(UserWarning, match=warning):
        lut = Lut.load(tmp_path / "look.clf")
    assert greatest_error(lut, tmp_path / "look.clf", 0, 1) < bound


def test_a_3dl_too_dark_for_its_depth_gives_a_warning():
    with pytest.warns(UserWarning, match="declares 12 bits, but .* read as 10"):
        Lut.load(("3DMESH\nMesh 2 12\n" + lines(LEVELS // 4)).encode())


def test_what_opencolorio_skips_is_a_warning_and_it_prints_nothing(capfd):
    level = ocio.GetLoggingLevel()
    with pytest.warns(UserWarning, match="^OpenColorIO .*: line 3: .* 'Glow'") as caught:
        Lut.load(clf("<Glow/>" * 11, CURVE_STEP).encode())
    with pytest.raises(FormatError):
        Lut.load(clf("<Glow/>").encode())
    assert (len(caught), capfd.readouterr().err, ocio.GetLoggingLevel()) == (10, "", level)


@pytest.mark.parametrize("suffix", PLAIN)
def test_a_file_that_is_cut_short_is_refused(tmp_path, suffix):
    whole = PLAIN[suffix].splitlines(keepends=True)
    for count in (*range(9), 12, 70, len(whole) - 1):
        (tmp_path / f"look{suffix}").write_text("".join(whole[:count]), "utf-8")
        with pytest.raises(FormatError):
            Lut.load(tmp_path / f"look{suffix}")


# OpenColorIO's Windows build, at least under Wine, loses the cause of an error inside an element.
ILLEGAL_VALUE = "" if sys.platform == "win32" else "At line 3: Illegal values"
BAD = {
    r"\(Matrix, Exponent\) do not fit .* off by": clf(MATRIX_STEP, gamma_step(0.4)),
    "NaN or infinity": clf(CURVE_STEP.replace("0.7", "nan")),
    "must stand alone": clf(f'<Reference {DEPTHS} path="other.clf"/>'),
    "an XML entity": '<!DOCTYPE a [<!ENTITY b "c">]>\n' + clf(CURVE_STEP),
    "has no END METADATA": PLAIN[".csp"].replace("END METADATA", ""),
    r"\.csp file: .*nonuniform": PLAIN[".csp"].replace("5 5 5", "5 25 1"),
    r"\.3dl file: Cannot infer 3D LUT size": PLAIN[".3dl"] + "0 0 0\n",
    "rows of 3 whole numbers": "0 100 400 800 1023\n" + lines(CUBE),
    r"\.spi3d file: .*Not enough entries": PLAIN[".spi3d"][:500],
    r"\.clf file: .*unclosed token": PLAIN[".clf"][:-9],
    rf"\.clf file: {ILLEGAL_VALUE}": clf(CURVE_STEP.replace("0.7", "é")),
}


@pytest.mark.parametrize("message", BAD)
def test_a_bad_file_names_itself_and_the_cause_in_one_line(tmp_path, message):
    (tmp_path / "look").write_text(BAD[message], "utf-8")
    with pytest.raises(FormatError, match=rf"look: .*{message}.*\Z"):
        Lut.load(tmp_path / "look")


def test_too_many_steps_or_characters_are_refused(monkeypatch):
    with pytest.raises(LimitError, match="65 steps are past the limit of 64"):
        Lut.load(clf(*[MATRIX_STEP] * 65).encode())
    monkeypatch.setattr("wgrt.lut.ocio_file.MAX_CHARACTERS", 100)
    with pytest.raises(LimitError, match="limit of 100 characters"):
        Lut.load(PLAIN[".3dl"].encode())

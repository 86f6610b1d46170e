"""`Lut.load` on `.cube` files and pictures."""

import contextlib
import io
import sys
import warnings
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image

from wgrt.errors import ArgumentError, FormatError, LimitError
from wgrt.image import write_image
from wgrt.lut import Lut

ROWS = "0 0 0\n1 0 0\n0 0.75 0\n1 0.75 0\n0 0.25 1\n1 0.25 1\n0 1 1\n1 1 1\n"
CLEAN = 'TITLE "Été 2"\nLUT_3D_SIZE 2\nDOMAIN_MIN 0 0 0\nDOMAIN_MAX 1 1.5 2\n' + ROWS
UNIT = ((0, 0, 0), (1, 1, 1))
PUBLIC_LUTS = Path(__file__).parents[2] / "shared" / "luts"

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=150)


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    path = tmp_path_factory.mktemp("luts") / "look.cube"

    def load(contents):
        path.write_bytes(contents.encode() if isinstance(contents, str) else contents)
        return Lut.load(path)

    return load


def identity(side):
    axis = np.linspace(0, 1, side)
    return np.stack(np.meshgrid(axis, axis, axis, indexing="ij"), axis=-1)


def red_fastest(cube):
    return cube.transpose(2, 1, 0, 3).reshape(-1, 3)


def as_lines(rows):
    return [" ".join(map(repr, row)) for row in rows.tolist()]


def test_red_varies_fastest(load):
    lut = load("LUT_3D_SIZE 2\n0 0 0\n1 0 0\n0 1 0\n1 1 0\n0 0 1\n1 0 1\n0 1 1\n1 1 1\n")
    np.testing.assert_array_equal(lut.cube, identity(2))
    assert (lut.curve, lut.cube_domain, lut.title) == (None, UNIT, "")


SAVED_OTHERWISE = {
    "clean": CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no final newline": CLEAN.rstrip(),
    "DOS end mark": CLEAN + "\x1a",
    "NUL padding": CLEAN + "\0" * 100,
    "tabs": CLEAN.replace(" ", "\t").replace("Été\t", "Été "),
    "no-break spaces": CLEAN.replace(" 0", "\xa00"),
    "indented, with blank lines": CLEAN.replace("\n", "  \n\n  "),
    "comments everywhere": "# one\n" + CLEAN.replace("\n", " # two, 2\n#three\n"),
    "lower-case keywords": CLEAN.lower().replace("été", "Été"),
    "no leading zeros": CLEAN.replace("0.", "."),
    "exponents and signs": CLEAN.replace("0.75", "+7.5E-01"),
    "decimal commas": CLEAN.replace(".", ","),
    "comma separators": CLEAN.replace(ROWS, ROWS.replace(" ", ",")),
    "comma and space": CLEAN.replace(ROWS, ROWS.replace(" ", ", ")),
    "semicolons": CLEAN.replace(ROWS, ROWS.replace(" ", ";").replace(".", ",")),
    "unquoted title": CLEAN.replace('"', ""),
    "curly quotes": CLEAN.replace('"Été 2"', "“Été 2”"),
    "title last": CLEAN.partition("\n")[2] + 'TITLE "Été 2"',
    "repeated keyword": "LUT_3D_SIZE 2\n" + CLEAN,
    "UTF-16 with BOM": b"\xfe\xff" + CLEAN.encode("utf-16-be"),
} | {name: CLEAN.encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-le", "utf-32", "latin-1")}


@pytest.mark.parametrize("form", SAVED_OTHERWISE)
def test_a_file_saved_otherwise_loads_as_the_clean_one(load, form):
    lut = load(SAVED_OTHERWISE[form])
    np.testing.assert_array_equal(red_fastest(lut.cube), np.loadtxt(ROWS.splitlines()))
    assert (lut.title, lut.cube_domain) == ("Été 2", ((0, 0, 0), (1, 1.5, 2)))


def test_a_title_may_hold_a_hash(load):
    assert load('TITLE "Look #2" # new\nLUT_3D_SIZE 2\n' + ROWS).title == "Look #2"


def test_input_range_is_the_domain_of_a_curve(load):
    lut = load("LUT_1D_SIZE 2\nLUT_1D_INPUT_RANGE 0 2\n0 0 0\n1 1 1\n")
    assert (lut.cube, lut.curve_domain) == (None, ((0, 0, 0), (2, 2, 2)))
    assert lut.curve.tolist() == [[0, 0, 0], [1, 1, 1]]


@pytest.mark.parametrize(
    "text",
    [
        "LUT_1D_SIZE 2\nLUT_1D_INPUT_RANGE -1 3\nLUT_3D_SIZE 2\n0 0 0\n4 5 6\n",
        "LUT_3D_SIZE 2\nLUT_1D_SIZE 2\nDOMAIN_MIN -1 -1 -1\nDOMAIN_MAX 3 3 3\n0 0 0\n4 5 6\n",
        "LUT_1D_SIZE 2\nLUT_1D_INPUT_RANGE -1 3\n0 0 0\n4 5 6\nLUT_3D_SIZE 2\n",
    ],
)
def test_a_shaper_comes_before_the_cube(load, text):
    lut = load(text + "LUT_3D_INPUT_RANGE 0 6\n" + ROWS)
    assert lut.curve.tolist() == [[0, 0, 0], [4, 5, 6]]
    assert lut.cube[0, 1, 0].tolist() == [0, 0.75, 0]
    assert (lut.curve_domain, lut.cube_domain) == (((-1,) * 3, (3,) * 3), ((0,) * 3, (6,) * 3))


@pytest.mark.parametrize("line", ["LUT_1D_INPUT_RANGE -1 3", "LUT_IN_VIDEO_RANGE", "DOMAIN_MX 2"])
def test_an_ignored_keyword_gives_a_warning(load, line):
    with pytest.warns(UserWarning, match=rf"look.cube: line 2: .*{line.split()[0]}.* is ignored"):
        lut = load(f"LUT_3D_SIZE 2\n{line}\n{ROWS}")
    assert lut.cube_domain == lut.curve_domain == UNIT


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no LUT_3D_SIZE"),
        ("Dear Sam,\nhere is the LUT.", "no LUT_3D_SIZE"),
        ("<!DOCTYPE html>", "line 1: .*DOCTYPE.*is this a .cube file"),
        (ROWS, "line 1: expected LUT_3D_SIZE"),
        (CLEAN.replace("1 0 0\n", ""), "line 11: .* after 7 of the 8 rows .* LUT_3D_SIZE 2"),
        (CLEAN + "1 1 1", "line 13: a row beyond the 8 rows"),
        (CLEAN.replace("1 0 0", "1 NaN 0"), "line 6: 'NaN' is not a finite number"),
        (CLEAN.replace("1 0 0", "nan 0 0"), "line 6: 'nan' is not a finite number"),
        (CLEAN.replace("1 0 0", "1 0 -1.#IND"), "line 6: '-1.#IND' is not a finite number"),
        (CLEAN.replace("1 0 0", "1 0 1e39"), "line 6: '1e39' is too large"),
        (CLEAN.replace("1 0 0", "1 0 1_0"), "line 6: '1_0' is not"),
        (CLEAN.replace("1 0 0", "1 0"), "line 6: a row needs 3 numbers.*'1 0'"),
        (CLEAN.replace("1 0 0", "1,0,0,0,0,0"), "line 6: a row needs 3 numbers, with spaces"),
        (CLEAN.replace("1 0 0", "l 0 0"), "line 6: expected a row"),
        (CLEAN.replace("SIZE 2", "SIZE 1"), "line 2: LUT_3D_SIZE must be a whole number"),
        (CLEAN.replace("SIZE 2", "SIZE 2.5"), "line 2: LUT_3D_SIZE must be a whole number"),
        (CLEAN.replace("SIZE 2", "SIZE"), "line 2: LUT_3D_SIZE needs 1 number"),
        ("LUT_3D_SIZE 3\n" + CLEAN, "line 3: LUT_3D_SIZE has another value on line 1"),
        (CLEAN + "LUT_1D_SIZE 2\n0 0 0\n1 1 1", "line 13: LUT_1D_SIZE comes after rows"),
        (CLEAN.replace("1 1.5 2", "1 0 1"), "line 4: the domain's minimum"),
        ("LUT_3D_INPUT_RANGE 0 4\n" + CLEAN, "line 5: DOMAIN_MAX contradicts .* line 1"),
    ],
)
def test_a_bad_file_names_itself_the_line_and_the_cause(load, text, message):
    with pytest.raises(FormatError, match=rf"look\.cube: .*{message}"):
        load(text)


@pytest.mark.parametrize("kind", [bytes, bytearray, memoryview, io.BytesIO])
def test_bytes_and_files_are_read(kind):
    assert Lut.load(kind(CLEAN.encode())).title == "Été 2"
    with pytest.raises(FormatError, match=r"^line 13: a row beyond"):
        Lut.load(kind(CLEAN.encode() + b"1 1 1"))


def test_bytes_are_a_path_only_if_they_are_a_lut_s_name(tmp_path):
    for name in ("Été.CUBE", "private.txt"):
        (tmp_path / name).write_text(CLEAN, "utf-8")
    assert Lut.load(bytes(tmp_path / "Été.CUBE")).title == "Été 2"
    with pytest.raises(FileNotFoundError):
        Lut.load(bytes(tmp_path / "gone.png"))
    assert Lut.load(f"{CLEAN}# from look.cube".encode()).title == "Été 2"
    for contents in (bytes(tmp_path / "private.txt"), io.BytesIO(bytes(tmp_path / "Été.CUBE"))):
        with pytest.raises(FormatError):
            Lut.load(contents)


def test_a_file_is_read_from_where_it_stands_and_left_open(tmp_path):
    (tmp_path / "pack").write_bytes(b"<1>" + CLEAN.encode())
    with open(tmp_path / "pack", "rb") as file:
        with pytest.raises(FormatError, match="pack: line 1"):
            Lut.load(file)
        file.seek(3)
        assert Lut.load(file).title == "Été 2" and not file.closed


@pytest.mark.parametrize("source", [None, 3, io.StringIO(CLEAN)])
def test_other_sources_are_refused(source):
    with pytest.raises(ArgumentError, match="a path, bytes or a binary file"):
        Lut.load(source)


def test_without_opencolorio_the_message_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "PyOpenColorIO", None)
    monkeypatch.delitem(sys.modules, "wgrt.lut.ocio_file", raising=False)
    with pytest.raises(FormatError, match=r"a \.csp LUT .* pip install opencolorio"):
        Lut.load(b"CSPLUTV100\n3D\n")


def test_a_missing_file_is_an_os_error(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"gone\.cube"):
        Lut.load(tmp_path / "gone.cube")


@pytest.mark.parametrize("header", ["LUT_3D_SIZE 257", "LUT_1D_SIZE 65537", "LUT_3D_SIZE 1e30"])
def test_a_size_past_the_limit_is_refused_before_any_row(load, header):
    with pytest.raises(LimitError, match=r"look\.cube: line 1: .* past the limit"):
        load(header + "\n1 bad row")


def test_the_largest_sizes_are_accepted(load):
    assert len(load("LUT_1D_SIZE 65536\n" + "0 .5 1\n" * 65_536).curve) == 65_536
    with pytest.raises(FormatError, match="0 of the 16,777,216 rows"):
        load("LUT_3D_SIZE 256")


@pytest.mark.parametrize(
    ("decimal_mark", "space"), [(".", " "), (",", " "), (",", ";"), (".", ","), (".", ", ")]
)
def test_a_file_of_many_batches(load, decimal_mark, space):
    cube = np.random.default_rng(0).random((17, 17, 17, 3), np.float32)
    lines = [line.replace(".", decimal_mark) for line in as_lines(red_fastest(cube))]
    lines = [line.replace(" ", space) for line in lines]
    lines = ["LUT_3D_SIZE 17", *lines[:2000], "", "# halfway", *lines[2000:]]
    np.testing.assert_array_equal(load("\n".join(lines)).cube, cube)
    for bad_row in ("0 nan 0", "0 0", "0 0 0 0", "0 0 1e40", "0 0 1.#QNAN"):
        with pytest.raises(FormatError, match="line 4001:"):
            load("\n".join([*lines[:4000], bad_row, *lines[4001:]]))


def tables(*shapes):
    finite = st.floats(width=32, allow_nan=False, allow_infinity=False)
    return arrays(np.float32, st.sampled_from(shapes), elements=finite)


@seeded
@given(
    curve=st.none() | tables((2, 3), (5, 3)),
    cube=tables((2, 2, 2, 3), (3, 3, 3, 3)),
    newline=st.sampled_from(["\n", "\r\n", "\r", " \n\n", " # é\n"]),
    space=st.sampled_from([" ", "\t", "   "]),
    decimal_mark=st.sampled_from(".,"),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
)
def test_any_table_survives_any_spelling(load, curve, cube, newline, space, decimal_mark, encoding):
    lines = [f"LUT_3D_SIZE {len(cube)}"]
    if curve is not None:
        lines += [f"LUT_1D_SIZE {len(curve)}", *as_lines(curve)]
    text = newline.join(lines + as_lines(red_fastest(cube)))
    lut = load(text.replace(" ", space).replace(".", decimal_mark).encode(encoding))
    np.testing.assert_array_equal(lut.cube, cube)
    np.testing.assert_array_equal(lut.curve, curve)


@seeded
@given(
    start=st.integers(0, len(CLEAN)),
    removed=st.integers(0, 8),
    inserted=st.binary(max_size=8) | st.text('0123456789.,e-# \n"', max_size=8).map(str.encode),
    encoding=st.sampled_from(["utf-8", "utf-16"]),
)
def test_a_damaged_file_loads_soundly_or_is_refused(load, start, removed, inserted, encoding):
    data = CLEAN.encode(encoding)
    try:
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            lut = load(data[:start] + inserted + data[start + removed :])
    except (FormatError, LimitError) as error:
        assert "look.cube: " in str(error) and len(str(error).splitlines()) == 1
    else:
        assert lut.cube.shape == (2, 2, 2, 3) and np.isfinite(lut.cube).all()
        assert np.less(*lut.cube_domain).all()


@pytest.mark.parametrize("name", ["hald.png", "hald.tif"])
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_a_hald_image_keeps_all_its_bits(tmp_path, name, dtype):
    white = np.iinfo(dtype).max
    cube = np.random.default_rng(0).integers(white, size=(9, 9, 9, 3), dtype=dtype)
    write_image(tmp_path / name, red_fastest(cube).reshape(27, 27, 3))
    lut = Lut.load(tmp_path / name, layout="hald")
    np.testing.assert_allclose(lut.cube, cube / white, rtol=1e-6)
    with pytest.warns(UserWarning, match="read as a Hald image, but .* give its layout"):
        np.testing.assert_array_equal(Lut.load(tmp_path / name).cube, lut.cube)


def as_picture(cube, layout, columns):
    """With `columns` tiles across."""
    side = len(cube)
    if layout == "hald":
        return red_fastest(cube).reshape(side * columns, -1, 3)
    r, g, b = np.indices(cube.shape[:3])
    down = side - 1 - g if layout == "flipped-tiles" else g
    picture = np.zeros((side * side // columns, side * columns, 3), cube.dtype)
    picture[b // columns * side + down, b % columns * side + r] = cube
    return picture


def encode(pixels, format="PNG"):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, format)
    return file.getvalue()


LOOKS = {
    "identity": lambda c: c,
    "negative": lambda c: 1 - c,
    "posterized": lambda c: np.rint(2 * c) / 2,
    "threshold": lambda c: np.repeat(c @ [[0.3], [0.59], [0.11]] > 0.5, 3, -1),
    "channels turned": lambda c: np.roll(c, 1, -1),
    "opposite hues": lambda c: np.clip(2 * c @ [[0.3], [0.59], [0.11]] - c, 0, 1),
    "faded": lambda c: 0.4 + 0.2 * c**2,
}


@pytest.mark.parametrize(
    ("layout", "side", "columns"),
    [
        *[(layout, level**2, level) for layout in ("hald", "tiles") for level in (3, 8)],
        ("tiles", 16, 16),
        ("tiles", 17, 1),
        ("flipped-tiles", 32, 32),
    ],
)
def test_a_picture_s_layout_is_told_by_its_contents(layout, side, columns):
    for name, look in LOOKS.items():
        cube = np.rint(255 * look(identity(side))).astype(np.uint8)
        lut = Lut.load(encode(as_picture(cube, layout, columns)))
        assert np.array_equal(np.rint(255 * lut.cube), cube), name


def test_tiles_are_still_told_after_jpeg():
    cube = np.rint(255 * identity(64)).astype(np.uint8)
    jpeg = encode(as_picture(cube, "tiles", 8), "JPEG")
    np.testing.assert_array_equal(Lut.load(jpeg).cube, Lut.load(jpeg, layout="tiles").cube)


@pytest.mark.parametrize("layout", ["tiles", "flipped-tiles"])
@pytest.mark.parametrize("columns", [1, 2, 4])
def test_a_named_layout_overrules_the_contents(layout, columns):
    cube = np.rint(255 * np.abs(identity(4) - [0, 1, 0])).astype(np.uint8)
    lut = Lut.load(encode(as_picture(cube, layout, columns)), layout=layout)
    np.testing.assert_array_equal(np.rint(255 * lut.cube), cube)


def test_a_layout_that_does_not_fit_is_refused():
    with pytest.raises(FormatError, match="16x4 image is a strip of tiles, not a Hald"):
        Lut.load(encode(np.zeros((4, 16), np.uint8)), layout="hald")
    with pytest.raises(FormatError, match="no picture"):
        Lut.load(CLEAN.encode(), layout="tiles")
    with pytest.raises(ArgumentError, match=r"layout must be .*'tiles'.* not 'obs'"):
        Lut.load(CLEAN.encode(), layout="obs")


def test_a_grey_hald_image_gives_grey_and_its_transparency_a_warning(tmp_path):
    write_image(tmp_path / "hald.png", np.full((8, 8, 2), (51, 9), np.uint8))
    with pytest.warns(UserWarning, match="transparency"):
        cube = Lut.load(tmp_path / "hald.png").cube
    np.testing.assert_array_equal(cube, np.full((4, 4, 4, 3), 0.2, np.float32))


@pytest.mark.parametrize(
    ("height", "width", "error", "message"),
    [
        (8, 9, FormatError, "a 9x8 image is not a Hald"),
        (10, 10, FormatError, "a 10x10 image is not a Hald"),
        (256, 1024, FormatError, "a 1024x256 image is not a Hald"),
        (1, 1, FormatError, "a 1x1 image is not a Hald"),
        (17**3, 17**3, LimitError, "4913x4913 .* level 16"),
    ],
)
def test_other_images_are_refused(tmp_path, height, width, error, message):
    write_image(tmp_path / "photo.png", np.zeros((height, width), np.uint8))
    with pytest.raises(error, match=rf"^\S*photo\.png: {message}"):
        Lut.load(tmp_path / "photo.png")


def interpolate(lut, colours):
    from scipy.interpolate import interpn  # Comes with scikit-image.

    if lut.curve is not None:
        axes = np.linspace(*lut.curve_domain, len(lut.curve)).T
        channels = zip(colours.T, axes, lut.curve.T, strict=True)
        colours = np.stack([np.interp(*channel) for channel in channels], axis=-1)
    if lut.cube is not None:
        axes = np.linspace(*lut.cube_domain, len(lut.cube)).T
        colours = interpn(tuple(axes), lut.cube, np.clip(colours, *lut.cube_domain))
    return colours


def reference_result(path, colours):
    ocio = pytest.importorskip("PyOpenColorIO")
    with contextlib.suppress(ocio.Exception):
        transform = ocio.FileTransform(str(path), interpolation=ocio.INTERP_LINEAR)
        result = colours.astype(np.float32)
        ocio.Config.CreateRaw().getProcessor(transform).getDefaultCPUProcessor().applyRGB(result)
        return result
    return pytest.importorskip("colour").io.read_LUT_ResolveCube(str(path)).apply(colours)


needs_public_luts = pytest.mark.skipif(not PUBLIC_LUTS.is_dir(), reason=f"no {PUBLIC_LUTS}")


@needs_public_luts
@pytest.mark.filterwarnings("ignore")  # From colour-science, and for a stray LUT_1D_INPUT_RANGE.
@pytest.mark.parametrize(
    "name", sorted(path.relative_to(PUBLIC_LUTS).as_posix() for path in PUBLIC_LUTS.rglob("*.cube"))
)
def test_public_files_give_the_results_of_other_libraries(name):
    lut = Lut.load(PUBLIC_LUTS / name)
    domain = lut.cube_domain if lut.curve is None else lut.curve_domain
    colours = np.random.default_rng(0).uniform(*domain, (500, 3))
    expected = reference_result(PUBLIC_LUTS / name, colours)
    np.testing.assert_allclose(interpolate(lut, colours), expected, rtol=1e-4, atol=1e-5)


@needs_public_luts
def test_a_public_hald_image_is_the_identity():
    cube = Lut.load(PUBLIC_LUTS / "pillow-lut" / "hald.4.png").cube
    np.testing.assert_allclose(cube, identity(16), atol=1e-6)

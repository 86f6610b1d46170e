"""`from_yuv` and `to_yuv` beside FFmpeg, in pipelines and with bad input. See also their cases."""

from fractions import Fraction

import av
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from skimage import data

import wgrt
from wgrt import ops
from wgrt.checks import yuv as reference

pytestmark = pytest.mark.one_driver

PHOTO = np.ascontiguousarray(data.coffee()[::5, ::5])
LOOK = wgrt.Lut(np.float32(np.moveaxis(np.indices((3, 3, 3)), 0, -1) / 2) ** 2)
# FFmpeg's name, and the keywords of `to_yuv`.
FORMATS = [
    ("yuv420p", {}),
    ("yuv420p", {"matrix": "bt601", "full_range": True}),
    ("yuv422p10le", {"matrix": "bt2020", "bits": 10, "subsampling": "422"}),
    ("yuv444p12le", {"bits": 12, "full_range": True, "subsampling": "444"}),
    ("nv12", {"matrix": "bt601", "interleaved": True}),
    ("p010le", {"matrix": "bt2020", "bits": 10, "interleaved": True}),
]


def coding_in(keywords):
    return {name: keywords[name] for name in keywords.keys() - {"subsampling", "interleaved"}}


def scaled(frame, side, pixel_format, matrix="bt709", full_range=False, bits=8):
    """Through FFmpeg's `scale`, whose `side`, "in" or "out", is YUV."""
    options = {
        "flags": "bilinear+accurate_rnd+full_chroma_int+full_chroma_inp",
        "sws_dither": "none",
        f"{side}_color_matrix": matrix,
        f"{side}_range": "full" if full_range else "limited",
        f"{side}_chroma_loc": "left",
    }
    graph = av.filter.Graph()
    source = graph.add_buffer(None, frame.width, frame.height, frame.format, time_base=Fraction(1))
    filters = graph.add("scale", **options), graph.add("format", pixel_format)
    graph.link_nodes(source, *filters, graph.add("buffersink")).configure()
    graph.vpush(frame)
    return graph.vpull()


def planes_of(frame):
    """Views, with PyAV's padding between their rows."""
    size = 1 if frame.format.components[0].bits == 8 else 2
    planes = []
    for index, plane in enumerate(frame.planes):
        shape, strides = (plane.height, plane.width), (plane.line_size, size)
        if index and len(frame.planes) == 2:
            shape, strides = (*shape, 2), (plane.line_size, 2 * size, size)
        planes.append(np.ndarray(shape, f"u{size}", plane, 0, strides))
    return planes


def in_ffmpeg(image, pixel_format, keywords):
    frame = av.VideoFrame.from_ndarray(image.astype(np.uint16) << 8, "gbrp16le")
    return scaled(frame, "out", pixel_format, **coding_in(keywords))


@pytest.mark.parametrize(("pixel_format", "keywords"), FORMATS)
def test_from_yuv_agrees_with_ffmpeg(pixel_format, keywords):
    frame, coding = in_ffmpeg(PHOTO, pixel_format, keywords), coding_in(keywords)
    planes = planes_of(frame)
    assert not planes[0].flags.c_contiguous
    ours = ops.from_yuv(*planes, **coding).numpy()
    theirs = scaled(frame, "in", "gbrp16le", **coding).to_ndarray()
    # FFmpeg's white in 16 bits is 255 << 8.
    theirs = np.minimum(theirs / 256, 255)
    assert np.abs(ours * (255 / np.iinfo(ours.dtype).max) - theirs).max() <= 1


@pytest.mark.parametrize(("pixel_format", "keywords"), FORMATS)
def test_to_yuv_agrees_with_ffmpeg(pixel_format, keywords):
    # FFmpeg's filter down the columns is wider, which makes no difference on a slope.
    image = (PHOTO[40] // 2 + 6 * np.arange(20)[:, None, None] * [1, 0, 1]).astype(np.uint8)
    theirs = planes_of(in_ffmpeg(image, pixel_format, keywords))
    ours = [plane.numpy() for plane in ops.to_yuv(image, **keywords)]
    bits = 8 * ours[0].itemsize if keywords.get("interleaved") else keywords.get("bits", 8)
    for own, other in zip(ours, theirs, strict=True):
        assert (own.shape, own.dtype) == (other.shape, other.dtype)
        assert np.abs(own.astype(int) - other)[1:-1].max() <= 2 ** (bits - 8)


def test_the_colour_bars_of_bt709_have_their_published_levels():
    bars = np.float32([[[1, 1, 0], [0, 1, 1], [0, 1, 0], [1, 0, 1], [1, 0, 0], [0, 0, 1]]]) * 0.75
    assert [p.numpy()[0].tolist() for p in ops.to_yuv(bars, bits=10, subsampling="444")] == [
        [674, 581, 534, 251, 204, 111],
        [176, 589, 253, 771, 435, 848],
        [543, 176, 207, 817, 848, 481],
    ]


@pytest.mark.parametrize("full_range", [False, True])
def test_grey_is_exactly_neutral_and_comes_back_grey(full_range):
    greys = np.tile(np.arange(256, dtype=np.uint8)[:, None], (2, 1, 3))
    y, u, v = (plane.numpy() for plane in ops.to_yuv(greys, full_range=full_range))
    assert (u == 128).all() and (v == 128).all()
    assert (y.min(), y.max()) == ((0, 255) if full_range else (16, 235))
    back = ops.from_yuv(y, u, v, full_range=full_range).numpy()
    assert (back == back[..., :1]).all() and (back.min(), back.max()) == (0, 255)


def test_ten_bits_of_444_hold_an_8_bit_photo_exactly():
    planes = ops.to_yuv(PHOTO, bits=10, subsampling="444")
    assert_array_equal(ops.convert(ops.from_yuv(*planes, bits=10), "u8").numpy(), PHOTO)


def test_p010_leaves_its_low_bits_clear():
    for plane in ops.to_yuv(PHOTO, bits=10, interleaved=True):
        assert not (plane.numpy() % 64).any()


@pytest.mark.parametrize("interleaved", [False, True])
@pytest.mark.parametrize("shape", [(5, 7, 3), (2, 5, 7, 3), (1, 1, 1, 3), (0, 4, 4, 3), (4, 0, 3)])
def test_from_yuv_takes_the_shapes_that_to_yuv_gives(shape, interleaved):
    image = np.resize(PHOTO, shape)
    planes = ops.to_yuv(image, interleaved=interleaved)
    for plane, wanted in zip(
        planes, reference.planes_of(image, interleaved=interleaved), strict=True
    ):
        assert wanted.mismatch(plane.numpy()) is None
    back = ops.from_yuv(*planes).numpy()
    assert back.shape == shape
    assert reference.from_yuv(*(plane.numpy() for plane in planes)).mismatch(back) is None


def test_every_small_size_is_right():
    random = np.random.default_rng(0)
    for height, width in zip([1, 2, 3, 4, 5] * 4, range(1, 21), strict=True):
        image = random.integers(0, 256, (height, width, 3), np.uint8)
        planes = [plane.numpy() for plane in ops.to_yuv(image)]
        for plane, wanted in zip(planes, reference.planes_of(image), strict=True):
            assert wanted.mismatch(plane) is None, (height, width)
        back = ops.from_yuv(*planes).numpy()
        assert reference.from_yuv(*planes).mismatch(back) is None, (height, width)


def test_planes_may_be_views_of_one_buffer():
    planes = [plane.numpy() for plane in ops.to_yuv(PHOTO[:10, :12])]
    frame = wgrt.zeros(180, "u8")
    views = frame[:120].reshape(10, 12), frame[120:150].reshape(5, 6), frame[150:].reshape(5, 6)
    ops.to_yuv(PHOTO[:10, :12], out=views)
    assert_array_equal(frame.numpy(), np.concatenate(planes, axis=None))
    assert_array_equal(ops.from_yuv(*views).numpy(), ops.from_yuv(*planes).numpy())


def grade(y, u, v):
    return ops.to_yuv(ops.lut(ops.adjust(ops.from_yuv(y, u, v), 0.3), LOOK))


def test_pixel_steps_fuse_into_from_yuv_and_change_no_bit():
    planes, fused = ops.to_yuv(PHOTO), wgrt.pipeline(grade)
    for ours, plain in zip(fused(*planes), grade(*planes), strict=True):
        assert_array_equal(ours.numpy(), plain.numpy())
    names = [step.name for step in fused.steps if step.name != "move"]
    assert names == ["from_yuv+adjust+lut", "to_yuv"]


@pytest.mark.parametrize("each_device", ["cramped"], indirect=True)
def test_an_overlay_fused_into_from_yuv_lands_in_its_place(each_device):
    def marked(y, u, v, mark):
        return ops.composite(ops.from_yuv(y, u, v), mark, (50, 60), 0.5)

    inputs = *ops.to_yuv(PHOTO), wgrt.array(PHOTO[:20, :30])
    assert_array_equal(wgrt.pipeline(marked)(*inputs).numpy(), marked(*inputs).numpy())


def zeros(*shape, dtype="u8"):
    return wgrt.zeros(shape, dtype)


@pytest.mark.parametrize(
    ("shapes", "message"),
    [
        ([(4, 6), (2, 3), (4, 3)], r"u and v must have one shape, not \(2, 3\) and \(4, 3\)"),
        ([(5, 7), (2, 3), (2, 3)], r"y is \(5, 7\), so u and v must be \(3, 4\) for 4:2:0 or"),
        ([(2, 4, 6), (3, 2, 3), (3, 2, 3)], r"must be \(2, 2, 3\) for 4:2:0"),
        ([(4, 6), (2, 6)], r"without v, u holds both and must be \(2, 3, 2\) for 4:2:0"),
        ([(4, 6), (2, 3, 2), (2, 3, 2)], r"not \(2, 3, 2\)"),
        ([(24,), (6,), (6,)], r"y must be \(H, W\)"),
        ([(1, 4, 6, 3)] * 3, r"y must be \(H, W\)"),
    ],
)
def test_planes_that_do_not_match_are_named(shapes, message):
    with pytest.raises(wgrt.ShapeError, match=message):
        ops.from_yuv(*(zeros(*shape) for shape in shapes))


@pytest.mark.parametrize(
    ("dtypes", "bits", "message"),
    [
        (["u8"] * 3, 10, "planes of 10 bits must be u16, not u8"),
        (["u16"] * 3, 8, "say how many bits they hold"),
        (["u8", "u8", "u16"], 8, "y is u8, and v is u16"),
        (["f32"] * 3, 8, "y must be u8 or u16, not f32"),
    ],
)
def test_bits_must_fit_the_dtype(dtypes, bits, message):
    with pytest.raises(wgrt.DTypeError, match=message):
        ops.from_yuv(*(zeros(2, 2, dtype=dtype) for dtype in dtypes), bits=bits)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"matrix": "709"}, "matrix must be 'bt601' or 'bt709' or 'bt2020', not '709'"),
        ({"bits": 7}, "bits must be from 8 to 16, not 7"),
        ({"bits": 17}, "bits must be from 8 to 16, not 17"),
        ({"bits": 10.0}, "bits must be an integer"),
        ({"full_range": "tv"}, "full_range must be True or False"),
    ],
)
def test_an_unknown_coding_is_named(keywords, message):
    with pytest.raises(wgrt.ArgumentError, match=message):
        ops.from_yuv(*[zeros(2, 2)] * 3, **keywords)
    with pytest.raises(wgrt.ArgumentError, match=message):
        ops.to_yuv(zeros(2, 2, 3), **keywords)


def test_an_unknown_subsampling_is_named():
    with pytest.raises(wgrt.ArgumentError, match="subsampling must be '420' or '422' or '444'"):
        ops.to_yuv(zeros(2, 2, 3), subsampling="411")


def test_a_frame_past_the_limit_is_refused():
    with pytest.raises(wgrt.LimitError, match="400 megapixels"):
        ops.from_yuv(*[zeros(20_001, 20_000)] * 3)

"""`load` and `save` as commands, and pictures as the inputs of kernels."""

import asyncio
import gc
import io
import os
import threading
import time
from pathlib import Path

import numpy as np
import pytest
import trio
from numpy.testing import assert_array_equal
from PIL import Image
from support import held, run_script
from test_image_files import noise, posix_only, saved
from test_image_metadata import WIDE, XMP, camera_exif

import wgrt
from wgrt import ops
from wgrt.image import Metadata, Photo, load, save

pytestmark = pytest.mark.one_driver

PIXELS = noise((6, 10, 3))
PNG = saved(Image.fromarray(PIXELS), "PNG")


class Trickle(io.RawIOBase):
    """A pipe that moves a few bytes at a time, once it is opened up."""

    def __init__(self, data=b""):
        self.data, self.reached, self.flowing = (
            bytearray(data),
            threading.Event(),
            threading.Event(),
        )

    def readable(self):
        return True

    writable = readable

    def readinto(self, space):
        self.reached.set()
        assert self.flowing.wait(60)
        count = min(5, len(space), len(self.data))
        space[:count], self.data[:count] = self.data[:count], b""
        return count

    def write(self, data):
        assert self.flowing.wait(60)
        self.data += data[:5]
        return len(data[:5])


def encoded(image, **options):
    save(file := io.BytesIO(), image, **options).result()
    return file.getvalue()


def reloaded(image, **options):
    return load(encoded(image, **{"format": "png", **options})).result()


@pytest.mark.parametrize(
    "run", [trio.run, lambda main: asyncio.run(main())], ids=["trio", "asyncio"]
)
def test_slow_files_that_cannot_seek_leave_the_loop_running(run):
    async def main():
        source, target = Trickle(PNG), Trickle()
        loading = load(source)
        assert isinstance(loading, wgrt.Command) and not loading.done()
        source.flowing.set()
        saving = save(target, await loading, format="tiff")
        assert not saving.done()
        target.flowing.set()
        assert await saving == () and not target.closed
        return await load(target.data)

    photo = run(main)
    assert_array_equal(photo.pixels, PIXELS)
    assert (photo.format, photo.full_size) == ("TIFF", (6, 10))


def test_files_need_no_device_and_an_exit_waits_for_saves(tmp_path):
    result = run_script(
        """
        import sys, threading
        wgrt.image.save("a.png", np.ones((2, 2), np.uint8)).result()
        photo = wgrt.image.load("a.png").result()
        assert "wgpu" not in sys.modules
        wgrt.image.save("b.png", photo)
        buffer = wgrt.array(photo)
        # So that the codec is first imported when the program is already exiting.
        wgrt.current_stream().call(threading.main_thread().join)
        wgrt.image.save("c.tif", buffer)
        """,
        cwd=tmp_path,
    )
    assert (result.returncode, result.stderr) == (0, "")
    for name in ("b.png", "c.tif"):
        assert load(tmp_path / name).result().pixels.tolist() == [[1, 1], [1, 1]]


@pytest.fixture
def busy_workers(monkeypatch):
    """Keeps later commands pending until the function that it gives is called."""
    monkeypatch.setattr("wgrt.scheduler.workers._MAX_THREADS", 1)
    monkeypatch.setattr("wgrt.scheduler.workers._pool", type(wgrt.scheduler.workers._pool)())
    source = Trickle(PNG)
    running = load(source)
    assert source.reached.wait(60)
    assert running.status == "running" and not running.cancel()
    yield source.flowing.set
    source.flowing.set()
    running.result()


def test_arguments_count_as_they_are_at_the_call(busy_workers, tmp_path, monkeypatch):
    array, data, pillow = PIXELS.copy(), bytearray(PNG), Image.fromarray(PIXELS)
    photo = Photo(array)
    monkeypatch.chdir(tmp_path)
    saves = [save(f"{n}.png", image) for n, image in enumerate([array, photo, pillow])]
    loading = load(data)
    array[:], data[:] = 0, b""
    pillow.close()
    monkeypatch.chdir(tmp_path.parent)
    busy_workers()
    assert_array_equal(loading.result(), PIXELS)
    for n, command in enumerate(saves):
        assert command.result() == ()
        assert_array_equal(load(tmp_path / f"{n}.png").result(), PIXELS)


async def test_a_cancelled_save_writes_nothing_and_a_cancelled_wait_stops_nothing(
    busy_workers, tmp_path
):
    withdrawn, kept = save(tmp_path / "a.png", PIXELS), save(tmp_path / "b.png", PIXELS)
    assert withdrawn.status == "pending" and withdrawn.cancel() and withdrawn.cancel()
    with trio.move_on_after(0):
        await kept
    busy_workers()
    with pytest.raises(wgrt.CommandCancelledError):
        await withdrawn
    await kept
    assert os.listdir(tmp_path) == ["b.png"] and not kept.cancel()


def test_a_buffer_is_saved_as_it_is_at_its_place_in_the_stream(busy_workers, tmp_path):
    busy_workers()
    buffer = wgrt.zeros(PIXELS.shape, "u8")
    with held():
        buffer.write(PIXELS)
        saving = save(tmp_path / "a.png", buffer)
        buffer.write(0 * PIXELS)
        # It does not take up the only worker while it waits.
        load(PNG).result(60)
        assert saving.status == "pending"
    saving.result()
    assert_array_equal(load(tmp_path / "a.png").result(), PIXELS)


def test_a_failed_buffer_leaves_the_old_file(tmp_path):
    (tmp_path / "a.png").write_bytes(b"old")
    buffer = wgrt.zeros(PIXELS.shape, "u8")
    with held():
        buffer.write(PIXELS).cancel()
        saving = save(tmp_path / "a.png", buffer)
    assert isinstance(saving.exception(), wgrt.CommandCancelledError)
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]


def test_streams_and_host_functions_can_wait_for_files():
    stream, buffer = wgrt.Stream(), wgrt.array(PIXELS)
    stream.wait_for(loading := load(source := Trickle(PNG)))
    after = stream.call(loading.done)
    source.flowing.set()
    assert after.result()
    with stream.use():
        waits_for_itself = stream.call(lambda: encoded(buffer, format="png"))
    assert isinstance(waits_for_itself.exception(60), wgrt.DeadlockError)


def test_a_failure_is_raised_with_the_name_or_else_logged(tmp_path, caplog):
    with pytest.raises(FileNotFoundError, match=r"gone\.png"):
        load(tmp_path / "gone.png").result()
    with pytest.raises(wgrt.LimitError, match="10x6"):
        load(PNG, max_pixels=59).result()
    gc.collect(0)
    assert caplog.text == ""
    saving = save(tmp_path / "no folder" / "a.png", PIXELS)
    while not saving.done():
        pass
    del saving
    while not caplog.records:
        time.sleep(0.001)
    (record,) = caplog.records
    assert "nobody waited" in record.message and "a.png" in str(record.exc_info[1])


@pytest.mark.parametrize(
    ("trouble", "logged"),
    [
        ("logger.addFilter(lambda record: time.sleep(0.2) or True)", 1),
        ("logger.addFilter(lambda record: 1 / 0)", 0),
        ("waiting.on_worker = refusing_after_one(waiting.on_worker)", 1),
    ],
    ids=["slow log", "raising log", "no thread"],
)
def test_trouble_in_logging_a_failure_neither_loses_it_nor_holds_the_exit(trouble, logged):
    result = run_script(f"""
        import logging, time
        from wgrt.scheduler import waiting

        def refusing_after_one(start, allowed=[True]):
            def refuse(function):
                raise RuntimeError("can't start new thread")
            return lambda function: (start if allowed and allowed.pop() else refuse)(function)

        logger = logging.getLogger("wgrt")
        {trouble}
        saving = wgrt.image.save("no folder/a.png", np.zeros((2, 2), "u1"))
        while not saving.done():
            time.sleep(0.001)
        del saving
        time.sleep(0.02)
        if {not logged}:
            wgrt.image.save("no folder/b.png", np.zeros((2, 2), "u1"))
    """)
    assert (result.returncode, result.stderr.count("nobody waited")) == (0, logged), result.stderr


def test_a_failed_command_that_lives_until_the_exit_is_logged():
    script = "kept = wgrt.image.load(b'no image')\nwhile not kept.done(): pass\n"
    result = run_script(script + "wgrt.image.save('no folder/a.png', np.zeros((2, 2), 'u1'))")
    assert result.stderr.count("nobody waited") == 2


@posix_only
def test_a_named_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    saving = save(pipe, PIXELS, format="png")
    assert_array_equal(load(pipe).result(60), PIXELS)
    assert saving.result() == () and pipe.is_fifo()


def closed_file():
    (file := io.BytesIO()).close()
    return file


@pytest.mark.parametrize(
    ("call", "error", "cause"),
    [
        (lambda: load(7), wgrt.ArgumentError, "a path, bytes or a binary file, not int"),
        (lambda: load(io.StringIO()), wgrt.ArgumentError, "text mode"),
        (lambda: load(closed_file()), wgrt.ArgumentError, "closed"),
        (lambda: load(trio.wrap_file(io.BytesIO())), wgrt.ArgumentError, "async"),
        (lambda: load(PNG, fit=400), wgrt.ArgumentError, "fit must be"),
        (lambda: load(PNG, fit=(0, 4)), wgrt.ArgumentError, "fit must be"),
        (lambda: load(PNG, max_pixels=None), wgrt.ArgumentError, "max_pixels"),
        (lambda: save("a.psd", PIXELS), wgrt.FormatError, r"cannot write \.psd"),
        (lambda: save("a.png", PIXELS, format="psd"), wgrt.ArgumentError, "unknown format 'psd'"),
        (lambda: save(io.BytesIO(), PIXELS), wgrt.ArgumentError, "pass a format"),
        (lambda: save(io.StringIO(), PIXELS), wgrt.ArgumentError, "text mode"),
        (
            lambda: save(io.BufferedReader(io.BytesIO()), PIXELS),
            wgrt.ArgumentError,
            "open to write",
        ),
        (lambda: save(PIXELS, "a.png"), wgrt.ArgumentError, "a path or a binary file"),
        (lambda: save("a.jpg", PIXELS, quality=0), wgrt.ArgumentError, "from 1 to 100, not 0"),
        (lambda: save("a.png", PIXELS, quality=101), wgrt.ArgumentError, "from 1 to 100"),
        (lambda: save("a.jpg", PIXELS, quality=0.9), wgrt.ArgumentError, "from 1 to 100"),
        (lambda: save("a.jpg", PIXELS, like="b.jpg"), wgrt.ArgumentError, "like must be a Photo"),
        (lambda: save("a.jpg", PIXELS, strip="no"), wgrt.ArgumentError, "True or False"),
        (lambda: save("a.jpg", load(PNG)), wgrt.ArgumentError, "await it first"),
        (lambda: save("a.jpg", PIXELS / 255), wgrt.DTypeError, "not float64"),
        (lambda: save("a.jpg", PIXELS[None]), wgrt.ShapeError, r"\(1, 6, 10, 3\)"),
        (lambda: save("a.jpg", wgrt.zeros((1, 65_501), "u8")), wgrt.LimitError, "65,500 a side"),
    ],
)
def test_bad_arguments_are_refused_at_the_call(call, error, cause):
    with pytest.raises(error, match=cause):
        call()


def test_the_format_is_the_one_named_or_the_suffixs_or_the_photos(tmp_path):
    like = load(encoded(PIXELS, format=".WebP")).result()
    save(tmp_path / "a.png", PIXELS, like, format="jpg").result()
    with open(tmp_path / "b.bmp", "wb") as named, open(tmp_path / "c.part", "wb") as unnamed:
        save(named, PIXELS, like).result()
        save(unnamed, PIXELS, like).result()
        formats = [load(path).result().format for path in sorted(tmp_path.iterdir())]
    assert formats == ["JPEG", "BMP", "WebP"]


@pytest.mark.parametrize("format", ["jpeg", "webp", "avif", "heic"])
def test_a_lower_quality_gives_a_smaller_file(format):
    low, high = (encoded(noise((32, 32, 3)), format=format, quality=each) for each in (1, 100))
    assert len(low) < len(high) / 2


def test_metadata_comes_from_like_or_the_image_and_strip_leaves_the_profile():
    data = saved(Image.fromarray(PIXELS), "JPEG", exif=camera_exif(6), icc_profile=WIDE, xmp=XMP)
    photo = load(data).result()
    for result in (
        reloaded(photo),
        reloaded(photo.pixels, like=photo),
        reloaded(photo.pixels, like=photo.metadata),
        reloaded(Image.open(io.BytesIO(data))),
    ):
        assert result.metadata == photo.metadata
        assert_array_equal(result, photo)
    assert reloaded(photo, strip=True).metadata == Metadata(icc_profile=WIDE)
    assert reloaded(photo, like=Metadata()).metadata == Metadata()
    (warning,) = save(io.BytesIO(), photo, format="gif", strip=True).result()
    assert "colour profile was dropped" in warning


@pytest.mark.parametrize(
    ("orientation", "fit", "decoded"),
    [
        (1, (20, 20), (40, 80)),
        (1, (20, 999), (40, 80)),
        (1, (21, 999), (80, 160)),
        (6, (999, 20), (80, 40)),
        (6, (80, 999), (160, 80)),
        (1, (161, 999), (320, 640)),
    ],
)
def test_fit_decodes_a_jpeg_at_no_less_than_twice_the_fitted_size(orientation, fit, decoded):
    data = saved(Image.new("L", (640, 320)), "JPEG", exif=camera_exif(orientation), dpi=(300, 150))
    small, whole = load(data, fit).result(), load(data).result()
    assert small.pixels.shape == decoded
    assert (small.full_size, small.metadata) == (whole.pixels.shape, whole.metadata)


def test_fit_never_changes_the_fitted_shape():
    rng, shrunk = np.random.default_rng(0), 0
    for size, box in zip(
        rng.integers(1, 400, (150, 2)), rng.integers(1, 40, (150, 2)), strict=True
    ):
        fit = tuple(box.tolist())
        photo = load(saved(Image.new("L", tuple(size)), "JPEG"), fit).result()
        shapes = [wgrt.spec.fit_inside(each, fit) for each in (photo.pixels.shape, photo.full_size)]
        assert shapes[0] == shapes[1]
        shrunk += photo.pixels.shape != photo.full_size
    assert shrunk > 100


def test_a_thumbnail_from_a_smaller_decode_is_close_to_that_from_the_whole():
    path = Path(__file__).parents[1] / "demos/coffee.jpg"
    quick, slow = (
        ops.resize(load(path, fit).result(), (60, 60), fit=True) for fit in [(60, 60), None]
    )
    assert np.abs(quick.numpy().astype(int) - slow.numpy()).mean() < 1


def palette_image(**info):
    image = Image.frombytes("P", (2, 1), b"\1\0")
    image.putpalette([1, 2, 3, 4, 5, 6])
    image.info.update(info)
    return image


@pytest.mark.parametrize(
    ("image", "expected"),
    [
        (Photo(PIXELS), PIXELS),
        (Image.fromarray(PIXELS), PIXELS),
        (Image.fromarray(PIXELS).convert("RGBX"), PIXELS),
        (palette_image(), np.uint8([[[4, 5, 6], [1, 2, 3]]])),
        (palette_image(transparency=1), np.uint8([[[4, 5, 6, 0], [1, 2, 3, 255]]])),
        (Image.frombytes("1", (2, 1), b"\x40"), np.uint8([[0, 255]])),
        (Image.frombytes("I;16B", (2, 1), b"\1\2\3\4"), np.uint16([[0x102, 0x304]])),
        (Image.new("HSV", (1, 1), (0, 255, 255)), np.uint8([[[255, 0, 0]]])),
        (Image.new("RGBa", (1, 1), (51, 0, 0, 51)), np.uint8([[[255, 0, 0, 51]]])),
        (Image.new("F", (1, 1), 0.5), np.float32([[0.5]])),
    ],
    ids=lambda value: getattr(value, "mode", ""),
)
def test_kernels_and_save_take_the_picture_that_is_shown(image, expected):
    assert_array_equal(ops.copy(image).numpy(), expected, strict=True)
    assert_array_equal(reloaded(image, format="tiff").pixels, expected, strict=True)


def test_arrays_and_pipelines_take_pictures_and_inks_never_pass_for_rgba():
    assert wgrt.array(palette_image()).numpy().tolist() == [[[4, 5, 6], [1, 2, 3]]]
    copy = wgrt.pipeline(lambda image: ops.copy(image))
    for pixels in (PIXELS, PIXELS[::-1]):
        for picture in (Photo(pixels), Image.fromarray(pixels)):
            assert_array_equal(wgrt.array(picture).numpy(), pixels)
            assert_array_equal(copy(picture).numpy(), pixels)
    cyan = Image.new("CMYK", (1, 1), (255, 0, 0, 0))
    with pytest.raises(wgrt.ArgumentError, match=r"blur: a CMYK image .*convert\('RGB'\)"):
        ops.blur(cyan)
    assert reloaded(cyan).pixels.tolist() == [[[0, 255, 255]]]

import importlib
import io
import re
import signal
import socket
import subprocess
import sys
import threading
import time
from argparse import Namespace
from unittest import mock

import httpx
import numpy as np
import pytest
import trio
import trio.testing
from PIL import Image, ImageCms, ImageOps, JpegImagePlugin
from serving import IS_WINDOWS, PHOTO, SERVICE, SMALL_LIMITS, encoded, running
from skimage import data
from starlette.datastructures import QueryParams

import wgrt
from wgrt import ops

pytestmark = pytest.mark.one_driver

INVERT = wgrt.Lut([[1, 1, 1], [0, 0, 0]])


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    with running(tmp_path_factory.mktemp("service"), *SMALL_LIMITS) as client:
        yield client


def opened(response):
    """The image in a reply of httpx's or of Starlette's."""
    body = response.content if isinstance(response, httpx.Response) else response.body
    assert response.status_code == 200, body
    return Image.open(io.BytesIO(body))


def health_with(client, requests):
    """Waits until so many requests are in progress, and no image is on the device."""
    for _ in range(1200):
        health = client.get("/health").json()
        if health["requests"] == requests and health["memory"]["live"] < 60 * 80 * 3:
            return health
        time.sleep(0.05)
    raise AssertionError(health)


def request_bytes(query, body):
    head = (
        f"POST /filter?{query} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}\r\n\r\n"
    )
    return head.encode() + body


@pytest.mark.parametrize(
    ("query", "reference"),
    [
        ("", wgrt.array),
        ("blur=2.5", lambda x: ops.blur(x, sigma=2.5)),
        ("sharpen=1.5", lambda x: ops.sharpen(x, amount=1.5)),
        ("sharpen=1,3", lambda x: ops.sharpen(x, amount=1, sigma=3)),
        ("grayscale", ops.grayscale),
        ("lut=invert", lambda x: 255 - x),
        ("lut=invert,0.25", lambda x: ops.lut(x, INVERT, strength=0.25)),
        ("resize=50x70", lambda x: ops.resize(x, (70, 50))),
        ("resize=80x", lambda x: ops.resize(x, (60, 80))),
        ("resize=x240", lambda x: ops.resize(x, (240, 320))),
        ("fit=80x30", lambda x: ops.resize(x, (30, 40))),
        ("fit=999x999", wgrt.array),
        ("blur=2&resize=40x&priority=high", lambda x: ops.resize(ops.blur(x, 2), (30, 40))),
        ("resize=40x&blur=2&blur=1", lambda x: ops.blur(ops.blur(ops.resize(x, (30, 40)), 2), 1)),
    ],
)
def test_filters_run_in_the_order_given(service, query, reference):
    response = service.post(f"/filter?{query}", content=encoded(PHOTO))
    np.testing.assert_array_equal(opened(response), np.asarray(reference(PHOTO)))
    assert response.headers["Original-Size"] == "160x120"


@pytest.mark.parametrize(
    ("mode", "format", "query", "expected"),
    [
        ("RGB", "jpeg", "", ("RGB", "jpeg")),
        ("CMYK", "jpeg", "", ("RGB", "jpeg")),
        ("RGB", "webp", "", ("RGB", "webp")),
        ("RGB", "tiff", "", ("RGB", "png")),
        ("RGB", "bmp", "", ("RGB", "png")),
        ("P", "gif", "", ("RGB", "png")),
        ("RGB", "avif", "", ("RGB", "jpeg")),
        ("RGB", "png", "&format=jpeg", ("RGB", "jpeg")),
        ("P", "png", "", ("RGB", "png")),
        ("1", "png", "", ("L", "png")),
        ("LA", "png", "", ("LA", "png")),
        ("RGBA", "png", "&grayscale", ("LA", "png")),
    ],
)
def test_the_reply_is_in_the_uploads_format_unless_told(service, mode, format, query, expected):
    body = encoded(Image.fromarray(PHOTO).convert(mode), format)
    response = service.post(f"/filter?blur=1{query}", content=body)
    assert (opened(response).mode, opened(response).format.lower()) == expected
    assert response.headers["Content-Type"] == f"image/{expected[1]}"


def test_a_transparent_avif_stays_transparent(service):
    body = encoded(np.full((16, 16, 4), 128, np.uint8), "avif")
    assert opened(service.post("/filter", content=body)).getpixel((0, 0))[3] == 128


def test_a_heic_photo_gives_a_jpeg(service):
    file = io.BytesIO()
    pytest.importorskip("pillow_heif").from_pillow(Image.fromarray(PHOTO)).save(file)
    result = opened(service.post("/filter", content=file.getvalue()))
    assert (result.format, result.size) == ("JPEG", (160, 120))


def test_sixteen_bits_are_scaled_and_not_clipped(service):
    response = service.post("/filter", content=encoded(PHOTO[..., 0].astype(np.uint16) * 257))
    np.testing.assert_array_equal(opened(response), PHOTO[..., 0])


def test_orientation_is_applied_once_and_the_profile_kept_while_it_holds(service):
    exif = Image.Exif()
    exif[0x0112] = 6
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    body = encoded(PHOTO, exif=exif, icc_profile=profile)
    result = opened(service.post("/filter", content=body))
    np.testing.assert_array_equal(result, np.rot90(PHOTO, -1))
    assert 0x0112 not in result.getexif() and result.info["icc_profile"] == profile
    assert "icc_profile" not in opened(service.post("/filter?grayscale", content=body)).info


def test_other_metadata_is_dropped_and_damage_to_it_costs_no_reply(service):
    exif = Image.Exif()
    exif[0x0112], exif[0x010F] = 6, "abc"
    # The text of the camera's make under the tag of a number.
    damaged = exif.tobytes().replace(b"\x01\x0f\x00\x02", b"\x01\x1a\x00\x02")
    for block in (exif.tobytes(), damaged):
        body = encoded(PHOTO, "jpeg", exif=block, comment="private")
        result = opened(service.post("/filter", content=body))
        assert result.size == (120, 160) and not {"exif", "comment"} & set(result.info)


def test_a_jpeg_reply_has_half_the_chroma(service):
    reply = opened(service.post("/filter?format=jpeg", content=encoded(PHOTO)))
    assert JpegImagePlugin.get_sampling(reply) == 2


def test_a_look_s_name_may_hold_a_comma(demo):
    order = demo.parse(QueryParams("lut=Film, warm&lut=Film, warm,0.5"), {"Film, warm": INVERT})
    assert order.filters == (("lut", INVERT, 1), ("lut", INVERT, 0.5))


REFUSALS = [
    ("", b"", 400, "empty"),
    ("", b"not a photo", 400, "not .*JPEG"),
    ("", encoded(PHOTO)[:9000], 400, "damaged.*truncated"),
    ("", encoded(PHOTO, "jpeg")[:2000], 400, "damaged.*truncated"),
    ("", encoded(np.ones((4, 4), np.float32), "tiff"), 400, "32-bit"),
    ("format=webp&resize=17000x1", encoded(PHOTO), 400, "does not fit in webp"),
    ("format=jpeg", encoded(np.zeros((8, 8, 4), np.uint8)), 400, "not fit in jpeg: .* alpha"),
    ("format=gif", encoded(PHOTO), 400, "format takes jpeg, png or webp, not 'gif'"),
    ("blurr=1", bytes(1_900_000), 400, "unknown parameter 'blurr'"),
    ("blur=nan", encoded(PHOTO), 400, "blur takes SIGMA, not 'nan'"),
    ("blur=-1", encoded(PHOTO), 400, "blur takes SIGMA"),
    ("sharpen=1,101", encoded(PHOTO), 400, "at most 100, not 101"),
    ("resize=x", encoded(PHOTO), 400, "resize takes WIDTHxHEIGHT"),
    ("resize=0x5", encoded(PHOTO), 400, "resize takes WIDTHxHEIGHT"),
    ("grayscale=no", encoded(PHOTO), 400, "grayscale takes no value"),
    ("lut=sepia", encoded(PHOTO), 400, "'sepia'; there are teal-and-orange, invert"),
    ("&".join(["blur=1"] * 17), encoded(PHOTO), 400, "17 filters"),
    ("", bytes(8_000_000), 413, "more than 2,000,000 bytes"),
    ("", encoded(Image.new("1", (2000, 2000))), 413, "2000x2000 .* limit of 3 megapixels"),
    ("resize=4000x&resize=10x", encoded(PHOTO), 413, "resize gives 4000x3000"),
    ("resize=2000000x1", encoded(PHOTO), 413, "1,?048,?576"),
]


@pytest.mark.parametrize(("query", "body", "status", "cause"), REFUSALS, ids=range(len(REFUSALS)))
def test_a_refusal_names_its_cause(service, query, body, status, cause):
    response = service.post(f"/filter?{query}", content=body)
    assert response.status_code == status
    assert re.search(cause, response.json()["error"])


def test_an_upload_of_unstated_length_is_limited_too(service):
    assert service.post("/filter", content=iter([bytes(500_000)] * 5)).status_code == 413


def test_a_port_in_use_is_reported_in_a_line(service):
    command = [sys.executable, SERVICE, "--bind", service.base_url.netloc.decode()]
    finished = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert finished.returncode == 1
    in_use = " 10048" if IS_WINDOWS else "already in use"
    assert re.fullmatch(f"service.py: .*{in_use}.*\n", finished.stderr)


def test_a_supervisors_signal_stops_it_cleanly_too(tmp_path):
    with running(tmp_path, stop=signal.SIGBREAK if IS_WINDOWS else signal.SIGTERM) as client:
        assert client.get("/health").status_code == 200


def test_overload_gets_503_until_a_client_leaves(tmp_path):
    body = encoded(PHOTO)
    with running(tmp_path, "--max-requests", "1") as client:
        with socket.create_connection((client.base_url.host, client.base_url.port)) as slow:
            slow.sendall(request_bytes("blur=1", body)[:-1])
            health_with(client, requests=1)
            response = client.post("/filter", content=body)
            assert (response.status_code, response.headers["Retry-After"]) == (503, "1")
            assert "overloaded" in response.json()["error"]
        health_with(client, requests=0)
        assert client.post("/filter", content=body).status_code == 200


async def test_64_clients_get_their_own_replies_in_flat_memory_while_some_hang_up(tmp_path):
    checked = []

    async def hang_up(url, message):
        async with await trio.open_tcp_stream(url.host, url.port) as stream:
            await stream.send_all(message)
            await trio.sleep(len(message) % 20 / 100)

    async def visit(client, number):
        pixels, sigma = np.roll(PHOTO, number, axis=1), 1 + number % 3 / 2
        query = f"blur={sigma}&lut=invert&resize=80x&priority={'normal' if number % 5 else 'high'}"
        body, message = encoded(pixels), request_bytes(query, encoded(pixels))
        if number % 4 == 0:
            # In the middle of the upload, or while waiting for the reply.
            await hang_up(client.base_url, message[: -1000 if number % 8 else None])
        response = await client.post(f"/filter?{query}", content=body)
        expected = ops.resize(ops.lut(ops.blur(pixels, sigma), INVERT), (60, 80))
        np.testing.assert_array_equal(opened(response), await expected.read())
        assert (await client.get("/health")).status_code == 200
        checked.append(number)

    with running(tmp_path) as service:
        options = {"timeout": 120, "trust_env": False, "headers": {"Connection": "close"}}
        async with httpx.AsyncClient(base_url=service.base_url, **options) as client:
            for _ in range(4):
                async with trio.open_nursery() as nursery:
                    for number in range(64):
                        nursery.start_soon(visit, client, number)
                memory = health_with(service, requests=0)["memory"]
    assert len(checked) == 4 * 64
    # At most 11 requests have a turn at once, and each holds less than 4 images' worth.
    assert max(memory["peak"], memory["pooled"]) < 11 * 4 * PHOTO.nbytes


@pytest.fixture
def demo(monkeypatch):
    monkeypatch.syspath_prepend(SERVICE.parent)
    return importlib.import_module("service")


async def reply_of(demo, query, body):
    service = demo.Service(Namespace(lut=[], max_pixels=10**6))
    return await service.reply(io.BytesIO(body), demo.parse(QueryParams(query), {}))


@pytest.mark.parametrize(("query", "priority"), [("", 0), ("priority=high", 1)])
async def test_previews_run_on_a_stream_of_higher_priority(demo, monkeypatch, query, priority):
    monkeypatch.setattr(
        demo, "apply", lambda *_: wgrt.array([[wgrt.current_stream().priority]], "u8")
    )
    assert opened(await reply_of(demo, query, encoded(PHOTO))).getpixel((0, 0)) == priority


@pytest.mark.parametrize(
    ("query", "size", "is_decoded_smaller"),
    [
        ("fit=40x99", (40, 60), True),
        ("resize=40x", (40, 60), True),
        ("resize=x60", (40, 60), True),
        ("resize=40x600", (40, 600), False),
        ("sharpen=0&fit=40x99", (40, 60), False),
    ],
)
async def test_a_jpeg_is_decoded_smaller_only_where_that_does_not_show(
    demo, monkeypatch, query, size, is_decoded_smaller
):
    exif = Image.Exif()
    exif[0x0112] = 6
    body = encoded(data.coffee(), "jpeg", exif=exif)
    apply = mock.Mock(wraps=demo.apply)
    monkeypatch.setattr(demo, "apply", apply)
    response = await reply_of(demo, f"{query}&format=png", body)
    assert (apply.call_args.args[0].shape != (600, 400, 3)) == is_decoded_smaller
    assert response.headers["Original-Size"] == "400x600"
    whole = ImageOps.exif_transpose(Image.open(io.BytesIO(body)))
    expected = np.asarray(whole.resize(size, Image.Resampling.LANCZOS), float)
    assert np.abs(np.asarray(opened(response)) - expected).mean() < 1


async def test_a_request_that_is_given_up_keeps_its_turn_until_its_decoder_stops(demo):
    started, may_stop = threading.Event(), threading.Event()

    class SlowUpload(io.BytesIO):
        def read(self, *size):
            started.set()
            may_stop.wait()
            return super().read(*size)

    service = demo.Service(Namespace(lut=[], max_pixels=10**6))
    async with trio.open_nursery() as nursery:
        nursery.start_soon(service.reply, SlowUpload(b"not a photo"), demo.Order(()))
        await trio.to_thread.run_sync(started.wait)
        nursery.cancel_scope.cancel()
        with trio.CancelScope(shield=True):
            await trio.testing.wait_all_tasks_blocked()
        turns_taken = service.turns["normal"].borrowed_tokens
        may_stop.set()
    assert (turns_taken, service.turns["normal"].borrowed_tokens) == (1, 0)

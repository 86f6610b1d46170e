"""The service's page in Chromium. A test holds requests back to fix the order of events."""

import base64
import contextlib
import io
import re
import shutil

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright
from scipy import ndimage
from serving import PHOTO, SMALL_LIMITS, encoded, running

from wgrt import ops

pytestmark = pytest.mark.one_driver
expect.set_options(timeout=60_000)

BROWSER_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
PHONE = {"width": 390, "height": 720}
OPENING, DOWNLOADING = r"filter\?fit=", r"filter\?resize="
PREVIEWING = r"filter\?(?!fit=).*priority=high"


class Server:
    """A service that the tests share. If one stops it, the next starts another."""

    def __init__(self, folders):
        self.folders, self.stack, self.client = folders, contextlib.ExitStack(), None

    def address(self):
        if self.client is None:
            folder = self.folders.mktemp("service")
            self.client = self.stack.enter_context(running(folder, *SMALL_LIMITS))
        return str(self.client.base_url)

    def stop(self):
        self.client = None
        self.stack.close()


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    yield (server := Server(tmp_path_factory))
    server.stop()


@pytest.fixture(scope="module")
def tab():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium on the PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=BROWSER_FLAGS)
        page = browser.new_page(viewport=PHONE)
        page.set_default_timeout(60_000)
        yield page
        browser.close()


@pytest.fixture
def blank(tab, server):
    """The page with no photo. Its script must throw nothing."""
    tab.goto(server.address())
    yield tab
    errors = tab.page_errors()
    tab.clear_page_errors()
    tab.unroute_all()
    assert errors == []


@pytest.fixture
def page(blank):
    pick(blank, "coffee.png", encoded(PHOTO))
    settle(blank)
    return blank


class Gate:
    """Holds back the requests whose address has `pattern`."""

    def __init__(self, page, pattern):
        self.page, self.held = page, []
        page.route(re.compile(pattern), lambda route: self.held.append(route))

    def take(self):
        while not self.held:
            self.page.evaluate("0")  # Playwright delivers events only during its calls.
        return self.held.pop(0)


def refuse_as_busy(route, seconds):
    route.fulfill(status=503, headers={"Retry-After": str(seconds)}, json={"error": "overloaded"})


def pick(page, name, body):
    page.set_input_files("#file", {"name": name, "mimeType": "image/png", "buffer": body})


def settle(page):
    page.wait_for_function("preview.ariaBusy === 'false'")


def shown(page):
    """The preview's pixels, once the page has caught up with its controls."""
    settle(page)
    png = page.evaluate("""() => {
        const canvas = document.createElement("canvas");
        [canvas.width, canvas.height] = [preview.naturalWidth, preview.naturalHeight];
        canvas.getContext("2d").drawImage(preview, 0, 0);
        return canvas.toDataURL().split(",")[1];
    }""")
    return np.asarray(Image.open(io.BytesIO(base64.b64decode(png))))[..., :3]


def downloaded(page, action):
    with page.expect_download() as download:
        action()
    with Image.open(download.value.path()) as result:
        return download.value.suggested_filename, np.asarray(result)


def count_requests(page):
    page.evaluate("""() => {
        const send = fetch;
        window.requests = 0;
        window.fetch = (...request) => (requests++, send(...request));
    }""")


def messages(page):
    return page.locator("#status p")


def test_a_dropped_photo_is_previewed_and_downloaded(blank):
    drop = """base64 => {
        const bytes = Uint8Array.from(atob(base64), letter => letter.charCodeAt(0));
        const dataTransfer = new DataTransfer();
        dataTransfer.items.add(new File([bytes], "coffee.png"));
        preview.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
    }"""
    blank.evaluate(drop, base64.b64encode(encoded(PHOTO)).decode())
    np.testing.assert_array_equal(shown(blank), PHOTO)
    for sigma in ("0.5", "1", "2"):
        blank.get_by_label("Blur").fill(sigma)
    np.testing.assert_array_equal(shown(blank), ops.blur(PHOTO, 2).numpy())
    blank.get_by_label("Width").fill("80")
    name, result = downloaded(blank, blank.get_by_role("button", name="Download").click)
    assert name == "coffee-filtered.png"
    np.testing.assert_array_equal(result, ops.blur(ops.resize(PHOTO, (60, 80)), 1).numpy())


def test_a_chosen_look_shows_and_filters_run_in_the_order_shown(page):
    expect(page.locator("#lut :checked")).to_have_text("None")
    expect(page.get_by_label("Strength")).to_be_disabled()
    page.get_by_label("Look").select_option("invert")
    np.testing.assert_array_equal(shown(page), 255 - PHOTO)
    page.get_by_label("Look").select_option("teal-and-orange")
    page.get_by_label("Grayscale").check()
    assert np.ptp(shown(page), axis=2).max() == 0

    gate = Gate(page, DOWNLOADING)
    page.get_by_label("Sharpen").fill("1")
    page.get_by_label("Blur").fill("2")
    page.get_by_label("Strength").fill("0.5")
    page.click("#download")
    route = gate.take()
    order = "resize=160x&blur=2.00&sharpen=1%2C1.00&lut=teal-and-orange%2C0.5&grayscale="
    assert route.request.url.partition("?")[2] == order
    route.abort()


def test_a_message_is_in_view_on_a_phone_and_names_its_file_as_text(page):
    name = f"<img src=x onerror=throw(1)>{'long' * 30}.txt"
    page.locator("#download").scroll_into_view_if_needed()
    pick(page, name, b"not a photo")
    expect(messages(page)).to_contain_text(f"Could not open {name}: ")
    for part in ("#status p", "#preview", "#choose", "#download"):
        expect(page.locator(part)).to_be_in_viewport(ratio=0.99)
    pick(page, name, encoded(PHOTO))
    expect(page.locator("#name")).to_have_text(name)
    expect(messages(page)).to_have_count(0)
    assert page.evaluate("[document.images.length, document.body.scrollWidth]") == [1, 390]


def test_a_message_belongs_to_its_action(page):
    gate = Gate(page, PREVIEWING)
    page.get_by_label("Blur").fill("2")
    late_preview = gate.take()
    page.get_by_label("Width").fill("12000")
    page.keyboard.press("Enter")
    expect(messages(page)).to_contain_text("12000x9000")
    pick(page, "notes.txt", b"not a photo")
    late_preview.continue_()
    np.testing.assert_array_equal(shown(page), ops.blur(PHOTO, 2).numpy())
    expect(messages(page)).to_contain_text(["open notes.txt", "download coffee.png"])

    page.get_by_label("Width").fill("160")
    downloaded(page, lambda: page.keyboard.press("Enter"))
    expect(messages(page)).to_contain_text(["Downloaded coffee-filtered.png", "open notes.txt"])
    page.get_by_role("button", name="Dismiss").click()
    expect(messages(page)).to_have_text(["Downloaded coffee-filtered.png."])


def test_nothing_is_downloaded_until_the_last_photo_chosen_has_opened(page):
    gate = Gate(page, OPENING)
    pick(page, "second.png", encoded(PHOTO[::-1]))
    gate.take()
    pick(page, "third.png", encoded(255 - PHOTO))
    third = gate.take()
    count_requests(page)
    expect(page.locator("#download")).to_be_disabled()
    page.get_by_label("Width").press("Enter")
    assert page.evaluate("requests") == 0
    expect(messages(page)).to_have_text(["Opening third.png…"])
    third.continue_()
    name, result = downloaded(page, page.locator("#download").click)
    assert name == "third-filtered.png"
    np.testing.assert_array_equal(result, 255 - PHOTO)


def test_a_double_click_or_a_held_key_downloads_once(page):
    gate, button = Gate(page, DOWNLOADING), page.locator("#download")
    count_requests(page)
    button.dblclick()
    expect(button).to_be_disabled()
    downloaded(page, gate.take().continue_)
    expect(button).to_be_focused()
    # The second click, or the key's repeat, may also come after the download has finished.
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    assert page.evaluate("requests") == 1
    page.keyboard.down("Enter")
    downloaded(page, gate.take().continue_)
    expect(button).to_be_focused()
    page.keyboard.down("Enter")
    page.keyboard.up("Enter")
    assert page.evaluate("requests") == 2


def test_sliders_agree_with_their_numbers_after_going_back(page, server):
    page.get_by_label("Blur").fill("2")
    expect(page.locator("output[for=blur]")).to_have_text("2")
    page.goto(f"{server.address()}/luts")
    gate = Gate(page, "luts")  # Its reply would set the numbers again.
    page.go_back()
    gate.take()
    sliders = page.get_by_role("slider").evaluate_all("all => all.map(each => each.value)")
    assert len(sliders) == 3 and page.locator("output").all_text_contents() == sliders


def test_the_keyboard_reaches_each_control_and_each_has_a_name(page):
    page.get_by_label("Look").select_option("invert")
    page.locator("#choose").focus()
    controls = [
        ("button", "Choose a photo"),
        ("slider", "Blur"),
        ("slider", "Sharpen"),
        ("combobox", "Look"),
        ("slider", "Strength"),
        ("checkbox", "Grayscale"),
        ("spinbutton", "Width of the download, in pixels"),
        ("button", "Download"),
    ]
    for role, name in controls:
        expect(page.get_by_role(role, name=name, exact=True)).to_be_focused()
        page.keyboard.press("Tab")
    with page.expect_file_chooser():
        page.locator("#choose").press("Enter")


def test_a_busy_service_is_asked_again_when_it_says_with_the_last_position(page):
    gate = Gate(page, PREVIEWING)
    page.evaluate("() => { setTimeout = (resume, delay) => window.timer = { resume, delay } }")
    page.get_by_label("Blur").fill("1")
    refuse_as_busy(gate.take(), seconds=7)
    expect(messages(page)).to_have_text("Waiting to update the preview: the service is busy.")
    page.get_by_label("Blur").fill("2")
    assert page.evaluate("timer.resume(), timer.delay") == 7000
    gate.take().continue_()
    np.testing.assert_array_equal(shown(page), ops.blur(PHOTO, 2).numpy())
    expect(messages(page)).to_have_count(0)


@pytest.mark.parametrize(
    ("pattern", "aim", "failure", "cause"),
    [
        (OPENING, "open coffee.png", lambda route: refuse_as_busy(route, 0), "is busy"),
        (PREVIEWING, "update the preview", lambda route: route.abort(), "does not answer"),
        (
            DOWNLOADING,
            "download coffee.png",
            lambda route: route.fulfill(status=502, body="<h1>Bad Gateway</h1>"),
            "failed with status 502",
        ),
    ],
    ids=["busy", "silent", "broken"],
)
def test_a_lasting_failure_is_a_sentence_and_can_be_tried_again(
    blank, pattern, aim, failure, cause
):
    blank.route(re.compile(pattern), failure)
    pick(blank, "coffee.png", encoded(PHOTO))
    if pattern == DOWNLOADING:
        blank.click("#download")
    expect(messages(blank)).to_contain_text(f"Could not {aim}: the service {cause}.")
    blank.unroute_all()
    blank.get_by_role("button", name="Try again").click()
    np.testing.assert_array_equal(shown(blank), PHOTO)
    outcome = ["Downloaded coffee-filtered.png."] if pattern == DOWNLOADING else []
    expect(messages(blank)).to_have_text(outcome)


@pytest.mark.parametrize("turn", [np.asarray, np.transpose], ids=["wide", "tall"])
def test_a_panorama_is_as_blurred_in_the_download_as_in_the_preview(blank, turn):
    row = np.arange(16_000) // 400 % 2 * 255.0
    stripes = turn(np.tile(row.astype(np.uint8), (20, 1)))
    pick(blank, "panorama.png", encoded(stripes))
    blank.get_by_label("Blur").fill("10")
    preview = turn(shown(blank)[..., 0])[0]
    _, result = downloaded(blank, blank.locator("#download").click)
    assert result.shape == stripes.shape
    expected = ndimage.gaussian_filter1d(row, 10 * 16_000 / 1024, mode="nearest", truncate=3)
    # Each of three filters rounds, and Lanczos's overshoot at a stripe's edge is clamped.
    assert np.abs(turn(result) - expected).max() < 2
    assert (
        np.abs(preview - expected[((np.arange(1024) + 0.5) * 16_000 / 1024).astype(int)]).max() < 2
    )


def test_a_sharpened_icon_can_be_downloaded_very_large(blank):
    pick(blank, "icon.png", encoded(PHOTO[:1, :4, 0]))
    blank.get_by_label("Sharpen").fill("1")
    blank.get_by_label("Width").fill("480")
    assert downloaded(blank, blank.locator("#download").click)[1].shape == (120, 480)


def test_a_service_that_stops_is_told_from_a_file_that_is_gone(blank, server, tmp_path):
    (path := tmp_path / "coffee.png").write_bytes(encoded(PHOTO))
    blank.set_input_files("#file", path)
    settle(blank)
    server.stop()
    blank.get_by_label("Blur").fill("2")
    expect(messages(blank)).to_contain_text("the preview: the service does not answer.")
    path.unlink()
    blank.click("#download")
    expect(messages(blank).first).to_contain_text("download coffee.png: it has moved or changed")

import io
import json
import runpy
from pathlib import Path

import numpy as np
import pytest
from huggingface_hub import hf_hub_download
from huggingface_hub.errors import LocalEntryNotFoundError
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image
from safetensors.numpy import load_file

import wgrt

pytestmark = pytest.mark.one_driver

DEMO = Path(__file__).parents[1] / "demos/classify.py"
PHOTO = DEMO.with_name("coffee.jpg")
MODEL = "timm/resnet18.a1_in1k"
MEAN, STD = np.float32([0.485, 0.456, 0.406]), np.float32([0.229, 0.224, 0.225])


@pytest.fixture(scope="module")
def demo():
    return runpy.run_path(str(DEMO))


@pytest.fixture(scope="module")
def classifier(demo):
    return demo["Classifier"]()


@pytest.fixture(scope="module")
def coffee():
    with Image.open(PHOTO) as image:
        return image.convert("RGB")


def by_pillow(image):
    """As timm prepares it, before the mean is taken off: 224 pixels are 0.95 of 235."""
    width, height = (int(235 * side / min(image.size)) for side in image.size)
    left, top = round((width - 224) / 2), round((height - 224) / 2)
    resized = image.resize((width, height), Image.Resampling.BICUBIC)
    return np.float32(resized.crop((left, top, left + 224, top + 224)))


def normalized(pixels):
    return ((pixels / 255 - MEAN) / STD).transpose(2, 0, 1)


@pytest.fixture(scope="module")
def expected(coffee):
    """The logarithm of each class's probability, by NumPy, with the batch norms as they were."""
    saved = load_file(hf_hub_download(MODEL, "model.safetensors"))

    def windows(x, taps, stride):
        padded = np.pad(x, [(0, 0), *[(taps // 2, taps // 2)] * 2])
        return sliding_window_view(padded, (taps, taps), (1, 2))[:, ::stride, ::stride]

    def layer(x, convolution, norm, stride=1):
        w = saved[f"{convolution}.weight"]
        y = np.tensordot(w, windows(x, w.shape[-1], stride), [(1, 2, 3), (0, 3, 4)])
        parts = ("running_mean", "running_var", "weight", "bias")
        mean, variance, gain, bias = (saved[f"{norm}.{part}"][:, None, None] for part in parts)
        return (y - mean) / np.sqrt(variance + 1e-5) * gain + bias

    x = layer(normalized(by_pillow(coffee)), "conv1", "bn1", 2).clip(0)
    x = windows(x, 3, 2).max((3, 4))
    for stage, block in np.ndindex(4, 2):
        name, stride = f"layer{stage + 1}.{block}.", 2 if stage and not block else 1
        y = layer(x, f"{name}conv1", f"{name}bn1", stride).clip(0)
        skip = x if stride == 1 else layer(x, f"{name}downsample.0", f"{name}downsample.1", 2)
        x = (layer(y, f"{name}conv2", f"{name}bn2") + skip).clip(0)
    scores = np.float64(saved["fc.weight"] @ x.mean((1, 2)) + saved["fc.bias"])
    return scores - np.logaddexp.reduce(scores)


def predicted(classifier, image):
    return np.log(classifier.predict(normalized(by_pillow(image))[None]).numpy()[0])


def test_the_network_matches_numpy(classifier, coffee, expected):
    np.testing.assert_allclose(predicted(classifier, coffee), expected, rtol=0, atol=1e-4)


@pytest.mark.parametrize(("form", "step"), [("f16", 2**-10), ("int8", 1 / 127)])
def test_narrow_weights_act_as_their_values_do_in_f32(demo, coffee, expected, form, step):
    narrow, wide = demo["Classifier"](form), demo["Classifier"]()
    for name, (weights, scales, _) in narrow.layers.items():
        assert weights.dtype == (np.float16 if form == "f16" else np.int8)
        values = np.float32(weights.numpy()) * (1 if scales is None else scales.numpy())
        original = wide.layers[name][0].numpy()
        assert np.abs(values - original).max() <= 0.501 * step * np.abs(original).max()
        wide.layers[name][0] = wgrt.array(values)
    result = predicted(narrow, coffee)
    np.testing.assert_allclose(result, predicted(wide, coffee), rtol=0, atol=1e-4)
    assert result.argmax() == expected.argmax()


async def test_a_photo_s_bytes_give_its_labels(classifier, expected):
    path = hf_hub_download("microsoft/resnet-50", "config.json")
    names = json.loads(Path(path).read_bytes())["id2label"]
    labels, chances = zip(*await classifier.classify(PHOTO.read_bytes(), count=2), strict=True)
    best = np.argsort(-expected)[:2]
    assert list(labels) == [names[str(index)] for index in best] and labels[0] == "espresso"
    # Pillow also rounds between its two passes.
    np.testing.assert_allclose(np.log(chances), expected[best], rtol=0, atol=0.1)


def png(image, **options):
    file = io.BytesIO()
    image.save(file, "PNG", compress_level=1, **options)
    return file.getvalue()


def in_grey(image):
    return png(image.convert("L")), image.convert("L").convert("RGB")


def in_16_bits(image):
    grey = image.convert("L")
    return png(Image.fromarray(np.uint16(grey) * 257)), grey.convert("RGB")


def half_transparent(image):
    faded = image.copy()
    faded.putalpha(128)
    return png(faded), Image.blend(Image.new("RGB", image.size, "white"), image, 128 / 255)


def on_its_side(image):
    exif = Image.Exif()
    exif[0x0112] = 6
    return png(image, exif=exif), image.transpose(Image.Transpose.ROTATE_270)


@pytest.mark.parametrize("change", [in_grey, in_16_bits, half_transparent, on_its_side])
async def test_any_photo_is_prepared_as_by_pillow(classifier, coffee, change):
    data, shown = change(coffee)
    (result,) = await classifier.preprocess(await wgrt.image.load(data)).read()
    levels = np.abs(result - normalized(by_pillow(shown))) * STD[:, None, None] * 255
    assert levels.mean() < 0.6 and np.quantile(levels, 0.999) < 2.5


@pytest.mark.parametrize("shape", [(1, 1), (2, 60_000)])
def test_a_dot_and_a_long_strip_fill_the_square(classifier, shape):
    result = classifier.preprocess(np.full((*shape, 3), (255, 102, 0), np.uint8)).numpy()
    expected = normalized(np.full((224, 224, 3), (255, 102, 0)))
    np.testing.assert_allclose(result[0], expected, atol=1e-5)


@pytest.mark.parametrize(("sample", "shown"), [(40, 255), (-1, 0), (np.nan, 0)])
def test_float_samples_are_clamped(classifier, sample, shown):
    result = classifier.preprocess(np.full((8, 8), sample, np.float32)).numpy()
    np.testing.assert_allclose(result[0], normalized(np.full((224, 224, 3), shown)), atol=1e-5)


def run_demo(monkeypatch, *arguments):
    monkeypatch.setattr("sys.argv", ["demo", *arguments])
    runpy.run_path(str(DEMO), run_name="__main__")


def test_the_demo_names_its_own_photo(monkeypatch, capsys):
    run_demo(monkeypatch, "--weights", "int8")
    lines = capsys.readouterr().out.splitlines()
    assert lines[0].endswith("%  espresso") and lines[-1].endswith("with int8 weights")


@pytest.mark.parametrize("contents", [None, b"Not a photo"])
def test_a_bad_file_is_named(monkeypatch, tmp_path, contents):
    path = tmp_path / "photo.jpg"
    if contents:
        path.write_bytes(contents)
    with pytest.raises(SystemExit, match=r"Cannot classify .*photo\.jpg: \S"):
        run_demo(monkeypatch, str(path))


def test_a_failed_download_is_reported_and_a_missing_photo_starts_none(monkeypatch, tmp_path):
    def download(*_):
        raise LocalEntryNotFoundError("no connection")

    monkeypatch.setattr("huggingface_hub.hf_hub_download", download)
    with pytest.raises(SystemExit, match="no connection"):
        run_demo(monkeypatch)
    with pytest.raises(SystemExit, match="Errno 2"):
        run_demo(monkeypatch, str(tmp_path / "photo.jpg"))

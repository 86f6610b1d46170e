import runpy
from pathlib import Path

import numpy as np
import pytest
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file

import wgrt
from wgrt import xp

pytestmark = pytest.mark.one_driver

DEMO = Path(__file__).parents[1] / "demos/generate.py"
# It is more than one chunk.
PROMPT = "In 1851 the ship left the harbour at dawn, and by noon the crew could no longer see the"


@pytest.fixture(scope="module")
def demo():
    return runpy.run_path(str(DEMO))


@pytest.fixture(scope="module")
def writer(demo):
    return demo["Writer"](seed=0)


@pytest.fixture(scope="module")
def weights(demo):
    arrays = load_file(hf_hub_download(demo["MODEL"], "model.safetensors"))
    return {key.removeprefix("transformer."): value for key, value in arrays.items()}


def reference_logits(weights, ids):
    """GPT-2 in NumPy, on the whole text at once and with no cache."""

    def norm(name, x):
        standard = (x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + 1e-5)
        return standard * weights[f"{name}.weight"] + weights[f"{name}.bias"]

    def dense(name, x):
        return x @ weights[f"{name}.weight"] + weights[f"{name}.bias"]

    x = weights["wte.weight"][ids] + weights["wpe.weight"][: len(ids)]
    for layer in (f"h.{index}" for index in range(6)):
        mixed, heads = dense(f"{layer}.attn.c_attn", norm(f"{layer}.ln_1", x)), []
        for q, k, v in zip(*(np.split(part, 12, 1) for part in np.split(mixed, 3, 1)), strict=True):
            scores = np.where(np.tri(len(ids), dtype=bool), q @ k.T / 8, -np.inf)
            shares = np.exp(scores - scores.max(1, keepdims=True))
            heads.append(shares / shares.sum(1, keepdims=True) @ v)
        x = x + dense(f"{layer}.attn.c_proj", np.hstack(heads))
        h = dense(f"{layer}.mlp.c_fc", norm(f"{layer}.ln_2", x))
        h = h * (1 + np.tanh((2 / np.pi) ** 0.5 * (h + 0.044715 * h**3))) / 2
        x = x + dense(f"{layer}.mlp.c_proj", h)
    return norm("ln_f", x) @ weights["wte.weight"].T


async def collect(stream):
    return [each async for each in stream]


async def test_greedy_tokens_match_numpy_and_share_one_trace(writer, weights, monkeypatch):
    prompt = writer.tokenizer.encode(PROMPT).ids
    stream = writer.tokens(prompt, 6)
    tokens = [await anext(stream)]
    # Only tracing calls it.
    monkeypatch.setattr(writer, "norm", None)
    async with wgrt.profile() as report:
        tokens += await collect(stream)
        # Nor does another length or temperature need anything new.
        assert len(await collect(writer.tokens(prompt[:3], 1, 0.9))) == 1
    assert {record.kind for record in report.records} & {"kernel", "compile"} == {"kernel"}
    expected = reference_logits(weights, prompt + tokens[:-1])[len(prompt) - 1 :]
    assert len(prompt) > 17 and len(tokens) == 6 and tokens == expected.argmax(1).tolist()


async def test_int8_weights_are_widened_only_in_the_loads(demo, weights):
    ids, rounded = [464, 1266], dict(weights)
    with wgrt.Device() as device:
        narrow = demo["Writer"](weights="int8")
        for key, value in weights.items():
            if value.ndim == 2 and key != "wpe.weight":
                own, scales = narrow.weights[key].numpy(), narrow.scales[key].numpy()
                assert own.dtype == np.int8
                rounded[key] = own * (np.reshape(scales, (-1, 1)) if "wte" in key else scales)
                assert np.abs(rounded[key] - value).max() < np.abs(value).max() / 250
        logits = wgrt.pipeline(lambda *state: narrow.logits(narrow.advance(*state)))
        cache, position = await narrow.remember([]), xp.asarray(0, dtype=xp.int32)
        actual = [logits(xp.asarray([each]), position, cache).numpy()[0] for each in ids]
        # The smallest matrix would take more.
        assert device.memory().peak - device.memory().live < 768 * 768 * 4
    np.testing.assert_allclose(actual, reference_logits(rounded, ids), atol=2e-3)


@pytest.mark.parametrize("temperature", [0, 0.5, 2])
def test_tokens_are_drawn_from_the_softmax(demo, temperature):
    logits, draws = np.array([0, 1, 2, -30], np.float32), 20000
    stub = object.__new__(demo["Writer"])
    stub.random, stub.advance, stub.logits = xp.random.default_rng(0), lambda x, *_: x, lambda x: x
    rows, heat = xp.asarray(np.tile(logits, (draws, 1))), xp.asarray(temperature, dtype=xp.float32)
    first, second = (stub.step(rows, None, None, heat).numpy() for _ in range(2))
    shares = np.exp((logits - 2) / max(temperature, 1e-9))
    np.testing.assert_allclose(
        np.bincount(first, minlength=4) / draws, shares / shares.sum(), atol=0.015
    )
    assert (first != second).any() == (temperature > 0)


async def test_text_that_is_split_inside_a_character_comes_out_whole(writer, monkeypatch):
    async def tokens(*_):
        for token in ids:
            yield token

    monkeypatch.setattr(writer, "tokens", tokens)
    ids = writer.tokenizer.encode(text := "🙂 Où? 図書館").ids
    assert "\ufffd" in writer.tokenizer.decode(ids[:-1])
    assert "".join(await collect(writer.write(""))) == text
    ids.pop()
    assert "".join(await collect(writer.write(""))) == "🙂 Où? 図書\ufffd"


async def test_an_empty_prompt_starts_a_text(writer, weights):
    expected = reference_logits(weights, [50256]).argmax()
    assert await collect(writer.write("", 1)) == [writer.tokenizer.decode([expected])]


async def test_it_stops_at_the_end_of_the_context_or_the_text(writer, monkeypatch):
    async def remember(ids):
        return await own([])

    own = writer.remember
    monkeypatch.setattr(writer, "remember", remember)
    assert len(await collect(writer.tokens([13] * 1022, 50))) == 2
    (first,) = await collect(writer.tokens([464], 1))
    monkeypatch.setitem(writer.config, "eos_token_id", first)
    assert await collect(writer.tokens([464], 50)) == []


async def test_bad_requests_are_refused(writer):
    with pytest.raises(ValueError, match="the prompt has 1024 tokens; the most is 1023"):
        await anext(writer.write(" a" * 1024))
    with pytest.raises(ValueError, match="temperature"):
        await anext(writer.write("a", 1, float("nan")))


def test_the_demo_prints_the_prompt_and_what_follows(monkeypatch, capsys):
    arguments = ["The United States of", "--tokens", "1", "--temperature", "0"]
    monkeypatch.setattr("sys.argv", ["demo", *arguments])
    runpy.run_path(str(DEMO), run_name="__main__")
    assert capsys.readouterr().out.startswith("The United States of America\n")

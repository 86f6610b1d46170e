import runpy
from pathlib import Path

import numpy as np
import pytest
from huggingface_hub import hf_hub_download

pytestmark = pytest.mark.one_driver

DEMO = Path(__file__).parents[1] / "demos/embeddings.py"
SENTENCES = [
    "",
    "Hi",
    "The quick brown fox jumps over the lazy dog.",
    "Où est la bibliothèque ? 図書館はどこですか 🙂",
    "A compute shader runs once for each element, and the GPU runs thousands at a time. " * 3,
]


@pytest.fixture(scope="module")
def demo():
    return runpy.run_path(str(DEMO))


@pytest.fixture(scope="module")
def encoder(demo):
    return demo["Encoder"]()


@pytest.fixture(scope="module")
def reference(encoder):
    """ONNX Runtime on the CPU, a sentence at a time, so that it has no padding to mask."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ORT_DISABLE_TELEMETRY", "1")
        onnxruntime = pytest.importorskip("onnxruntime")
        model = hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
        session = onnxruntime.InferenceSession(model, providers=["CPUExecutionProvider"])

    def embed(sentence):
        ids = np.array([encoder.tokenizer.encode(sentence, padding=None).ids], np.int64)
        feed = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
        mean = session.run(None, feed)[0][0].mean(0, np.float64)
        return mean / np.linalg.norm(mean)

    return lambda sentences: np.array([embed(sentence) for sentence in sentences])


@pytest.mark.parametrize(
    "sentences",
    [SENTENCES, ["word " * 1000], [f"Item {number}" for number in range(33)]],
    ids=["padded", "truncated", "two batches"],
)
async def test_embeddings_match_onnx_runtime(encoder, reference, sentences):
    vectors = await encoder.encode(sentences)
    assert vectors.shape == (len(sentences), 384)
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), 1, atol=1e-5)
    assert (vectors * reference(sentences)).sum(1).min() > 0.9999


def test_the_demo_ranks_by_meaning(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.argv", ["demo", "A dog barks", "Taxes are due", "The puppy yelps"])
    runpy.run_path(str(DEMO), run_name="__main__")
    assert capsys.readouterr().out.splitlines()[1].endswith("The puppy yelps")
    assert np.load("out/embeddings.npy").shape == (3, 384)

"""Sentence embeddings with all-MiniLM-L6-v2, as one traced pipeline.

Usage: python demos/embeddings.py [QUERY SENTENCE...]
"""

import json
import sys
from pathlib import Path

import numpy as np
import trio
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file
from tokenizers import Padding, Tokenizer, Truncation

import wgrt
from wgrt import ops

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
VECTORS = Path("out/embeddings.npy")
BATCH = 32
EXAMPLES = [
    "How do I make my program run faster?",
    "The soup needs a little more salt.",
    "Profile the code first, then optimise its slowest loop.",
    "A cheetah can run at a hundred kilometres an hour.",
    "Moving the computation to the GPU cut its time in half.",
    "The concert programme opens with a symphony.",
]


class Encoder:
    """A BERT with mean pooling. Its weights stay on the device."""

    def __init__(self, name=MODEL):
        def settings(file):
            return json.loads(Path(hf_hub_download(name, file)).read_text(encoding="utf-8"))

        self.config = settings("config.json")
        tokenizer = Tokenizer.from_pretrained(name)
        tokenizer.truncation = Truncation(settings("sentence_bert_config.json")["max_seq_length"])
        # Each shape is traced once, so few lengths mean few traces.
        tokenizer.padding = Padding(pad_id=self.config["pad_token_id"], pad_to_multiple_of=16)
        self.tokenizer = tokenizer.compile()
        # PyTorch keeps a dense layer's matrix as (outputs, inputs).
        self.weights = {
            key: wgrt.array(value.T if key.startswith("encoder") else value)
            for key, value in load_file(hf_hub_download(name, "model.safetensors")).items()
        }

    async def encode(self, sentences):
        """A unit vector for each sentence, as the rows of an array."""
        batches = (self.tokenize(sentences[i : i + BATCH]) for i in range(0, len(sentences), BATCH))
        async with wgrt.imap(self.embed, batches, read=True) as results:
            return np.concatenate([vectors async for vectors in results])

    def tokenize(self, sentences):
        """Token ids, and a mask that is 0 for padding."""
        encodings = self.tokenizer.encode_batch(sentences)
        ids = np.array([each.ids for each in encodings], np.int32)
        return ids, np.array([each.attention_mask for each in encodings], np.float32)

    @wgrt.pipeline
    def embed(self, ids, mask):
        batch, length = ids.shape
        words, kinds, places = (
            self.weights[f"embeddings.{table}_embeddings.weight"]
            for table in ("word", "token_type", "position")
        )
        x = self.norm("embeddings", ops.take(words, ids, axis=0) + kinds[0] + places[:length])
        is_word = ops.greater(mask.reshape(batch, 1, 1, length), 0)
        for index in range(self.config["num_hidden_layers"]):
            layer = f"encoder.layer.{index}"
            attended = self.attend(f"{layer}.attention.self", x, is_word)
            x = self.residual(f"{layer}.attention.output", x, attended)
            widened = ops.gelu(self.dense(f"{layer}.intermediate.dense", x))
            x = self.residual(f"{layer}.output", x, widened)
        total = ops.reduce_sum(x * mask.reshape(batch, length, 1), axis=1)
        mean = total / ops.reduce_sum(mask, axis=1, keepdims=True)
        return mean / ops.sqrt(ops.reduce_sum(mean * mean, axis=1, keepdims=True))

    def attend(self, name, x, is_word):
        def heads(part):
            split = (*x.shape[:2], self.config["num_attention_heads"], -1)
            return ops.transpose(self.dense(f"{name}.{part}", x).reshape(split), (0, 2, 1, 3))

        mixed = ops.attention(heads("query"), heads("key"), heads("value"), is_word)
        return ops.transpose(mixed, (0, 2, 1, 3)).reshape(x.shape)

    def residual(self, name, x, branch):
        return self.norm(name, self.dense(f"{name}.dense", branch) + x)

    def dense(self, name, x):
        return x @ self.weights[f"{name}.weight"] + self.weights[f"{name}.bias"]

    def norm(self, name, x):
        weight, bias = (self.weights[f"{name}.LayerNorm.{part}"] for part in ("weight", "bias"))
        return ops.layer_norm(x, weight, bias, eps=self.config["layer_norm_eps"])


async def main(sentences):
    device = await wgrt.open()
    encoder = await trio.to_thread.run_sync(Encoder)
    vectors = await encoder.encode(sentences)
    print(f"Similarity to: {sentences[0]}")
    scores = vectors[1:] @ vectors[0]
    for score, sentence in sorted(zip(scores, sentences[1:], strict=True), reverse=True):
        print(f"{score:6.3f}  {sentence}")
    VECTORS.parent.mkdir(exist_ok=True)
    np.save(VECTORS, vectors)
    print(f"Embedded on {device.adapter}\nWrote {VECTORS}")


if __name__ == "__main__":
    trio.run(main, sys.argv[1:] or EXAMPLES)

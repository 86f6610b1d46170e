"""Text from distilgpt2, streamed as it is made. All of its tokens share one traced pipeline.

Usage: python demos/generate.py [--tokens N] [--temperature T] [--weights f32|f16|int8] [PROMPT]
"""

import argparse
import json
import math
from pathlib import Path

import numpy as np
import trio
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file
from tokenizers import Tokenizer

import wgrt
from wgrt import ops, xp

MODEL = "distilbert/distilgpt2"
PROMPT = "The best way to learn a new language is"
WEIGHTS = {"f32": np.float32, "f16": np.float16, "int8": np.int8}
# A prompt is read in chunks of this many tokens, so that no length needs a trace of its own.
CHUNK = 16


class Writer:
    """A GPT-2. Its weights stay on the device, and any number of tasks can share it."""

    def __init__(self, name=MODEL, weights="f32", seed=None):
        self.config = json.loads(Path(hf_hub_download(name, "config.json")).read_bytes())
        self.context, self.heads = self.config["n_positions"], self.config["n_head"]
        self.tokenizer = Tokenizer.from_pretrained(name).compile()
        self.random = xp.random.default_rng(seed)
        self.weights, self.scales = {}, {}
        for key, value in load_file(hf_hub_download(name, "model.safetensors")).items():
            key = key.removeprefix("transformer.")
            if value.ndim == 2 and key != "wpe.weight":
                if weights == "int8":
                    # One for each output. The words' vectors are the rows of the last product.
                    scales = np.abs(value).max(int(key == "wte.weight"), keepdims=True) / 127
                    value, self.scales[key] = np.rint(value / scales), xp.asarray(scales.ravel())
                value = value.astype(WEIGHTS[weights], copy=False)
            if value.ndim <= 2:
                self.weights[key] = xp.asarray(value)

    async def write(self, prompt, count=50, temperature=0.0):
        """Yields the text that follows `prompt`, in whole characters."""
        stream, ids, shown = self.tokenizer.decode_stream(), [], 0
        async for token in self.tokens(self.tokenizer.encode(prompt).ids, count, temperature):
            ids.append(token)
            if text := stream.step(token):
                shown += len(text)
                yield text
        # The stream holds back a token that ends inside a character.
        if text := self.tokenizer.decode(ids)[shown:]:
            yield text

    async def tokens(self, prompt, count, temperature=0.0):
        """Yields `count` more, unless the text or the context ends. Temperature 0 is greedy."""
        if len(prompt) >= self.context:
            raise ValueError(f"the prompt has {len(prompt)} tokens; the most is {self.context - 1}")
        if not 0 <= temperature < math.inf:
            raise ValueError(f"the temperature must be finite and at least 0, not {temperature}")
        *known, last = prompt or [self.config["bos_token_id"]]
        cache = await self.remember(known)
        token, position = xp.asarray([last], dtype=xp.int32), xp.asarray(len(known), dtype=xp.int32)
        temperature = xp.asarray(temperature, dtype=xp.float32)
        await wgrt.prepare(self.step, token, position, cache, temperature)
        for _ in range(min(count, self.context - len(known) - 1)):
            token = self.step(token, position, cache, temperature)
            (chosen,) = (await token.read()).tolist()
            if chosen == self.config["eos_token_id"]:
                return
            yield chosen

    async def remember(self, ids):
        """A new cache with their keys and values. Those of the padding are overwritten unseen."""
        depth = self.config["n_embd"] // self.heads
        cache = xp.zeros((self.config["n_layer"], 2, self.heads, self.context, depth))
        position = xp.zeros((), dtype=xp.int32)
        for chunk in np.array(ids + [0] * (-len(ids) % CHUNK), np.int32).reshape(-1, CHUNK):
            await wgrt.prepare(self.advance, chunk := xp.asarray(chunk), position, cache)
            await wgrt.submit(self.advance, chunk, position, cache)
        return cache

    @wgrt.pipeline
    def step(self, token, position, cache, temperature):
        """The next token. The best score after Gumbel noise is a draw from the softmax."""
        logits = self.logits(self.advance(token, position, cache))
        noise = -xp.log(-xp.log(self.random.uniform(1e-30, 1, logits.shape)))
        return xp.argmax(logits + temperature * noise, axis=-1).astype(xp.int32)

    @wgrt.pipeline
    def advance(self, ids, position, cache):
        """Runs the layers on the tokens from `position`, which it moves on. They join the cache."""
        places = position + xp.arange(len(ids), dtype=xp.int32)
        is_seen = xp.arange(self.context, dtype=xp.int32) <= places[:, None]
        x = self.weights["wte.weight"][ids]
        if self.scales:
            x = x * self.scales["wte.weight"][ids, None]
        x = x + self.weights["wpe.weight"][places]
        for index, own in enumerate(cache):
            layer = f"h.{index}"
            mixed = self.dense(f"{layer}.attn.c_attn", self.norm(f"{layer}.ln_1", x))
            heads = mixed.reshape(len(ids), 3, self.heads, -1).transpose(1, 2, 0, 3)
            own[:, :, places] = heads[1:]
            attended = ops.attention(heads[0], own[0], own[1], is_seen)
            x = x + self.dense(f"{layer}.attn.c_proj", attended.swapaxes(0, 1).reshape(x.shape))
            widened = self.dense(f"{layer}.mlp.c_fc", self.norm(f"{layer}.ln_2", x))
            x = x + self.dense(f"{layer}.mlp.c_proj", ops.gelu(widened, approximate="tanh"))
        position += len(ids)
        return x

    def logits(self, x):
        return self.scaled("wte.weight", self.norm("ln_f", x) @ self.weights["wte.weight"].T)

    def dense(self, name, x):
        # The product widens narrow weights as it loads them.
        product = self.scaled(f"{name}.weight", x @ self.weights[f"{name}.weight"])
        return product + self.weights[f"{name}.bias"]

    def scaled(self, key, product):
        return product * self.scales[key] if self.scales else product

    def norm(self, name, x):
        weight, bias = (self.weights[f"{name}.{part}"] for part in ("weight", "bias"))
        return ops.layer_norm(x, weight, bias, eps=self.config["layer_norm_epsilon"])


async def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("prompt", nargs="?", default=PROMPT)
    parser.add_argument("--tokens", type=int, default=50, help="the most to write")
    parser.add_argument("--temperature", type=float, default=0.7, help="0 is greedy")
    parser.add_argument("--weights", choices=WEIGHTS, default="f32")
    parser.add_argument("--seed", type=int)
    options = parser.parse_args()
    device = await wgrt.open()
    try:
        writer = await trio.to_thread.run_sync(Writer, MODEL, options.weights, options.seed)
        print(options.prompt, end="", flush=True)
        async for text in writer.write(options.prompt, options.tokens, options.temperature):
            print(text, end="", flush=True)
    except ValueError as error:
        parser.error(str(error))
    print(f"\n\nWritten on {device.adapter}")


if __name__ == "__main__":
    trio.run(main)

"""The generating demo beside tinygrad's WebGPU back end, from one token on the host to the next.

Usage: python benchmarks/generate.py [--profile]

Each contender has a cache of keys and values, and writes the same text greedily, a token in turn.
tinygrad runs under its JIT with a symbolic position, so it too reads only the cache that is in use.
"""

import runpy
import statistics
import sys
import time
from pathlib import Path

import numpy as np
import trio
from harness import print_table
from huggingface_hub import hf_hub_download
from peers import Tinygrad, report_left_out
from safetensors.numpy import load_file

import wgrt

DEMO = runpy.run_path(str(Path(__file__).parents[1] / "demos/generate.py"))
# Tokens before the timed ones. tinygrad's JIT records its second call, and replays from its third.
WARM, TIMED = 3, 21
TOKEN_GOAL, LOOP_GOAL = 3, 1e-3
PEER = "tinygrad WebGPU"


class TinygradWriter:
    def __init__(self, config):
        Tinygrad()
        from tinygrad import Tensor, TinyJit, UOp

        self.config, self.tensor, self.step = config, Tensor, TinyJit(self.forward)
        self.position = UOp.variable("position", 0, config["n_positions"] - 1)
        arrays = load_file(hf_hub_download(DEMO["MODEL"], "model.safetensors"))
        self.weights = {}
        for key, value in arrays.items():
            key = key.removeprefix("transformer.")
            if key == "wte.weight":
                # Whole, it is past the 128 MiB that WebGPU promises to bind.
                self.words = [Tensor(half).realize() for half in np.array_split(value, 2)]
                self.host_words = value
            elif value.ndim <= 2:
                # Its own layers keep a matrix as (outputs, inputs).
                own = value.T.copy() if key.startswith("h.") else value
                self.weights[key] = Tensor(own).realize()
        heads = config["n_head"]
        shape = (2, heads, config["n_positions"], config["n_embd"] // heads)
        self.caches = [Tensor.zeros(shape).contiguous().realize() for _ in range(config["n_layer"])]

    async def tokens(self, prompt):
        ids = list(prompt)
        for position in range(self.config["n_positions"]):
            # Looked up on the host, which spares it a pass over the table.
            word = self.tensor(self.host_words[ids[position]][None]).realize()
            token = self.step(word, self.position.bind(position)).item()
            if position == len(ids) - 1:
                ids.append(token)
                yield token

    def forward(self, word, position):
        x = word + self.weights["wpe.weight"][position : position + 1]
        for index, cache in enumerate(self.caches):
            layer = f"h.{index}"
            mixed = self.dense(f"{layer}.attn.c_attn", self.norm(f"{layer}.ln_1", x))
            heads = mixed.reshape(3, self.config["n_head"], 1, -1)
            cache[:, :, position : position + 1].assign(heads[1:]).realize()
            keys, values = cache[0, :, : position + 1], cache[1, :, : position + 1]
            attended = heads[0].scaled_dot_product_attention(keys, values).reshape(x.shape)
            x = x + self.dense(f"{layer}.attn.c_proj", attended.contiguous())
            widened = self.dense(f"{layer}.mlp.c_fc", self.norm(f"{layer}.ln_2", x))
            x = x + self.dense(f"{layer}.mlp.c_proj", widened.gelu().contiguous())
        x = self.norm("ln_f", x)
        first, second = ((x @ half.T).contiguous() for half in self.words)
        return first.cat(second, dim=1).argmax().realize()

    def dense(self, name, x):
        return (x @ self.weights[f"{name}.weight"].T + self.weights[f"{name}.bias"]).contiguous()

    def norm(self, name, x):
        x = x.layernorm(eps=self.config["layer_norm_epsilon"])
        return (x * self.weights[f"{name}.weight"] + self.weights[f"{name}.bias"]).contiguous()


class LoopTime(trio.abc.Instrument):
    """The time for which tasks have kept the event loop."""

    seconds = 0.0

    def before_task_step(self, task):
        self.started = time.perf_counter()

    def after_task_step(self, task):
        self.seconds += time.perf_counter() - self.started


async def timed_token(tokens, loop):
    """The token, and its seconds: by the clock, of all threads, and both on the event loop."""

    async def clocks():
        # It ends this step of the task, so that the step is counted.
        await trio.lowlevel.checkpoint()
        return np.array(
            [time.perf_counter(), time.process_time(), loop.seconds, time.thread_time()]
        )

    started = await clocks()
    token = await anext(tokens)
    return token, *(await clocks() - started)


async def late_work(writer, prompt):
    """How many compiles and traces there are after the second token, and their profile."""
    tokens, traced, logits = writer.tokens(prompt, 8), [], writer.logits
    await anext(tokens), await anext(tokens)
    # Only a trace calls it.
    writer.logits = lambda x: traced.append(x) or logits(x)
    async with wgrt.profile() as report:
        assert len([token async for token in tokens]) == 6
    return sum(record.kind == "compile" for record in report.records), len(traced), report


async def main(loop):
    writers = {f"wgrt, {kind}": DEMO["Writer"](weights=kind) for kind in DEMO["WEIGHTS"]}
    first = writers["wgrt, f32"]
    prompt = first.tokenizer.encode(DEMO["PROMPT"]).ids
    late = {name: await late_work(writer, prompt) for name, writer in writers.items()}
    if "--profile" in sys.argv:
        for name, (*_, report) in late.items():
            print(f"\n{name}, 6 tokens\n{report}")
        return
    streams = {name: writer.tokens(prompt, WARM + TIMED) for name, writer in writers.items()}
    try:
        streams[PEER] = TinygradWriter(first.config).tokens(prompt)
    except Exception as error:  # It refuses a driver with errors of its own.
        report_left_out(PEER, error)
    results = {name: [] for name in streams}
    for _ in range(WARM + TIMED):
        for name, tokens in streams.items():
            results[name].append(await timed_token(tokens, loop))
    for tokens in streams.values():
        await tokens.aclose()

    texts = {name: [each[0] for each in own] for name, own in results.items()}
    times = {name: np.array(own)[WARM:, 1:] for name, own in results.items()}
    rows = []
    for name, own in times.items():
        clock, cpu, on_loop, loop_cpu = np.median(own, axis=0)
        ratio = statistics.median(times[PEER][:, 0]) / clock if PEER in times else None
        differs = np.not_equal(texts[name], texts["wgrt, f32"])
        rows.append(
            (
                name,
                f"{clock * 1e3:.1f}",
                f"{cpu * 1e3:.0f}",
                f"{ratio:.2f}x" if ratio else "",
                f"{on_loop * 1e3:.2f}; {own[:, 2].max() * 1e3:.2f}; {loop_cpu * 1e3:.2f}",
                "{}; {}".format(*late[name]) if name in late else "",
                f"{np.append(differs, True).argmax()} of {len(differs)}",
            )
        )
    header = [
        "",
        "ms",
        "CPU ms",
        f"tinygrad's time over this (goal {TOKEN_GOAL}x)",
        f"ms on the event loop: median (goal {LOOP_GOAL * 1e3:.0f}); most; CPU",
        "compiles; traces after token 2",
        "first tokens that match f32's",
    ]
    print_table("distilgpt2, each token", header, rows)
    print(f"\n{DEMO['PROMPT']}{first.tokenizer.decode(texts['wgrt, f32'])}")
    assert PEER not in texts or texts[PEER] == texts["wgrt, f32"], "tinygrad wrote another text"


if __name__ == "__main__":
    instrument = LoopTime()
    trio.run(main, instrument, instruments=[instrument])

"""Stacks of f32 convolutions beside ncnn's Vulkan back end, and a network's cold first run.

Usage: python benchmarks/convolutions.py [--only stacks|cold] [--baseline COMMIT] [--rounds N]

The stacks run array to array on the same driver, with their weights already on the device. The
cold run is of ResNet-18's convolutions, in fresh processes with Mesa's shader cache off, in turn
with an earlier commit.
"""

import argparse
import itertools
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
from harness import RELEASE, check_out, print_table

import wgrt
from wgrt import ops

# The largest error that a stack may have, as a share of its largest result.
TOLERANCE = 1e-4
GOAL = 2


class Layer(NamedTuple):
    """A convolution with a bias, padded by half of its kernel."""

    channels: int
    filters: int
    taps: int = 3
    stride: int = 1
    groups: int = 1

    def random_weights(self, generator):
        shape = (self.filters, self.channels // self.groups, self.taps, self.taps)
        scale = (2 / np.prod(shape[1:])) ** 0.5
        w, bias = generator.normal(0, scale, shape), generator.normal(0, 0.1, self.filters)
        return np.float32(w), np.float32(bias)

    def apply(self, x, w, bias):
        return ops.conv2d(x, w, bias, self.stride, self.taps // 2, groups=self.groups)

    def reference(self, x, w, bias):
        padded = np.pad(x[0], [(0, 0), *[(self.taps // 2,) * 2] * 2])
        windows = np.lib.stride_tricks.sliding_window_view(padded, w.shape[2:], (1, 2))
        windows = windows[:, :: self.stride, :: self.stride]
        size = windows.shape[1:3]
        patches = windows.transpose(0, 3, 4, 1, 2).reshape(self.groups, w[0].size, -1)
        sums = w.reshape(self.groups, -1, w[0].size).astype(np.float64) @ patches
        return sums.reshape(1, self.filters, *size) + bias[:, None, None]


# The side of each one's image, and its layers. A ReLU follows each layer.
STACKS = {
    "8 of 3x3, 64 channels at 56²": (56, [Layer(64, 64)] * 8),
    "8 of 3x3, 256 channels at 14²": (14, [Layer(256, 256)] * 8),
    "8 of 3x3, 512 channels at 7²": (7, [Layer(512, 512)] * 8),
    "a 7x7 stem at 224²": (224, [Layer(3, 64, taps=7, stride=2)]),
    "4 of depthwise and 1x1, 128 at 56²": (
        56,
        [Layer(128, 128, groups=128), Layer(128, 128, taps=1)] * 4,
    ),
}


def wgrt_stack(layers, weights):
    on_device = [[wgrt.array(each) for each in pair] for pair in weights]

    @wgrt.pipeline
    def stack(x):
        for layer, pair in zip(layers, on_device, strict=True):
            x = ops.relu(layer.apply(x, *pair))
        return x

    return lambda x: stack(x).numpy()


def ncnn_stack(layers, weights):
    lines = ["Input input 0 1 blob0"]
    for n, (layer, (w, _)) in enumerate(zip(layers, weights, strict=True)):
        kind = "Convolution" if layer.groups == 1 else "ConvolutionDepthWise"
        # ncnn numbers its parameters. 5 is for a bias, and 9 for a ReLU.
        values = {0: layer.filters, 1: layer.taps, 3: layer.stride, 4: layer.taps // 2}
        values |= {5: 1, 6: w.size, 7: layer.groups, 9: 1}
        params = " ".join(f"{key}={value}" for key, value in values.items())
        lines.append(f"{kind} layer{n} 1 1 blob{n} blob{n + 1} {params}")
    return ncnn_network(lines, weights, "blob0", f"blob{len(layers)}")


def ncnn_network(lines, weights, first, last, **options):
    """A function that runs the layers in `lines` on Vulkan in f32, from blob `first` to `last`."""
    import ncnn

    net = ncnn.Net()
    for name, value in options.items():
        setattr(net.opt, name, value)
    net.opt.use_vulkan_compute = True
    net.opt.use_fp16_packed = net.opt.use_fp16_storage = net.opt.use_fp16_arithmetic = False
    net.opt.use_bf16_storage = False
    names = [ncnn.get_gpu_info(index).device_name() for index in range(ncnn.get_gpu_count())]
    net.set_vulkan_device(names.index(wgrt.device().adapter.name))
    with tempfile.TemporaryDirectory() as folder:
        graph, model = Path(folder, "stack.param"), Path(folder, "stack.bin")
        # The fourth word of a layer is its number of outputs.
        blobs = sum(int(line.split()[3]) for line in lines)
        graph.write_text("\n".join(["7767517", f"{len(lines)} {blobs}", *lines, ""]))
        # Four zero bytes say that the weights after them are f32.
        model.write_bytes(b"".join(bytes(4) + w.tobytes() + bias.tobytes() for w, bias in weights))
        if net.load_param(str(graph)) or net.load_model(str(model)):
            raise RuntimeError("ncnn could not load the network")
    assert net.opt.use_vulkan_compute, "ncnn fell back to the CPU"

    def run(x):
        with net.create_extractor() as extractor:
            # The copy pads each channel to 16 bytes, as its shaders expect.
            extractor.input(first, ncnn.Mat(x[0]).clone())
            _, result = extractor.extract(last)
            return np.array(result)[None]

    return run


def clock_and_cpu_seconds(function, *arguments):
    clock, cpu = time.perf_counter(), time.process_time()
    function(*arguments)
    return time.perf_counter() - clock, time.process_time() - cpu


def race_stack(side, layers, rounds):
    """For wgrt and then ncnn: the median seconds by the clock and of the CPU, and the error."""
    generator = np.random.default_rng(0)
    x = generator.normal(size=(1, layers[0].channels, side, side)).astype(np.float32)
    weights = [layer.random_weights(generator) for layer in layers]
    expected = x
    for layer, pair in zip(layers, weights, strict=True):
        expected = np.maximum(layer.reference(expected, *pair), 0)
    stacks = [wgrt_stack(layers, weights), ncnn_stack(layers, weights)]
    errors = [np.abs(stack(x) - expected).max() / expected.max() for stack in stacks]
    assert max(errors) < TOLERANCE, f"the errors of wgrt and ncnn are {errors}"
    times = [[clock_and_cpu_seconds(stack, x) for stack in stacks] for _ in range(rounds)]
    return [(*own, error) for own, error in zip(np.median(times, 0), errors, strict=True)]


def compare_stacks(rounds):
    rows = []
    for name, (side, layers) in STACKS.items():
        (clock, cpu, error), (peer_clock, peer_cpu, peer_error) = race_stack(side, layers, rounds)
        ratio = peer_clock / clock
        times = (f"{clock * 1e3:.1f}", f"{peer_clock * 1e3:.1f}")
        ratios = (f"{ratio:.2f}", f"{peer_cpu / cpu:.2f}", "met" if ratio >= GOAL else "missed")
        rows.append((name, *times, *ratios, f"{error:.0e}, {peer_error:.0e}"))
    header = ("stack", "wgrt ms", "ncnn ms", "ratio", "in CPU time", f"{GOAL}x", "errors")
    print_table("Stacks of f32 convolutions, beside ncnn", header, rows)


STEM = Layer(3, 64, taps=7, stride=2)
# Each block's two layers, and the one on its shortcut if it halves the image.
BLOCKS = [
    (Layer(before, after, stride=after // before), Layer(after, after), Layer(before, after, 1, 2))
    for before, after in itertools.pairwise((64, 64, 64, 128, 128, 256, 256, 512, 512))
]


def resnet18(x, weights):
    """Without its classifier. A slice stands for its pooling, which is not a convolution."""

    def convolve(layer, x):
        return layer.apply(x, *weights[layer])

    x = ops.relu(convolve(STEM, x))[:, :, ::2, ::2]
    for first, second, shortcut in BLOCKS:
        skip = x if first.stride == 1 else convolve(shortcut, x)
        x = ops.relu(convolve(second, ops.relu(convolve(first, x))) + skip)
    return x


def run_resnet18(is_traced):
    """Prints the seconds of this process's first run and of a later one, and what it compiled."""
    generator = np.random.default_rng(0)
    x = generator.normal(size=(1, 3, 224, 224)).astype(np.float32)
    weights = {
        layer: [wgrt.array(each) for each in layer.random_weights(generator)]
        for layer in dict.fromkeys(itertools.chain([STEM], *BLOCKS))
    }

    def network(x):
        return resnet18(x, weights)

    image = wgrt.array(x)
    image.numpy()
    run = wgrt.pipeline(network) if is_traced else network
    times = [clock_and_cpu_seconds(lambda: run(image).numpy()) for _ in range(6)]
    total = float(run(image).numpy().sum(dtype=np.float64))
    print(json.dumps([*times[0], min(times[1:])[0], wgrt.device().stats().compiles, total]))


def compare_cold_runs(baseline, folder, rounds):
    checkouts = {"this": Path(__file__).parents[1]} | {baseline: folder}
    rows = []
    for form in ("traced", "calls"):
        runs = {name: [] for name in checkouts}
        for _ in range(rounds):
            for name, checkout in checkouts.items():
                changes = {"PYTHONPATH": str(checkout), "MESA_SHADER_CACHE_DISABLE": "true"}
                command = [sys.executable, __file__, "--first-run", form]
                runs[name].append(
                    json.loads(subprocess.check_output(command, env=os.environ | changes))
                )
        totals = [run[-1] for own in runs.values() for run in own]
        assert np.allclose(totals, totals[0], rtol=TOLERANCE), f"the results differ: {totals}"
        medians = {name: np.median(own, 0) for name, own in runs.items()}
        for name, (clock, cpu, warm, shaders, _) in medians.items():
            times = (f"{clock:.2f}", f"{cpu:.2f}", f"{warm * 1e3:.0f}")
            ratios = (f"{ratio:.2f}" for ratio in (clock, cpu) / medians["this"][:2])
            rows.append((form, name, int(shaders), *times, *ratios))
    header = ("as", "checkout", "shaders", "first run s", "its CPU s", "later ms")
    header += ("ratio", "in CPU time")
    print_table("ResNet-18's convolutions, with a cold shader cache", header, rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--only", choices=["stacks", "cold"])
    parser.add_argument("--baseline", default=RELEASE, help="the commit to compare cold runs with")
    parser.add_argument("--rounds", type=int, help="by default 9 of a stack and 3 cold runs")
    parser.add_argument("--first-run", choices=["traced", "calls"], help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.first_run:
        run_resnet18(is_traced=options.first_run == "traced")
        return
    if options.only != "cold":
        compare_stacks(options.rounds or 9)
    if options.only != "stacks":
        with tempfile.TemporaryDirectory() as folder:
            check_out(options.baseline, folder)
            compare_cold_runs(options.baseline, folder, options.rounds or 3)


if __name__ == "__main__":
    main()

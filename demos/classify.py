"""What a photo shows, by ResNet-18. All after the file's decoding runs on the device.

Usage: python demos/classify.py [--weights f32|f16|int8] [PHOTO]
"""

import argparse
import json
import sys
from pathlib import Path

import numpy as np
import trio
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file

import wgrt
from wgrt import ops

MODEL = "timm/resnet18.a1_in1k"
# This one's settings have the names of ImageNet's classes.
LABELS = "microsoft/resnet-50"
PHOTO = Path(__file__).with_name("coffee.jpg")
BLOCKS = [f"layer{stage}.{block}" for stage in (1, 2, 3, 4) for block in (0, 1)]
EPSILON = 1e-5


def settings(name):
    return json.loads(Path(hf_hub_download(name, "config.json")).read_bytes())


def load_layers():
    """Each layer's weights and biases, with the batch norm after it folded in."""
    saved = load_file(hf_hub_download(MODEL, "model.safetensors"))
    layers = {"fc": (saved["fc.weight"], saved["fc.bias"])}
    for name in (key.removesuffix(".weight") for key in saved if saved[key].ndim == 4):
        norm = name.replace("conv", "bn").replace("downsample.0", "downsample.1")
        gain = saved[f"{norm}.weight"] / np.sqrt(saved[f"{norm}.running_var"] + EPSILON)
        bias = saved[f"{norm}.bias"] - gain * saved[f"{norm}.running_mean"]
        layers[name] = saved[f"{name}.weight"] * gain[:, None, None, None], bias
    return layers


def compress(weights, form):
    """The weights to keep, and for int8 a scale for each output."""
    if form != "int8":
        return weights.astype(np.float16 if form == "f16" else np.float32), None
    largest = np.abs(weights).max(tuple(range(1, weights.ndim)), keepdims=True)
    scales = np.maximum(largest / 127, np.finfo(np.float32).tiny)
    return np.round(weights / scales).astype(np.int8), scales


class Classifier:
    """A ResNet-18. Its weights stay on the device, as "f32", "f16" or "int8"."""

    def __init__(self, form="f32"):
        self.config, self.labels = settings(MODEL)["pretrained_cfg"], settings(LABELS)["id2label"]
        self.mean, self.std = (wgrt.array(self.config[key]) for key in ("mean", "std"))
        self.layers = {
            name: [a if a is None else wgrt.array(a) for a in (*compress(weights, form), bias)]
            for name, (weights, bias) in load_layers().items()
        }

    async def classify(self, file, count=5):
        """The likeliest labels of a photo's bytes or path, each with its probability."""
        photo = await wgrt.image.load(file)
        # A first call traces, and every call copies the photo, so a thread makes them.
        result = await trio.to_thread.run_sync(lambda: self.predict(self.preprocess(photo)))
        (chances,) = await result.read()
        return [(self.labels[str(n)], float(chances[n])) for n in np.argsort(-chances)[:count]]

    @wgrt.pipeline
    def preprocess(self, photo):
        """The middle of any image, as a batch of one."""
        side = self.config["input_size"][-1]
        # The ends of a long strip would be enlarged only to be cut off.
        photo = middle(photo, 4 * min(photo.shape[:2]))
        shorter = int(side / self.config["crop_pct"])
        size = [shorter * length // min(photo.shape[:2]) for length in photo.shape[:2]]
        square = middle(ops.resize(photo, size, self.config["interpolation"]), side)
        # Clamped as on a screen and laid over white, every kind of image is RGB from 0 to 1.
        rgb = ops.composite(wgrt.zeros((side, side, 3)) + 1, ops.convert(square, "u16"))
        return ops.transpose((rgb - self.mean) / self.std, (2, 0, 1)).reshape(1, 3, side, side)

    @wgrt.pipeline
    def predict(self, x):
        """For each image of a batch, the probability of each class."""
        x = ops.max_pool2d(ops.relu(self.convolve("conv1", x, 2)), 3, stride=2, padding=1)
        for block in BLOCKS:
            stride = 2 if f"{block}.downsample.0" in self.layers else 1
            skip = x if stride == 1 else self.convolve(f"{block}.downsample.0", x, stride)
            x = ops.relu(self.convolve(f"{block}.conv1", x, stride))
            x = ops.relu(self.convolve(f"{block}.conv2", x) + skip)
        features = ops.avg_pool2d(x, x.shape[2:]).reshape(x.shape[:2])
        weights, bias = self.widened("fc")
        return ops.softmax(features @ ops.transpose(weights) + bias)

    def convolve(self, name, x, stride=1):
        weights, bias = self.widened(name)
        return ops.conv2d(x, weights, bias, stride, padding=weights.shape[-1] // 2)

    def widened(self, name):
        """In a pipeline, this joins the loads of the kernel that reads the weights."""
        weights, scales, bias = self.layers[name]
        return weights if scales is None else weights.astype("f32") * scales, bias


def middle(image, most):
    """At most so many of its rows and of its columns."""
    top, left = (max(round((length - most) / 2), 0) for length in image.shape[:2])
    return image[top : top + most, left : left + most]


async def main(options):
    device = await wgrt.open()
    try:
        file = await trio.Path(options.photo).read_bytes()
        classifier = await trio.to_thread.run_sync(Classifier, options.weights)
        guesses = await classifier.classify(file)
    except (OSError, wgrt.Error) as error:
        sys.exit(f"Cannot classify {options.photo}: {error}")
    for label, chance in guesses:
        print(f"{chance:6.1%}  {label}")
    print(f"Classified on {device.adapter}, with {options.weights} weights")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("photo", nargs="?", default=PHOTO)
    parser.add_argument("--weights", choices=["f32", "f16", "int8"], default="f32")
    trio.run(main, parser.parse_args())

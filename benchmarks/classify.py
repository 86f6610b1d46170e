"""The demo's ResNet-18 beside ONNX Runtime and ncnn, from a 224² image on the host to its classes.

Usage: python benchmarks/classify.py [--rounds N] [--profile f32|f16|int8]

All get the same weights, with the batch norms folded in, and compute in f32. ONNX Runtime fuses
activations by itself, and ncnn is given them fused. Each result is checked against ONNX Runtime's
on the CPU, which for wgrt's f16 and int8 weights is given their rounded values.
"""

import argparse
import os
import runpy
from functools import cache, partial
from pathlib import Path

import numpy as np
from convolutions import clock_and_cpu_seconds, ncnn_network
from harness import print_table

import wgrt

DEMO = runpy.run_path(str(Path(__file__).parents[1] / "demos/classify.py"))
WEBGPU, NCNN, CPU = "ONNX Runtime WebGPU", "ncnn Vulkan", "ONNX Runtime CPU"
GOALS = {WEBGPU: 5, NCNN: 2}
# The largest error in the logarithm of a probability.
TOLERANCE = 1e-4
FORMS = ("f32", "f16", "int8")


def describe(graph, layers):
    """Builds the network with the methods of `graph`, which give the names of their results."""

    def convolve(name, x, stride=1, relu=False):
        return graph.convolve(x, *layers[name], stride, relu)

    x = graph.max_pool(convolve("conv1", "image", 2, relu=True))
    for block in DEMO["BLOCKS"]:
        stride = 2 if f"{block}.downsample.0" in layers else 1
        x, skip = graph.fork(x)
        skip = skip if stride == 1 else convolve(f"{block}.downsample.0", skip, stride)
        x = convolve(f"{block}.conv1", x, stride, relu=True)
        x = graph.add_and_relu(convolve(f"{block}.conv2", x), skip)
    return graph.classify(x, *layers["fc"])


class OnnxGraph:
    def __init__(self, layers):
        import onnx

        self.onnx, self.nodes, self.constants = onnx, [], []
        ends = {"image": (1, 3, 224, 224), describe(self, layers): (1, 1000)}
        first, last = (
            [onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape)]
            for name, shape in ends.items()
        )
        graph = onnx.helper.make_graph(self.nodes, "resnet18", first, last, self.constants)
        opsets = [onnx.helper.make_opsetid("", 17)]
        self.model = onnx.helper.make_model_gen_version(graph, opset_imports=opsets)

    def node(self, kind, *inputs, **attributes):
        names = [each if isinstance(each, str) else self.constant(each) for each in inputs]
        result = f"value{len(self.nodes)}"
        self.nodes.append(self.onnx.helper.make_node(kind, names, [result], **attributes))
        return result

    def constant(self, values):
        name = f"constant{len(self.constants)}"
        self.constants.append(self.onnx.numpy_helper.from_array(values, name))
        return name

    def convolve(self, x, w, bias, stride, relu):
        y = self.node("Conv", x, w, bias, strides=[stride] * 2, pads=[w.shape[-1] // 2] * 4)
        return self.node("Relu", y) if relu else y

    def max_pool(self, x):
        return self.node("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)

    def fork(self, x):
        return x, x

    def add_and_relu(self, a, b):
        return self.node("Relu", self.node("Add", a, b))

    def classify(self, x, w, bias):
        features = self.node("Flatten", self.node("GlobalAveragePool", x))
        return self.node("Softmax", self.node("Gemm", features, w, bias, transB=1))


class NcnnGraph:
    """ncnn numbers each layer's parameters."""

    def __init__(self, layers):
        self.lines, self.weights, self.blobs = ["Input input 0 1 image"], [], 1
        self.result = describe(self, layers)

    def layer(self, kind, inputs, params, outputs=1):
        results = [f"blob{self.blobs + n}" for n in range(outputs)]
        self.blobs += outputs
        words = [kind, f"layer{len(self.lines)}", len(inputs), outputs, *inputs, *results]
        self.lines.append(" ".join(map(str, [*words, *(f"{k}={v}" for k, v in params.items())])))
        return results if outputs > 1 else results[0]

    def convolve(self, x, w, bias, stride, relu):
        self.weights.append((w, bias))
        filters, *_, taps = w.shape
        params = {0: filters, 1: taps, 3: stride, 4: taps // 2, 5: 1, 6: w.size, 9: int(relu)}
        return self.layer("Convolution", [x], params)

    def max_pool(self, x):
        return self.layer("Pooling", [x], {0: 0, 1: 3, 2: 2, 3: 1, 5: 1})

    def fork(self, x):
        return self.layer("Split", [x], {}, outputs=2)

    def add_and_relu(self, a, b):
        return self.layer("ReLU", [self.layer("BinaryOp", [a, b], {0: 0})], {})

    def classify(self, x, w, bias):
        self.weights.append((w, bias))
        features = self.layer("Pooling", [x], {0: 1, 4: 1})
        scores = self.layer("InnerProduct", [features], {0: len(w), 1: 1, 2: w.size})
        return self.layer("Softmax", [scores], {0: 0, 1: 1})


@cache
def webgpu_device():
    os.environ.setdefault("ORT_WEBGPU_EP_ALLOW_SOFTWARE_ADAPTER", "1")
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime
    import onnxruntime_ep_webgpu as plugin

    onnxruntime.set_default_logger_severity(4)
    onnxruntime.register_execution_provider_library("webgpu", plugin.get_library_path())
    return next(d for d in onnxruntime.get_ep_devices() if d.ep_name == plugin.get_ep_name())


def on_onnx_runtime(layers, **webgpu_settings):
    """On the CPU, unless it is given settings for WebGPU."""
    device = webgpu_device()
    import onnxruntime

    options = onnxruntime.SessionOptions()
    # Its idle threads would otherwise spin through the next contender's turn.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    if webgpu_settings:
        options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
        options.add_provider_for_devices([device], webgpu_settings)
    model = OnnxGraph(layers).model.SerializeToString()
    session = onnxruntime.InferenceSession(model, options, enable_fallback=False)
    assert (session.get_providers()[0] != "CPUExecutionProvider") == bool(webgpu_settings)
    return lambda x: session.run(None, {"image": x})[0]


def on_ncnn(layers, **options):
    graph = NcnnGraph(layers)
    return ncnn_network(graph.lines, graph.weights, "image", graph.result, **options)


# Each peer races in the fastest of its set-ups.
SETUPS = {
    WEBGPU: {name: partial(on_onnx_runtime, preferredLayout=name) for name in ("NHWC", "NCHW")},
    NCNN: {
        "Winograd 4x4": on_ncnn,
        "Winograd 2x2": partial(on_ncnn, use_winograd43_convolution=False),
        "direct": partial(on_ncnn, use_winograd_convolution=False, use_sgemm_convolution=False),
    },
    CPU: {"default": on_onnx_runtime},
}


def on_wgrt(form):
    predict = DEMO["Classifier"](form).predict
    return lambda x: predict(x).numpy()


def rounded(layers, form):
    """With the values that the weights have in that form."""

    def values(weights):
        narrow, scales = DEMO["compress"](weights, form)
        return np.float32(narrow) * (1 if scales is None else scales)

    return {name: (values(weights), bias) for name, (weights, bias) in layers.items()}


def fastest(setups, layers, x):
    """The name and the function of a peer's best set-up. The first run of each compiles."""
    runs = [(name, make(layers)) for name, make in setups.items()]
    return min(runs, key=lambda own: min(clock_and_cpu_seconds(own[1], x)[0] for _ in range(3)))


def compare(x, rounds):
    layers = DEMO["load_layers"]()
    expected = {form: np.log(on_onnx_runtime(rounded(layers, form))(x)) for form in FORMS}
    contenders = {("wgrt", form): on_wgrt(form) for form in FORMS}
    for peer, setups in SETUPS.items():
        setup, run = fastest(setups, layers, x)
        contenders[peer, setup] = run
    errors = [
        np.abs(np.log(run(x)) - expected[setup if name == "wgrt" else "f32"]).max()
        for (name, setup), run in contenders.items()
    ]
    assert np.max(errors) < TOLERANCE, f"the errors of {list(contenders)} are {errors}"
    times = [[clock_and_cpu_seconds(run, x) for run in contenders.values()] for _ in range(rounds)]
    medians, rows = np.median(times, 0), []
    for (name, setup), own, error in zip(contenders, medians, errors, strict=True):
        ratio, cpu_ratio = own / medians[0]
        goal = (
            f"{GOALS[name]}x {'met' if ratio >= GOALS[name] else 'missed'}" if name in GOALS else ""
        )
        ratios = (f"{ratio:.2f}", f"{cpu_ratio:.2f}")
        rows.append((name, setup, f"{own[0] * 1e3:.0f}", *ratios, goal, f"{error:.0e}"))
    header = ("", "set-up", "ms", "of wgrt's time", "in CPU time", "goal", "error")
    print_table("ResNet-18, one image of 224²", header, rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("--profile", choices=FORMS)
    options = parser.parse_args()
    x = DEMO["Classifier"]().preprocess(wgrt.image.load(DEMO["PHOTO"]).result()).numpy()
    if options.profile:
        run = on_wgrt(options.profile)
        run(x)
        with wgrt.profile() as report:
            run(x)
        print(report)
    else:
        compare(x, options.rounds)


if __name__ == "__main__":
    main()

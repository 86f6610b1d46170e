"""Other libraries that run the tensor workloads. None of them is a dependency of wgrt.

    pip install onnx onnxruntime onnxruntime-ep-webgpu tinygrad dawn-python

Each is a `Library` of wgrt/report/libraries.py, which has NumPy and PyTorch.
"""

import importlib.util
import os
import platform
import sys
from pathlib import Path

import numpy as np

from wgrt.report.libraries import EPSILON, NumPy, Torch, keeping


class OnnxRuntime:
    name = "ONNX Runtime"
    is_webgpu = True

    def __init__(self):
        os.environ.setdefault("ORT_WEBGPU_EP_ALLOW_SOFTWARE_ADAPTER", "1")
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
        import onnx
        import onnxruntime
        import onnxruntime_ep_webgpu as plugin

        self._onnx, self._runtime = onnx, onnxruntime
        onnxruntime.set_default_logger_severity(4)
        onnxruntime.register_execution_provider_library("webgpu", plugin.get_library_path())
        devices = [d for d in onnxruntime.get_ep_devices() if d.ep_name == plugin.get_ep_name()]
        if not devices:
            raise RuntimeError("it found no WebGPU adapter")
        self._device = devices[0]
        # Its only way to wait is to read back something that is queued behind.
        self._tiny = np.zeros(1, np.float32)
        self._fence = self._session([self._node("Neg", ["x0"])], [self._tiny])

    def prepare(self, operation, arrays):
        return self._prepare_graph(self._nodes(operation, arrays), arrays)

    def prepare_turns(self, text, data, start, turns):
        """One graph with `turns` copies of `text`, whose y0, y1... are the next one's state."""
        nodes, inputs = [], [f"x{index}" for index in range(len(data) + len(start))]
        for turn in range(turns):
            names = {f"x{index}": name for index, name in enumerate(inputs)}
            names |= {"y0": "y"} if turn == turns - 1 else {}
            for node in self._onnx.parser.parse_graph(f"turn () => () {{ {text} }}").node:
                for own in (node.input, node.output):
                    own[:] = [names.get(name, f"{name}_{turn}") for name in own]
                nodes.append(node)
            inputs[len(data) :] = [f"y{index}_{turn}" for index in range(len(start))]
        return self._prepare_graph(nodes, [*data, *start])

    def _prepare_graph(self, nodes, arrays):
        session = self._session(nodes, arrays)
        binding = session.io_binding()
        resident = [self._upload(array) for array in arrays]
        for index, (_, value) in enumerate(resident):
            binding.bind_ortvalue_input(f"x{index}", value)
        binding.bind_output("y", "webgpu")

        def run(keep_alive=resident):
            session.run_with_iobinding(binding)
            self._fence.run(None, {"x0": self._tiny})

        return keeping(run, lambda _: binding.copy_outputs_to_cpu()[0])

    def _upload(self, array):
        kind, opposite = ("Not", ~array) if array.dtype == bool else ("Neg", -array)
        session = self._session([self._node(kind, ["x0"])], [array], array.dtype)
        binding = session.io_binding()
        binding.bind_cpu_input("x0", np.asarray(opposite))
        binding.bind_output("y", "webgpu")
        session.run_with_iobinding(binding)
        return (session, binding), binding.get_outputs()[0]

    def _node(self, kind, inputs, output="y", **attributes):
        return self._onnx.helper.make_node(kind, inputs, [output], **attributes)

    def _nodes(self, operation, arrays):
        node, inputs = self._node, [f"x{index}" for index in range(len(arrays))]
        if operation == "chain":
            return [
                node("Add", inputs, "sum"),
                node("Mul", ["sum", "x0"], "product"),
                node("Sub", ["product", "x1"], "difference"),
                node("Relu", ["difference"], "positive"),
                node("Constant", [], "half", value_float=0.5),
                node("Mul", ["positive", "half"]),
            ]
        if operation == "conv2d":
            x, w = arrays
            return [
                node("Conv", inputs, pads=[w.shape[-1] // 2] * 4, group=x.shape[1] // w.shape[1])
            ]
        if operation == "sort":
            length = node("Constant", [], "k", value_ints=[arrays[0].shape[-1]])
            return [length, self._onnx.helper.make_node("TopK", ["x0", "k"], ["y", "i"], largest=0)]
        if operation == "cumulative_sum":
            return [node("Constant", [], "axis", value_int=0), node("CumSum", ["x0", "axis"])]
        kind, attributes = {
            "add": ("Add", {}),
            "sum": ("ReduceSum", {"keepdims": 0}),
            "matmul": ("MatMul", {}),
            "softmax": ("Softmax", {}),
            "layer_norm": ("LayerNormalization", {"epsilon": EPSILON}),
            "transpose": ("Transpose", {}),
            "where": ("Where", {}),
        }[operation]
        return [node(kind, inputs, **attributes)]

    def _session(self, nodes, arrays, dtype=np.float32):
        helper = self._onnx.helper

        def describe(name, dtype, shape):
            kind = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
            return helper.make_tensor_value_info(name, kind, shape)

        inputs = [describe(f"x{n}", array.dtype, array.shape) for n, array in enumerate(arrays)]
        output = describe("y", dtype, None)
        graph = helper.make_graph(nodes, "workload", inputs, [output])
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 20)], ir_version=10)
        options = self._runtime.SessionOptions()
        options.add_provider_for_devices([self._device], {})
        # Otherwise it quietly runs on the CPU.
        options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
        return self._runtime.InferenceSession(model.SerializeToString(), options)


class Tinygrad:
    name = "tinygrad"
    is_webgpu = True

    def __init__(self):
        dawn = importlib.util.find_spec("pydawn")
        if dawn is None:
            raise ModuleNotFoundError("No module named 'pydawn'")
        folder = Path(dawn.submodule_search_locations[0], "lib")
        os.environ["DEV"] = "WEBGPU"
        if sys.platform == "linux":
            os.environ.setdefault("WEBGPU_BACKEND", "WGPUBackendType_Vulkan")
            os.environ.setdefault(
                "WEBGPU_PATH", str(next(folder.glob(f"*{platform.machine()}.so")))
            )
        import tinygrad

        self._tinygrad = tinygrad
        self._device = tinygrad.Device["WEBGPU"]

    def prepare(self, operation, arrays):
        function = {
            "add": lambda a, b: a + b,
            "sum": lambda x: x.sum(),
            "matmul": lambda a, b: a @ b,
            "softmax": lambda x: x.softmax(-1),
            "layer_norm": lambda x, weight, bias: x.layernorm(eps=EPSILON) * weight + bias,
            "transpose": lambda x: x.T.contiguous(),
            "conv2d": lambda x, w: x.conv2d(
                w, padding=w.shape[-1] // 2, groups=x.shape[1] // w.shape[1]
            ),
            "chain": lambda a, b: ((a + b) * a - b).relu() * 0.5,
            "sort": lambda x: x.sort()[0],
            "cumulative_sum": lambda x: x.cumsum(),
            "where": lambda condition, a, b: condition.where(a, b),
        }[operation]
        tensors = [self._tinygrad.Tensor(array).realize() for array in arrays]
        jitted = self._tinygrad.TinyJit(lambda *inputs: function(*inputs).realize())

        def compute():
            result = jitted(*tensors)
            self._device.synchronize()
            return result

        return keeping(compute, lambda result: result.numpy())

    def prepare_turns(self, step, data, start, turns):
        """`step` takes the class of tensors, the data and the state, and gives the next state."""
        Tensor = self._tinygrad.Tensor
        data, start = ([Tensor(each).clone().realize() for each in own] for own in (data, start))

        # All turns at once, since its JIT copies an earlier call's results through the host.
        @self._tinygrad.TinyJit
        def all_turns(*inputs):
            state = inputs[len(data) :]
            for _ in range(turns):
                state = [each.contiguous() for each in step(Tensor, *inputs[: len(data)], *state)]
                Tensor.realize(*state)
            return state[0]

        def compute():
            result = all_turns(*data, *start)
            self._device.synchronize()
            return result

        # Its JIT records on the second call.
        compute()
        return keeping(compute, lambda result: result.numpy())


def available(kinds=(OnnxRuntime, Tinygrad, Torch, NumPy)):
    """The peers that can run here. Each of the others is reported in a line."""
    peers = []
    for kind in kinds:
        try:
            peers.append(kind())
        except Exception as error:  # Each library refuses a driver with errors of its own.
            report_left_out(kind.name, error)
    return peers


def report_left_out(what, error):
    reason = str(error).strip().partition("\n")[0][:200] or type(error).__name__
    print(f"{what} is left out: {reason}", flush=True)

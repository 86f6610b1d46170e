"""The workloads' operations in wgrt, NumPy and PyTorch.

A library's `prepare(operation, arrays)` puts the inputs on its device, except for a frame, which
goes from array to array.
"""

import importlib
import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np
import trio

import wgrt
from wgrt import ops
from wgrt.report.workloads import DEPTH
from wgrt.spec import Array

EPSILON = 1e-5
_BLUR_SIGMA, _SHARPEN_SIGMA, _AMOUNT = 2.0, 1.0, 0.5
_LUMA = (0.299, 0.587, 0.114)


class Run(Protocol):
    def __call__(self, calls: int = 1) -> None:
        """Returns once that many calls have finished, and leaves the result where it is."""


class Prepared(NamedTuple):
    run: Run
    read: Callable[[], Array]


class Library(Protocol):
    name: str

    def prepare(self, operation: str, arrays: Sequence[Array]) -> Prepared: ...


def keeping(
    compute: Callable[[], Any],
    to_numpy: Callable[[Any], Array],
    wait: Callable[[], object] = lambda: None,
) -> Prepared:
    """Holds the latest result, and frees it before the next call as a user's loop would."""
    latest: list[Any] = []

    def run(calls: int = 1) -> None:
        for _ in range(calls):
            latest.clear()
            latest.append(compute())
        wait()

    return Prepared(run, lambda: to_numpy(latest[0]))


def _layers(layer_norm: Callable[..., Any]) -> Callable[..., Any]:
    def layers(x: Any, w: Any, weight: Any, bias: Any) -> Any:
        for _ in range(DEPTH):
            x = layer_norm(x @ w, weight, bias)
        return x

    return layers


def _gaussian(sigma: float) -> list[float]:
    radius = math.ceil(3 * sigma)
    weights = [math.exp(-0.5 * (offset / sigma) ** 2) for offset in range(-radius, radius + 1)]
    return [weight / sum(weights) for weight in weights]


class Wgrt:
    name = "wgrt"
    is_webgpu = False

    def prepare(self, operation: str, arrays: Sequence[Array]) -> Prepared:
        if operation == "frame":
            return self._prepare_frame(arrays[0])
        works: dict[str, Any] = {
            "sum": "reduce_sum",
            "chain": wgrt.pipeline(lambda a, b: ops.relu((a + b) * a - b) * 0.5),
            "layers": wgrt.pipeline(_layers(ops.layer_norm)),
        }
        work, buffers = works.get(operation, operation), [wgrt.array(array) for array in arrays]
        params: dict[str, Any] = {}
        if operation == "conv2d":
            params = {"padding": "same", "groups": arrays[0].shape[1] // arrays[1].shape[1]}
        wgrt.synchronize().result()
        latest: list[wgrt.Command[Any]] = []

        def run(calls: int = 1) -> None:
            for _ in range(calls):
                latest.clear()
                latest.append(wgrt.submit(work, *buffers, **params))
            # A stream keeps its order, so the earlier calls have then finished too.
            latest[0].result()

        return Prepared(run, lambda: np.asarray(latest[0].output))

    @staticmethod
    def _prepare_frame(frame: Array) -> Prepared:
        latest = [frame]

        @wgrt.pipeline
        def look(image: wgrt.Buffer) -> wgrt.Buffer:
            return ops.grayscale(ops.sharpen(ops.blur(image, _BLUR_SIGMA), _AMOUNT, _SHARPEN_SIGMA))

        async def stream(count: int) -> None:
            async with wgrt.imap(look, itertools.repeat(frame, count), read=True) as results:
                async for result in results:
                    latest[0] = result

        def run(calls: int = 1) -> None:
            if calls == 1:
                latest[0] = look(frame).numpy()
            else:
                trio.run(stream, calls)

        return Prepared(run, lambda: latest[0])


class NumPy:
    name = "NumPy"
    is_webgpu = False

    def prepare(self, operation: str, arrays: Sequence[Array]) -> Prepared:
        functions: dict[str, Callable[..., Any]] = {
            "add": np.add,
            "sum": np.sum,
            "matmul": np.matmul,
            "softmax": self._softmax,
            "layer_norm": self._layer_norm,
            "transpose": lambda x: np.ascontiguousarray(x.T),
            "conv2d": self._conv2d,
            "chain": lambda a, b: np.maximum((a + b) * a - b, 0) * 0.5,
            "layers": _layers(self._layer_norm),
            "frame": self._frame,
        }
        return keeping(lambda: functions[operation](*arrays), np.asarray)

    @staticmethod
    def _softmax(x: Array) -> Any:
        powers = np.exp(x - x.max(-1, keepdims=True))
        return powers / powers.sum(-1, keepdims=True)

    @staticmethod
    def _layer_norm(x: Array, weight: Array, bias: Array) -> Any:
        centred = x - x.mean(-1, keepdims=True)
        deviation = np.sqrt(np.square(centred).mean(-1, keepdims=True) + EPSILON)
        return centred / deviation * weight + bias

    @staticmethod
    def _conv2d(x: Array, w: Array) -> Any:
        groups, halo = x.shape[1] // w.shape[1], w.shape[-1] // 2
        padded = np.pad(x, [(0, 0), (0, 0), (halo, halo), (halo, halo)])
        windows = np.lib.stride_tricks.sliding_window_view(padded, w.shape[2:], (2, 3))
        columns = windows.transpose(0, 1, 4, 5, 2, 3).reshape(len(x), groups, w[0].size, -1)
        return (w.reshape(groups, -1, w[0].size) @ columns).reshape(len(x), -1, *x.shape[2:])

    @staticmethod
    def _blur(image: Any, sigma: float) -> Any:
        taps, (height, width) = _gaussian(sigma), image.shape[:2]
        padded = np.pad(image, [(len(taps) // 2,) * 2] * 2 + [(0, 0)], "edge")
        down: Any = sum(tap * padded[at : at + height] for at, tap in enumerate(taps))
        return sum(tap * down[:, at : at + width] for at, tap in enumerate(taps))

    def _frame(self, frame: Array) -> Any:
        soft = self._blur(frame.astype(np.float32), _BLUR_SIGMA)
        sharp = np.clip(soft + _AMOUNT * (soft - self._blur(soft, _SHARPEN_SIGMA)), 0, 255)
        return np.rint(sharp @ np.array(_LUMA, np.float32)).astype(np.uint8)


class Torch:
    """Eager PyTorch, on its first GPU of any make, and otherwise on the CPU."""

    name = "PyTorch"
    is_webgpu = False

    def __init__(self) -> None:
        self._torch = torch = importlib.import_module("torch")
        self._functional = torch.nn.functional
        # TF32 would drop 13 bits of every input.
        torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = False
        torch.backends.cudnn.benchmark = True
        self._wait: Callable[[], object]
        if torch.cuda.is_available():
            self._device, self._wait = "cuda", torch.cuda.synchronize
            kind, hardware = "ROCm" if torch.version.hip else "CUDA", torch.cuda.get_device_name()
        elif hasattr(torch, "xpu") and torch.xpu.is_available():
            self._device, self._wait = "xpu", torch.xpu.synchronize
            kind, hardware = "XPU", torch.xpu.get_device_name()
        elif torch.backends.mps.is_available():
            self._device, self._wait = "mps", torch.mps.synchronize
            kind, hardware = "MPS", "the Mac's GPU"
        else:
            self._device, self._wait = "cpu", lambda: None
            kind, hardware = "CPU", f"the CPU ({torch.get_num_threads()} threads), as it has no GPU"
        self.name = f"PyTorch {kind}"
        self.description = (
            f"The peer is PyTorch {torch.__version__} on {hardware}: eager, with TF32 off"
            f"{' and convolutions autotuned' if self._device == 'cuda' else ''}."
        )

    def prepare(self, operation: str, arrays: Sequence[Array]) -> Prepared:
        if operation == "frame":
            return self._prepare_frame(arrays[0])
        torch = self._torch
        functions: dict[str, Callable[..., Any]] = {
            "add": torch.add,
            "sum": torch.sum,
            "matmul": torch.matmul,
            "softmax": lambda x: x.softmax(-1),
            "layer_norm": self._layer_norm,
            "transpose": lambda x: x.T.contiguous(),
            "conv2d": lambda x, w: self._functional.conv2d(
                x, w, padding=w.shape[-1] // 2, groups=x.shape[1] // w.shape[1]
            ),
            "chain": lambda a, b: ((a + b) * a - b).relu() * 0.5,
            "layers": _layers(self._layer_norm),
        }
        function = functions[operation]
        tensors = [torch.from_numpy(array).to(self._device) for array in arrays]
        self._wait()
        return keeping(lambda: function(*tensors), lambda result: result.cpu().numpy(), self._wait)

    def _layer_norm(self, x: Any, weight: Any, bias: Any) -> Any:
        return self._functional.layer_norm(x, weight.shape, weight, bias, EPSILON)

    def _blur(self, image: Any, taps: Any) -> Any:
        padded = self._functional.pad(image, [taps.shape[-1] // 2] * 4, "replicate")
        across = self._functional.conv2d(padded, taps, groups=3)
        return self._functional.conv2d(across, taps.transpose(2, 3), groups=3)

    def _prepare_frame(self, frame: Array) -> Prepared:
        torch = self._torch
        luma = torch.tensor(_LUMA, device=self._device).reshape(3, 1, 1)
        wide, narrow = (
            torch.tensor(_gaussian(sigma), device=self._device).repeat(3, 1, 1, 1)
            for sigma in (_BLUR_SIGMA, _SHARPEN_SIGMA)
        )

        def compute() -> Any:
            image = torch.from_numpy(frame).to(self._device).permute(2, 0, 1)[None].float()
            soft = self._blur(image, wide)
            sharp = (soft + _AMOUNT * (soft - self._blur(soft, narrow))).clamp(0, 255)
            return (sharp[0] * luma).sum(0).round().byte().cpu().numpy()

        return keeping(compute, np.asarray)

"""The embeddings demo beside ONNX Runtime, from token ids on the host to vectors on the host.

Usage: python benchmarks/embeddings.py [--profile]
"""

import os
import runpy
import sys
from pathlib import Path

import numpy as np
from harness import print_table, race
from huggingface_hub import hf_hub_download

import wgrt

DEMO = Path(__file__).parents[1] / "demos/embeddings.py"
SENTENCES, TOKENS = 8, 128
WEBGPU, CPU = "ONNX Runtime WebGPU", "ONNX Runtime CPU"


def onnx_sessions():
    os.environ.setdefault("ORT_WEBGPU_EP_ALLOW_SOFTWARE_ADAPTER", "1")
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime
    import onnxruntime_ep_webgpu as plugin

    model = hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
    onnxruntime.set_default_logger_severity(4)
    onnxruntime.register_execution_provider_library("webgpu", plugin.get_library_path())
    devices = [d for d in onnxruntime.get_ep_devices() if d.ep_name == plugin.get_ep_name()]
    for name in (WEBGPU, CPU):
        options = onnxruntime.SessionOptions()
        # Its idle threads would otherwise spin through the next contender's turn.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        try:
            if name == WEBGPU:
                # The CPU fallback stays on, because the model computes its shapes there.
                options.add_provider_for_devices([devices[0]], {})
            session = onnxruntime.InferenceSession(model, options, enable_fallback=False)
        except Exception as error:
            print(f"{name} is left out: {error!r}")
            continue
        assert (session.get_providers()[0] == "CPUExecutionProvider") == (name == CPU)
        yield name, session


def main():
    encoder = runpy.run_path(str(DEMO))["Encoder"]()
    ids = np.random.default_rng(0).integers(1000, 30000, (SENTENCES, TOKENS))
    mask = np.ones_like(ids)

    def on_wgrt():
        return encoder.embed(ids.astype(np.int32), mask.astype(np.float32)).numpy()

    def on_onnx(session):
        feed = {"input_ids": ids, "attention_mask": mask, "token_type_ids": 0 * ids}
        mean = session.run(None, feed)[0].mean(1)
        return mean / np.linalg.norm(mean, axis=1, keepdims=True)

    if "--profile" in sys.argv:
        on_wgrt()
        with wgrt.profile() as report:
            on_wgrt()
        print(report)
        return
    contenders = {"wgrt": on_wgrt}
    contenders |= {
        name: lambda session=session: on_onnx(session) for name, session in onnx_sessions()
    }
    times, reference = race(contenders, rounds=5), contenders[CPU]().astype(np.float64)
    rows = [
        (
            name,
            f"{median * 1e3:.0f}",
            f"{median / times['wgrt'][0]:.2f}x",
            f"{first * 1e3:.0f}",
            f"{(contenders[name]() * reference).sum(1).min():.6f}",
        )
        for name, (median, first) in times.items()
    ]
    header = ["", "ms", "of wgrt's time", "first run, ms", "least cosine to the CPU's"]
    print_table(f"all-MiniLM-L6-v2, {SENTENCES} sentences of {TOKENS} tokens", header, rows)


if __name__ == "__main__":
    main()

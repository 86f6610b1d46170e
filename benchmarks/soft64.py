"""What f64 and i64 cost in integer WGSL, beside the device's own and beside f32."""

import numpy as np
from harness import print_table, race

import wgrt

WORK = [
    ("add", "f64", [(2**22,)] * 2),
    ("div", "f64", [(2**22,)] * 2),
    ("exp", "f64", [(2**20,)]),
    ("reduce_sum", "f64", [(2**22,)]),
    ("matmul", "f64", [(256, 256)] * 2),
    ("mul", "i64", [(2**22,)] * 2),
]


def row(kernel, dtype, shapes, devices):
    values = [np.random.default_rng(0).integers(1, 9, shape) for shape in shapes]
    calls = {}
    for name, device in devices.items():
        with device.use():
            wanted = f"{dtype[0]}32" if name == "32-bit" else dtype
            calls[name] = [wgrt.array(each, wanted) for each in values]
    results = [wgrt.submit(kernel, *inputs).output.numpy() for inputs in calls.values()]
    assert all(np.allclose(each, results[0], rtol=1e-5) for each in results)
    times = race({n: lambda n=n: wgrt.submit(kernel, *calls[n]).result() for n in calls}, rounds=5)
    cells = (f"{seconds * 1e3:.1f}" for seconds, _ in times.values())
    return (
        f"{kernel} {dtype} {shapes[0]}",
        *cells,
        f"{times['software'][0] / times['32-bit'][0]:.1f}x",
    )


if __name__ == "__main__":
    baseline = wgrt.Device(baseline=True)
    devices = {"32-bit": baseline, "software": baseline}
    if {"shader-f64", "shader-int64"} <= wgrt.device().features:
        devices["native"] = wgrt.device()
    header = ["work", *(f"{name}, ms" for name in devices), "software over 32-bit"]
    print_table("64-bit arithmetic", header, [row(*work, devices) for work in WORK])

"""What the report is about: the versions, the system and its adapters."""

import os
import platform
from collections.abc import Sequence
from importlib.metadata import version

import wgrt
from wgrt.gpu.adapter import BASELINE_LIMITS
from wgrt.report.tasks import Result, Task


def versions() -> list[str]:
    packages = ", ".join(f"{name} {version(name)}" for name in ("wgpu", "numpy", "trio"))
    return [
        f"wgrt {wgrt.__version__}, {packages}",
        f"Python {platform.python_version()} on {platform.platform()}, {os.cpu_count()} CPUs",
    ]


def describe(device: wgrt.Device) -> list[tuple[str, str]]:
    return [
        ("adapter", str(device.adapter)),
        ("features", ", ".join(sorted(device.features)) or "none"),
        ("limits", ", ".join(f"{name}={device.limits[name]}" for name in BASELINE_LIMITS)),
    ]


def _adapter_in_use() -> Result:
    device = wgrt.device()
    unused = ", ".join(sorted(device.adapter.features - device.features)) or "none"
    warning = "The adapter is a software driver, so these figures say nothing about any GPU."
    notes = [warning] if device.adapter.kind == "software" else []
    if hasattr(os, "getloadavg"):
        # Other work on the machine can slow either side of a benchmark many times over.
        notes.append(f"The machine's load average at the start was {os.getloadavg()[0]:.1f}.")
    return Result([*describe(device), ("unused features", unused)], notes=notes)


def _every_adapter() -> Result:
    return Result([(f"WGRT_DEVICE={each.index}", str(each)) for each in wgrt.devices()])


def tasks(died_at: Sequence[str]) -> list[Task]:
    # The list comes last, since it starts back ends that the user may be avoiding.
    return [Task("opening the adapter", _adapter_in_use), Task("listing adapters", _every_adapter)]

"""What is known about an adapter, and which one to use."""

import os
import re
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from wgrt.errors import ArgumentError, NoDeviceError

Kind = Literal["discrete", "integrated", "software"]

# WebGPU's defaults for the limits that concern compute. Every conforming device has these.
BASELINE_LIMITS = {
    "max-bind-groups": 4,
    "max-bindings-per-bind-group": 1000,
    "max-buffer-size": 2**28,
    "max-compute-invocations-per-workgroup": 256,
    "max-compute-workgroup-size-x": 256,
    "max-compute-workgroup-size-y": 256,
    "max-compute-workgroup-size-z": 64,
    "max-compute-workgroup-storage-size": 16384,
    "max-compute-workgroups-per-dimension": 65535,
    "max-sampled-textures-per-shader-stage": 16,
    "max-samplers-per-shader-stage": 16,
    "max-storage-buffer-binding-size": 2**27,
    "max-storage-buffers-per-shader-stage": 8,
    "max-storage-textures-per-shader-stage": 4,
    "max-texture-array-layers": 256,
    "max-texture-dimension-1d": 8192,
    "max-texture-dimension-2d": 8192,
    "max-texture-dimension-3d": 2048,
    "max-uniform-buffer-binding-size": 65536,
    "max-uniform-buffers-per-shader-stage": 12,
    "min-storage-buffer-offset-alignment": 256,
    "min-uniform-buffer-offset-alignment": 256,
}
# Below these, the built-in kernels have no variant that runs.
_LEAST_LIMITS = {
    "max-compute-invocations-per-workgroup": 64,
    "max-compute-workgroup-size-x": 64,
    "max-storage-buffer-binding-size": 16384,
    "max-storage-buffers-per-shader-stage": 4,
    "max-uniform-buffer-binding-size": 16384,
}
_WANTED_FEATURES = {
    "bgra8unorm-storage",
    "float32-filterable",
    "shader-f16",
    "shader-f64",
    "shader-float32-atomic",
    "shader-int64",
    "subgroup",
    "texture-adapter-specific-format-features",
    "texture-format16bit-norm",
    "timestamp-query",
}
MAPPABLE = "mappable-primary-buffers"
NO_MEMORY_LIMIT = 2**62
_PCI_VENDORS = {
    0x1002: "amd",
    0x106B: "apple",
    0x10DE: "nvidia",
    0x13B5: "arm",
    0x5143: "qualcomm",
    0x8086: "intel",
}
# In wgpu's order.
BACKENDS = ("Vulkan", "Metal", "D3D12", "OpenGL")
_BACKEND_NAMES = {name.lower(): name for name in BACKENDS} | {"dx12": "D3D12", "gl": "OpenGL"}


@dataclass(frozen=True, eq=False)
class Adapter:
    """A GPU behind one graphics API. What wgpu does not report is `None`."""

    index: int
    name: str
    backend: str
    kind: Kind | None
    driver: str | None
    vendor: str | None = field(repr=False)
    features: frozenset[str] = field(repr=False)
    limits: Mapping[str, int] = field(repr=False)
    _raw: Any = field(repr=False)

    def __str__(self) -> str:
        details = ", ".join(filter(None, (self.backend, self.kind, self.driver)))
        return f"{self.name} ({details})"


def wgpu_adapter_of(adapter: Adapter) -> Any:
    return adapter._raw


def vendor_of(adapter: Adapter) -> str | None:
    """The chip's maker. wgpu's own `vendor` is the driver's name, or on DX12 its version."""
    if adapter.backend == "Metal" and adapter.name.startswith("Apple"):
        return "apple"
    return _PCI_VENDORS.get(adapter._raw.info["vendor_id"])


def choose(adapters: Sequence[Adapter], wanted: Adapter | int | str | None) -> Adapter:
    """The best adapter that matches `wanted`, or else `WGRT_DEVICE`."""
    if isinstance(wanted, Adapter):
        return wanted
    if not isinstance(wanted, int | str | None):
        raise ArgumentError(f"adapter is one of wgrt.devices(), an index or a name, not {wanted!r}")
    if not adapters:
        raise NoDeviceError(f"no GPU adapter was found; {_install_hint()}")
    source = "WGRT_DEVICE" if wanted is None else "adapter"
    text = (os.environ.get("WGRT_DEVICE", "") if wanted is None else str(wanted)).strip().lower()
    if text.isdecimal() and int(text) < len(adapters):
        return adapters[int(text)]
    matches = [a for a in adapters if a.backend == _BACKEND_NAMES.get(text) or a.kind == text]
    # A short number is an index that does not exist, not a part of "LLVM 15.0.6".
    if not matches and not (text.lstrip("-").isdecimal() and len(text) < 3):
        matches = [a for a in adapters if text in f"{a.name} {a.vendor or ''}".lower()]
    if not matches:
        listed = "; ".join(f"{adapter.index}: {adapter}" for adapter in adapters)
        raise NoDeviceError(f"no adapter matches {source}={text!r}; there are {listed}")
    return min(matches, key=preference)


def backend_asked_for() -> str | None:
    """The back end that `WGRT_DEVICE` names, if it names one."""
    return _BACKEND_NAMES.get(os.environ.get("WGRT_DEVICE", "").strip().lower())


def memory_limit_for(adapter: Adapter, host_memory: int) -> int:
    """A discrete card has memory of its own, and only its driver knows how much."""
    return NO_MEMORY_LIMIT if adapter.kind == "discrete" else host_memory // 2


def preference(adapter: Adapter) -> tuple[int, bool]:
    order = ("discrete", "integrated", None, "software")
    return order.index(adapter.kind), adapter.backend == "OpenGL"


def features_for(adapter: Adapter, baseline: bool) -> frozenset[str]:
    if baseline:
        return frozenset()
    # Memory that the host can map is slow for a discrete GPU.
    shares_memory = adapter.kind in ("integrated", "software")
    # A view outlives its mapping, which is safe only where buffers stay mapped underneath.
    stays_mapped = adapter.backend in ("Vulkan", "Metal")
    return adapter.features & (
        _WANTED_FEATURES | ({MAPPABLE} if shares_memory and stays_mapped else set())
    )


def limits_for(adapter: Adapter, baseline: bool, lowered: Mapping[str, int]) -> dict[str, int]:
    limits = dict(adapter.limits)
    if baseline:
        for name, value in BASELINE_LIMITS.items():
            limits[name] = (max if name.startswith("min-") else min)(value, limits[name])
    for given, value in lowered.items():
        name = str(given).replace("_", "-")
        if name not in limits:
            raise ArgumentError(f"{given!r} is not a limit; see device.limits for their names")
        if value == limits[name]:
            continue
        if not isinstance(value, int) or value < _LEAST_LIMITS.get(name, 1) or value >= 2**63:
            least = _LEAST_LIMITS.get(name, 1)
            raise ArgumentError(f"limit {name} must be an integer from {least}, not {value!r}")
        if name.startswith("min-") and (value & (value - 1) or value > 4096):
            raise ArgumentError(f"limit {name} must be a power of two up to 4096, not {value}")
        if value < limits[name] if name.startswith("min-") else value > limits[name]:
            raise ArgumentError(f"limit {name}={value} asks for more than {limits[name]}")
        limits[name] = value
    return limits


def _install_hint() -> str:
    if sys.platform == "darwin":
        return "wgrt needs Metal, which a virtual machine may lack"
    if sys.platform == "win32":
        return "install your GPU's driver from its vendor, or run Windows Update"
    return (
        "install a Vulkan driver: `sudo apt install mesa-vulkan-drivers libvulkan1` on Debian and "
        "Ubuntu, `sudo dnf install mesa-vulkan-drivers` on Fedora"
    )


def simd_lanes_of(adapter: Adapter) -> int | None:
    """Mesa's software drivers have the width of their vectors in their name."""
    width = re.match(r"llvmpipe \(.*, (128|256|512) bits\)", adapter.name)
    return int(width[1]) // 32 if width else None


def cuts_long_loops(adapter: Adapter) -> bool:
    """Whether loops silently end after 65,535 turns per invocation, as in older llvmpipe.

    It was measured to in Mesa 22 and not to in Mesa 26. Versions between are taken to.
    """
    version = re.search(r"Mesa (\d+)\.", adapter.driver or "")
    return "llvmpipe" in adapter.name and (version is None or int(version[1]) < 26)

"""Asks wgpu for its adapters."""

from wgrt.gpu import native
from wgrt.gpu.adapter import Adapter, Kind

_KINDS: dict[str, Kind] = {
    "DiscreteGPU": "discrete",
    "IntegratedGPU": "integrated",
    "CPU": "software",
}


def list_adapters() -> list[Adapter]:
    return [
        Adapter(
            index,
            name=raw.info["device"],
            backend=raw.info["backend_type"],
            kind=_KINDS.get(raw.info["adapter_type"]),
            driver=raw.info["description"] or None,
            vendor=raw.info["vendor"] or None,
            features=frozenset(raw.features),
            limits=dict(raw.limits),
            _raw=raw,
        )
        for index, raw in enumerate(native.adapters())
    ]

"""Asks wgpu for its adapters."""

from typing import Any

from wgrt.gpu import native
from wgrt.gpu.adapter import BACKENDS, Adapter, Kind

_KINDS: dict[str, Kind] = {
    "DiscreteGPU": "discrete",
    "IntegratedGPU": "integrated",
    "CPU": "software",
}


class AdapterList:
    """The adapters of the back ends that have been started."""

    def __init__(self) -> None:
        self.adapters: tuple[Adapter, ...] = ()
        self.is_whole = False
        self._only: str | None = None

    def has_started(self, backend: str) -> bool:
        return self.is_whole or self._only == backend

    def start(self, backend: str) -> None:
        """Starts only `backend`, if none has been started yet."""
        if self.has_started(backend):
            return
        if self._only is None and native.start_only(backend):
            self._add(native.adapters())
            self._only = backend
        else:
            self.start_all()

    def start_all(self) -> None:
        if not self.is_whole:
            self._add(native.adapters_besides(self._only) if self._only else native.adapters())
            # An index must mean the same adapter whichever back end was started first.
            self.adapters = tuple(sorted(self.adapters, key=_place_of_backend))
            for index, adapter in enumerate(self.adapters):
                object.__setattr__(adapter, "index", index)
            self.is_whole = True

    def _add(self, found: list[Any]) -> None:
        self.adapters += tuple(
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
            for index, raw in enumerate(found, len(self.adapters))
        )


def _place_of_backend(adapter: Adapter) -> int:
    return BACKENDS.index(adapter.backend)

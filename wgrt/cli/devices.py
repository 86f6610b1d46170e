"""List the adapters, and mark the one that wgrt uses."""

import argparse

import wgrt
from wgrt.gpu.adapter import choose
from wgrt.spec import format_bytes

_SHOWN_FEATURES = ("shader-f16", "shader-f64", "shader-int64", "subgroup", "timestamp-query")


def run(options: argparse.Namespace) -> int:
    adapters = wgrt.devices()
    chosen = choose(adapters, None)
    for adapter in adapters:
        features = [name for name in _SHOWN_FEATURES if name in adapter.features]
        largest = format_bytes(adapter.limits["max-buffer-size"])
        print(f"{'*' if adapter is chosen else ' '} {adapter.index}: {adapter}")
        print(f"     buffers up to {largest}; {', '.join(features) or 'no optional features'}")
    return 0

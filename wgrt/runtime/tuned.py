"""The tuning cache: which variants won, per adapter and driver. It is disposable."""

import contextlib
import hashlib
import json
import os
import tempfile
from collections.abc import Mapping
from functools import cache
from pathlib import Path

import platformdirs

import wgrt.wgsl
from wgrt.gpu.adapter import Adapter
from wgrt.planning.target import Chooser


def _folder() -> Path:
    chosen = os.environ.get("WGRT_CACHE_DIR")
    if chosen:
        return Path(chosen)
    # Without these two options, Windows would get wgrt\wgrt\Cache.
    return platformdirs.user_cache_path("wgrt", appauthor=False, opinion=False)


def path(adapter: Adapter) -> Path:
    return _folder() / f"tuning-{hashlib.sha256(str(adapter).encode()).hexdigest()[:16]}.json"


@cache
def _shaders_checksum() -> str:
    """Timings of other shaders than today's are stale."""
    files = sorted(Path(wgrt.wgsl.__file__).parent.rglob("*.wgsl"))
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()


def load(adapter: Adapter) -> dict[str, str]:
    """From each `key` to its variant. A cache that is missing, stale or corrupt is empty."""
    try:
        stored = json.loads(path(adapter).read_bytes())
        if stored["shaders"] == _shaders_checksum():
            return {each: name for each, name in stored["winners"].items() if isinstance(name, str)}
    except (OSError, ValueError, LookupError, TypeError, AttributeError, RuntimeError):
        pass
    return {}


def save(adapter: Adapter, winners: Mapping[str, str]) -> Path | None:
    """Returns where they were stored, or None if that could not be done."""
    stored = {"adapter": str(adapter), "shaders": _shaders_checksum(), "winners": dict(winners)}
    with contextlib.suppress(OSError, RuntimeError):
        file = path(adapter)
        file.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=file.parent) as folder:
            draft = Path(folder, file.name)
            draft.write_text(json.dumps(stored, indent=1), encoding="utf-8")
            return draft.replace(file)
    return None


def key(family: str, bucket: str) -> str:
    return f"{family} {bucket}"


def chooser(winners: Mapping[str, str]) -> Chooser:
    return lambda family, bucket, variants: winners.get(key(family, bucket))

"""Which adapters there are."""

from wgrt.gpu.adapter import Adapter
from wgrt.runtime import adapters


def devices() -> list[Adapter]:
    """Every adapter. The first call takes about a second; the list then never changes."""
    return adapters.list_all()


def is_available() -> bool:
    """Whether there is any adapter, a software one included."""
    return bool(adapters.of_backend_asked_for() or adapters.list_all())

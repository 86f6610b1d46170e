"""How much of a tensor one workgroup may touch, if the tensor is past the binding limit."""

from wgrt.planning.target import Target


def window(target: Target, itemsize: int) -> int:
    """How many elements in a row one binding can cover, wherever they start."""
    return (target.max_binding - target.alignment) // itemsize - 8

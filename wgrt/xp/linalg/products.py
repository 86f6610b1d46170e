"""Diagonals and the small products."""

__all__: list[str] = []

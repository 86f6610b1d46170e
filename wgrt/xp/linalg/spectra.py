"""Hermitian eigenvalues, the SVD, and what follows from it."""

__all__: list[str] = []

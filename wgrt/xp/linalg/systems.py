"""Linear systems: Cholesky, and what follows from LU."""

__all__: list[str] = []

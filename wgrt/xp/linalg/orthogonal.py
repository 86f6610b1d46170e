"""QR, and the eigenvalues of general matrices."""

__all__: list[str] = []

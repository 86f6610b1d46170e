"""Factorizations of stacks of matrices, and what follows from them, for `xp.linalg`."""

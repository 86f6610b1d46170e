"""Calls of the kernels with their right answers, for the tests, `wgrt selftest` and `wgrt tune`.

This is the only place where NumPy computes what a kernel does: as the reference.
"""

"""Scans, and the kernels that are built on them. They serve `wgrt.xp` alone."""

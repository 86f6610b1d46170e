"""Sorts, searches and distinct values. They serve `wgrt.xp` and its scatters."""

"""Reads, checks and rewrites the WGSL that users write."""

"""A stand-in for Metal: naga writes MSL, and clang takes it for the C++ that it nearly is."""

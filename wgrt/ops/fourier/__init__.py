"""Fourier transforms, for `wgrt.xp.fft`."""

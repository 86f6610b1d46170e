"""The Fourier transform extension of the array API standard. See docs/linalg.md."""

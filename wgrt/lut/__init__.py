"""Colour look-up tables, and the files that hold them."""

from wgrt.lut.table import Lut

__all__ = ["Lut"]

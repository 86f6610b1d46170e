"""Image files, to and from NumPy arrays.

Nothing here changes a global of Pillow's or of `warnings`, so any thread may call it.
"""

from wgrt.image.commands import load, save
from wgrt.image.formats import IMAGE_SUFFIXES, check_writable, looks_like_image
from wgrt.image.photo import Metadata, Photo
from wgrt.image.read import read_image
from wgrt.image.write import write_image

__all__ = [
    "IMAGE_SUFFIXES",
    "Metadata",
    "Photo",
    "check_writable",
    "load",
    "looks_like_image",
    "read_image",
    "save",
    "write_image",
]

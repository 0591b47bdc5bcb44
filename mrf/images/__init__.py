"""Image files: one reader, one writer, and a module for each family of formats."""

from mrf.images.picture import MAX_PIXELS, Page, Picture
from mrf.images.reader import READABLE, read_image, read_picture
from mrf.images.samples import sample
from mrf.images.writer import WRITABLE, check_format, format_fault, write_image
from mrf.plumbing.files import atomic_write

__all__ = [
    "MAX_PIXELS",
    "READABLE",
    "WRITABLE",
    "Page",
    "Picture",
    "atomic_write",
    "check_format",
    "format_fault",
    "read_image",
    "read_picture",
    "sample",
    "write_image",
]

"""Formats that are not read, so that an intact file is named and not taken for a damaged one."""

import re

HEAD_BYTES = 352  # NIfTI's mark comes last

# For each name: the endings of such files, and how they start.
_FORMATS = {
    "DICOM": (".dcm .dicom", rb".{128}DICM"),
    "NIfTI as a .hdr and .img pair": (".img", rb".{344}ni1\0|.{4}ni2\0"),
    "NRRD": (".nrrd", rb"NRRD000"),
    "MRC": (".mrc", rb".{208}MAP "),
    "FITS": (".fits .fit", rb"SIMPLE  ="),
    "HDF5": (".h5 .hdf5 .ims", rb"\x89HDF"),
    "Zeiss CZI": (".czi", rb"ZISRAWFILE"),
    "Nikon ND2": (".nd2", rb"\xda\xce\xbe\x0a"),
    "Leica LIF": (".lif", rb"\x70\0\0\0.{4}\x2a"),
    "JPEG 2000": (".jp2 .j2k", rb"\0\0\0\x0cjP  |\xff\x4f\xff\x51"),
    "JPEG XL": (".jxl", rb"\0\0\0\x0cJXL |\xff\x0a"),
    "JPEG XR": (".jxr", rb"II\xbc"),
    "AVIF": (".avif", rb".{4}ftypavi[fs]"),
    "HEIC": (".heic .heif", rb".{4}ftyp(?:he[iv][cxms]|m[is]f1)"),
    "camera raw": (
        ".arw .cr2 .cr3 .dng .nef .orf .raf .rw2",
        rb"II\*\0.{4}CR\x02|.{4}ftypcrx |FUJIFILMCCD|IIR[OS]|IIU\0",
    ),
    "OpenEXR": (".exr", rb"v/1\x01"),
    "Radiance HDR": (".hdr", rb"#\?(?:RADIANCE|RGBE)"),
    "Photoshop": (".psd", rb"8BPS"),
    "PAM": (".pam", rb"P7\s"),
    "PFM": (".pfm", rb"P[Ff]\s"),
    "QOI": (".qoi", rb"qoif"),
    "icon": (".ico", rb"\0\0\x01\0[^\0]\0"),
    "DjVu": (".djvu", rb"AT&TFORM"),
    "PDF": (".pdf", rb"%PDF-"),
    "SVG": (".svg", rb"\s*<(?:.*<)?svg\b"),
    "gzip": ("", rb"\x1f\x8b\x08"),
    "ZIP or .npz": ("", rb"PK\x03\x04"),
}
ENDINGS = frozenset(ending for endings, _ in _FORMATS.values() for ending in endings.split())

# The markers that start a JPEG's frame, by ITU-T T.81 table B.1 and T.87.
_JPEG_FRAMES = {
    **dict.fromkeys((0xC0, 0xC1, 0xC2), "JPEG"),
    **dict.fromkeys((0xC3, 0xCB), "lossless JPEG"),
    **dict.fromkeys((0xC5, 0xC6, 0xC7, 0xCD, 0xCE, 0xCF), "hierarchical JPEG"),
    **dict.fromkeys((0xC9, 0xCA), "arithmetic-coded JPEG"),
    0xF7: "JPEG-LS",
}


def unread_format(head: bytes) -> str | None:
    """The name of the format that a file with these first bytes is in, if it is one of them."""
    return next((name for name, (_, mark) in _FORMATS.items() if re.match(mark, head, re.S)), None)


def unusual_jpeg(data: bytes) -> str | None:
    """The name of a JPEG's variety, unless it is the usual one or has no whole frame header."""
    at = 2
    while len(segment := data[at : at + 5]) == 5 and segment[0] == 0xFF:
        if name := _JPEG_FRAMES.get(segment[1]):
            name = name if segment[4] == 8 else f"{segment[4]}-bit {name}"
            return None if name == "JPEG" else name
        at += 2 + int.from_bytes(segment[2:4])
    return None

"""What is put on a drawn page. Each function gives the share of every pixel that ink covers."""

import functools
import string
from pathlib import Path

import cv2
import matplotlib
import numpy as np
from numpy.random import Generator
from PIL import Image, ImageDraw, ImageFont

from mrf.checks import Array
from training.draws import Shape, log_uniform, resized

_FONTS = [
    Path(matplotlib.get_data_path()) / "fonts" / "ttf" / f"{name}.ttf"
    for name in (
        *("DejaVuSans", "DejaVuSans-Bold", "DejaVuSans-Oblique", "DejaVuSansMono"),
        *("DejaVuSerif", "DejaVuSerif-Bold", "DejaVuSerif-Italic", "DejaVuSansMono-Bold"),
        *("STIXGeneral", "STIXGeneralBol", "STIXGeneralItalic"),
        *("cmr10", "cmss10", "cmtt10", "cmti10", "cmb10"),
    )
]
_LATIN = string.ascii_lowercase * 4 + string.ascii_uppercase + string.digits + ".,.,:;-()!?"
# Greek, Cyrillic, Hebrew, Arabic, Georgian and Lao, which DejaVu Sans has.
_OTHER_SCRIPTS = [(0x3B1, 0x3C9), (0x410, 0x44F), (0x5D0, 0x5EA), (0xFE8F, 0xFEF2)]
_OTHER_SCRIPTS += [(0x10D0, 0x10F0), (0xEAD, 0xEB9)]
_FONT_SIZE = 64
_SUBPIXEL_BITS = 4


@functools.cache
def _glyph(font: int, letter: str) -> Array:
    face = ImageFont.truetype(_FONTS[font], _FONT_SIZE)
    image = Image.new("L", (max(round(face.getlength(letter)), 8), round(1.2 * _FONT_SIZE)))
    ImageDraw.Draw(image).text((0, 0.92 * _FONT_SIZE), letter, 255, face, anchor="ls")
    return np.asarray(image)


def printed(rng: Generator, shape: Shape, size: float | None = None) -> Array:
    """Lines of type, from small print to headings."""
    if size is None:
        size = log_uniform(rng, 9, 70) if rng.random() < 0.85 else log_uniform(rng, 60, 300)
    font, letters = int(rng.integers(len(_FONTS))), _LATIN
    if rng.random() < 0.2:
        font, letters = 0, "".join(map(chr, range(*rng.choice(_OTHER_SCRIPTS))))
    elif rng.random() < 0.15:
        letters = string.ascii_uppercase + 3 * string.digits + "..,-*="
    chosen = rng.choice(list(letters + " " * (len(letters) // 5)), 40 + int(2 * shape[1] / size))
    strip = np.hstack([_glyph(font, str(letter)) for letter in chosen])
    scale = np.array([1, rng.uniform(0.8, 1.15)]) * size / _FONT_SIZE
    strip = resized(strip, tuple(np.maximum(strip.shape * scale, 1).astype(int)))
    pitch = int(len(strip) * rng.uniform(1, 1.8))
    cover = np.zeros((shape[0] + 2 * pitch, shape[1]), np.float32)
    for top in range(rng.integers(pitch), shape[0] + pitch, pitch):
        columns = np.arange(shape[1]) + rng.integers(strip.shape[1])
        cover[top : top + len(strip)] = strip.take(columns, axis=1, mode="wrap") / 255
    return cover[pitch:-pitch]


def heading(rng: Generator, shape: Shape) -> Array:
    """Large, heavy letters, with strokes up to about 50 pixels wide."""
    size = log_uniform(rng, 50, min(1.3 * min(shape), 260))
    weight = 1 + 2 * int(size * rng.uniform(0, 0.06))
    return cv2.dilate(printed(rng, shape, size), np.ones((weight, weight), np.uint8))


def dot_matrix(rng: Generator, shape: Shape) -> Array:
    """Print from needles or from a receipt printer's heating elements."""
    pitch = int(rng.integers(2, 8))
    grid = tuple(-(-side // pitch) for side in shape)
    dots = printed(rng, grid, rng.uniform(9, 14)) > 0.4
    offsets = np.arange(pitch) - (pitch - 1) / 2
    dot = np.clip(pitch * rng.uniform(0.35, 0.7) + 0.5 - np.hypot(offsets, offsets[:, None]), 0, 1)
    return np.kron(dots, dot)[: shape[0], : shape[1]].astype(np.float32)


def handwritten(rng: Generator, shape: Shape) -> Array:
    """A pen that oscillates as it advances (Hollerbach 1981)."""
    size = log_uniform(rng, 8, 90)
    width = max(size * log_uniform(rng, 0.04, 0.25), 1)
    cover, slant = np.zeros((2 * shape[0], 2 * shape[1]), np.uint8), rng.normal(0.2, 0.3)
    for line in np.arange(rng.uniform(0, size), shape[0] + size, size * rng.uniform(2, 4)):
        left = -rng.uniform(0, 3 * size)
        while left < shape[1]:
            strokes = int(rng.integers(2, 12))
            time = np.arange(12 * strokes) / 12
            height, loop = (
                np.interp(time, np.arange(strokes), rng.lognormal(0, 0.55, strokes))
                for _ in range(2)
            )
            y = 0.45 * size * height * np.sin(2 * np.pi * time)
            x = size * (0.6 * time + 0.22 * loop * np.cos(2 * np.pi * time)) - slant * y
            points = 2 * 2**_SUBPIXEL_BITS * np.column_stack([left + x, line + y])
            pen = round(2 * width * rng.uniform(0.8, 1.2))
            cv2.polylines(cover, [points.astype(np.int32)], False, 255, pen, shift=_SUBPIXEL_BITS)
            left += size * (0.6 * strokes + rng.uniform(0.5, 1.5))
    return resized(cover, shape) / np.float32(255)


def graphics(rng: Generator, shape: Shape) -> Array:
    """Rules, a table, solid bars and discs, a barcode or a matrix code."""
    cover = np.zeros(shape, np.float32)
    for _ in range(rng.integers(1, 4)):
        top, left = (int(rng.uniform(0.03, 0.6) * side) for side in shape)
        height, width = (int(rng.uniform(0.2, 0.95) ** 1.5 * side + 6) for side in shape)
        area = cover[top : min(top + height, shape[0] - 3), left : min(left + width, shape[1] - 3)]
        kind, pen = rng.choice([0, 1, 2, 2, 2, 3, 4, 5]), round(log_uniform(rng, 0.7, 5))
        if kind == 0:
            cover[top : top + pen, rng.integers(left + 1) :] = 1
        elif kind == 1:
            pitch = int(rng.integers(20, 80))
            cover[top:][np.arange(shape[0] - top) % pitch < pen] = 1
            cover[top:, left :: 3 * pitch] = 1
        elif kind == 2 and area.size:
            has_lettering = rng.random() < 0.25 and min(area.shape) > 24
            area[:] = 1 - printed(rng, area.shape, rng.uniform(14, 40)) if has_lettering else 1
        elif kind == 3:
            radius, outline = min(height, width) // 2, -1 if rng.random() < 0.6 else pen
            cv2.circle(cover, (left + radius, top + radius), radius, 1, outline)
        elif kind == 4:
            area[:] = (rng.random(shape[1]) < 0.5).repeat(pen + 1)[: area.shape[1]]
        else:
            cells = rng.random((height // 3 + 1, width // 3 + 1)) < 0.5
            area[:] = cells.repeat(pen + 2, 0).repeat(pen + 2, 1)[: len(area), : area.shape[1]]
    return cover

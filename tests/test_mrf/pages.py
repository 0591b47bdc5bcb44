"""Drawn pages with a known truth."""

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage

WORDS = "Pack my box with five dozen liquor jugs, then quiz the judge about black sphinxes. "


def known_limit(*values):
    """A case that the shipped weights get wrong, as the manual's Limits say. It keeps its bound."""
    return pytest.param(*values, marks=pytest.mark.xfail(reason="see Limits in docs/pages.md"))


def writing(shape=(300, 500), size=32, border=30, text=WORDS):
    """The share of each pixel that lines of print cover."""
    image = Image.new("L", shape[::-1])
    font, pen = ImageFont.load_default(size), ImageDraw.Draw(image)
    for line, top in enumerate(range(border, shape[0] - border - size + 1, size * 3 // 2)):
        pen.text((border, top), (text * 9)[7 * line % len(text) :], 255, font)
    cover = np.asarray(image) / 255
    cover[:, shape[1] - border :] = 0
    return cover


def scan(cover, paper=220.0, contrast=0.75, blur=0.8, noise=3.0, seed=0):
    """Ink on paper, whose brightness may be an array, through a blurred and noisy scanner."""
    clean = paper * (1 - contrast * ndimage.gaussian_filter(cover, blur))
    noisy = clean + np.random.default_rng(seed).normal(0, noise, cover.shape)
    return noisy.round().clip(0, 255).astype(np.uint8)


def shadow(shape, depth=0.75):
    """Light that falls away toward the left."""
    return np.broadcast_to(1 - depth * np.exp(-3 * np.arange(shape[1]) / shape[1]), shape)


def stain(shape, radius=80, depth=0.3, softness=8.0, tide_line=0.0):
    """What a round stain in the middle leaves of the paper's brightness."""
    rows, columns = np.indices(shape)
    distance = np.hypot(rows - shape[0] / 2, columns - shape[1] / 2) - radius
    ring = tide_line * np.exp(-((distance / 5) ** 2))
    return 1 - ndimage.gaussian_filter(depth * (distance < 0) + ring, softness)


def f_measure(labels, ink):
    found = labels == 0
    return 200 * np.sum(found & ink) / (found.sum() + ink.sum())

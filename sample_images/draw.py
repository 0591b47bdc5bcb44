"""Redraw every sample: ``python sample_images/draw.py [FOLDER]``. All the noise is seeded."""

import sys
import textwrap
from pathlib import Path

import matplotlib
import numpy as np
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage
from skimage import data

FONT = Path(matplotlib.get_data_path()) / "fonts" / "ttf" / "DejaVuSerif.ttf"
FRONT = (
    "A pixel rarely stands alone. Where its neighbours are ink, it is probably ink too, and "
    "where they are paper it is probably paper. A Markov random field turns that one remark "
    "into a distribution over whole pictures, and Bayes' rule weighs it against what the "
    "scanner saw. The sum over all pictures is far too long to add up, so we climb to a "
    "likely one, draw samples, or fit a simpler distribution in its place."
)
BACK = " ".join(reversed(FRONT.split()))


def to_bytes(values):
    return np.clip(np.rint(values), 0, 255).astype(np.uint8)


def smooth_noise(shape, scale, rng):
    """Noise of unit spread whose blotches are about ``scale`` pixels wide."""
    noise = ndimage.gaussian_filter(rng.normal(size=shape), scale)
    return (noise - noise.mean()) / noise.std()


def ink_cover(words, shape, size, columns):
    """Typeset words: the share of each pixel that ink covers."""
    sheet = Image.new("L", shape[::-1])
    lines = textwrap.fill(words, columns)
    font = ImageFont.truetype(FONT, size, layout_engine=ImageFont.Layout.BASIC)
    ImageDraw.Draw(sheet).multiline_text((size, size), lines, 255, font, spacing=size // 3)
    return np.asarray(sheet) / 255


def binary_pairs(rng):
    text = ink_cover(FRONT, (630, 960), 40, 40) < 0.5
    for name, clean in (("horse", data.horse()), ("text", text)):
        yield name, clean
        yield f"{name}_noisy", clean ^ (rng.random(clean.shape) < 0.1)


def photograph(rng):
    clean = data.camera()[48:368, 110:430]
    yield "camera", clean
    yield "camera_noisy", to_bytes(clean + rng.normal(0, 20, clean.shape))


def micrograph(rng):
    """Textured ellipses of unequal brightness, blurred, on a glow, with photon noise."""
    shape = (300, 400)
    rows, columns = np.indices(shape)
    truth, stain = np.zeros(shape, bool), np.zeros(shape)
    for _ in range(70):
        down, across = rows - rng.uniform(0, shape[0]), columns - rng.uniform(0, shape[1])
        turned = (across + 1j * down) * np.exp(1j * rng.uniform(0, np.pi))
        radius = np.hypot(turned.real / rng.uniform(12, 19), turned.imag / rng.uniform(9, 13))
        if not truth[radius < 1.25].any():
            truth |= radius < 1
            stain[radius < 1] = rng.uniform(14, 30)
    stain *= 1 + 0.12 * smooth_noise(shape, 2, rng)
    glow = 8 + 22 * np.exp(-((rows - 80) ** 2 + (columns - 310) ** 2) / (2 * 130**2))
    yield "nuclei", to_bytes(3 * rng.poisson(glow + ndimage.gaussian_filter(stain, 1.0)))
    yield "nuclei_truth", truth


def rock_section(rng, light):
    """Grain, dark round pores, and clay that differs from the grain only in its texture."""
    shape = (256, 320)
    rows, columns = np.indices(shape)
    truth = np.where(smooth_noise(shape, 16, rng) > 0.6, 3, 1).astype(np.uint8)
    pores = []
    while len(pores) < 36:
        centre, radius = rng.uniform(0, shape), rng.uniform(5, 12)
        if all(np.hypot(*(centre - other)) > 0.8 * (radius + size) for other, size in pores):
            pores.append((centre, radius))
            truth[np.hypot(rows - centre[0], columns - centre[1]) < radius] = 2
    solid = 150 + 7 * smooth_noise(shape, 9, rng) + 24 * (truth == 3) * smooth_noise(shape, 1, rng)
    scene = ndimage.gaussian_filter(np.where(truth == 2, 70, solid), 0.7)
    return to_bytes(
        light * (scene * (1 - 0.15 * columns / shape[1]) + rng.normal(0, 6, shape))
    ), truth


def rock(rng):
    """Two sections, the second under less light, and a few short strokes on each class."""
    image, truth = rock_section(rng, 1.0)
    layer = Image.new("L", image.shape[::-1])
    for label in (1, 2, 3):
        depth = ndimage.distance_transform_edt(np.pad(truth == label, 1))[1:-1, 1:-1]
        for _ in range(4):
            y, x = np.unravel_index(depth.argmax(), depth.shape)
            reach = 0.7 * min(depth[y, x], 24) * np.exp(1j * rng.uniform(0, np.pi))
            ends = [(x + side * reach.real, y + side * reach.imag) for side in (-1, 1)]
            ImageDraw.Draw(layer).line(ends, label, width=3)
            depth[max(y - 50, 0) : y + 50, max(x - 50, 0) : x + 50] = 0
    # A stroke of grain runs close beside a pore, which teaches that its rim is not clay.
    pores = ndimage.label(truth == 2)[0]
    rims = (
        np.abs(ndimage.distance_transform_edt(pores != n) - 4) < 1 for n in range(1, pores.max())
    )
    rim = max((each for each in rims if (truth[each] == 1).all()), key=np.sum)
    layer = np.where(rim, np.uint8(1), layer)
    yield from zip(
        ("rock", "rock_truth", "rock_strokes"), (image, truth, np.asarray(layer)), strict=True
    )
    yield from zip(("rock_other", "rock_other_truth"), rock_section(rng, 0.7), strict=True)


def photograph_with_strokes():
    """Green on the cup and its saucer, blue on the table, painted on a transparent layer."""
    photo = Image.fromarray(data.coffee()).resize((450, 300), Image.Resampling.LANCZOS)
    layer = Image.new("RGBA", photo.size)
    green, blue = (60, 220, 70, 255), (40, 110, 240, 255)
    for colour, points in (
        (green, [(145, 70), (215, 30), (285, 70), (215, 110), (215, 190), (165, 210)]),
        (green, [(85, 150), (95, 215), (160, 265), (250, 265), (325, 205), (330, 125)]),
        (green, [(295, 160), (262, 215)]),
        (blue, [(110, 25), (30, 60), (22, 180), (45, 280), (90, 288)]),
        (blue, [(330, 20), (415, 70), (410, 200), (345, 280)]),
    ):
        ImageDraw.Draw(layer).line(points, colour, width=5, joint="curve")
    yield "coffee", np.asarray(photo)
    yield "coffee_strokes", np.asarray(layer)


def stained_page(rng):
    """Fading ink on paper with a shadow, a tea stain and the other side showing through."""
    shape = (400, 640)
    rows, columns = np.indices(shape)
    cover = ink_cover(FRONT, shape, 26, 41)
    back = np.roll(ink_cover(BACK, shape, 26, 41)[:, ::-1], 11, axis=0)
    edge = np.hypot(rows - 250, columns - 440) + 7 * smooth_noise(shape, 14, rng)
    stain = 0.22 * (edge < 105) + 0.16 * np.exp(-(((edge - 105) / 5) ** 2))
    paper = (1 - ndimage.gaussian_filter(stain, 2)) * (1 - 0.2 * ndimage.gaussian_filter(back, 1.6))
    paper *= 1 + 0.015 * smooth_noise(shape, 1.2, rng)
    ink = (0.68 + 0.05 * smooth_noise(shape, 25, rng)) * ndimage.gaussian_filter(cover, 0.6)
    light = 235 - 130 * np.exp(-columns / 130) - 25 * rows / shape[0]
    yield "page", to_bytes(light * paper * (1 - ink) + rng.normal(0, 3, shape))
    yield "page_truth", cover < 0.5


def draw(folder):
    rngs = np.random.default_rng(0).spawn(5)
    noisy = (binary_pairs, photograph, micrograph, stained_page, rock)
    groups = [group(rng) for group, rng in zip(noisy, rngs, strict=True)]
    for group in (*groups, photograph_with_strokes()):
        for name, pixels in group:
            Image.fromarray(pixels).save(folder / f"{name}.png", optimize=True)


if __name__ == "__main__":
    draw(Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent)

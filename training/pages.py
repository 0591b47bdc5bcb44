"""The model of a scanned page: brightness = light · paper · Π (1 − contrast · cover) + noise."""

from collections.abc import Callable

import cv2
import numpy as np
from numpy.random import Generator

from mrf.checks import Array
from training import writing
from training.draws import (
    Shape,
    blurred,
    bump,
    compressed,
    fractal_noise,
    log_uniform,
    ramp,
    resized,
    smooth_noise,
    spots,
    white,
)

Script = Callable[[Generator, Shape], Array]
"""Gives the cover of some real handwriting or print."""


def page(rng: Generator, shape: Shape, script: Script) -> tuple[Array, Array]:
    """A page on the scale 0 to 1, and where its ink is. Some are enlarged, and so are soft."""
    if rng.random() < 0.85 or min(shape) < 96:
        return _sheet(rng, shape, script)
    zoom = log_uniform(rng, 1.3, 3)
    image, ink = _sheet(rng, (int(shape[0] / zoom), int(shape[1] / zoom)), script)
    return resized(image, shape), resized(ink.astype(np.float32), shape) > 0.5


def _sheet(rng: Generator, shape: Shape, script: Script) -> tuple[Array, Array]:
    contrast = rng.uniform(0.45, 0.97) if rng.random() < 0.7 else log_uniform(rng, 0.1, 0.5)
    image, ink = _paper(rng, shape, contrast), np.zeros(shape, bool)
    blur = log_uniform(rng, 0.2, 1.5)
    is_blank = rng.random() < 0.15
    if not is_blank:
        text = _placed(rng, _text(rng, shape, script))
        if rng.random() < 0.7:
            cover, strength = addition(rng, shape, contrast, script)
            text *= blurred(cover, 6) < (0.02 if strength < contrast or rng.random() < 0.35 else 1)
            image, ink = written(rng, image, ink, cover, strength)
        image, ink = written(rng, image, ink, text, contrast)
    if rng.random() < 0.35:
        behind = _text(rng, shape, script)[:, ::-1]
        behind = _placed(rng, behind) if is_blank else behind
        depth = log_uniform(rng, 0.04, 0.18) if is_blank else contrast
        image = shown_through(rng, image, behind, depth, scale=blur + 0.55)
    image = stained(rng, image, contrast)
    if rng.random() < 0.15:
        image, ink = _on_a_desk(rng, image, ink)
    return scanned(rng, blurred(image, blur), contrast), ink


def addition(rng: Generator, shape: Shape, contrast: float, script: Script) -> tuple[Array, float]:
    """The cover and the contrast of something beside the main text."""
    kind = rng.random()
    if kind < 0.36:
        return writing.graphics(rng, shape), rng.uniform(contrast, 1)
    if kind < 0.52:
        return writing.heading(rng, shape), rng.uniform(0.3 * contrast, 1)
    # Pencil, grey print or a stamp: another depth of ink, with edges as sharp.
    other = (
        max(contrast * log_uniform(rng, 0.11, 0.6), 0.08)
        if contrast > 0.45
        else rng.uniform(0.5, 1)
    )
    return _text(rng, shape, script) * _block(rng, shape, least=0.3), other


def written(
    rng: Generator, image: Array, ink: Array, cover: Array, contrast: float
) -> tuple[Array, Array]:
    return image * (1 - contrast * _density(rng, cover)), ink | (cover > 0.45)


def shown_through(
    rng: Generator, image: Array, behind: Array, contrast: float, scale: float
) -> Array:
    """Ink on the back of the sheet. The more of it has soaked through, the further it has run."""
    blur = log_uniform(rng, 0.65, 4)
    cover = blurred(behind, scale * blur)
    if rng.random() < 0.5:  # ink soaks through where it lay thickest, and where the paper is thin
        thinness = smooth_noise(rng, image.shape, scale * log_uniform(rng, 4, 40))
        cover = cover * np.exp(rng.uniform(0.1, 0.5) * thinness)
        cover = np.tanh(1.4 * cover ** rng.uniform(1, 2))
    strength = rng.uniform(0.12, min(0.4 + 0.22 * blur, 0.8))
    return image * (1 - contrast * strength * cover * _patchy(rng, image.shape))


def _text(rng: Generator, shape: Shape, script: Script) -> Array:
    kinds = [writing.printed, script, writing.handwritten, writing.dot_matrix]
    cover = rng.choice(kinds, p=[0.5, 0.3, 0.13, 0.07])(rng, shape)
    if rng.random() < 0.4:
        angle = rng.normal(0, 3) if rng.random() < 0.7 else rng.uniform(0, 360)
        turn = cv2.getRotationMatrix2D((shape[1] / 2, shape[0] / 2), angle, 1)
        cover = cv2.warpAffine(cover, turn, shape[::-1])
    return cover


def _block(rng: Generator, shape: Shape, least: float = 0.08) -> Array:
    block = np.zeros(shape, bool)
    top, left = (int(rng.uniform(0, 0.7) * side * (rng.random() < 0.6)) for side in shape)
    height, width = (int(log_uniform(rng, least, 1) * side) + 16 for side in shape)
    block[top : top + height, left : left + width] = True
    return block


def _placed(rng: Generator, cover: Array) -> Array:
    """Text that fills the page, a paragraph, or a word or two."""
    return cover if rng.random() < 0.6 else cover * _block(rng, cover.shape)


def _patchy(rng: Generator, shape: Shape) -> Array:
    return 1 - rng.uniform(0, 0.35) * (1 + np.tanh(smooth_noise(rng, shape, rng.uniform(15, 120))))


def _density(rng: Generator, cover: Array) -> Array:
    """Ink fades along a line, and pencil or a worn ribbon catches only the paper's high points."""
    if rng.random() < 0.35:
        cover = cover * _patchy(rng, cover.shape)
    if rng.random() < 0.35:
        texture = smooth_noise(rng, cover.shape, log_uniform(rng, 1, 5))
        cover = cover * (1 - rng.uniform(0.05, 0.3) * (1 + np.tanh(texture)))
    return cover


def _paper(rng: Generator, shape: Shape, contrast: float) -> Array:
    paper = np.ones(shape, np.float32)
    if rng.random() < 0.7:
        fibres = fractal_noise(rng, shape, log_uniform(rng, 1.5, 30), rng.uniform(0.5, 1.3))
        paper += log_uniform(rng, 0.003, 0.04) * fibres
    if rng.random() < 0.15:  # highlighter, and the grey boxes of forms
        pitch = rng.integers(20, 200)
        bands = (np.arange(shape[0]) + rng.integers(pitch)) % pitch < 0.6 * pitch + 10
        paper *= 1 - rng.uniform(0.05, 0.2 + 0.35 * contrast) * blurred(
            _block(rng, shape) & bands[:, None], 0.8
        )
    return paper


def stained(rng: Generator, image: Array, contrast: float) -> Array:
    """Water marks with their tide lines, foxing and creases."""
    shape = image.shape
    if rng.random() < 0.35:
        field = fractal_noise(rng, shape, log_uniform(rng, 50, 400), 0.3) - rng.uniform(0, 1.5)
        wet = blurred(field > 0, log_uniform(rng, 1, 20))
        tide_line = rng.uniform(0, 2.5) * (rng.random() < 0.55) * wet * (1 - wet)
        grain = fractal_noise(rng, shape, log_uniform(rng, 3, 40), rng.uniform(0.5, 1.2))
        mottled = np.exp(rng.uniform(0, 0.35) * grain)
        darkness = log_uniform(rng, 0.06, 0.9) * (wet + tide_line) * mottled
        image = image * np.exp(-min(2 * contrast, 1) * darkness)
    if rng.random() < 0.25:
        marks = spots(rng, shape, log_uniform(rng, 1, 40), log_uniform(rng, 0.7, 12))
        image = image * (1 - min(contrast, 0.7) * rng.uniform(0.1, 0.6) * np.tanh(marks))
    if rng.random() < 0.12:
        distance = ramp(rng, shape) + rng.uniform(0, 4) * smooth_noise(rng, shape, 60)
        distance = np.minimum(abs(distance) / log_uniform(rng, 1, 8), 20)
        image = image * (1 - log_uniform(rng, 0.03, 0.25) * np.exp(-distance))
    return image


def _on_a_desk(rng: Generator, image: Array, ink: Array) -> tuple[Array, Array]:
    """Beyond the sheet lies a desk, a scanner's lid or the edges of other leaves."""
    shape = image.shape
    corners = np.array([[0, 0], [1, 0], [1, 1], [0, 1]], float)
    insets = rng.uniform(-0.1, 0.25, (2, 2))
    corners = np.where(corners == 0, insets[0], 1 - insets[1])
    corners += rng.normal(0, log_uniform(rng, 0.001, 0.04), (4, 2))
    sheet = cv2.fillPoly(np.zeros(shape, np.uint8), [(corners * shape[::-1]).astype(np.int32)], 1)
    wood = smooth_noise(
        rng, (shape[0] // int(rng.integers(1, 16)) + 2, shape[1]), rng.uniform(2, 12)
    )
    wood = cv2.resize(wood, shape[::-1])
    desk = rng.uniform(0.02, 0.7) * np.exp(log_uniform(rng, 0.01, 0.3) * wood)
    desk *= 1 - rng.uniform(0, 1) * blurred(sheet, log_uniform(rng, 1, 10))
    margin = 1 + 2 * int(rng.integers(2, 12))
    written = cv2.erode(sheet, np.ones((margin, margin), np.uint8)) > 0
    image = np.where(written, image, np.maximum(image, np.quantile(image[::3, ::3], 0.7)))
    return np.where(sheet > 0, image, desk), ink & written


def scanned(rng: Generator, image: Array, contrast: float) -> Array:
    """Uneven light, shadows, exposure, noise, sharpening and compression."""
    shape = image.shape
    if rng.random() < 0.5:
        light = smooth_noise(rng, shape, max(shape) * rng.uniform(0.5, 3))
        image = image * np.exp(log_uniform(rng, 0.02, 0.7) * (light - light.max()))
    if rng.random() < 0.15:
        edge = blurred(ramp(rng, shape) > 0, log_uniform(rng, 1.5, 30))
        shadow = edge if rng.random() < 0.7 else bump(rng, shape, max(shape) / 3)
        image = image * (1 - rng.uniform(0.1, 0.75) * shadow)
    if rng.random() < 0.15:
        image = image + rng.uniform(0.3, 1.2) * (image - blurred(image, rng.uniform(0.8, 2)))
    exposure = rng.uniform(0.55, 1.0) if rng.random() < 0.85 else rng.uniform(0.99, 1.06)
    image = image * exposure / max(float(np.quantile(image[::3, ::3], 0.8)), 0.05)
    if rng.random() < 0.88:
        noise = exposure * log_uniform(rng, 0.002, max(0.14 * contrast, 0.012))
        is_white = rng.random() < 0.6
        image = image + noise * (white(rng, shape) if is_white else smooth_noise(rng, shape, 1.8))
    if rng.random() < 0.2:
        return compressed(rng, image)
    return np.rint(255 * image.clip(0, 1)).astype(np.float32) / 255

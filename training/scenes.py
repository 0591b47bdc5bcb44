"""The model of a two-class image: objects that are brighter than their ground, seen by a camera.

Dark objects are the same scenes negated, and the network learns to tell which way round it is.
Brightness is in units of the typical contrast, with the ground at 0.
"""

import cv2
import numpy as np
from numpy.random import Generator

from mrf.checks import Array
from training import shapes
from training.draws import (
    Shape,
    blurred,
    bump,
    compressed,
    depth,
    fractal_noise,
    frame,
    log_uniform,
    ramp,
    sign,
    smooth_noise,
    spots,
    white,
)

_LAYOUTS = {
    shapes.particles: 0.5,
    shapes.phases: 0.11,
    shapes.walls: 0.11,
    shapes.grains: 0.04,
    shapes.fibres: 0.07,
    shapes.rings: 0.04,
    shapes.pattern: 0.05,
    shapes.lettering: 0.02,
    shapes.nothing: 0.06,
}
_DRAWN_BY_PEOPLE = (shapes.pattern, shapes.lettering, shapes.nothing)


def scene(rng: Generator, shape: Shape) -> tuple[Array, Array]:
    """An image, and where its objects are."""
    if rng.random() < 0.1:
        image, truth = _clouds(rng, shape)
        return photographed(rng, image, truth, max(shape) / 4)
    draw = rng.choice(list(_LAYOUTS), p=list(_LAYOUTS.values()))
    layout = draw(rng, shape)
    truth = layout.objects > 0
    is_plain = rng.random() < (0.7 if draw in _DRAWN_BY_PEOPLE else 0.25)
    if is_plain:
        image = blurred(truth, rng.uniform(0, 1.5) * (rng.random() < 0.4))
    else:
        image = _shaded(rng, layout) + _clutter(rng, layout, draw is shapes.walls)
        image = blurred(image, log_uniform(rng, 0.3, max(0.8, min(layout.radius / 4, 4))))
        truth = _traced(rng, truth, layout.radius)
    return photographed(rng, image, truth, layout.radius, is_plain)


def _clouds(rng: Generator, shape: Shape) -> tuple[Array, Array]:
    """Regions with no sharp outline, which thicken inwards: clouds, smoke, stains."""
    length = log_uniform(rng, 0.08, 1.0) * max(shape)
    field = fractal_noise(rng, shape, length, rng.uniform(0.25, 0.6)) - rng.uniform(-0.5, 1)
    opacity = np.tanh(np.maximum(field + rng.uniform(0.02, 0.2), 0) / log_uniform(rng, 0.15, 2.5))
    opacity = blurred(opacity, log_uniform(rng, 0.3, 3))
    shade = np.exp(rng.uniform(0.1, 0.6) * fractal_noise(rng, shape, length / 2, 0.55))
    return opacity * shade, blurred(field, rng.uniform(0, length / 20)) > 0


def _shaded(rng: Generator, layout: shapes.Layout) -> Array:
    """The objects' brightness: unequal, domed or rimmed, textured, and lit from one side."""
    objects, radius = layout
    shape, inside = objects.shape, objects > 0
    levels = np.exp(rng.normal(0, log_uniform(rng, 0.05, 0.7), int(objects.max()) + 1))
    levels[0] = 0
    inward = depth(shapes.interior(objects) & inside) if rng.random() < 0.6 else depth(inside)
    height = np.sqrt(1 - (1 - np.minimum(inward / radius, 1)) ** 2)
    profile = np.ones(shape, np.float32)
    kind = rng.random()
    if kind < 0.35:
        profile += rng.uniform(0.2, 0.85) * (height - 1)
    elif kind < 0.65 and radius > 4:
        # In an electron micrograph the rim can be all that sets an object apart from its ground.
        rim = np.exp(-inward / max(radius * log_uniform(rng, 0.04, 0.4), 1))
        profile = rng.uniform(-0.1, 1) + rng.uniform(0.7, 1.8) * rim
    if rng.random() < 0.7:
        texture = fractal_noise(rng, shape, log_uniform(rng, 1.5, 3 + radius), rng.uniform(0.3, 1))
        strength = log_uniform(rng, 0.04, 0.5)
        profile += strength * texture * (np.maximum(profile, 0.3) if rng.random() < 0.5 else 0.8)
    if rng.random() < 0.3 and radius > 7:
        size = max(radius * log_uniform(rng, 0.03, 0.16), 0.7)
        marks = spots(rng, shape, log_uniform(rng, 1, 25) * objects.size / (3 * radius**2), size)
        is_bright = rng.random() < 0.65
        profile += log_uniform(rng, 0.5, 3) * marks if is_bright else -0.8 * np.tanh(marks)
    image = levels.astype(np.float32)[objects] * profile
    if rng.random() < 0.2 and radius > 3:
        relief = blurred(height, max(radius * log_uniform(rng, 0.03, 0.3), 0.7))
        slope = sum(rng.normal() * each for each in np.gradient(relief))
        image += slope * rng.uniform(0.3, 1.3) / (np.abs(slope).max() + 1e-6)
    if rng.random() < 0.4:  # scattered light, or the dark fringe of phase contrast
        glow = blurred(image, max(radius * log_uniform(rng, 0.1, 1.5), 1))
        image += glow * (rng.uniform(0.1, 0.9) if rng.random() < 0.7 else -rng.uniform(0.2, 0.7))
    return image.astype(np.float32)


def _clutter(rng: Generator, layout: shapes.Layout, has_cells: bool) -> Array:
    """What is no object: the ground's texture, debris, and things that are out of focus."""
    objects, radius = layout
    shape, is_empty = objects.shape, not objects.any()
    ground = np.zeros(shape, np.float32)
    if rng.random() < 0.55 or has_cells:
        length = log_uniform(rng, 1.5, 4 if is_empty else 8 + radius)
        strength = log_uniform(rng, 0.08 if has_cells else 0.02, 0.3)
        ground += strength * fractal_noise(rng, shape, length, rng.uniform(0.4, 1))
    if is_empty:
        return ground
    if has_cells and rng.random() < 0.8:  # vesicles and organelles
        size = radius * rng.uniform(0.4, 1.2)
        vesicles = spots(rng, shape, objects.size / size**2 * log_uniform(rng, 0.002, 0.03), size)
        ground += rng.uniform(0.3, 0.9) * np.tanh(vesicles) * (smooth_noise(rng, shape, 50) > 0)
        bodies = smooth_noise(rng, shape, radius * rng.uniform(6, 16)) > rng.uniform(1.2, 2.2)
        ground += rng.uniform(0.2, 0.7) * bodies
    elif rng.random() < 0.25 and radius > 6:
        size = max(radius * log_uniform(rng, 0.02, 0.1), 0.6)
        count = objects.size / size**2 * log_uniform(rng, 1e-4, 0.02)
        ground += sign(rng, 0.75) * log_uniform(rng, 0.2, 1.3) * spots(rng, shape, count, size)
    elif rng.random() < 0.2:  # a second, fainter structure: cytoplasm, stroma, a support film
        other = (shapes.phases if rng.random() < 0.6 else shapes.fibres)(rng, shape)
        ground += rng.uniform(0.05, 0.35) * blurred(other.objects > 0, log_uniform(rng, 1, 8))
    ground *= 1 - rng.uniform(0.3, 1) * (objects > 0).astype(np.float32)
    if rng.random() < 0.25 and radius < min(shape) / 6:
        for _ in range(rng.integers(1, 5)):
            width = max(radius, 6) * log_uniform(rng, 0.8, 3)
            ground += log_uniform(rng, 0.3, 8) * bump(rng, shape, width)
    return ground


def _traced(rng: Generator, truth: Array, radius: float) -> Array:
    """People differ on where a soft outline lies, so the truth is moved a little in or out."""
    width = min(0.5 + radius / 12, 2.5)
    return blurred(truth, width) > np.clip(rng.normal(0.46, 0.1), 0.2, 0.7)


def photographed(
    rng: Generator, image: Array, truth: Array, radius: float, is_plain: bool = False
) -> tuple[Array, Array]:
    """A scene under uneven light, through a detector, and with what people burn into it."""
    # Strong light can be told from an object only if the objects are many, or sharp and even.
    image = _lit(rng, image, radius, 1.0 if is_plain or radius < max(image.shape) / 10 else 0.3)
    image = _detected(rng, image, radius, is_plain or rng.random() < 0.15)
    shape, (low, high) = image.shape, (image.min(), image.max())
    if rng.random() < 0.12:  # hot pixels and saturated specks
        for _ in range(rng.integers(1, 6)):
            y, x = (rng.integers(side) for side in shape)
            size = rng.integers(1, 2 + min(radius / 3, 3)) if truth.any() else 1
            image[y : y + size, x : x + size] += sign(rng, 0.7) * log_uniform(rng, 2, 300)
    burnt = np.zeros(shape, bool)
    if rng.random() < 0.15 and min(shape) >= 96:
        burnt = _scale_bar(rng, shape)
    elif rng.random() < 0.04 and radius < min(shape) / 8:
        burnt = frame(rng, shape)
    excess = (high - low) * (rng.uniform(0, 0.3) if rng.random() < 0.7 else log_uniform(rng, 1, 99))
    image[burnt] = high + excess if rng.random() < 0.5 else low - excess
    return image, truth & ~burnt


def _lit(rng: Generator, image: Array, radius: float, most: float) -> Array:
    """Light multiplies the scene's whole brightness, which includes that of the ground."""
    shape, side = image.shape, max(image.shape)
    pedestal = sign(rng, 0.6) * log_uniform(rng, 0.3, 4)
    pedestal -= 1.5 * (pedestal < 0)  # dark objects, seen in the negative
    light = np.ones(shape, np.float32)
    if rng.random() < 0.45:
        strength = most * log_uniform(rng, 0.03, 0.5)
        light *= np.exp(strength * smooth_noise(rng, shape, side * rng.uniform(0.5, 2)))
    if radius < side / 10 and rng.random() < 0.16:
        edge = ramp(rng, shape) + rng.uniform(0, 0.1) * side * smooth_noise(rng, shape, side)
        light *= 1 - rng.uniform(0.1, 0.6) * blurred(edge > 0, log_uniform(rng, 0.1, 8))
    image = (image + pedestal) * light - pedestal
    if rng.random() < 0.3:  # glare, vignetting and gradients that add to the signal
        glare = bump(rng, shape, max(side * log_uniform(rng, 0.08, 0.8), 3 * radius))
        haze = glare if rng.random() < 0.6 else ramp(rng, shape) / side
        image += sign(rng, 0.6) * most * log_uniform(rng, 0.3, 5) * haze
    return image


def _detected(rng: Generator, image: Array, radius: float, is_noisy: bool) -> Array:
    shape = image.shape
    heaviest = min(0.15 + radius / 5, 2.0)
    noise = heaviest * log_uniform(rng, 0.06, 1) if is_noisy else log_uniform(rng, 0.004, 0.16)
    kind, floor = rng.random(), float(np.quantile(image[::4, ::4], 0.02))
    if kind < 0.12:  # photons
        counts = (np.maximum(image - floor, 0) + log_uniform(rng, 0.02, 2)) / noise**2
        image = rng.poisson(counts).astype(np.float32) * noise**2
    elif kind < 0.2:  # the speckle of radar and ultrasound
        signal = np.maximum(image - floor, 0) + log_uniform(rng, 0.2, 2)
        looks = max(1 / noise**2, 1)
        speckle = rng.standard_gamma(looks, shape, np.float32) / looks
        image = signal * blurred(speckle, rng.uniform(0, 0.9))
    elif kind < 0.4:
        length = log_uniform(rng, 1, 3)
        image = image + noise / length**0.5 * smooth_noise(rng, shape, length)
    elif kind < 0.95:
        image = image + noise * white(rng, shape)
    low, high = np.quantile(image[::2, ::2], [0.001, 0.999]).tolist()
    image = (image - low) / max(high - low, 1e-6)
    if rng.random() < 0.04:  # salt and pepper
        hit = rng.random(shape) < log_uniform(rng, 0.002, 0.25 * min(radius / 8, 1))
        image[hit] = rng.integers(2, size=np.count_nonzero(hit))
    if rng.random() < 0.2:
        image = (image.clip(0) + 0.02) ** log_uniform(rng, 0.5, 1.8)
    if rng.random() < 0.15:
        low, high = np.quantile(image[::4, ::4], [rng.uniform(0, 0.5), rng.uniform(0.93, 1)])
        image = image.clip(low, high)
    if rng.random() < 0.1:
        image = compressed(rng, image)
    elif rng.random() < 0.3:
        image = np.rint(image * log_uniform(rng, 12, 255))
    return image.astype(np.float32)


def _scale_bar(rng: Generator, shape: Shape) -> Array:
    """A bar with its length, a panel's letter, or an instrument's banner."""
    layer, side = np.zeros(shape, np.uint8), min(shape)
    y = int(shape[0] * rng.uniform(0.88, 0.97))
    x = int(shape[1] * rng.choice([rng.uniform(0.02, 0.1), rng.uniform(0.6, 0.75)]))
    length, width = int(side * rng.uniform(0.1, 0.3)), 1 + int(side * rng.uniform(0.005, 0.03))
    layer[y : y + width, x : x + length] = 255
    size, pen = side * rng.uniform(0.001, 0.003), int(rng.integers(1, 2 + side // 150))
    if rng.random() < 0.7:
        text = f"{rng.choice([1, 2, 5, 20, 100, 500])} {rng.choice(['nm', 'um', 'mm'])}"
        cv2.putText(layer, text, (x, y - 4), int(rng.integers(5)), size, 255, pen)
    if rng.random() < 0.4:
        letter = f"({rng.choice(list('abcdefABCD'))})"
        cv2.putText(layer, letter, (4, int(40 * size)), int(rng.integers(5)), 1.4 * size, 255, pen)
    if rng.random() < 0.15:
        top = y - int(30 * size)
        layer[top:] = 255 - layer[top:]
    return layer > 127

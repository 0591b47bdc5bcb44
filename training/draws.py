"""Random numbers, textures and regions, from which both simulators build their images."""

import cv2
import numpy as np
from numpy.random import Generator

from mrf.checks import Array

Shape = tuple[int, int]


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(max(low, high)))))


def sign(rng: Generator, positive: float = 0.5) -> int:
    return 1 if rng.random() < positive else -1


def white(rng: Generator, shape: Shape) -> Array:
    return rng.standard_normal(shape, np.float32)


def resized(image: Array, shape: Shape) -> Array:
    how = cv2.INTER_AREA if shape[0] < image.shape[0] else cv2.INTER_LINEAR
    return cv2.resize(image, shape[::-1], interpolation=how)


def blurred(image: Array, width: float) -> Array:
    """A Gaussian blur of this standard deviation. A wide one is done on a reduced copy."""
    image = image.astype(np.float32, copy=False)
    if width < 0.25:
        return image
    if width < 5:
        return cv2.GaussianBlur(image, (0, 0), width)
    small = tuple(max(round(2.5 * side / width), 1) for side in image.shape)
    return resized(cv2.GaussianBlur(resized(image, small), (0, 0), 2.5), image.shape)


def smooth_noise(rng: Generator, shape: Shape, length: float) -> Array:
    """A Gaussian random field of about unit variance, with features about ``length`` across."""
    if length < 2:
        noise = blurred(white(rng, shape), length / 2.5)
        return noise / (noise.std() + 1e-6)
    knots = blurred(white(rng, tuple(int(2 * side / length) + 6 for side in shape)), 0.8) * 2.8
    shift = rng.uniform(2, 3, 2)
    mapping = np.array([[2 / length, 0, shift[0]], [0, 2 / length, shift[1]]])
    # Cubic interpolation is slow, so it is used only up to a quarter of the size.
    reduction = 4 if length > 16 else 1
    mapping[:, :2] *= reduction
    size = (-(-shape[1] // reduction), -(-shape[0] // reduction))
    how = cv2.INTER_CUBIC if length > 16 else cv2.INTER_LINEAR
    return resized(cv2.warpAffine(knots, mapping, size, flags=how | cv2.WARP_INVERSE_MAP), shape)


def fractal_noise(rng: Generator, shape: Shape, length: float, roughness: float) -> Array:
    """A sum of fields, each a third as long as the last and ``roughness`` times as strong."""
    strengths = [roughness**octave for octave in range(4) if octave == 0 or length > 3**octave]
    total = sum(each * smooth_noise(rng, shape, length / 3**k) for k, each in enumerate(strengths))
    return total / np.float32(np.linalg.norm(strengths))


def coordinates(shape: Shape) -> tuple[Array, Array]:
    rows, columns = (np.arange(side, dtype=np.float32) for side in shape)
    return rows[:, None], columns[None, :]


def warped(rng: Generator, image: Array, length: float, amount: float) -> Array:
    """The image with each pixel moved by a smooth random displacement."""
    rows, columns = (
        each + amount * smooth_noise(rng, image.shape, length) for each in coordinates(image.shape)
    )
    return cv2.remap(image, columns, rows, cv2.INTER_NEAREST, borderMode=cv2.BORDER_REFLECT)


def depth(region: Array) -> Array:
    """Each pixel's distance from the outside of a region."""
    distance = cv2.distanceTransform(region.astype(np.uint8), cv2.DIST_L2, 5)
    return np.minimum(distance, max(region.shape))


def ramp(rng: Generator, shape: Shape) -> Array:
    """The signed distance from a random line through the middle part of the image."""
    rows, columns = coordinates(shape)
    angle, (y, x) = rng.uniform(0, 2 * np.pi), rng.uniform(0.15, 0.85, 2) * shape
    if rng.random() < 0.3:
        angle = np.pi / 2 * rng.integers(4)
    return ((rows - y) * np.cos(angle) + (columns - x) * np.sin(angle)).astype(np.float32)


def bump(rng: Generator, shape: Shape, width: float) -> Array:
    """A Gaussian of height 1 at a random place."""
    rows, columns = (
        np.exp(-0.5 * np.minimum(((each - rng.random() * side) / width) ** 2, 40))
        for each, side in zip(coordinates(shape), shape, strict=True)
    )
    return rows * columns


def spots(rng: Generator, shape: Shape, count: float, radius: float) -> Array:
    """About ``count`` blurred points, the highest of which are about 1."""
    points = np.zeros(shape, np.float32)
    places = rng.integers(points.size, size=rng.poisson(min(count, points.size / 4)))
    points.flat[places] = rng.uniform(0.3, 1, len(places))
    return blurred(points, radius) * max(2 * np.pi * radius**2, 1)


def compressed(rng: Generator, image: Array) -> Array:
    """An image on the scale 0 to 1, after a JPEG round trip."""
    quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(30, 95))]
    _, data = cv2.imencode(".jpg", np.rint(255 * image.clip(0, 1)).astype(np.uint8), quality)
    return cv2.imdecode(data, cv2.IMREAD_GRAYSCALE).astype(np.float32) / 255


def frame(rng: Generator, shape: Shape) -> Array:
    """What lies beyond a round field of view, a turned rectangle or a straight margin."""
    rows, columns = coordinates(shape)
    y, x = rows / shape[0] - 0.5, columns / shape[1] - 0.5
    kind, reach = rng.integers(3), rng.uniform(0.4, 0.55)
    if kind == 0:
        return np.hypot(y, x) > reach
    angle = rng.uniform(-0.8, 0.8) if kind == 1 else 0.0
    y, x = y + rng.uniform(-0.07, 0.07), x + rng.uniform(-0.07, 0.07)
    cosine, sine = float(np.cos(angle)), float(np.sin(angle))
    return np.maximum(abs(cosine * y + sine * x), abs(cosine * x - sine * y)) > reach


def missing_pixels(rng: Generator, shape: Shape) -> Array:
    """A mask's outside: a frame, irregular holes, or scattered pixels."""
    kind = rng.random()
    if kind < 0.5:
        return frame(rng, shape)
    if kind < 0.85:
        return smooth_noise(rng, shape, log_uniform(rng, 8, max(shape))) > rng.uniform(0, 1.5)
    return rng.random(shape) < log_uniform(rng, 0.005, 0.4)


def random_crop(
    rng: Generator,
    planes: list[Array],
    shape: Shape,
    zoom: float,
    turned_share: float,
    upright_share: float = 0,
) -> list[Array]:
    """The same turned, enlarged and mirrored window of several float images of one shape."""
    height, width = planes[0].shape
    angle = (
        rng.uniform(0, 2 * np.pi) if rng.random() < turned_share else np.pi / 2 * rng.integers(4)
    )
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    turn = (np.eye(2) if rng.random() < upright_share else turn * [sign(rng), 1]) / zoom
    slack = np.maximum(np.array([width, height]) - np.array(shape[::-1]) / zoom, 0)
    # A window often lies against the border, where margins are.
    centre = np.array([width, height]) / 2 + rng.uniform(-0.6, 0.6, 2).clip(-0.5, 0.5) * slack
    mapping = np.column_stack([turn, np.rint(centre - turn @ np.array(shape[::-1]) / 2)])
    # Sampling twice as finely and averaging keeps a reduced image free of aliasing.
    fine = 2 if zoom < 0.7 else 1
    mapping[:, :2] /= fine
    size, flags = (fine * shape[1], fine * shape[0]), cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return [
        resized(cv2.warpAffine(each, mapping, size, None, flags, cv2.BORDER_REFLECT), shape)
        for each in planes
    ]

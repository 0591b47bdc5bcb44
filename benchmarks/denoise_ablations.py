"""What each special case of `mrf.denoise` earns: its score with the case on, and with it off.

A case for one kind of input is scored on that kind, drawn on pictures that it was not written for:
random blobs, MPEG-7 shapes, photographs that come with scikit-image, and held-out small crops and
images of the `jpeg` and GrabCut sets. Two levels are scored by their wrong pixels, the choice of
kind by how often it is right, and photographs by their mean PSNR.
"""

import math
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
from scipy import ndimage
from skimage import color, draw
from skimage import data as bundled

import mrf
from benchmarks import photo_crops
from benchmarks.denoise_cases import cases, read_two_level
from benchmarks.harness import Row
from benchmarks.photo_crops import as_bytes, as_jpeg, demosaiced, enlarged
from benchmarks.photos_accuracy import psnr, with_noise
from mrf.checks import Array

Pairs = list[tuple[Array, Any]]
"""Noisy images, each with its truth."""


def run(noisy: Array, **options: Any) -> mrf.Denoised:
    return mrf.denoise(noisy, channel_axis=-1 if noisy.ndim == 3 else None, **options)


def wrong(pairs: Pairs, **options: Any) -> str:
    """The truth has the levels 0 and 255."""
    errors = (abs(run(y, **options).image - 1.0 * x) > 64 for y, x in pairs)
    return f"{sum(map(np.count_nonzero, errors))} pixels"


def mean_errors(pairs: Pairs, **options: Any) -> str:
    errors = [np.count_nonzero((run(y, **options).image > 0) != x) for y, x in pairs]
    return f"{np.exp(np.log(np.add(errors, 0.5)).mean()):.0f} pixels"


def calibration(pairs: Pairs) -> str:
    results = [(run(y), x > 0) for y, x in pairs]
    found = sum(np.count_nonzero(result.labels != x) for result, x in results)
    expected = sum(np.minimum(each.marginals, 1 - each.marginals).sum() for each, _ in results)
    return f"{found} pixels, {found / expected:.2f} times the expected"


def right_kind(pairs: Pairs) -> str:
    return f"{sum(run(noisy).kind == kind for noisy, kind in pairs)} of {len(pairs)}"


def decibels(pairs: Pairs) -> str:
    return f"{np.mean([psnr(run(y, kind='photo').image, x) for y, x in pairs]):.2f} dB"


def returning(value: Any) -> Callable[..., Any]:
    return lambda *_, **__: value


def ablation(case: str, target: str, off: Any, score: Callable[[], str]) -> Row:
    with mock.patch(f"mrf.{target}", off):
        without = score()
    return Row(case, score(), f"without it {without}")


def blobs(side: int, size: int, count: int = 3) -> list[Array]:
    return [np.uint8(255) * bundled.binary_blobs(side, size / side, rng=n) for n in range(count)]


def lines(count: int, seed: int) -> Array:
    page = np.full((160, 160), 255, np.uint8)
    for ends in np.random.default_rng(seed).integers(160, size=(count, 4)):
        page[draw.line(*ends)] = 0
    return page


def grid(period: int) -> Array:
    return 255.0 * (np.indices((200, 200)) % period > 0).all(axis=0)


def noisy(cleans: list[Array], noise: mrf.Flip | mrf.Gaussian) -> Pairs:
    return [(mrf.corrupt(clean, noise, rng=n), clean) for n, clean in enumerate(cleans)]


def with_value(image: Array, where: Any, value: float) -> Array:
    changed = image.astype(float)
    changed[where] = value
    return changed


def two_level_rows() -> Iterator[Row]:
    shapes = blobs(128, 30)
    flipped = noisy(shapes, mrf.Flip(0.1))
    hot = [(with_value(y, (9, 9), 4000), x) for y, x in flipped]
    saved = [(as_jpeg(y, 85), x) for y, x in flipped]
    rare = noisy([lines(8, seed) for seed in range(3)], mrf.Flip(0.01))
    salted = noisy([1.0 * shape for shape in shapes], mrf.Gaussian(60, 0.2))
    thin = noisy([grid(n)[:120, :120] for n in (4, 5, 6, 8, 12, 14)], mrf.Gaussian(64))
    printed = noisy([mrf.read_image(mrf.sample("text")) * np.uint8(255)], mrf.Flip(0.005))
    printed += noisy([lines(40, seed) for seed in range(2)], mrf.Flip(0.005))
    framed = [tuple(np.pad(a, 20) for a in pair) for pair in noisy(shapes, mrf.Flip(0.05))]
    ring = np.pad(np.full((1000, 1000), 255.0), 50)
    holed = [
        (with_value(y, np.s_[80:-80, 80:-80], np.nan), x) for y, x in noisy([ring], mrf.Flip(0.05))
    ]
    fitting = "fields.two_level.learning"
    for case, target, off, pairs, options in (
        ("hot pixels", f"{fitting}.hot_pixels", lambda _, seen: ~seen & seen, hot, {}),
        ("flips in a JPEG", f"{fitting}._are_compressed_flips", returning(False), saved, {}),
        ("lone flips are missing", "learning.flip_term._RARE", 0, rare, {"method": "gibbs"}),
        ("impulses inside the range", "learning.gaussian_term._spikes", returning(()), salted, {}),
        (
            "levels of thin lines",
            "learning.gaussian_term._MIXED",
            math.inf,
            thin,
            {"kind": "binary"},
        ),
        (
            "flat areas cap flip rates",
            "learning.flip_term._FlatRate.ceiling",
            0.49,
            printed,
            {"method": "gibbs"},
        ),
        ("constant margins", "jobs.denoise.steps.within_margins", returning(None), framed, {}),
        ("a thumbnail for holes", "jobs.denoise.steps.CoarseField.of", returning(None), holed, {}),
    ):
        yield ablation(case, target, off, lambda p=pairs, o=options: wrong(p, **o))
    small = noisy(blobs(48, 30, 24), mrf.Flip(0.1))
    case = "no patterns from little outline"
    yield ablation(case, "learning.patterns._LEAST_OUTLINE", 0, lambda: calibration(small))


def limit_rows(data: Path) -> Iterator[Row]:
    shapes = [np.uint8(255) * read_two_level(p) for p in sorted(data.glob("binary/mpeg7_*"))]
    usual = noisy(shapes, mrf.Flip(0.1))
    heavy = noisy(shapes[1::3], mrf.Flip(0.3))
    for case, target, pairs in (
        ("a limit on the cost of outlines, 10% flips", "stencil._MOST_TENSION", usual),
        ("short Newton steps, 30% flips", "newton._LONGEST_STEP", heavy),
    ):
        yield ablation(case, f"learning.{target}", 1e3, lambda p=pairs: wrong(p))
    mixed = [(case.noisy, case.truth) for case in list(cases(data))[::3]]
    exact = mean_errors(mixed, prior="patterns", method="gibbs")
    case = "the adaptive scan, on shapes and text: geometric mean"
    yield Row(case, mean_errors(mixed, prior="patterns"), f"the Gibbs scan {exact}")
    no_bounds = returning(np.full(1022, -np.inf))
    target = "learning.patterns.least_speck_costs"
    yield ablation("bounds on the cost of specks", target, no_bounds, lambda: wrong(usual))
    wide = noisy(blobs(1000, 300), mrf.Flip(0.2))
    yield ablation("the same, on wide flat areas", target, no_bounds, lambda: wrong(wide))


def kind_rows(greys: list[Array]) -> Iterator[Row]:
    marks = np.s_[9, 9:60], np.s_[9:15, 9:15]
    marked = [with_value(shape, mark, 128) for shape in blobs(160, 40) for mark in marks]
    soft = [ndimage.gaussian_filter(1.0 * shape, 3) for shape in blobs(96, 30)]
    faint = [with_noise(clean, 110) for clean in soft + [grey[::2, ::2] for grey in greys]]
    counts = [np.random.default_rng(0).poisson(0.2 * g[::2, ::2] / g.mean()) for g in greys]
    never = returning(-math.inf)
    for case, target, off, images in (
        (
            "small regions",
            "fields.two_level.regions.Residual.log_odds",
            never,
            [with_noise(m, 20) for m in marked],
        ),
        ("the whole image", "fields.two_level.learning.held_out_log_odds", never, faint),
        (
            "no negative level",
            "learning.gaussian_term.GaussianTerm.as_reported",
            lambda t: t,
            counts,
        ),
    ):
        pairs = [(image, "photo") for image in images]
        yield ablation(f"kind: {case}", target, off, lambda p=pairs: right_kind(p))


def photograph_rows(greys: list[Array], data: Path | None) -> Iterator[Row]:
    saved = [(as_jpeg(with_noise(x, 20)), x) for x in greys]
    grains = [f()[:200, :200] * 1.0 for f in (bundled.grass, bundled.gravel, bundled.brick)]
    zooms = [(as_bytes(enlarged(with_noise(x, 5))), enlarged(x)) for x in grains]
    crowded = [(with_noise(x, 10), x) for x in (lines(150, 0), grid(7), grid(9))]
    clean = [
        (x, x)
        for x in (bundled.coins(), bundled.text(), bundled.page(), bundled.cell()[:300, :300])
    ]
    photons = [(200.0 * np.random.default_rng(0).poisson(x / 200), x) for x in greys]
    fitting = "photo.noise.correlation_fitting"
    table = [
        ("a plateau in the spectrum", f"{fitting}._plateau", returning(0.0), saved),
        ("strong, uneven power is texture", "photo.noise.texture._MOST_PROCESSED", math.inf, zooms),
        ("a ceiling under texture", f"{fitting}._MOSTLY_TEXTURE", math.inf, clean),
        ("noise between lines", "photo.noise.model.level_between_lines", returning(0.0), crowded),
        ("bins", "photo.channel_set._LEAST_BINNED", math.inf, photons),
        (
            "the local mean is kept",
            "photo.noise.sensor.ndimage.uniform_filter",
            returning(0.0),
            photons,
        ),
    ]
    if data:
        paths = [p for p in sorted((data / "noise/jpeg").iterdir()) if "_truth" not in p.stem]
        real = [
            tuple(
                mrf.read_image(p)[:320, :320] for p in (path, path.with_stem(f"{path.stem}_truth"))
            )
            for path in paths[1::4]
        ]
        crops = [(c.noisy, c.clean) for c in photo_crops.cases(data, half=1) if c.noise == "camera"]
        paths_of_cutouts = [p for p in sorted(data.glob("cutouts/*.png")) if "_" not in p.stem]
        textured = [(with_noise(x, 25), x) for x in map(mrf.read_image, paths_of_cutouts[3:10:3])]
        corners = [mrf.read_image(path)[-256:, -256:] for path in paths_of_cutouts[::6]]
        mosaics = [(as_bytes(demosaiced(with_noise(x, 15))), demosaiced(1.0 * x)) for x in corners]
        table += [
            ("a colour bounds the noise", "photo.noise.texture._UNSMOOTHED", 0, mosaics),
            ("a power law is texture", f"{fitting}._POWER_LAW", math.inf, textured),
            ("patches that hold an edge", f"{fitting}._STRAY", math.inf, crops),
            ("a flatter spectrum", "photo.noise.correlation._FLATTEN", 0, real),
            ("more noise under a steep one", "photo.noise.correlation._MOST_RISE", 1, real),
        ]
    for case, target, off, pairs in table:
        yield ablation(case, target, off, lambda p=pairs: decibels(p))


def rows(data: Path | None) -> Iterator[Row]:
    pictures = bundled.chelsea(), bundled.rocket(), bundled.immunohistochemistry()
    colours = [picture[90:290, 120:320] for picture in pictures]
    greys = [255 * color.rgb2gray(picture) for picture in colours]
    if data:
        yield from limit_rows(data)
    yield from two_level_rows()
    yield from kind_rows(greys)
    yield from photograph_rows(greys, data)

"""What each special case of `segment`, `binarize` and `train` earns: scores with it switched off.

Each group's first row has everything on, and names the scores. To save time these are subsets, with
a quick method, so they differ from the other topics' scores. Crops with no object score the share
that come back as one class. The drawings are MPEG-7 shapes, reduced with anti-aliasing. The
cut-outs' constants were chosen on the photographs, but not on their grey copies or on the blood
cells. A small object is a photograph in a corner of a ground nine times as large. Taught classes
are scored on the images that their constants were not chosen on, and "dots" keeps 10 marked pixels
a class. The drawn sets are of the kinds that their rules were written for.
"""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
from PIL import Image

import mrf
from benchmarks import taught_accuracy
from benchmarks.binarize import our_ink
from benchmarks.binarize_accuracy import collections
from benchmarks.cut_out_accuracy import hints, iou, pairs
from benchmarks.harness import Row
from benchmarks.segment_accuracy import TWO_CLASSES, Case, dice, in_folder, shaded_cells, t1_brain
from mrf.fields.cut_out import colours, strokes
from mrf.fields.cut_out import field as cut_out
from mrf.fields.gaussian import bias, classes, start
from mrf.fields.gaussian import field as gaussian
from mrf.fields.taught import discriminant, exposure, learning
from mrf.fields.trained import field as trained
from mrf.imaging import colour
from mrf.jobs.binarize import job as binarize_job
from mrf.jobs.scores import f_measure
from mrf.jobs.segment import job as segment_job
from mrf.learning.clusters import one_hot

Scores = dict[str, Callable[[], float]]
Switches = dict[str, AbstractContextManager]
replaced = patch.object


def group(name: str, scores: Scores, switches: Switches) -> Iterator[Row]:
    first = f"**{name}**: {', '.join(scores)}"
    for case, switch in {first: nullcontext(), **switches}.items():
        with switch:
            yield Row(case, ", ".join(f"{score():.3f}" for score in scores.values()))


def mean(function: Callable[..., float], cases: list) -> Callable[[], float]:
    return lambda: float(np.mean([function(case) for case in cases]))


def crops(image: np.ndarray, truth: np.ndarray, side: int) -> list[tuple[np.ndarray, np.ndarray]]:
    corners = side * np.argwhere(np.ones(np.floor_divide(truth.shape, side)))
    windows = [np.s_[top : top + side, left : left + side] for top, left in corners]
    return [(image[window].copy(), truth[window]) for window in windows]


def dice_of(case: Case, scored: slice = np.s_[:], **options: object) -> float:
    return dice(scored)(case.overlaps(case.segment(**options).labels))


def scene_rows(data: Path) -> Iterator[Row]:
    sets = {name: in_folder(data / "segmentation" / name, 2) for name in TWO_CLASSES}
    small = [
        Case(*crop, 2) for own in sets.values() for case in own for crop in crops(*case[:2], 96)
    ]
    drawings = []
    for path in sorted((data / "binary").glob("mpeg7*"))[::3]:
        with Image.open(path) as file:
            grey = np.array(file.convert("L").reduce(2))
        drawings.append(Case(grey, (grey > 127).astype(int), 2))
    of_objects = partial(dice_of, scored=np.s_[1:], method="icm")
    scores = {
        "empty crops": mean(
            lambda case: case.segment(method="icm").summary()["classes_found"] == 1,
            [case for case in small if not case.truth.any()][::8],
        ),
        "other crops": mean(of_objects, [c for c in small if 0.02 < c.truth.mean() < 0.5][::16]),
        "plants": mean(of_objects, sets["plants"][:4]),
        "drawings": mean(of_objects, drawings),
    }
    switches = {
        "no cap on the field by the presence output": patch.dict(
            trained._EXCESS_LOG_ODDS, scenes=-99
        ),
        "no offset to that output": patch.dict(trained._EXCESS_LOG_ODDS, scenes=0),
        "one start for the colour direction": replaced(colour, "_MOST_STARTS", 1),
        "the network for two flat levels too": replaced(
            segment_job, "_is_two_flat_levels", lambda image: False
        ),
    }
    yield from group("the trained field", scores, switches)


def page_rows(data: Path) -> Iterator[Row]:
    pages = [pair for own in collections(data / "documents").values() for pair in own]
    small = [crop for page in pages for crop in crops(*page, 200)]
    written = [crop for crop in small if np.mean(crop[1] < 128) > 0.003]

    def overlap(crop: tuple[np.ndarray, np.ndarray]) -> float:
        return f_measure(our_ink(crop[0], method="icm"), crop[1] < 128) / 100

    scores = {
        "blank crops": mean(overlap, [crop for crop in small if crop[1].min() >= 128][::3]),
        "written crops": mean(overlap, written[::25]),
        "crops over a quarter ink": mean(
            overlap, [c for c in written if np.mean(c[1] < 128) > 0.25]
        ),
    }
    switches = {
        "no offset to the presence output": patch.dict(trained._EXCESS_LOG_ODDS, pages=0),
        "black at the least value, not at 0": replaced(
            binarize_job, "black_level", lambda image, sample: float(sample.points.min())
        ),
        "no prior for dark writing": replaced(trained, "_PRIOR_LOG_ODDS_OF_DARK_WRITING", 0),
    }
    yield from group("pages", scores, switches)


def lit_spots() -> Iterator[Case]:
    """Small discs of three classes on a ground, under light that multiplies them."""
    rng = np.random.default_rng(0)
    down, across = np.indices((160, 160))
    for radius in (5, 7, 9, 12):
        is_spot = np.hypot(down % 32 - 16, across % 32 - 16) < radius
        truth = is_spot * (1 + (down // 32 + across // 32) % 3)
        light = 0.7 + 0.6 * across / 160
        yield Case((truth + 1) * light + rng.normal(0, 0.25, truth.shape), truth, 4)


def rare_classes() -> Iterator[Case]:
    """A large disc, with a small one of a third class in its middle."""
    rng = np.random.default_rng(0)
    distance = np.hypot(*(np.indices((160, 160)) - 80))
    for radius, noise in ((4, 0.25), (5, 0.3), (6, 0.35), (7, 0.4)):
        truth = (distance < 55).astype(int) + (distance < radius)
        yield Case(truth + rng.normal(0, noise, truth.shape), truth, 3)


def gaussian_rows(data: Path) -> Iterator[Row]:
    two = [
        Case(case.image[:256, :256], case.truth[:256, :256], 2)
        for name in ("hela", "particles", "superalloy", "nih3t3", "clouds")
        for case in in_folder(data / "segmentation" / name, 2)[:2]
    ]
    sets = {
        "blood cells": in_folder(data / "segmentation/blood_cells", 3)[:6],
        "T1 brain": [t1_brain(data)],
        "two-class sets": two,
        "drawn cells": [case for case in shaded_cells(8) if case.count == 2],
        "drawn spots": list(lit_spots()),
        "a drawn rare class": list(rare_classes()),
    }
    score = partial(dice_of, likelihood="gaussian", sweeps=5)
    switches = {
        "no shrinkage of the covariance": replaced(classes, "_SHRINKAGE", 0),
        "fixed degrees of freedom": replaced(classes.Classes, "_fitting_freedom", 10),
        "no allowance for correlated noise": replaced(gaussian, "_correlation", lambda *_: 0.0),
        "plain smoothing, not Kuwahara's": replaced(start, "_KUWAHARA_SHIFT", 0),
        "no centres for rare values": replaced(start, "_with_far_centres", lambda _, own, n: own),
        "no bias field from gradients": replaced(
            bias.BiasField, "fitted_to_gradients", lambda flat, sample: flat
        ),
        "no more smoothing under shading": replaced(start, "_SMOOTHING_UNDER_SHADING", 1),
        "no weak bias field during EM": replaced(gaussian, "_BIAS_TEST_STEP", -1),
        "no gain in the bias field": replaced(bias, "_MOST_GAIN", 0),
    }
    scores = {name: mean(score, cases) for name, cases in sets.items()}
    yield from group("Gaussian classes", scores, switches)


def cut_out_rows(data: Path) -> Iterator[Row]:
    photographs = pairs(data / "cutouts", "_scribbles", "_scribbles2")
    cut = partial(mrf.segment, channel_axis=-1, method="graph_cut")

    def overlap(kind: str, case: list[np.ndarray]) -> float:
        return iou(cut(case[0], **hints(kind, *case[1:])[0]).labels == 1, case[1])

    def of_cell(case: list[np.ndarray]) -> float:
        image, truth, marks = case
        labels = cut(image, scribbles=marks).labels - 1
        return dice(np.s_[:])(Case(image, truth.astype(int), 3).overlaps(labels))

    def in_a_corner(image: np.ndarray, *planes: np.ndarray) -> list[np.ndarray]:
        height, width = planes[0].shape
        ground = np.array(Image.fromarray(image[:, :30]).resize((3 * width, 3 * height)))
        ground[:height, :width] = image
        return [ground, *(np.pad(each, [(0, 2 * height), (0, 2 * width)]) for each in planes)]

    def errors() -> float:
        wrong = expected = 0.0
        for image, truth, marks, _ in photographs[::2]:
            result = mrf.segment(image, scribbles=marks, channel_axis=-1)
            wrong += np.mean(((result.labels == 1) != (truth == 255))[truth != 128])
            expected += np.mean(result.marginals.min(axis=-1)[truth != 128])
        return wrong / expected

    from_strokes = partial(overlap, "sparse strokes")
    grey = [[image.mean(axis=-1, keepdims=True), *rest] for image, *rest in photographs[::2]]
    scores = {
        "strokes": mean(from_strokes, photographs),
        "box": mean(partial(overlap, "box"), photographs[::2]),
        "grey": mean(from_strokes, grey),
        "blood cells": mean(of_cell, pairs(data / "segmentation/blood_cells", "_strokes")[:6]),
    }
    switches = {
        "shading counts as much as hue": replaced(colours, "_SHADING_POWER", 0),
        "no texture for grey": replaced(strokes, "with_texture", lambda crop, contrasts: crop),
        "no shared broad component": replaced(colours, "_BROAD_SHARE", 1e-30),
        "unbounded colour scores": replaced(colours, "_MOST_LOG_RATIO", 1e3),
        "no nearness to the strokes": replaced(strokes, "_NEARNESS_WEIGHT", 0),
        "the marks' own colours forgotten": replaced(strokes, "_MARKS_WEIGHT", 0),
        "loose pieces kept": replaced(
            strokes.StrokeTerms, "_connected", lambda terms, own: one_hot(own, len(terms.seeds))
        ),
        "all of a box as first example": replaced(
            strokes, "_least_like_outside", lambda crop, outside, inside: inside
        ),
    }
    yield from group("cut-outs", scores, switches)
    small = [in_a_corner(*case) for case in photographs[::4]]
    scores = {"a small object": mean(from_strokes, small), "errors over expected": errors}
    switches = {
        "no second fit round a small object": replaced(cut_out, "_CLOSER_FROM", np.inf),
        "no cost for the distance from a region": replaced(cut_out, "_DISTANCE_COST", 0.0),
    }
    yield from group("cut-outs", scores, switches)


def taught_rows(data: Path) -> Iterator[Row]:
    sets = list(map(taught_accuracy.first_three, sorted((data / "segmentation").iterdir())))
    cases = [case for own in sets for case in own]
    neighbours = [(own[k], own[k - 1]) for own in sets for k in range(3)]

    def score(pair: tuple[taught_accuracy.Case, ...]) -> float:
        return pair[-1].dice(pair[0].trained().segment(pair[-1].image, method="icm").labels)

    def dotted(case: taught_accuracy.Case) -> taught_accuracy.Case:
        dots, rng = np.zeros_like(case.strokes), np.random.default_rng(0)
        for value in np.unique(case.strokes)[1:]:
            dots.flat[rng.choice(np.flatnonzero(case.strokes == value), 10)] = value
        return case._replace(strokes=dots)

    def unchanged(histogram: exposure.Histogram, survey: exposure.Survey) -> exposure.Match:
        same = histogram._same_settings(survey.to_own_units)
        return exposure.Match(0, histogram.to_model.after(same))

    scores = {
        "own image": mean(score, [(case,) for case in cases]),
        "another": mean(score, neighbours),
        "dots": mean(score, [(dotted(own[0]),) for own in sets]),
    }
    switches = {
        "no EM": replaced(discriminant, "_ROUNDS", 0),
        "no image covariance in the first fit": replaced(discriminant, "_FIRST_IMAGE_WEIGHT", 0),
        "no larger ridge for few pixels": replaced(discriminant, "_FEW_PIXELS", 0),
        "one prior for all features": replaced(learning, "_prior_deviation", lambda key: 1.0),
        "no covariance for gain and offset": replaced(learning, "_NUISANCE_WEIGHT", 0),
        "no matching of the exposure": replaced(exposure.Histogram, "matched", unchanged),
        "no limit on its gain from the noise": replaced(exposure, "_GAIN_SLACK", 1e6),
    }
    yield from group("taught classes", scores, switches)


def rows(data: Path | None) -> Iterator[Row]:
    if data is not None:
        for part in (scene_rows, page_rows, gaussian_rows, cut_out_rows, taught_rows):
            yield from part(data)

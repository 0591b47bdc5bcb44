"""Segmentation of real images, with no hints and default settings.

The score is Dice: of class 1 for two classes, and the mean over the classes for more, with labels
paired to the truth by overlap. For IBSR it is the mean of grey and white matter, and for the T1
brain the share of voxels that are right. Otsu's threshold follows a blur of 1.5 pixels, except on
the brains. "Errors" is the number of wrong pixels over the number that the marginals expect. A trim
takes 8 pixels off the top and the left. The scores by method are on the first image of each set.

No image here was trained on, though other images of particles, superalloy and nuclei were. The
simulator was revised once after a look at these sets, and the constants of the Gaussian classes
were chosen with the last four in view, so no score is wholly blind. The drawn volumes are 48×96×96,
with spheres of unequal brightness under shading. The drawn cells have 2 to 5 classes one apart,
under noise of 0.75 and a bowl of light 3 high; they are not those that the design was tried on.
"""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import nibabel
import numpy as np
from scipy import ndimage
from scipy.optimize import linear_sum_assignment
from skimage.filters import threshold_multiotsu

import mrf
from benchmarks.cut_out_accuracy import VARIANTS, by_method, pairs
from benchmarks.harness import Row
from mrf.arrays import bounding_box

TWO_CLASSES = ("clouds", "hela", "membranes", "nih3t3", "particles", "plants", "superalloy")


class Case(NamedTuple):
    image: np.ndarray
    truth: np.ndarray
    """-1 outside the mask."""
    count: int

    def segment(self, **options: object) -> mrf.Segmentation:
        axis = -1 if self.image.ndim > self.truth.ndim else None
        mask = self.truth >= 0 if self.truth.min() < 0 else None
        return mrf.segment(self.image, self.count, channel_axis=axis, mask=mask, **options)

    def otsu(self) -> np.ndarray:
        grey = self.image.reshape(*self.truth.shape, -1).mean(axis=-1)
        grey = ndimage.gaussian_filter(grey, 1.5 * (grey.ndim == 2))
        bins = 256 if self.count < 4 else 64
        return np.digitize(grey, threshold_multiotsu(grey[self.truth >= 0], self.count, bins))

    def overlaps(self, labels: np.ndarray) -> np.ndarray:
        """True classes by labels, with each class's own label on the diagonal."""
        inside = self.truth >= 0
        true, found = self.truth[inside], labels[inside]
        found = np.where(found < 0, np.bincount(found.clip(0)).argmax(), found)  # padding
        table = np.bincount(true * self.count + found, minlength=self.count**2)
        table = table.reshape(self.count, -1)
        return table[:, linear_sum_assignment(table, maximize=True)[1]]


Score = Callable[[np.ndarray], float]


def dice(classes: slice) -> Score:
    return lambda table: np.mean((2 * np.diag(table) / (table.sum(0) + table.sum(1)))[classes])


def accuracy(table: np.ndarray) -> float:
    return np.trace(table) / table.sum()


def in_folder(folder: Path, count: int) -> list[Case]:
    return [Case(image, truth.astype(int), count) for image, truth in pairs(folder)]


def brain(volume: np.ndarray, tissues: np.ndarray) -> Case:
    window = bounding_box(tissues > 0)
    return Case(volume[window], tissues[window].astype(int) - 1, 3)


def measure(name: str, cases: list[Case], score: Score, totals: list) -> Row:
    scores, wrong, expected = [], 0.0, 0.0
    for case in cases:
        result = case.segment()
        table = case.overlaps(result.labels)
        scores.append(score(table))
        wrong += table.sum() - np.trace(table)
        expected += result.summary()["expected_error"] * np.count_nonzero(result.labels >= 0)
    otsu = np.mean([score(case.overlaps(case.otsu())) for case in cases])
    totals.append([np.mean(scores), otsu, wrong / expected])
    return summary(name, *totals[-1])


def summary(name: str, ours: float, otsu: float, errors: float) -> Row:
    return Row(name, f"**{ours:.3f}**", f"Otsu {otsu:.3f}", f"errors {errors:.2f}")


def method_row(name: str, cases: list[Case], score: Score) -> Row:
    scores = [
        [score(case.overlaps(case.segment(**each).labels)) for each in VARIANTS.values()]
        for case in cases
    ]
    return Row(f"{name}, by method", by_method(scores))


def trimmed_change(case: Case) -> float:
    whole = case.segment().labels[8:, 8:]
    return np.mean(
        Case(case.image[8:, 8:], case.truth[8:, 8:], case.count).segment().labels != whole
    )


def volume_rows() -> Iterator[Row]:
    rng, shape = np.random.default_rng(0), (48, 96, 96)
    for noise in (0.15, 0.6):
        scores = []
        for radius in (4, 7, 12):
            seeds = np.zeros(shape)
            count = 12_000 // radius**3 + 3
            seeds.flat[rng.choice(seeds.size, count)] = rng.lognormal(0, 0.4, count)
            distance, nearest = ndimage.distance_transform_edt(seeds == 0, return_indices=True)
            truth = distance <= radius
            image = ndimage.gaussian_filter(truth * seeds[*nearest], 0.7) + np.linspace(0, 1, 96)
            case = Case(image + rng.normal(0, noise, shape), truth.astype(int), 2)
            found = (case.segment(likelihood=name).labels for name in ("trained", "gaussian"))
            scores.append([dice(np.s_[1:])(case.overlaps(labels)) for labels in found])
        trained, gaussian = np.mean(scores, axis=0)
        yield Row(
            f"drawn volumes, noise {noise}", f"{trained:.3f}", f"Gaussian classes {gaussian:.3f}"
        )


def shaded_cells(repeats: int) -> Iterator[Case]:
    rng = np.random.default_rng(1)
    down, across = np.mgrid[:1:160j, :1:160j]
    for count in (2, 3, 4, 5) * repeats:
        seeds = np.full(down.shape, -1)
        seeds.flat[rng.choice(seeds.size, 4 * count, replace=False)] = np.arange(4 * count) % count
        truth = seeds[*ndimage.distance_transform_edt(seeds < 0, None, False, True)]
        light = 3 * np.exp(-3 * ((down - rng.random()) ** 2 + (across - rng.random()) ** 2))
        yield Case(truth + light + rng.normal(0, 0.75, truth.shape), truth, count)


def shaded_row() -> Row:
    cases = list(shaded_cells(5))
    auto, gaussian = (
        sum(np.mean(case.segment(likelihood=name).labels != case.truth) > 0.1 for case in cases)
        for name in ("auto", "gaussian")
    )
    case = f"{len(cases)} drawn cells in heavy noise and shading: over 10% wrong"
    return Row(case, str(auto), f"Gaussian classes {gaussian}")


def t1_brain(data: Path) -> Case:
    return brain(*(mrf.read_image(data / f"brain/t1{end}.tif") for end in ("", "_truth")))


def rows(data: Path | None) -> Iterator[Row]:
    yield shaded_row()
    yield from volume_rows()
    if data is None:
        return
    sets = {name: in_folder(data / "segmentation" / name, 2) for name in TWO_CLASSES}
    sets["nuclei"] = in_folder(data / "nuclei", 2)
    totals: list = []
    for name, cases in sets.items():
        yield measure(name, cases, dice(np.s_[1:]), totals)
    means = np.mean(totals, axis=0)
    means[2] = np.median(np.array(totals)[:, 2])
    yield summary("the eight: mean, and median errors", *means)
    yield method_row("the eight", [cases[0] for cases in sets.values()], dice(np.s_[1:]))
    changes = np.array([trimmed_change(case) for cases in sets.values() for case in cases])
    yield Row("changed by over 5% by a trim", f"{np.sum(changes > 0.05)} of {len(changes)}")

    for name, count in (("blood_cells", 3), ("sandstone", 4)):
        cases = in_folder(data / "segmentation" / name, count)
        yield measure(f"{name}, {count} classes", cases, dice(np.s_[:]), totals)
    volumes = [
        [nibabel.load(data / f"brain/ibsr{number}{end}.nii.gz") for end in ("", "_truth")]
        for number in (11, 13)
    ]
    cases = [brain(*(np.squeeze(each.dataobj) for each in pair)) for pair in volumes]
    yield measure("IBSR, 3 classes", cases, dice(np.s_[1:]), totals)
    yield measure("T1 brain, 3 classes", [t1_brain(data)], accuracy, totals)
    yield method_row("T1 brain", [t1_brain(data)], accuracy)

"""Classes taught by strokes, with default settings, beside a random forest.

The forest is scikit-learn's, of 50 trees at most 10 deep on all cores, and its features are
scikit-image's `multiscale_basic_features` for σ from 1 to 8. Scores are on the first three images
of each set, whose strokes a script drew from the truth. The design and its constants were chosen on
the sets' other images. The score is Dice of class 1, or the mean over more classes. "Own" trains on
each image's strokes, and "next" applies the first image's model to the other two. "Errors" is the
number of wrong pixels over the number that the marginals expect. The logistic regression is
scikit-learn's, on our features of the marked pixels, with no EM.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import numpy as np
from skimage.feature import multiscale_basic_features
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression

import mrf
from benchmarks.harness import Row
from mrf.fields.taught import discriminant

_NOT_SCORED = 255


class Case(NamedTuple):
    image: np.ndarray
    strokes: np.ndarray
    truth: np.ndarray
    """From 0, where the strokes count from 1."""

    @property
    def channel_axis(self) -> int | None:
        return -1 if self.image.ndim > self.truth.ndim else None

    def trained(self, **options: object) -> mrf.Segmenter:
        return mrf.train(self.image, self.strokes, channel_axis=self.channel_axis, **options)

    def features(self) -> np.ndarray:
        return multiscale_basic_features(
            self.image, sigma_min=1, sigma_max=8, channel_axis=self.channel_axis
        )

    def forest(self, features: np.ndarray) -> RandomForestClassifier:
        forest = RandomForestClassifier(50, max_depth=10, n_jobs=-1, random_state=0)
        return forest.fit(features[self.strokes > 0], self.strokes[self.strokes > 0])

    def dice(self, labels: np.ndarray) -> float:
        scored, classes = self.truth != _NOT_SCORED, np.unique(self.truth)
        classes = classes[classes != _NOT_SCORED]
        pairs = [(labels[scored] == k + 1, self.truth[scored] == k) for k in classes]
        scores = [2 * np.sum(a & b) / (a.sum() + b.sum()) for a, b in pairs]
        return float(scores[1] if len(scores) == 2 else np.mean(scores))


def predicted(forest: RandomForestClassifier, features: np.ndarray) -> np.ndarray:
    return forest.predict(features.reshape(-1, features.shape[-1])).reshape(features.shape[:-1])


def first_three(folder: Path) -> list[Case]:
    cases = []
    for path in sorted(folder.glob("*_strokes.png"))[:3]:
        image, truth = (str(path).replace("_strokes", end) for end in ("", "_truth"))
        cases.append(Case(mrf.read_image(image), *map(mrf.read_strokes, (path, truth))))
    return cases


def measured(cases: list[Case]) -> dict[str, float]:
    segmenters = [case.trained() for case in cases]
    results = [each.segment(case.image) for each, case in zip(segmenters, cases, strict=True)]
    features = [case.features() for case in cases]
    forests = [case.forest(own) for case, own in zip(cases, features, strict=True)]
    rivals = list(map(predicted, forests, features))

    def mean_dice(labels: list[np.ndarray]) -> float:
        return float(np.mean(list(map(Case.dice, cases[-len(labels) :], labels))))

    wrong = expected = 0.0
    for case, result in zip(cases, results, strict=True):
        scored = (case.truth != _NOT_SCORED) & (result.labels > 0)
        wrong += np.sum(result.labels[scored] != case.truth[scored] + 1)
        expected += np.sum(1 - result.marginals[scored].max(axis=-1))
    with mock.patch.object(discriminant.Learner, "fit", logistic_fit):
        logistic = [case.trained().segment(case.image, coupling=0).labels for case in cases]
    return {
        "own": mean_dice([result.labels for result in results]),
        "next": mean_dice([segmenters[0].segment(case.image).labels for case in cases[1:]]),
        "forest own": mean_dice(rivals),
        "forest next": mean_dice([predicted(forests[0], each) for each in features[1:]]),
        "errors": wrong / expected,
        "logistic": mean_dice(logistic),
    }


def logistic_fit(
    learner: discriminant.Learner, marked: discriminant.Pixels, labels: np.ndarray
) -> discriminant.Discriminant:
    """In place of the Gaussian classes, under the same relative penalties."""
    deviations = np.diag(learner._ridge) ** -0.5
    model = LogisticRegression(C=0.1, class_weight="balanced", solver="newton-cholesky")
    model.fit(marked.design.T * deviations, labels)
    weights, biases = model.coef_ * deviations, model.intercept_
    if len(weights) == 1:
        weights, biases = np.vstack([0 * weights, weights]), np.append(0, biases)
    return discriminant.Discriminant(weights, biases, 0 * weights, np.ones(len(biases)))


def rows(data: Path | None) -> Iterator[Row]:
    if data is None:
        return

    def row(name: str, found: dict[str, float]) -> Row:
        return Row(
            name,
            f"own **{found['own']:.3f}**, next **{found['next']:.3f}**",
            f"forest {found['forest own']:.3f}, {found['forest next']:.3f}",
            f"errors {found['errors']:.2f}",
        )

    sets = []
    for folder in sorted((data / "segmentation").iterdir()):
        sets.append(measured(first_three(folder)))
        yield row(folder.name, sets[-1])
    means = {key: float(np.mean([each[key] for each in sets])) for key in sets[0]}
    means["errors"] = float(np.median([each["errors"] for each in sets]))
    yield row("mean, and median errors", means)
    yield Row("own, by logistic regression", f"{means['logistic']:.3f}")

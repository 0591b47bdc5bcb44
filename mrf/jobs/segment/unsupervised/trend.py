"""Uneven lighting across the whole image: a polynomial background and a polynomial gain."""

import itertools
from dataclasses import dataclass, replace

import numpy as np
from numpy.polynomial import legendre

from mrf.checks import Array
from mrf.grids import Factors
from mrf.jobs.segment.unsupervised.probe import Probe

_DEGREE = 4  # follows a vignette and a bias field, and not yet the objects
LIGHT_COST = 0.005  # nats a pixel; less than this a polynomial gains by following the objects
GAIN_RANGE = (0.4, 2.5)  # near a gain of 0 the classes would merge
# Ridge penalties for each site. They hold a polynomial flat where the classes leave it free.
_STIFFNESS = 1e-4
_ALIKE = 3  # sites count as one, since real residuals are not independent
_GAIN_DOUBT = 0.1  # times the scatter: the more of that, the less a gain is believed


@dataclass(frozen=True, eq=False)
class Basis:
    """Products of Legendre polynomials, centred on the sites of a probe."""

    axes: list[Array]
    """For each axis, each polynomial at each index."""
    powers: Array
    """The degree along each axis of each term."""
    centre: Array
    design: Array
    """Terms by sites."""

    @classmethod
    def on(cls, probe: Probe) -> "Basis":
        axes, degrees = [], []
        for size, place in zip(probe.scene.shape, probe.coordinates, strict=True):
            low, extent = place.min(), np.ptp(place)
            axes.append(
                legendre.legvander(
                    (2 * (np.arange(size) - low) / max(extent, 1) - 1).clip(-1, 1), _DEGREE
                )
            )
            degrees.append(range(1 + min(_DEGREE, extent // 8)))
        powers = np.array([each for each in itertools.product(*degrees) if sum(each) <= _DEGREE])[
            1:
        ]
        design = _terms(axes, powers, probe)
        centre = design.mean(axis=1, keepdims=True)
        return cls(axes, powers, centre, design - centre)

    def at(self, probe: Probe) -> Array:
        return _terms(self.axes, self.powers, probe) - self.centre

    def moved(self, probe: Probe) -> "Basis":
        """The same polynomials, to be fitted at other sites."""
        return replace(self, design=self.at(probe))

    def thinned(self, steps: Factors) -> "Basis":
        """The same polynomials on a grid with one site in each block of this size."""
        places = (
            np.minimum(np.arange(0, len(axis), step) + step // 2, len(axis) - 1)
            for axis, step in zip(self.axes, steps, strict=True)
        )
        return replace(self, axes=[axis[at] for axis, at in zip(self.axes, places, strict=True)])

    def everywhere(self, weights: Array) -> Array:
        """For each row of weights, the polynomial over the whole grid."""
        grid = np.zeros((len(weights), *(_DEGREE + 1,) * len(self.axes)), np.float32)
        grid[(slice(None), *self.powers.T)] = weights
        grid.reshape(len(grid), -1)[:, 0] = -(weights @ self.centre)[:, 0]
        for axis in self.axes:
            grid = np.tensordot(grid, axis.astype(np.float32), (1, 1))
        return grid


def _terms(axes: list[Array], powers: Array, probe: Probe) -> Array:
    terms = np.ones((len(powers), len(probe.sites)))
    for axis, degrees, place in zip(axes, powers.T, probe.coordinates, strict=True):
        terms *= axis.T[degrees].take(place, axis=1)
    return terms


@dataclass(frozen=True, eq=False)
class Trend:
    """Class k's mean is base + background(site) + gain(site)·(levels[k] - base)."""

    basis: Basis
    levels: Array
    """Classes by channels."""
    base: Array
    background: Array
    """Channels by terms."""
    gain: Array

    @classmethod
    def even(cls, basis: Basis, levels: Array) -> "Trend":
        weights = np.zeros((levels.shape[1] + 1, len(basis.powers)))
        return cls(basis, levels, levels.mean(axis=0), weights[:-1], weights[-1])

    @property
    def is_uneven(self) -> bool:
        return bool(self.background.any() or self.gain.any())

    def flattened(self, values: Array, design: Array) -> Array:
        """Values at some sites as they would be under even light."""
        base, gain = self.base[:, None], _gain(self.gain @ design)
        return base + (values - base - self.background @ design) / gain

    def fields(self) -> tuple[Array, Array]:
        """Over the whole grid: the mean of a class of level 0, and the gain."""
        planes = self.basis.everywhere(np.vstack([self.background, self.gain]))
        gain = _gain(planes[-1])
        return planes[:-1] + np.multiply.outer(self.base.astype(np.float32), 1 - gain), gain

    def evenly_lit(self, planes: Array) -> Array:
        if not self.is_uneven:
            return planes
        background, gain = self.fields()
        return (planes - background) / gain

    def residuals(self, values: Array, labels: Array) -> Array:
        gain = _gain(self.gain @ self.basis.design)
        means = gain * (self.levels - self.base)[labels].T + self.base[:, None]
        return values - means - self.background @ self.basis.design

    def refitted(self, values: Array, labels: Array, is_lit: bool = False) -> "Trend":
        """One Gauss-Newton step on the levels and both polynomials, at the basis's own sites.

        Even light stays even, unless ``is_lit``.
        """
        design, count, slopes = self.basis.design, len(self.levels), self.gain
        base = self.levels[labels].mean(axis=0)
        centred, present = values - base[:, None], np.bincount(labels, None, count)[:, None] > 0

        def by_class(rows: Array, gain: Array) -> Array:
            """For each row and class, the multiple of the gain that fits best."""
            sums = np.array([np.bincount(labels, row, count) for row in rows * gain])
            return sums.reshape(len(rows), count) / (np.bincount(labels, gain**2, count) + 1e-9)

        if not (is_lit or self.is_uneven):
            means = by_class(values, np.ones(len(labels))).T
            return replace(self, levels=np.where(present, means, self.levels))
        # The levels are eliminated first, and then the background, which leaves the gain.
        gain = _gain(slopes @ design)
        within = design - by_class(design, gain).take(labels, axis=1) * gain
        gram, floor = within @ within.T, _STIFFNESS * len(labels)
        free = np.linalg.solve(_ridged(gram, floor), within @ centred.T).T
        spread = centred - by_class(centred, gain).take(labels, axis=1) * gain - free @ within
        # The weights' prior is as wide as they turn out to be, so only a weak light is held back.
        prior = _ALIKE * np.mean(spread**2) / (np.sum(free**2) / max(free.size, 1) + 1e-30)
        inverse = np.linalg.inv(_ridged(gram, floor + prior))
        background = centred @ within.T @ inverse
        rest = centred - background @ design
        lift = by_class(rest, gain).take(labels, axis=1)
        misses, size = rest - gain * lift, np.sqrt(np.sum(lift**2, axis=0)) + 1e-30
        shared = np.array([(within * each) @ within.T for each in lift])
        gram = (within * size**2) @ within.T - (shared @ inverse @ shared).sum(axis=0)
        along = np.sum(lift * misses, axis=0)
        scatter = np.sum((along / size) ** 2)
        penalty = _STIFFNESS * size @ size + _GAIN_DOUBT * scatter
        fitted = np.linalg.solve(_ridged(gram, penalty), within @ along + gram @ slopes)
        background -= (fitted - slopes) @ shared @ inverse
        lifts = by_class(centred - background @ design, _gain(fitted @ design)).T
        levels = np.where(present, base + lifts, self.levels)
        return Trend(self.basis, levels, base, background, fitted)


def _gain(polynomial: Array) -> Array:
    return (1 + polynomial).clip(*GAIN_RANGE)


def _ridged(gram: Array, penalty: float) -> Array:
    return gram + (penalty + 1e-30) * np.eye(len(gram))


def trend_of_values(basis: Basis, planes: Array, probe: Probe) -> Trend:
    """A guess that is right where every part of the image holds the same mix of classes."""
    gram = _ridged(basis.design @ basis.design.T, _STIFFNESS * len(probe.sites))
    background = np.linalg.solve(gram, basis.design @ probe.read(planes).T).T
    return replace(Trend.even(basis, probe.read(planes).mean(axis=1)[None]), background=background)

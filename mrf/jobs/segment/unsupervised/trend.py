"""Uneven lighting across the whole image: a polynomial background and a polynomial gain."""

import itertools
from dataclasses import dataclass, replace

import numpy as np
from numpy.polynomial import legendre

from mrf.checks import Array
from mrf.jobs.segment.unsupervised.probe import Probe

DEGREE = 4
GAIN_RANGE = (0.4, 2.5)  # near a gain of 0 the classes would merge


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
                    (2 * (np.arange(size) - low) / max(extent, 1) - 1).clip(-1, 1), DEGREE
                )
            )
            degrees.append(range(1 + min(DEGREE, extent // 8)))
        powers = np.array([each for each in itertools.product(*degrees) if sum(each) <= DEGREE])[1:]
        design = _terms(axes, powers, probe)
        centre = design.mean(axis=1, keepdims=True)
        return cls(axes, powers, centre, design - centre)

    def at(self, probe: Probe) -> Array:
        return _terms(self.axes, self.powers, probe) - self.centre

    def moved(self, probe: Probe) -> "Basis":
        """The same polynomials, to be fitted at other sites."""
        return replace(self, design=self.at(probe))

    def everywhere(self, weights: Array) -> Array:
        """For each row of weights, the polynomial over the whole grid."""
        grid = np.zeros((len(weights), *(DEGREE + 1,) * len(self.axes)), np.float32)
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
        base, gain = self.base[:, None], (1 + self.gain @ design).clip(*GAIN_RANGE)
        return base + (values - base - self.background @ design) / gain

    def fields(self) -> tuple[Array, Array]:
        """Over the whole grid: the mean of a class of level 0, and the gain."""
        planes = self.basis.everywhere(np.vstack([self.background, self.gain]))
        gain = (1 + planes[-1]).clip(*GAIN_RANGE)
        return planes[:-1] + np.multiply.outer(self.base.astype(np.float32), 1 - gain), gain

    def evenly_lit(self, planes: Array) -> Array:
        if not self.is_uneven:
            return planes
        background, gain = self.fields()
        return (planes - background) / gain

    def residuals(self, values: Array, labels: Array) -> Array:
        gain = (1 + self.gain @ self.basis.design).clip(*GAIN_RANGE)
        means = gain * (self.levels - self.base)[labels].T + self.base[:, None]
        return values - means - self.background @ self.basis.design

    def refitted(self, values: Array, labels: Array, degree: int = DEGREE) -> "Trend":
        """One Gauss-Newton step on the levels and both polynomials, at the basis's own sites."""
        used = self.basis.powers.sum(axis=1) <= degree
        design, count = self.basis.design[used], len(self.levels)
        gain = (1 + self.gain @ self.basis.design).clip(*GAIN_RANGE)
        base = self.levels[labels].mean(axis=0)
        centred = values - base[:, None]
        # Each level is a weighted mean within its class, so the classes are eliminated first.
        members = (labels == np.arange(count)[:, None]) * gain
        sizes = members @ gain
        shares = members / np.maximum(sizes, 1e-9)[:, None]
        within = design - (design @ shares.T) @ members
        background = _ridge(within, centred, 1e-4 * len(labels))
        rest = centred - background @ design
        lifts = np.where(sizes[:, None] > 0, shares @ rest.T, self.levels - base)
        lift = lifts[labels].T
        size = np.sqrt(np.sum(lift**2, axis=0)) + 1e-30
        excess = np.sum(lift * (rest - lift), axis=0) / size
        slopes = _ridge(design * size, excess[None], 3e-3 * size @ size)
        # A gain that explains next to nothing follows the objects' shapes, not the light.
        explained = np.sum((slopes @ design * size) ** 2)
        slopes *= explained / (explained + 0.03 * excess @ excess + 1e-30)
        weights = np.zeros((len(values) + 1, len(used)))
        weights[:, used] = np.vstack([background, slopes])
        return Trend(self.basis, base + lifts, base, weights[:-1], weights[-1])


def _ridge(design: Array, targets: Array, penalty: float) -> Array:
    gram = design @ design.T + (penalty + 1e-30) * np.eye(len(design))
    return np.linalg.solve(gram, design @ targets.T).T


def trend_of_values(basis: Basis, planes: Array, probe: Probe) -> Trend:
    """A guess that is right where every part of the image holds the same mix of classes."""
    background = _ridge(basis.design, probe.read(planes), 1e-4 * len(probe.sites))
    return replace(Trend.even(basis, probe.read(planes).mean(axis=1)[None]), background=background)


def trend_of_slopes(basis: Basis, planes: Array, probe: Probe, lag: int) -> Trend:
    """A guess that is right where regions are large: a fit to slopes, with edges as outliers."""
    values = probe.read(planes)
    base = values.mean(axis=1)
    others = [probe.moved(axis, lag) for axis in range(len(basis.axes))]
    design = np.hstack([basis.at(other) - basis.design for other in others])
    here = np.tile(values - base[:, None], len(others))
    steps = np.hstack([other.read(planes) - values for other in others])
    lift = here + steps / 2
    size = np.sqrt(np.sum(lift**2, axis=0)) + 1e-30
    # Within a class, a step is Δbackground/gain + lift·Δlog(gain), to first order.
    background, by_gain = np.zeros((len(planes), len(design))), np.zeros_like(steps)
    for _ in range(6):
        misfit = np.sum((steps - background @ design - by_gain) ** 2, axis=0)
        trust = 1 / (1 + misfit / (12 * np.median(misfit) + 1e-12))
        weighted = design * trust
        background = _ridge(weighted, (steps - by_gain) * trust, 1e-6 * np.vdot(weighted, weighted))
        excess = np.sum(lift * (steps - background @ design), axis=0) / size
        weighted *= size
        (gain,) = _ridge(weighted, excess[None] * trust, 1e-3 * np.vdot(weighted, weighted))
        by_gain = lift * (gain @ design)
    return Trend(basis, base[None], base, background, gain)

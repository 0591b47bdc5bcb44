"""Blurred images, whose pixels along an outline are mixtures of two classes."""

from dataclasses import dataclass, replace

import numpy as np

from mrf.checks import Array
from mrf.grids import average, gaussian_taps
from mrf.jobs.segment.scene import Scene
from mrf.jobs.segment.unsupervised.noise import floored, roughness
from mrf.jobs.segment.unsupervised.probe import FEW_SITES, Probe
from mrf.learning.clusters import moments

_PROBIT = 1.6  # the slope of logit Φ(z) at 0
_DRIFT = 2.0  # pixels: where slopes are distrusted, a value may belong this far along its slope
_WIDTHS = (0.4, 0.55, 0.8, 1.1, 1.5, 2.1)


@dataclass(frozen=True, eq=False)
class Blur:
    """If y = H·means + noise, the labels meet the data only through Hᵀy, the matched filter."""

    taps: list[Array]
    """H, along each axis."""
    limit: Array
    """The most that the filter moves a pixel in each channel, so that thin structures survive."""
    planes: Array
    """The filtered image."""
    covariance: Array
    """Of the filtered image about the means, away from outlines."""
    white_share: float
    """How much of that is pixel noise. The rest is texture, which neighbours have in common."""
    distrusts_slopes: bool = False
    """Whether a value on a slope says less. Between two classes it may mimic a third."""

    @classmethod
    def measured(cls, probe: Probe, labels: Array, means: Array, noise: Array) -> "Blur | None":
        """None where the outlines are sharp, or where noise hides the blur."""
        scene = probe.scene
        taps = [_taps(scene.values, means, probe, axis) for axis in range(len(scene.shape))]
        if max(map(len, taps)) == 1:
            return None
        planes, own = _filtered(scene, taps, noise), probe.read(labels)
        residuals = probe.read(planes) - probe.read(means)
        sizes, _, scatters = moments(
            residuals, np.where(probe.is_pure(labels), own, -1), own.max() + 1
        )
        # An outline lies between two classes, so a vast calm one must not set its doubt alone.
        weights = np.minimum(sizes, FEW_SITES)
        covariance = floored(np.average(scatters, 0, weights))
        sites, _, bends = roughness(scene.values - means, probe, labels)
        whites = moments(bends, sites.read(labels), len(sizes)).covariances
        white = _kept(taps) * float(np.trace(np.average(whites, 0, weights)) / np.trace(covariance))
        return cls(taps, noise, planes, covariance, min(white, 1))

    @property
    def own_share(self) -> float:
        """How much of a filtered pixel's error is neither texture nor its neighbours' noise."""
        return _kept(self.taps) * self.white_share

    @property
    def shift(self) -> float:
        """On an Ising field: the standard deviation of what texture adds to a whole outline."""
        return _PROBIT / 2 * (1 - self.white_share) ** 0.5

    def over(self, scene: Scene) -> "Blur":
        return replace(self, planes=_filtered(scene, self.taps, self.limit))

    def scores(self, squares: Array, scene: Scene) -> Array:
        """Log-likelihoods, in place of the squared Mahalanobis distances to the classes.

        Along a blurred outline every value between two levels is as likely as any other, so a
        label's probability is that of lying on its side of halfway: Φ(z), and not the far sharper
        ratio of two Gaussians. Scores that fall linearly with the distance give that.
        """
        if self.distrusts_slopes:
            # Unlike the filtered image, this runs on smoothly past the edge of the mask.
            smooth = average(
                scene.values, scene.inside, [np.array([0.25, 0.5, 0.25])] * len(scene.shape)
            )
            smooth = np.tensordot(whitening(self.covariance), smooth, 1)
            axes = [axis + 1 for axis, size in enumerate(scene.shape) if size > 1]
            squares /= 1 + _DRIFT**2 * sum((np.gradient(smooth, axis=a) ** 2).sum(0) for a in axes)
        np.sqrt(squares, out=squares)
        squares *= -_PROBIT / 2
        return squares


def whitening(covariance: Array) -> Array:
    return np.linalg.inv(np.linalg.cholesky(covariance)).astype(np.float32)


def blurred_misfit(probe: Probe, labels: Array, gain: Array | None, light: Array) -> float:
    """Nats a pixel, up to a constant, if the image is these labels under a Gaussian blur.

    The blur's width, the levels and the weights of the rows of ``light`` are the best ones.
    """
    scene, values, lengths = probe.scene, probe.read(probe.scene.values), []
    for width in _WIDTHS:
        taps, kinds = gaussian_taps(width, scene.spacing), range(labels.max() + 1)
        shares = [probe.read(average(labels[None] == k, scene.inside, taps)[0]) for k in kinds]
        design = np.vstack(
            [np.array(shares, float) * (1 if gain is None else probe.read(gain)), light]
        )
        weights = np.linalg.lstsq(design @ design.T, design @ values.T, rcond=None)[0]
        scatter = np.mean((values - weights.T @ design) ** 2, axis=1)
        lengths.append(np.log(np.diag(floored(np.diag(scatter)))).sum() / 2)
    return float(min(lengths))


def _kept(taps: list[Array]) -> float:
    """The share of white noise's variance that these taps leave."""
    return float(np.prod([each @ each for each in taps]))


def _filtered(scene: Scene, taps: list[Array], limit: Array) -> Array:
    change = average(scene.values, scene.inside, taps) - scene.values
    return scene.values + change / np.sqrt(1 + (change.T / limit.astype(np.float32)).T ** 2)


def _taps(values: Array, means: Array, probe: Probe, axis: int) -> Array:
    """The taps (h, 1 - 2h, h) by which the image is a blurred map of class means, or (1)."""
    before, here, after = probe.between(axis)
    bends = before.read(means) + after.read(means) - 2 * here.read(means)
    misses = here.read(values) - here.read(means)
    overlap = float(np.vdot(bends, misses))
    # Past a quarter, three taps would turn the finest detail upside down.
    leak = min(overlap / max(float(np.vdot(bends, bends)), 1e-30), 0.25)
    explains = leak * overlap / max(float(np.vdot(misses, misses)), 1e-30)
    # Misplaced outlines explain up to 2%, and chance up to three standard errors more.
    is_real = leak > 0.02 and explains > 0.02 + 9 / max(misses.size, 1)
    # Where outlines are few, blur explains little of the whole, but most of what lies along them.
    along = misses[:, np.abs(bends).max(axis=0) > np.abs(bends).max(initial=0) / 4]
    is_real |= along.shape[1] > 8 and leak * overlap > float(np.vdot(along, along)) / 2
    return np.array([leak, 1 - 2 * leak, leak] if is_real else [1.0])

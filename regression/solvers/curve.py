"""The evidence as a curve in x = ln(α/β), which is cheap enough to scan from end to end.

At a fixed ratio, β has a Gamma posterior. Maximising over ln β and integrating it out give the
same curve up to a constant, so one scan finds the highest maximum and also supplies the
uncertainty of the precisions.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import special

from regression.checks import Array
from regression.posterior.mixture import Mixture
from regression.reduction.spectrum import Spectrum
from regression.solvers.priors import FLAT, Priors

#: A ratio this many times beyond every eigenvalue stands for no signal, or for no noise.
FAR = 1e10
#: Each eigenvalue bends the curve over a few units of x, so no maximum hides in a step of this.
_STEP = 0.5
#: The least probability of the fitted ratio. Half of it lies on each side of the fitted mean, which
#: is therefore inside every interval of 94% or more.
_ON_THE_FIT = 1 / 16


class Curve:
    """ln p(t, ln α, ln β) under Gamma priors, or the log evidence under flat ones, along x."""

    def __init__(self, spectrum: Spectrum, priors: Priors = FLAT) -> None:
        self.spectrum, self.priors = spectrum, priors
        self.shape = spectrum.n_observations / 2 + priors.a + priors.c
        self._squares = spectrum.projections**2
        self._signal = self._squares * spectrum.eigenvalues

    def _rate(self, ratio: Any, penalised: Any) -> Any:
        return penalised / 2 + self.priors.b * ratio + self.priors.d

    def rate(self, ratio: Any) -> Any:
        """β given the ratio is Gamma(shape, rate)."""
        inverse = 1 / np.add.outer(ratio, self.spectrum.eigenvalues)
        return self._rate(ratio, self.spectrum.residual + ratio * inverse.dot(self._squares))

    def height_and_rate(self, x: Any) -> tuple[Any, Any]:
        ratio = np.exp(x)
        penalised, log_determinant = self.spectrum.evidence_terms(ratio)
        rate = self._rate(ratio, penalised)
        return self.priors.a * x - log_determinant / 2 - self.shape * np.log(rate), rate

    def height(self, x: Any) -> Any:
        """The curve, up to a constant."""
        return self.height_and_rate(x)[0]

    def _rise(self, ratio: Any) -> Any:
        """The factor by which re-estimation would change the ratio: above one on the way up."""
        spectrum, (a, b, _, d) = self.spectrum, self.priors
        inverse = 1 / np.add.outer(ratio, spectrum.eigenvalues)
        twice_rate = (spectrum.residual + 2 * d) / ratio + inverse.dot(self._squares) + 2 * b
        count = inverse.dot(spectrum.eigenvalues) + 2 * a
        squares = (inverse * inverse).dot(self._signal) + 2 * b
        return count * twice_rate / (2 * self.shape * squares)

    def span(self) -> tuple[float, float]:
        """An interval of x outside which the curve falls away or is level."""
        spectrum, (a, b, c, d) = self.spectrum, self.priors
        values = spectrum.eigenvalues if len(spectrum.eigenvalues) else np.ones(1)
        high = FAR * values[0]
        if b:  # beyond this the prior's rate lowers α, whatever the data
            count = (a + len(values) / 2) / (c + spectrum.n_observations / 2)
            high = max(high, 4 * count * (spectrum.total / 2 + d) / b)
        if spectrum.interpolates and not d:
            return math.log(values[-1] / FAR), math.log(high)
        # Below this, the rise exceeds one even with the least-squares weights and residual.
        squares = float(self._squares.dot(1 / spectrum.eigenvalues)) + 2 * b
        count = 2 * a + (0.5 if len(spectrum.eigenvalues) else 0.0)
        low = (
            count * (spectrum.residual + 2 * d) / (4 * self.shape * squares)
            if squares
            else math.inf
        )
        return math.log(min(low, values[0])), math.log(high)

    def peak(self) -> tuple[float, float]:
        """α and β at the highest maximum. Of equal maxima, the one with the least noise."""
        low, high = self.span()
        if self.priors.b or self._signal.any():
            grid = low + np.arange(int((high - low) / _STEP) + 2) * _STEP
            rises = np.log(self._rise(np.exp(grid)))
            rising = rises > 1e-13
            tops = [
                self._climb(grid[i], grid[i + 1], rises[i], rises[i + 1])
                for i in (rising[:-1] > rising[1:]).nonzero()[0]
            ]
            tops = [low] * (not rising[0]) + tops + [high] * bool(rising[-1])
        else:
            tops = [high]
        best = tops[0]
        if len(tops) > 1:
            heights = self.height(np.array(tops))
            best = tops[np.argmax(heights > heights.max() - 1e-9)]
        ratio = math.exp(best)
        beta = self.shape / float(self.rate(ratio))
        return ratio * beta, beta

    def _climb(self, left: float, right: float, at_left: float, at_right: float) -> float:
        """The maximum inside a bracket, by secant steps on ln(rise), which is nearly straight.

        SciPy's ``brentq`` makes a fit of 100 rows take 1.1 times as long.
        """
        old, at_old, x, at_x = float(left), float(at_left), float(right), float(at_right)
        for _ in range(60):
            new = x - at_x * (x - old) / (at_x - at_old) if at_x != at_old else math.inf
            if not left <= new <= right:
                new = (left + right) / 2
            elif abs((new - x) * (new - old)) < 1e-11:  # the secant's error is about this product
                return new
            old, at_old, x, at_x = x, at_x, new, math.log(self._rise(math.exp(new)))
            left, right = (x, right) if at_x > 0 else (left, x)
        return x

    def student_mixture(self, x: Array, probabilities: Array) -> Mixture:
        """The posterior at these values of x, with β integrated out."""
        ratios = np.exp(x)
        variances = self.rate(ratios) / self.shape
        return Mixture(probabilities, ratios, variances, variances, 2 * self.shape)

    def quadrature(self, log_prior: Callable[[Array], Any] = np.zeros_like) -> tuple[Array, Array]:
        """Even nodes over the part of the curve that holds its mass, and their probabilities."""
        low, high = self.span()
        x = np.arange(min(low, math.log(self.spectrum.even_ratio)) - 30, high + 5, _STEP / 2)
        # Each round zooms in, since a peak may be narrower than the step. A bell needs few nodes.
        for nodes in (48, 48, 11):
            heights = self.height(x) + log_prior(x)
            first, last = np.flatnonzero(heights > heights.max() - 12)[[0, -1]]
            start, stop = x[max(first - 1, 0)], x[min(last + 1, len(x) - 1)]
            x = np.linspace(start, stop, max(nodes, int(1.3 * (stop - start))))
        heights = self.height(x) + log_prior(x)
        masses = np.exp(heights - heights.max())
        return x, masses / masses.sum()


def evidence_mixture(spectrum: Spectrum, ratio: float) -> Mixture:
    """The precisions' posterior around a fit at `ratio`, under a flat prior on ln β.

    Most of the prior is uniform on R², the share of variance that it gives to the signal, which
    makes x logistic. That all but rules out an exact fit, or a signal in a column of tiny units,
    however plainly the data show one. The rest of the prior therefore lies on the fit itself.
    """
    curve, even, fitted = Curve(spectrum), math.log(spectrum.even_ratio), math.log(ratio)

    def logistic(x: Array) -> Array:
        return -2 * np.logaddexp((x - even) / 2, (even - x) / 2)

    x, probabilities = curve.quadrature(logistic)
    average = special.logsumexp(curve.height(x) + logistic(x)) + math.log(x[1] - x[0])
    share = special.expit(special.logit(_ON_THE_FIT) + max(curve.height(fitted) - average, 0.0))
    return curve.student_mixture(
        np.append(x, fitted), np.append((1 - share) * probabilities, share)
    )

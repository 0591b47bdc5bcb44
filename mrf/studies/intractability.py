"""Why p(y) cannot be summed: real timings of the sum, and where their growth leads."""

import math
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np

import mrf
from mrf.checks import Array, finite_number
from mrf.models import Ising, Potts
from mrf.result import Progress
from mrf.studies.likelihood import prior_of
from mrf.studies.runs import run, timed

DAY = 86_400.0
UNIVERSE = 2.0**59  # seconds: its age
ATOM_BITS = 266  # the universe holds about 2 to this power
PHOTOGRAPH = (1536, 2048)
SWEEPS = 20

_APPROXIMATIONS = ("mean_field", "belief_propagation", "gibbs")
_FLIP = 0.1
_COUPLING = 0.4
_FITTED = 6  # how many of the largest sums are fitted; in smaller ones the call's own cost shows


@dataclass(frozen=True)
class Timings:
    """Measured wall times, by the number of pixels."""

    pixels: list[int]
    seconds: list[float]


@dataclass(frozen=True, repr=False)
class Intractability:
    """What `intractable` measured. Printed, it is a short report; `mrf.plots.show` draws it.

    Attributes
    ----------
    timings : dict of Timings
        For "brute_force" and "exact", all of p(y); for each approximation, 20 sweeps.
    growth : float
        The fitted factor by which one more pixel multiplies the time of the enumeration. The
        extrapolations use the exact 2, since 60 more pixels would blow up the error of this fit.

    Examples
    --------
    >>> import mrf
    >>> 50 < mrf.intractable(seconds=0).pixels_past(365 * 86_400) < 70
    True
    """

    timings: dict[str, Timings]
    growth: float

    def brute_force_seconds(self, pixels: Array) -> Array:
        """The median time for a term in the largest sums, times this many pixels' terms.

        :meta private:
        """
        timed = self.timings["brute_force"]
        per_term = np.divide(timed.seconds, np.exp2(timed.pixels))
        return np.median(per_term[-_FITTED:]) * np.exp2(pixels)

    def exact_seconds(self, width: Array) -> Array:
        """The same for the transfer matrix on a square, which forms width²·2^width terms.

        :meta private:
        """
        pixels = self.timings["exact"].pixels[-1]
        seconds = self.timings["exact"].seconds[-1]
        return seconds * width**2 / pixels * 2.0 ** (width - math.sqrt(pixels))

    def pixels_past(self, seconds: float) -> int:
        """The fewest pixels whose enumeration would take longer than a given time.

        Parameters
        ----------
        seconds : float

        Returns
        -------
        int
        """
        return int(self.brute_force_seconds(np.arange(500.0)).searchsorted(seconds))

    def width_past(self, seconds: float) -> int:
        """The narrowest square whose transfer matrix would take longer than a given time.

        Parameters
        ----------
        seconds : float

        Returns
        -------
        int
        """
        return int(self.exact_seconds(np.arange(500.0)).searchsorted(seconds))

    def summary(self) -> dict[str, Any]:
        """Every number, in types that JSON can hold.

        Returns
        -------
        dict
        """
        pixels = math.prod(PHOTOGRAPH)
        return {
            "growth_per_pixel": self.growth,
            "pixels_past_a_day": self.pixels_past(DAY),
            "pixels_past_the_age_of_the_universe": self.pixels_past(UNIVERSE),
            "width_past_a_day": self.width_past(DAY),
            "width_past_the_age_of_the_universe": self.width_past(UNIVERSE),
            "photograph_pixels": pixels,
            "photograph_digits": _digits(pixels),
            "atoms_digits": _digits(ATOM_BITS),
            "timings": {name: asdict(each) for name, each in self.timings.items()},
        }

    def __repr__(self) -> str:
        facts = self.summary()
        brute, exact, gibbs = (self.timings[name] for name in ("brute_force", "exact", "gibbs"))
        width = math.isqrt(exact.pixels[-1])
        return (
            f"Summing p(y) over all 2^{brute.pixels[-1]} images of {brute.pixels[-1]} pixels took "
            f"{brute.seconds[-1]:.2g} s.\n"
            f"Each further pixel doubles the terms; the time grew {self.growth:.2f}-fold.\n"
            f"It passes a day at {self.pixels_past(DAY)} pixels, and the age of the universe "
            f"(2^59 s) at {self.pixels_past(UNIVERSE)}.\n"
            f"A photograph of {facts['photograph_pixels']:,} pixels has a number of terms with "
            f"{facts['photograph_digits']:,} digits;\n"
            f"the number of atoms in the universe, about 2^{ATOM_BITS}, has {_digits(ATOM_BITS)}.\n"
            f"The transfer matrix is exponential only in the width: {width}×{width} took "
            f"{exact.seconds[-1]:.2g} s,\n"
            f"and a square passes a day at width {self.width_past(DAY)}, and the age of the "
            f"universe at {self.width_past(UNIVERSE)}.\n"
            f"The approximations are linear: {SWEEPS} Gibbs sweeps of {gibbs.pixels[-1]:,} pixels "
            f"took {gibbs.seconds[-1]:.2g} s."
        )


def intractable(*, seconds: float = 0.8, progress: Progress | None = None) -> Intractability:
    """Time the sum for p(y) on ever larger images, beside the transfer matrix and approximations.

    Parameters
    ----------
    seconds : float
        Each method stops growing once a run has taken this long.
    progress : function, optional
        Called with a stage's name, the steps done and the steps in all.

    Returns
    -------
    Intractability

    Examples
    --------
    >>> import mrf
    >>> mrf.intractable(seconds=0).summary()["photograph_digits"]
    946959
    """
    limit = finite_number(seconds, "seconds", 0)

    def series(
        name: str, sizes: Iterable[Any], prepare: Callable[[Any], Any], least: int
    ) -> Timings:
        found = Timings([], [])
        steps = list(sizes)
        prepare(steps[0])()  # compiling must not be timed
        for done, size in enumerate(steps, 1):
            found.seconds.append(timed(prepare(size))[1])
            found.pixels.append(int(np.prod(size)))
            if progress is not None:
                progress(name, done, len(steps))
            if done >= least and found.seconds[-1] > limit:
                break
        return found

    # Enough sizes are always run for the sums, and not the calls, to set the time.
    squares = [(width, width) for width in range(2, 21, 2)]
    timings = {
        "brute_force": series("brute_force", range(4, 35), _enumeration, 25),
        "exact": series("exact", squares, lambda shape: _likelihood(mrf.exact, shape), 8),
    }
    shapes = [(PHOTOGRAPH[0] >> halvings, PHOTOGRAPH[1] >> halvings) for halvings in range(9)][::-1]
    for name in _APPROXIMATIONS:
        timings[name] = series(name, shapes, partial(_sweeps, name), 1)
    # The median slope between pairs of points, which one disturbed timing cannot move far.
    pairs = combinations(enumerate(np.log(timings["brute_force"].seconds[-_FITTED:])), 2)
    slope = np.median([(high - low) / (j - i) for (i, low), (j, high) in pairs])
    return Intractability(timings, math.exp(slope))


def _digits(bits: int) -> int:
    """The number of decimal digits in 2 to this power."""
    return math.floor(bits * math.log10(2)) + 1


def _noisy(shape: tuple[int, int]) -> Array:
    """Dark above and bright below, with some pixels flipped."""
    bright = np.arange(shape[0])[:, None] >= shape[0] // 2
    return bright ^ (np.random.default_rng(0).random(shape, np.float32) < _FLIP)


def _likelihood(
    method: Callable[[Potts], Any], shape: tuple[int, int], mask: Array | None = None
) -> Callable[[], float]:
    agrees = _noisy(shape)[..., None] == np.arange(2)
    posterior = Potts(np.log(np.where(agrees, 1 - _FLIP, _FLIP)), 2 * _COUPLING, mask=mask)
    prior = prior_of(posterior)
    return lambda: method(posterior).log_z - method(prior).log_z


def _enumeration(pixels: int) -> Callable[[], float]:
    return _likelihood(mrf.brute_force, (6, 6), np.arange(36).reshape(6, 6) < pixels)


def _sweeps(name: str, shape: tuple[int, int]) -> Callable[[], object]:
    model = Ising((_noisy(shape) - np.float32(0.5)) * math.log(1 / _FLIP - 1), _COUPLING)
    return partial(run, name, model, sweeps=SWEEPS, burn_in=0, tol=0, rng=0)

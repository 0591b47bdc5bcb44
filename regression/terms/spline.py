"""Penalised splines: cubic B-splines on even knots, whose second differences have the prior.

They are the P-splines of Eilers and Marx (1996), with the knots of mgcv's "ps" and "cp" bases.
"""

import functools
import math
from dataclasses import dataclass, replace

import numpy as np

from regression.checks import Array
from regression.terms.parser import Call
from regression.terms.table import Indices
from regression.terms.variables import Data, TooLittleData, Variable, usual_range

_DEFAULT_SIZE = 20
_DEFAULT_PERIODIC_SIZE = 12
_MOST_FUNCTIONS = 1000
_ALMOST_ONE = 1 - 1e-15
#: The four B-splines that are not zero between two knots, as polynomials in the place between them.
_PIECES = np.array([[1, -3, 3, -1], [4, 0, -6, 3], [1, 3, 3, -3], [0, 0, 0, 1]]) / 6


@dataclass(frozen=True, eq=False, repr=False)
class Spline:
    """`size` B-splines of one variable. Knot i lies at ``origin + (first + i) * step``.

    A straight line has no second differences, so it is left to the model's slopes. The knots stop
    short of remote values, which would leave few for the other rows.
    """

    name: str
    variable: str
    size: int
    origin: float
    step: float
    periodic: bool
    first: int = 0

    @classmethod
    def of(cls, call: Call, variable: Variable, values: Array, sample: Indices) -> "Spline":
        name, key = call.name, str(call.sources[0])
        if variable.kind == "category":
            raise ValueError(f"{name} needs numbers or dates, but {key} holds text or categories")
        if "days" in call.options and variable.kind != "date":
            raise ValueError(
                f"{name} needs dates; give the period as a number in the units of {key}"
            )
        period = call.options.get("days", call.options.get("period"))
        size = int(call.options.get("k", _DEFAULT_PERIODIC_SIZE if period else _DEFAULT_SIZE))
        if not 4 <= size <= _MOST_FUNCTIONS:
            raise ValueError(f"k must lie between 4 and {_MOST_FUNCTIONS:,} in {name}, not {size}")
        if period:
            if np.ptp(np.exp(2j * np.pi * (values - values[0]) / period).real) < 1e-9:
                unit = "; dates count days, so a season is period=year" * (variable.kind == "date")
                raise TooLittleData(
                    f"every row lies at the same point of the cycle of {name}{unit}"
                )
            return cls(name, key, size, 0.0, period / size, True)
        if not ((values > variable.low) & (values < variable.high)).any():
            raise TooLittleData(f"{name} needs three distinct values; write {key} for a slope")
        low, high = usual_range(values, values[sample])
        margin = (high - low) / 1000
        return cls(name, key, size, low - margin, 1002 * margin / (size - 3), False)

    @property
    def variables(self) -> list[str]:
        return [self.variable]

    def grown(self, values: Array) -> "Spline":
        """With more knots at the same spacing, to span these values too."""
        if self.periodic:
            return self
        low, high = usual_range(values, values)
        first = min(self.first, math.floor((low - self.origin) / self.step))
        last = math.ceil((high - self.origin) / self.step)
        size = max(last + 3, self.first + self.size) - first
        if size > _MOST_FUNCTIONS:
            raise ValueError(
                f"these rows lie so far beyond the first that {self.name} would need {size:,} "
                "functions; start with rows from the whole range"
            )
        return replace(self, first=first, size=size)

    def _locate(self, data: Data) -> tuple[Indices, Array, Array | None]:
        """Each row's interval, its place in that, and any distance beyond the knots."""
        place = data[self.variable] - (self.origin + self.first * self.step)
        place *= 1 / self.step
        intervals, beyond = self.size - 3, None
        if self.periodic:
            place = (place % self.size).clip(max=self.size * _ALMOST_ONE)
        elif place.min() < 0 or place.max() >= intervals:
            inside = place.clip(0, intervals * _ALMOST_ONE)
            place, beyond = inside, place - inside
        whole = np.floor(place)
        place -= whole
        return whole.astype(np.intp), place, beyond

    def fill(self, data: Data, out: Array) -> None:
        """Write each function into a row of `out`. Beyond the knots, each follows its tangent."""
        interval, t, beyond = self._locate(data)
        rows = len(t)
        powers = np.empty((4, rows))
        powers[0] = 1.0
        powers[1] = t
        np.multiply(t, t, out=powers[2])
        np.multiply(t, powers[2], out=powers[3])
        if beyond is not None:
            powers[1:] += beyond * np.arange(1, 4)[:, None] * powers[:3]
        out[:] = 0.0
        cells, flat = interval * rows + np.arange(rows), out.reshape(-1)
        for offset, values in enumerate(_PIECES @ powers):
            if self.periodic:
                flat[(cells + offset * rows) % flat.size] = values
            else:
                flat[offset * rows :][cells] = values

    def curve(self, data: Data, weights: Array) -> Array:
        """The weighted sum of the functions, as a cubic in each interval."""
        interval, t, beyond = self._locate(data)
        cubics = _PIECES.T @ weights.take(np.arange(4)[:, None] + np.arange(self.size), mode="wrap")
        a, b, c, d = (each.take(interval, mode="clip") for each in cubics)
        tangent = 0.0 if beyond is None else beyond * (b + t * (2 * c + 3 * t * d))
        for lower in (c, b, a):  # Horner's rule
            d *= t
            d += lower
        return d if beyond is None else d + tangent

    def rotation(self) -> Array:
        """The weights of the B-splines, in terms of weights that are independent in the prior."""
        return _rotation(self.size, self.periodic)[0]

    def unexplained(self, data: Data, columns: Array) -> Array | float:
        """The prior variance that the functions leave out, at a precision of one.

        Beyond the knots the curve would go on bending as it does among them. Its slope would be a
        random walk, which adds a third of the cube of the distance to its variance.
        """
        beyond = self._locate(data)[2]
        bending = _rotation(self.size, self.periodic)[1]
        return 0.0 if beyond is None else bending * np.abs(beyond) ** 3 / 3


@functools.lru_cache(maxsize=32)
def _rotation(size: int, periodic: bool) -> tuple[Array, float]:
    """The rotation, and a second difference's variance when the curve's is 1."""
    identity = np.eye(size)
    differences = np.diff(np.vstack([identity, identity[:2]]) if periodic else identity, 2, axis=0)
    _, values, vectors = np.linalg.svd(differences, full_matrices=False)
    rank = size - 1 if periodic else size - 2
    rotation = vectors[:rank].T / values[:rank]
    bending = size / float((rotation**2).sum())
    return rotation * math.sqrt(bending), bending

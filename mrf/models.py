"""The two fields: Ising for two labels, Potts for any number."""

import copy
from abc import ABC, abstractmethod

import numpy as np
from numpy.typing import ArrayLike

from mrf.checks import Array, float_type, real_array
from mrf.lattice import Coupling, Lattice, Offset

MAX_LABELS = 127  # labels are int8
_CERTAIN = 400.0  # the odds against a local field this strong underflow double precision
_CACHED_VALUES = 1 << 16  # worked on at a time, so that each step finds them in cache


class _Field(ABC):
    """A distribution over the labellings of a lattice. It keeps its own copy of every array."""

    lattice: Lattice
    n_labels: int
    precision: np.dtype
    """float64 if any of the model's arrays is, and float32 otherwise."""

    @property
    def shape(self) -> tuple[int, ...]:
        """The lattice's shape."""
        return self.lattice.shape

    @property
    def offsets(self) -> tuple[Offset, ...]:
        """One vector for each direction of edge."""
        return self.lattice.offsets

    @property
    def coupling(self) -> tuple[float | Array, ...]:
        """One entry for each offset."""
        return self.lattice.couplings

    @property
    def mask(self) -> Array | None:
        """True where a site takes part; None if all do."""
        return self.lattice.mask

    def energy(self, labels: ArrayLike) -> float:
        """The energy E(x) of an image, where p(x) = exp(−E(x)) / Z. Lower is more probable.

        Parameters
        ----------
        labels : array
            One label a site, from 0 to K − 1. Two labels may also be given as spins, −1 and +1.

        Returns
        -------
        float
            It is infinite if a site has a label that a pin or an exclusion forbids.

        Examples
        --------
        >>> import mrf
        >>> model = mrf.Ising([0.5, -1.0], 0.25)
        >>> model.energy([1, 0]), model.energy([+1, -1])
        (-1.25, -1.25)
        """
        checked = self.checked_labels(labels)
        exponent = self._site_sum(checked)
        for edges in self.lattice.edges():
            same = checked[edges.source] == checked[edges.target]
            if isinstance(edges.coupling, np.ndarray):
                agreeing = float(np.sum(edges.coupling * same, dtype=np.float64))
                total = float(np.sum(edges.coupling, dtype=np.float64))
            else:
                agreeing = edges.coupling * int(np.count_nonzero(same))
                total = edges.coupling * same.size
            exponent += self._edge_sum(agreeing, total)
        return -exponent

    def checked_labels(self, labels: ArrayLike, name: str = "labels") -> Array:
        """A caller's labels or spins as int8 labels, with 0 outside the mask.

        :meta private:
        """
        array = real_array(labels, name)
        if array.shape != self.shape:
            raise ValueError(f"{name} has shape {array.shape}, but the model has {self.shape}")
        if self.mask is not None:
            array = np.where(self.mask, array, 0)
        lowest = array.min()
        if self.n_labels == 2 and lowest == -1:
            if np.count_nonzero(np.abs(array) == 1) == self.lattice.n_sites:
                return np.ascontiguousarray(array > 0, dtype=np.int8)
        elif 0 <= lowest <= array.max() < self.n_labels and _is_whole(array):
            return np.ascontiguousarray(array, dtype=np.int8)
        spins = ", or else only the spins -1 and +1" if self.n_labels == 2 else ""
        raise ValueError(f"{name} must hold whole numbers from 0 to {self.n_labels - 1}{spins}")

    @abstractmethod
    def _site_sum(self, labels: Array) -> float: ...

    @abstractmethod
    def _edge_sum(self, agreeing: float, total: float) -> float:
        """The edges' term, from the summed coupling of those that agree and of all."""

    def __repr__(self) -> str:
        return (
            f"{type(self).__name__}(shape={self.shape}, labels={self.n_labels}, "
            f"neighbours={2 * len(self.offsets)})"
        )


class Ising(_Field):
    """Spins x = ±1 with p(x) ∝ exp(Σ field[i]·x[i] + Σ_edges J·x[i]·x[j]). Label 1 is +1.

    Parameters
    ----------
    field : array of 1, 2 or 3 dimensions
        Half the log-likelihood ratio of label 1 to label 0. ±inf pins a site, and that site's own
        term is left out of the energy and of log Z.
    coupling : number, or list with one entry for each offset
        J, of either sign. An entry is a number, or an array of the lattice's shape whose element
        ``i`` weighs the edge from ``i`` to ``i + offset``.
    offsets : list of vectors, optional
        One vector for each edge direction. The default is one step along each axis.
    mask : array of bool, optional
        True where a site takes part.

    References
    ----------
    Bishop (2006), *Pattern Recognition and Machine Learning*, section 8.3.3. The book's energy
    (8.42) has ``field`` = η·y − h and ``coupling`` = β.

    Examples
    --------
    >>> import mrf
    >>> mrf.Ising([[0.5, -1.0]], 0.25).energy([[1, 0]])
    -1.25
    """

    n_labels = 2

    def __init__(
        self,
        field: ArrayLike,
        coupling: Coupling,
        *,
        offsets: ArrayLike | None = None,
        mask: ArrayLike | None = None,
    ) -> None:
        given = real_array(field, "field")
        self.lattice = Lattice.checked(given.shape, coupling, offsets, mask)
        self.field, _ = _frozen_copy(given, self.mask, "field")
        self.precision = np.result_type(self.field, *self.coupling)

    def shifted(self, change: Array) -> "Ising":
        """The model on the same lattice, with an array added to the field.

        :meta private:
        """
        model = copy.copy(self)
        model.field, _ = _frozen_copy(self.field + change, self.mask, "field")
        return model

    def _site_sum(self, labels: Array) -> float:
        field = self.field.ravel()
        flat = labels.ravel()
        total = 0.0
        for first in range(0, len(field), _CACHED_VALUES):
            block = slice(first, first + _CACHED_VALUES)
            spins = 2 * flat[block] - 1
            if not np.isfinite(part := np.einsum("i,i", field[block], spins, dtype=np.float64)):
                terms = field[block] * spins
                part = np.sum(terms, where=terms != np.inf, dtype=np.float64)  # without the pins
            total += float(part)
        return total

    def _edge_sum(self, agreeing: float, total: float) -> float:
        return 2 * agreeing - total


class Potts(_Field):
    """Labels 0..K-1 with p(x) ∝ exp(Σ log_likelihood[i, x[i]] + Σ_edges J·[x[i] == x[j]]).

    Parameters
    ----------
    log_likelihood : array
        The lattice's shape, then an axis of K labels, 2 to 127. -inf excludes a label at a site.
    coupling, offsets, mask
        As for `Ising`. A Potts J is twice the matching Ising J.

    References
    ----------
    Potts (1952), Some generalized order-disorder transformations. *Proceedings of the Cambridge
    Philosophical Society* 48.

    Examples
    --------
    >>> import mrf
    >>> mrf.Potts([[0.0, 1.0, 2.0], [0.0, 0.0, 0.5]], 1.0).energy([2, 2])
    -3.5
    """

    def __init__(
        self,
        log_likelihood: ArrayLike,
        coupling: Coupling,
        *,
        offsets: ArrayLike | None = None,
        mask: ArrayLike | None = None,
    ) -> None:
        given = real_array(log_likelihood, "log_likelihood")
        shape = given.shape
        if len(shape) < 2 or not 2 <= shape[-1] <= MAX_LABELS:
            raise ValueError(
                f"log_likelihood needs the lattice's axes and then one of 2 to {MAX_LABELS} "
                f"labels, but has shape {shape}"
            )
        self.n_labels = shape[-1]
        self.lattice = Lattice.checked(shape[:-1], coupling, offsets, mask)
        values, lowest = _frozen_copy(given, self.mask, "log_likelihood")
        self.log_likelihood = values
        self.precision = np.result_type(values, *self.coupling)
        if values.max() == np.inf:
            raise ValueError("log_likelihood holds +inf; to pin a site give its other labels -inf")
        if lowest == -np.inf and (excluded := np.isneginf(values).all(axis=-1)).any():
            site = tuple(np.argwhere(excluded)[0].tolist())
            raise ValueError(f"log_likelihood excludes every label at site {site}")

    def shifted(self, change: Array) -> "Potts":
        """The model on the same lattice, with a finite array added to the log-likelihoods.

        :meta private:
        """
        model = copy.copy(self)
        model.log_likelihood, _ = _frozen_copy(self.log_likelihood + change, self.mask, "change")
        return model

    def to_ising(self) -> tuple[Ising, float]:
        """The same distribution as an `Ising` model, if there are two labels.

        Returns
        -------
        model : Ising
        shift : float
            Add it to the Ising model's log Z to get this model's.

        Examples
        --------
        >>> import mrf
        >>> ising, shift = mrf.Potts([[0.0, 1.0], [0.0, 3.0]], 1.0).to_ising()
        >>> ising.field, ising.coupling, shift
        (array([0.5, 1.5]), (0.5,), 2.5)
        """
        if self.n_labels != 2:
            raise ValueError(f"only two labels make an Ising model, and this has {self.n_labels}")
        zero, one = (self.log_likelihood[..., label].astype(np.float64) for label in (0, 1))
        field = one / 2 - zero / 2
        half = self.lattice.scaled(0.5)
        # Pin the sites with huge fields, which would swamp the other terms of log Z in rounding.
        decided = np.abs(field) > half.coupling_bound + _CERTAIN
        field[decided] *= np.inf
        ising = Ising(field, half.couplings, offsets=self.offsets, mask=self.mask)
        any_allowed = field > 0
        return ising, ising.energy(any_allowed) - self.energy(any_allowed)

    def _site_sum(self, labels: Array) -> float:
        chosen = np.take_along_axis(self.log_likelihood, labels[..., None], axis=-1)
        return float(np.sum(chosen, dtype=np.float64))

    def _edge_sum(self, agreeing: float, total: float) -> float:
        return agreeing


Model = Ising | Potts


def _is_whole(array: Array) -> bool:
    return array.dtype.kind != "f" or bool((array == np.floor(array)).all())


def _frozen_copy(given: Array, mask: Array | None, name: str) -> tuple[Array, float]:
    """A frozen copy that is 0 outside the mask, and its lowest value. NaN inside is refused."""
    values = np.empty(given.shape, float_type(given))
    lowest = np.inf
    step = max(1, _CACHED_VALUES // given[0].size)
    for first in range(0, len(given), step):
        block = values[first : first + step]
        block[...] = given[first : first + step]
        if mask is not None:
            block[~mask[first : first + step]] = 0
        lowest = min(float(block.min()), lowest)
        if np.isnan(lowest):
            row, *rest = np.argwhere(np.isnan(block))[0].tolist()
            raise ValueError(f"{name} holds NaN at {(first + row, *rest)}")
    values.flags.writeable = False
    return values, lowest

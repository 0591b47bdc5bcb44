"""A model as a list of sites and their neighbours, and the orders in which to visit them."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from mrf.checks import Array, Seed, generator
from mrf.inference.common.watching import Watcher
from mrf.models import Ising, Model
from mrf.result import Callback

ORDERS = ("raster", "random", "checkerboard", "synchronous")


class Graph:
    """A model's sites, numbered row by row, with what an update needs to know about each.

    The state ``x`` of an Ising model is one spin, or mean spin, for each site. That of a Potts
    model is a row for each site: a 1 under its label and 0 elsewhere, or its probabilities.

    Parameters
    ----------
    model : Ising or Potts

    Attributes
    ----------
    field : array
        Each site's field, or its row of log-likelihoods.
    neighbours, couplings : array
        ``[d, i]`` is the neighbour of site ``i`` in direction ``d``, and the J between them. A
        site that has no neighbour there is listed as its own, with a J of 0.

    Examples
    --------
    One sweep of an update of your own, here ICM's:

    >>> import numpy as np
    >>> import mrf
    >>> graph = mrf.textbook.Graph(mrf.Ising([1.0, -0.5, 1.0], 0.4))
    >>> x = graph.start()
    >>> for i in graph.visit("raster"):
    ...     x[i] = np.sign(graph.local_field(x, i))
    >>> graph.labels(x)
    array([1, 1, 1], dtype=int8)
    """

    def __init__(self, model: Model) -> None:
        if not isinstance(model, Model):
            raise TypeError(
                f"Graph takes an mrf.Ising or mrf.Potts model, not {type(model).__name__}"
            )
        self.model = model
        self.has_spins = isinstance(model, Ising)
        self.inside = np.ones(model.shape, bool) if model.mask is None else model.mask
        terms = model.field if isinstance(model, Ising) else model.log_likelihood
        self.field = terms[self.inside].astype(float)
        self.sites = np.arange(len(self.field))

        numbers = self._image(self.sites, -1)
        directions = list(model.lattice.edges())
        self.neighbours = np.tile(self.sites, (2 * len(directions), 1))
        self.couplings = np.zeros(self.neighbours.shape)
        for d, edges in enumerate(directions):
            present = self.inside[edges.source] & self.inside[edges.target]
            i = numbers[edges.source][present]
            j = numbers[edges.target][present]
            coupling = np.broadcast_to(edges.coupling, present.shape)[present]
            self.neighbours[2 * d, i] = j
            self.neighbours[2 * d + 1, j] = i
            self.couplings[2 * d, i] = self.couplings[2 * d + 1, j] = coupling

    def local_field(self, x: Array, i: Array | int) -> Array:
        """The local field a[i] = field[i] + Σ J·x[j], summed over the neighbours j of i.

        Parameters
        ----------
        x : array
            The state.
        i : int or array of int
            A site, or several.

        Returns
        -------
        array
            Shaped like ``x[i]``.
        """
        neighbours = self.neighbours.take(i, axis=1)
        couplings = self.couplings.take(i, axis=1)
        sum_over_directions = "d...,d...->..." if self.has_spins else "d...,d...k->...k"
        return self.field[i] + np.einsum(sum_over_directions, couplings, x[neighbours])

    def visit(self, order: str, rng: Seed = None) -> list[Array]:
        """The sites of one sweep, in groups that can each be updated with one NumPy operation.

        Updating the groups in turn gives exactly what a loop over single sites gives, since no two
        sites of a group are neighbours. In raster order the groups are the image's diagonals.

        Parameters
        ----------
        order : str
            "raster" goes row by row. "random" shuffles the sites afresh. "checkerboard" takes the
            black squares and then the white ones. "synchronous" is the exception to the rule
            above: all sites form one group, so each sees its neighbours' old values.
        rng : int or numpy.random.Generator, optional
            For the random order.

        Returns
        -------
        list of arrays of int
        """
        if order == "raster":
            return self._raster
        if order == "random":
            return list(self._groups(generator(rng).permutation(self.sites)))
        if order == "checkerboard":
            return self._checkerboard
        if order == "synchronous":
            return [self.sites]
        raise ValueError(f"order must be one of {', '.join(ORDERS)}; got {order!r}")

    def start(self, init: ArrayLike | None = None) -> Array:
        """A first state.

        Parameters
        ----------
        init : array, optional
            An image of labels or spins. The default is each site's best label on its own.

        Returns
        -------
        array
        """
        if init is not None:
            labels = self.model.checked_labels(init, "init")[self.inside]
        else:
            labels = self.field > 0 if self.has_spins else self.field.argmax(axis=1)
        return 2.0 * labels - 1 if self.has_spins else np.eye(self.model.n_labels)[labels]

    def labels(self, x: Array) -> Array:
        """A state as an image of labels.

        Parameters
        ----------
        x : array
            Spins or labels, or their means.

        Returns
        -------
        array of int8
            Each site's most probable label, and −1 outside the mask.
        """
        return self._image((x > 0 if self.has_spins else x.argmax(axis=1)).astype(np.int8), -1)

    def marginals(self, means: Array) -> Array:
        """Means as probabilities.

        Parameters
        ----------
        means : array
            An average of states.

        Returns
        -------
        array
            Shaped like the ``marginals`` of a `mrf.Result`.
        """
        return self._image((1 + means) / 2 if self.has_spins else means, 0)

    def _image(self, values: Array, outside: int) -> Array:
        image = np.full(self.model.shape + values.shape[1:], outside, values.dtype)
        image[self.inside] = values
        return image

    @cached_property
    def _raster(self) -> list[Array]:
        return list(self._groups(self.sites))

    @cached_property
    def _checkerboard(self) -> list[Array]:
        colours = np.argwhere(self.inside).sum(axis=1) % 2
        return list(self._groups(colours * len(colours) + self.sites))

    def _groups(self, turns: Array) -> Iterator[Array]:
        """A site is ready once its neighbours with an earlier turn are done (Kahn 1962)."""
        waiting = np.sum(turns[self.neighbours] < turns, axis=0)
        ready = self.sites[waiting == 0]
        while len(ready):
            yield ready
            following = [ready[:0]]
            for neighbours in self.neighbours:
                j = neighbours[ready]
                waiting[j] -= 1  # sites that are done fall below 0, and never come up again
                following.append(j[waiting[j] == 0])
            ready = np.sort(np.concatenate(following))  # so that memory is read in order


def watch(graph: Graph, x: Array, total: int, trace: bool, callback: Callback | None) -> Watcher:
    """Serve the ``trace`` and ``callback`` of a method that changes the labels ``x`` in place."""

    def energy() -> float:
        return graph.model.energy(graph.labels(x))

    watcher = Watcher(total, lambda: graph.labels(x), energy, trace, callback)
    watcher.start()
    return watcher

"""The most probable image, from minimum cuts."""

import numpy as np
from numpy.typing import ArrayLike

from mrf.checks import Array
from mrf.inference.common.dispatch import any_model
from mrf.maxflow.cut import minimum_cut
from mrf.maxflow.expansion import expand
from mrf.maxflow.network import lattice_network, sample
from mrf.models import Ising, Model, Potts
from mrf.result import Result


@any_model
def graph_cut(model: Model, *, init: ArrayLike | None = None) -> Result:
    r"""The most probable image of a model whose couplings are all at least 0.

    For spins with field :math:`f`, the energy is twice the capacity of a cut through a network:

    .. math::
        \tfrac12 E(x) = \sum_i |f_i| \, [x_i f_i < 0] + \sum_{ij} J \, [x_i \ne x_j] + \text{const}.

    With two labels one minimum cut gives the exact answer. With more, α-expansion gives an image
    that no label can improve by spreading to any set of sites.

    Parameters
    ----------
    model : Ising or Potts
    init : array of labels, optional
        Where α-expansion starts; by default, and wherever it names an excluded label, each site's
        most likely label. With two labels the answer does not depend on it.

    Returns
    -------
    Result
        ``labels``, and in ``sweeps`` how many times the labels were gone through.

    References
    ----------
    Greig, Porteous and Seheult (1989), Exact maximum a posteriori estimation for binary images.
    *Journal of the Royal Statistical Society B* 51.

    Boykov, Veksler and Zabih (2001), Fast approximate energy minimization via graph cuts. *IEEE
    Transactions on Pattern Analysis and Machine Intelligence* 23.

    Examples
    --------
    >>> import mrf
    >>> mrf.graph_cut(mrf.Ising([2.0, -0.5, 1.0, -3.0], 0.5)).labels
    array([1, 1, 1, 0], dtype=int8)
    >>> mrf.graph_cut(mrf.Potts([[0, 0, 3], [1, 0, 0], [0, 0, 2], [0, 4, 0]], 1.0)).labels
    array([2, 2, 2, 1], dtype=int8)
    """
    if not model.lattice.is_attractive:
        lowest = min(np.min(edges.coupling) for edges in model.lattice.edges())
        raise ValueError(
            f"graph_cut needs couplings of at least 0, and this model has a negative one, "
            f"{lowest:.3g}; use icm, mean_field or gibbs"
        )
    start = None if init is None else model.checked_labels(init, "init")
    if isinstance(model, Ising):
        labels = _cut(model)
        cycles = 1
    else:
        labels, cycles = expand(model, _allowed_start(model, start))
    if model.mask is not None:
        labels[~model.mask] = -1
    return Result(labels=labels, sweeps=cycles, converged=True)


def _cut(model: Ising) -> Array:
    network = lattice_network(model.lattice, sample(model.field.reshape(-1)))
    limit = np.result_type(model.field, network.excess).type(network.largest_excess)
    np.clip(model.field, -limit, limit, out=network.sites(network.excess, model.shape))
    return network.sites(minimum_cut(network).view(np.int8), model.shape)


def _allowed_start(model: Potts, labels: Array | None) -> Array:
    likeliest = model.log_likelihood.argmax(axis=-1)
    if labels is None:
        return likeliest
    scores = np.take_along_axis(model.log_likelihood, labels[..., None], axis=-1)[..., 0]
    return np.where(scores > -np.inf, labels, likeliest)

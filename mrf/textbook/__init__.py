"""ICM, Gibbs sampling, mean field and simulated annealing as plain NumPy loops.

They are here to be read, copied and changed. They take the same models and return the same results
as the fast methods, which the tests hold to them, and they can visit the sites in any order.
"""

from mrf.textbook.anneal import anneal
from mrf.textbook.gibbs import gibbs
from mrf.textbook.graph import Graph
from mrf.textbook.icm import icm
from mrf.textbook.mean_field import mean_field

__all__ = ["Graph", "anneal", "gibbs", "icm", "mean_field"]

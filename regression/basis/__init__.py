"""Fixed basis functions (PRML 3.1), placed on the range of the training inputs.

Units and origins therefore do not matter. Only `GaussianBasis` also looks at where the rows lie.
"""

from regression.basis.base import Basis
from regression.basis.combined import PartialBasis, WithInputs
from regression.basis.fourier import FourierBasis
from regression.basis.local import GaussianBasis, SigmoidBasis
from regression.basis.polynomial import PolynomialBasis

__all__ = [
    "Basis",
    "FourierBasis",
    "GaussianBasis",
    "PartialBasis",
    "PolynomialBasis",
    "SigmoidBasis",
    "WithInputs",
]

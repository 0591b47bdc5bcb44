"""What an estimator takes as its ``random_state``."""

import numpy as np

Seed = int | np.random.Generator | np.random.RandomState | None


def generator(seed: Seed) -> np.random.Generator:
    """`numpy.random.default_rng`, which takes a ``RandomState`` itself only from NumPy 2.2."""
    if isinstance(seed, np.random.RandomState):
        return np.random.default_rng(seed.randint(2**32, size=4, dtype=np.uint32))
    return np.random.default_rng(seed)

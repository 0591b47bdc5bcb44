"""What a fit believes: a `Mixture` over the precisions, and the `Posterior` over the weights."""

"""The noise model, how it is learned, and the change of scale that gives it unit variance."""

"""What the noise is, and the change of scale that gives it unit variance."""

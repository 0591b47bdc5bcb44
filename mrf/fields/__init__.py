"""The models of an image. Each turns a window of it into an `Ising` or a `Potts`."""

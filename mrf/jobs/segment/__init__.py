"""Segmentation. `job` is the way in, `segmentation` the result, and `objects` measures it."""

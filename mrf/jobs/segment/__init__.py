"""Segmentation. `job` is the way in; `unsupervised` and `strokes` each supply a field to learn."""

"""Segmentation. `job` is the way in; `unsupervised` and `marked` each supply a field to solve."""

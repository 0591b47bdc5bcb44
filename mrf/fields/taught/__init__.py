"""Classes taught by strokes: features of an image, a classifier of them, and its field."""

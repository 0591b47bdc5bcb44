"""Classes taught by strokes: `job` trains a `Segmenter`, which labels images and is saved."""

"""From strokes or a box: `marks` pins pixels, `strokes` is the field, and `job` cuts it."""

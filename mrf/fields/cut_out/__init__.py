"""The field for a cut-out from strokes or a box. `marks` pins pixels, and `field` is the rest."""

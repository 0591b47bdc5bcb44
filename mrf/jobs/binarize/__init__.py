"""`binarize`: measure the strokes, take out the paper, and cut along the edges of the ink."""

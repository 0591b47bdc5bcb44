"""`binarize`: ink and paper by the trained field. `job` is the way in."""

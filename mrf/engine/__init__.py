"""The sweep engine: a lattice laid out so that whole runs of sites update at once."""

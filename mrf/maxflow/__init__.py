"""Minimum cuts on a lattice: the network, two ways to route its flow, and α-expansion."""
